import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from crossframe import PipelineError
from library.frames import apply, close, fine_points, inside_polygon, picture, premultiply
from support import render

SIZE = 40, 30


def mask(**keys):
    return apply("shape", size=SIZE, format="r32f", **keys)


def overlap(start, length, count):
    """How much of each pixel a span covers."""
    edges = np.arange(count + 1).clip(start, start + length)
    return np.diff(edges)


def smooth(depth, feather):
    t = (0.5 + depth / feather).clip(0, 1)
    return t * t * (3 - 2 * t)


@pytest.mark.parametrize("box", [(3, 4, 10, 6), (3.25, -2.5, 20.5, 9.75), (7.4, 8.9, 0.2, 0.3), (5, 5, 0, 9)])
def test_a_rectangle_covers_each_pixel_by_its_area(box):
    x, y, width, height = box
    close(mask(position=[x, y], width=width, height=height), np.outer(overlap(y, height, 30), overlap(x, width, 40)))


@pytest.mark.parametrize(("width", "height"), [(24, 24), (37, 9), (5, 28)])
def test_an_ellipse_is_antialiased(width, height):
    x, y = fine_points(*SIZE)
    expected = (np.hypot((x - 20) / width, (y - 15) / height) < 0.5).mean(axis=(1, 3))
    result = mask(shape="ellipse", width=width, height=height)
    close(result, expected, 0.1)
    assert result.sum() == pytest.approx(np.pi * width * height / 4, rel=0.01)


@pytest.mark.parametrize(("radius", "bend"), [(6, 6), (100, 10)])
def test_a_rounded_box_loses_its_corners(radius, bend):
    assert mask(width=30, height=20, radius=radius).sum() == pytest.approx(600 - (4 - np.pi) * bend**2, abs=0.6)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.floats(-10, 50), st.floats(-10, 40)), min_size=3, max_size=3))
def test_any_triangle_covers_each_pixel_by_its_area(points):
    close(mask(points=points), inside_polygon(points, *SIZE), 0.04)


def test_a_polygon_that_crosses_itself_is_filled_by_the_even_odd_rule():
    star = [(20 + 14 * np.sin(turn), 15 - 14 * np.cos(turn)) for turn in np.arange(5) * 0.8 * np.pi]
    result = mask(points=star)
    assert result[15, 20] == 0
    assert (abs(result - inside_polygon(star, *SIZE)) > 0.04).sum() <= 10  # the pixels in which edges cross


@pytest.mark.parametrize("kind", ["ellipse", "polygon"])
def test_feather_and_outline_follow_the_true_distance_from_the_edge(kind):
    y, x = np.mgrid[:30, :40] + 0.5
    along = np.linspace(0, 1, 4000)
    if kind == "ellipse":
        keys, is_inside = {"width": 34, "height": 14}, np.hypot((x - 20) / 17, (y - 15) / 7) < 1
        edge = np.c_[20 + 17 * np.cos(2 * np.pi * along), 15 + 7 * np.sin(2 * np.pi * along)]
    else:
        points = np.array([[5, 4], [35, 6], [22, 15], [30, 27], [6, 22]])
        keys, is_inside = {"points": points.tolist()}, inside_polygon(points, *SIZE, samples=1) > 0
        edge = np.transpose([np.interp(along * 5, range(6), [*axis, axis[0]]) for axis in points.T])
    depth = cKDTree(edge).query(np.dstack([x, y]))[0] * np.where(is_inside, 1, -1)
    close(mask(shape=kind, feather=6, **keys), smooth(depth, 6), 0.02)
    ring = mask(shape=kind, color="transparent", outline=3, outline_color="white", feather=2, **keys)
    close(ring, smooth(depth, 2) - smooth(depth - 3, 2), 0.03)


def test_the_outline_lies_inside_and_over_the_fill():
    frame = picture(*SIZE)
    keys = {"color": [1, 0, 0, 0.5], "outline": 2, "outline_color": [0, 0, 1, 0.5], "opacity": 0.8}
    result = apply("shape", frame, position=[4, 6], width=20, height=10, **keys)
    front = np.zeros_like(frame)
    front[6:16, 4:24] = np.multiply((0.25, 0, 0.5, 0.75), 0.8)
    front[8:14, 6:22] = np.multiply((0.5, 0, 0, 0.5), 0.8)
    close(premultiply(result), front + (1 - front[..., 3:]) * premultiply(frame))
    close(result[:6], frame[:6], 0)


def test_alone_it_has_straight_alpha_and_masks_a_composite():
    disc = {"type": "shape", "shape": "ellipse", "width": 12, "size": SIZE, "format": "rgba32f"}
    (alone,) = render({"disc": disc}, "disc")
    close(alone[alone[..., 3] > 0][:, :3], 1)
    assert alone[..., 3].sum() == pytest.approx(36 * np.pi, rel=0.01)
    back, front = picture(*SIZE, opaque=True), picture(*SIZE, seed=1, opaque=True)
    close(apply("composite", back, front, disc), back + (front - back) * alone[..., 3:])


@pytest.mark.parametrize(
    ("keys", "box"),
    [
        ({}, (0, 0, 40, 30)),
        ({"margin": "10%"}, (4, 3, 32, 24)),
        ({"height": "20%", "anchor": "bottom", "margin": 2}, (2, 22, 36, 6)),
        ({"width": "25%", "height": 4, "anchor": "center", "position": ["25%", "50%"]}, (5, 13, 10, 4)),
        ({"points": [[0, 0], ["10%", 0], [4, "10%"], [0, 3]], "anchor": "top-right", "margin": 1}, (35, 1, 4, 3)),
    ],
)
def test_placing(keys, box):
    x, y, width, height = box
    close(mask(**keys), np.outer(overlap(y, height, 30), overlap(x, width, 40)))


def test_numbers_and_points_can_be_animated():
    growing = {"keyframes": {0: [[0, 0], [2, 0], [0, 2]], 1: [[0, 0], [6, 0], [0, 6]]}}
    nodes = {
        "triangle": {"type": "shape", "points": growing, "format": "r32f"},
        "bar": {"type": "shape", "width": {"expr": "2 * frame - 1"}, "height": 1, "format": "r32f"},
    }
    assert [frame.sum() for frame in render(nodes, "triangle", frames=3, fps=2)] == pytest.approx([2, 8, 18], 1e-4)
    assert [frame.sum() for frame in render(nodes, "bar", frames=3)] == pytest.approx([0, 1, 3], 1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shape": "polygon"}, "needs `points`"),
        ({"points": [[0, 0], [1, 1]]}, "at least 3"),
        ({"points": [[0, 0]] * 257}, "at most 256"),
        ({"points": [[0, 0], [1, 1], [0, 1]], "width": 3}, "has no `width`"),
        ({"shape": "ellipse", "radius": 3}, "has no `radius`"),
    ],
)
def test_wrong_keys(keys, message):
    with pytest.raises(PipelineError, match=message):
        mask(**keys)

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

from crossframe import PipelineError
from library.frames import apply, close, inside_polygon, picture, premultiply
from support import constant, random_frame, render

LEANING = [[8.5, 3.25], [70, 12], [61.5, 50], [2, 58]]


def box(width, height):
    return [[0, 0], [width, 0], [width, height], [0, height]]


def way_back(corners, own, size):
    """Where the middle of each pixel of the output is in the input, by the eight equations of a homography."""
    rows = []
    for (x, y), (u, v) in zip(corners, box(*own), strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    matrix = np.append(np.linalg.solve(rows, np.ravel(box(*own))), 1).reshape(3, 3)
    y, x = np.mgrid[: size[1], : size[0]] + 0.5
    u, v, w = np.tensordot(matrix, [x, y, np.ones_like(x)], 1)
    return u / w, v / w


def test_its_own_corners_turned_or_mirrored_only_move_pixels():
    frame = random_frame("rgba8", 7, 4) | np.uint8([0, 0, 0, 129])
    whole = [[0, 0], ["100%", 0], ["100%", "100%"], [0, "100%"]]
    close(apply("corner_pin", frame, corners=whole), frame, 0)
    close(apply("corner_pin", frame, corners=whole[1:] + whole[:1], size="4x7"), np.rot90(frame, -1), 0)
    close(apply("corner_pin", frame, corners=whole[::-1]), frame[::-1], 0)


def test_it_is_bilinear_in_perspective_with_edges_by_their_area():
    frame = picture()
    u, v = way_back(LEANING, (23, 14), (72, 60))
    planes = premultiply(frame).transpose(2, 0, 1)
    expected = np.dstack(
        [ndimage.map_coordinates(each, [v - 0.5, u - 0.5], order=1, mode="nearest") for each in planes]
    )
    share = inside_polygon(LEANING, 72, 60)
    result = premultiply(apply("corner_pin", frame, corners=LEANING, size="72x60"))
    close(result, expected * share[..., None], 0.02)
    is_whole = ndimage.binary_erosion(share == 1)
    close(result[is_whole], expected[is_whole], 2e-4)


@pytest.mark.parametrize("size", [(9, 5), (40, 3), (1, 1)])
def test_shrinking_matches_pillow(size):
    frame = picture()[..., 0]
    expected = np.asarray(PIL.Image.fromarray(frame).resize(size, PIL.Image.Resampling.BILINEAR))
    close(apply("corner_pin", frame, corners=box(*size), size=size, format="r32f"), expected, 2e-4)


@pytest.mark.parametrize("corners", [[[30, 2], [34, 2], [64, 48], [0, 48]], [[3, 3], [8, 4], [7, 9], [2, 7]]])
def test_fine_checks_become_grey_and_large_ones_stay(corners):
    y, x = np.mgrid[:600, :800]
    frame = np.dstack([(x // 2 + y // 2) % 2, x >= 400, y >= 300, np.ones_like(x)]).astype(np.float32)
    result = apply("corner_pin", frame, corners=corners, size="64x48")
    close(result[ndimage.binary_erosion(result[..., 3] > 0)][:, 0], 0.5, 0.05)
    u, v = way_back(corners, (800, 600), (64, 48))
    is_left, is_shown = ndimage.binary_erosion(u < 400), result[..., 3] == 1
    close(result[is_left & is_shown][:, 1], 0, 0.02)
    assert result[(u > 600) & (v > 400) & is_shown][:, 1:3].min() > 0.8


def test_a_grey_picture_gains_alpha_but_data_does_not():
    grey = np.full((6, 8), 0.5, np.float32)
    close(apply("corner_pin", grey, corners=box(4.5, 6))[0, 3:6], [(0.5, 0.5, 0.5, 1), (0.5,) * 4, (0,) * 4])
    close(apply("corner_pin", constant(grey, colorspace="data"), corners=box(4.5, 6))[0, 3:6], (0.5, 0.25, 0))


@pytest.mark.parametrize(
    "corners",
    [
        [[0, 0], [8, 0], [0, 6], [8, 6]],
        [[0, 0], [8, 0], [2, 2], [0, 6]],
        [[0, 0], [4, 0], [8, 0], [0, 6]],
        [[1, 1]] * 4,
    ],
)
def test_impossible_corners_are_refused(corners):
    with pytest.raises(PipelineError, match="cross, bend inwards or lie in a line"):
        apply("corner_pin", picture(), corners=corners)


def test_a_card_that_turns_over_is_empty_when_seen_from_its_edge():
    frame, turning = picture(8, 6), {"keyframes": {0: box(8, 6), 1: box(8, 6)[::-1]}}
    nodes = {"card": constant(frame), "pin": {"type": "corner_pin", "input": "card", "corners": turning}}
    front, edge, back = render(nodes, "pin", frames=3, fps=2)
    close(front, frame, 1e-4)
    close(edge, 0, 0)
    close(back, frame[::-1], 1e-4)

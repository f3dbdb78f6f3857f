"""Points, by atomics and by the rasteriser, against a painter written in NumPy."""

import numpy as np
import pytest

import crossframe
from crossframe.gl import GL
from support import ROUTES, constant, random_frame

W, H = 37, 23
BLENDS = {
    "over": lambda s, b: s + (1 - s[3]) * b,
    "add": lambda s, b: s + b,
    "screen": lambda s, b: s + b - s * b,
    "multiply": lambda s, b: s * (1 - b[..., 3:]) + b * (1 - s[3]) + s * b,
    "lighten": np.maximum,
}
"""Of premultiplied colours, as in the W3C's Compositing and Blending."""
CAMERA = {"position": [0, 0, 4], "target": [0, 0, 0], "fov": 90, "near": 0.5, "far": 8}


def f4(*rows):
    return np.array(rows, "float32")


def covered(at, size, shape):
    y, x = np.mgrid[:H, :W] + 0.5
    (px, py), radius = np.floor(np.float64(at) * 16) / 16, np.floor(max(size, 1) * 16) / 32
    square = (px - radius < x) & (x <= px + radius) & (py - radius < y) & (y <= py + radius)
    return square & ((shape == "square") | ((x - px) ** 2 + (y - py) ** 2 <= max(radius**2, 0.5)))


def paint(back, positions, colours, sizes, blend, shape="square"):
    """Straight bytes in, and straight colours from 0 to 255 out."""
    canvas = back / 255
    canvas[..., :3] *= canvas[..., 3:]
    for at, colour, size in zip(positions, colours, sizes, strict=True):
        where, alpha = covered(at, size, shape), colour[3] if len(colour) == 4 else 1
        canvas[where] = BLENDS[blend](np.array([*colour[:3], 1.0]) * alpha, canvas[where])
    canvas[..., 3] = canvas[..., 3].clip(0, 1)
    canvas[..., :3] /= canvas[..., 3:]
    return canvas.clip(0, 1) * 255


@pytest.fixture
def both(draw, monkeypatch):
    """Draw as each kind of card, and demand the same bytes. `atomics` says whether the rasteriser must stay idle."""
    real, triangles = GL.glDrawArrays, []

    def spy(mode, first, count):
        triangles.append(mode == GL.GL_TRIANGLES)
        real(mode, first, count)

    monkeypatch.setattr(GL, "glDrawArrays", spy)

    def both(inputs, atomics=True, **keys):
        keys = {"frame_size": f"{W}x{H}", **keys}
        triangles.clear()
        computed = draw(inputs, compute=True, **keys)
        assert any(triangles) != atomics
        np.testing.assert_array_equal(computed, draw(inputs, compute=False, **keys))
        assert any(triangles)
        return computed

    return both


def cloud(count=300, seed=1):
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-4, (W + 4, H + 4), (count, 2)).astype("float32")
    positions[::3] = np.round(positions[::3] * 2) / 2  # on the edges and centres of pixels
    sizes = rng.choice(f4(0.3, 1, 1, 2, 2.7, 3, 4, 11), count)
    back = random_frame("rgba8", W, H)
    back[..., 3] = back[..., 3].clip(40)
    return positions, sizes, rng.random((count, 4), "float32"), back


@pytest.mark.parametrize("channels", [0, 3, 4])
@pytest.mark.parametrize("blend", BLENDS)
def test_both_ways_give_the_painters_picture(both, blend, channels):
    positions, sizes, colours, back = cloud()
    colours[:, :3] *= 0.2 if blend == "add" else 1
    inputs = {"position": positions, "point_size": sizes, "background": back}
    keys = {"blend": blend, "point_shape": "round" if channels == 3 else "square"}
    if channels:
        inputs["color"] = colours = np.ascontiguousarray(colours[:, :channels])
    else:
        keys["color"], colours = [0.2, 0.9, 0.6, 0.3], [[0.2, 0.9, 0.6, 0.3]] * len(sizes)
    atomics = not channels or blend in ("add", "lighten") or (blend, channels) == ("over", 3)
    expected = paint(back, positions, colours, sizes, blend, keys["point_shape"])
    np.testing.assert_allclose(both(inputs, atomics, **keys), expected, atol=0.55, rtol=0)


def test_a_point_is_in_the_pixel_that_holds_it_counted_from_the_top_left(both):
    picture = both({"position": f4([0, 0], [3.99, 1], [36.5, 22.99], [37, 5], [-0.01, 5])}, color="red")
    assert np.argwhere(picture[..., 3]).tolist() == [[0, 0], [1, 3], [22, 36]]
    assert picture[0, 0].tolist() == [255, 0, 0, 255]


def test_bad_points_draw_nothing(both):
    bad = [[np.nan, 3], [3, np.inf], [-np.inf, 3], [1e30, 3], [3, -3e9], [3, 3], [3, 3], [3, 3]]
    inputs = {"position": f4(*bad, [5, 6]), "point_size": f4(2, 2, 2, 2, 2, 0, -4, np.nan, 1)}
    picture = both({**inputs, "indices": np.array([*range(9), -1, 9, 1 << 32, -(1 << 40)])}, blend="add")
    assert np.argwhere(picture.any(-1)).tolist() == [[6, 5]]


def test_a_huge_point_whose_centre_is_outside_still_shows(both):
    assert both({"position": f4([-900, 700]), "point_size": f4(np.inf)}, color="green")[..., 1].min() == 255


def test_sums_are_exact_in_floats_and_stop_at_256(both):
    positions = f4(*[[1, 1]] * 700, [2, 1])
    colours = f4(*[[1 / 1024, 200, -1]] * 700, [np.nan, np.inf, 0.25])
    picture = both({"position": positions, "color": colours}, blend="add", format="rgba32f")
    assert picture[1, 1:3].tolist() == [[700 / 1024, 256, 0, 1], [0, 256, 0.25, 1]]


@pytest.mark.parametrize("blend", ["over", "add"])
def test_ragged_frames_leave_nothing_behind(both, blend):
    positions, _, colours, back = cloud()
    colours, rows = np.ascontiguousarray(colours[:, :3]), [300, 0, 7]
    inputs = {"position": [positions[-n:][:n] for n in rows], "color": colours, "background": back}
    for picture, n in zip(both(inputs, blend=blend, frames=3), rows, strict=True):
        expected = paint(back, positions[-n:][:n], colours[:n], [1] * n, blend)
        np.testing.assert_allclose(picture, expected, atol=0.55, rtol=0)


def test_the_nearest_point_wins_and_the_limits_cut(both):
    """At a distance d, one unit is 11.5 / d pixels. Of two equally near points the later wins."""
    positions = f4([0, 0, 1], [0, 0, 2], [0, 0, 2], [0, 0, 0], [0, 0, 3.75], [0, 0, 5], [1, 0, -5], [2, 1, 0])
    colours = np.arange(24, dtype="uint8").reshape(8, 3) + 100
    picture = both({"position": positions, "color": colours}, camera=CAMERA)
    assert np.argwhere(picture[..., 3]).tolist() == [[8, 24], [11, 18]]
    assert picture[[8, 11], [24, 18], :3].tolist() == colours[[7, 2]].tolist()
    assert both({"position": positions, "color": colours}, camera=CAMERA, depth=False)[11, 18, 0] == colours[3, 0]
    assert both({"position": positions}, camera=CAMERA, blend="add", color=0.2)[11, 18, 0] == 4 * 51


def test_both_ways_project_alike(both):
    rng = np.random.default_rng(2)
    inputs = {"position": rng.normal(size=(9000, 3)).astype("float32"), "color": rng.random((9000, 3), "float32")}
    assert both(inputs, camera={}, point_size=2, format="rgba32f")[..., 3].mean() > 0.9


def test_a_colour_may_fade_from_opaque(draw):
    inputs = {"position": f4([1, 1], [1, 1]), "color": f4([1, 0, 0], [0, 0, 1])}
    frames = draw(inputs, color=[1, 1, 1, {"expr": "1 - frame / 2"}], frames=2, compute=True)
    assert [frame[1, 1].tolist() for frame in frames] == [[0, 0, 255, 255], [85, 0, 170, 191]]


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16"])
def test_positions_may_have_any_type(draw, dtype):
    positions = np.array([[3, 1], [15, 2], [-2 if dtype[0] != "u" else 99, 3], [0, 11], [7, 7]], dtype)
    assert np.argwhere(draw({"position": positions})[..., 3]).tolist() == [[1, 3], [2, 15], [7, 7], [11, 0]]


def test_one_value_serves_all_and_the_keys_multiply_it(draw):
    inputs = {"position": f4(4, 4), "color": f4(1, 0.4, 0), "point_size": np.array(2, "float32")}
    expected = np.zeros((12, 16, 4), "uint8")
    expected[1:7, 1:7] = 51, 102, 0, 255
    np.testing.assert_array_equal(draw(inputs, point_size=3, color=[0.2, 1, 1]), expected)


def test_a_premultiplied_background_stays_so(tmp_path):
    back = np.full((2, 2, 4), [0.25, 0, 0.125, 0.5], "float32")
    nodes = {"back": constant(back, colorspace="linear"), "out": {"type": "write", "input": "back", "path": "b.exr"}}
    nodes["out"]["path"] = str(tmp_path / "b.exr")
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        pipeline.render()
    nodes = {
        "back": {"type": "read", "path": str(tmp_path / "b.exr")},
        "at": {"type": "python", "function": lambda: [[0.0, 0.0]], "shape": [1, 2]},
        "dot": {"type": "draw", "inputs": {"position": "at", "background": "back"}, "color": [0, 1, 0, 0.5]},
    }
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        [frame] = pipeline.frames("dot")
        assert frame.image.premultiplied
        assert frame.array[0].tolist() == [[0.0625, 0.5, 0.03125, 0.75], [0.125, 0, 0.0625, 0.5]]


def test_a_grey_background_takes_colour(draw):
    picture = draw({"position": f4([0, 0]), "background": np.full((1, 2), 9, "uint8")}, color="blue")
    assert picture.tolist() == [[[0, 0, 255, 255], [9, 9, 9, 255]]]


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize("route", ROUTES)
def test_every_route_and_window_gives_the_same(draw, route, window):
    clouds = [cloud(50 + 20 * n, seed=n) for n in range(6)]
    positions, sizes, colours, backs = map(list, zip(*clouds, strict=True))
    inputs = {"position": positions, "point_size": sizes, "color": colours, "background": backs[0]}
    frames = draw(inputs, blend="add", frames=6, options={"route": route, "window": window})
    for frame, at, size, colour in zip(frames, positions, sizes, colours, strict=True):
        np.testing.assert_allclose(frame, paint(backs[0], at, colour, size, "add"), atol=0.55, rtol=0)

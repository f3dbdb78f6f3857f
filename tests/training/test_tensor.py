"""`tensor` and `picture`, against Pillow, torchvision and arithmetic."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import crossframe
from support import ROUTES, constant, python, random_frame, render, shader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
COPY = "o = texelFetch(iChannel0, ivec2(p), 0);"


@pytest.fixture(params=["in GL", "on arrays", pytest.param("on CuPy", marks=pytest.mark.gpu)])
def tensor(request):
    """Gives a frame's tensor, made on one side."""

    def make(frame, **keys):
        nodes = {"a": constant(frame), "b": shader(COPY, "a", opaque=False)}
        nodes["x"] = {"type": "tensor", "input": "b" if request.param == "in GL" else "a", **keys}
        return render(nodes, "x", options={"device": "cpu"} if request.param == "on arrays" else {})[0]

    return make


def opaque(width, height, format="rgba8"):
    frame = random_frame(format, width, height)
    frame[..., 3] = crossframe.FORMATS[format].full_scale
    return frame


def by_pillow(rgb, size):
    planes = [Image.fromarray(plane / np.float32(255)) for plane in rgb.transpose(2, 0, 1)]
    return np.stack([plane.resize(size, Image.Resampling.BILINEAR) for plane in planes])


@pytest.mark.parametrize("size", [(17, 11), (97, 7), (131, 80), (1, 1), (48, 61)])
def test_it_scales_as_pillow_does(tensor, size):
    frame = opaque(97, 61)
    np.testing.assert_allclose(tensor(frame, size=size), by_pillow(frame[..., :3], size), atol=1e-5)


@pytest.mark.parametrize("size", [(4, 4), (9, 2), (3, 20)])
def test_tiny_pictures_scale_too(tensor, size):
    frame = opaque(*size)
    np.testing.assert_allclose(tensor(frame, size="2x2"), by_pillow(frame[..., :3], (2, 2)), atol=1e-5)


@pytest.mark.parametrize("size", [(40, 30), (4, 2)])
def test_a_sampler_that_another_node_left_bound_changes_nothing(size):
    frame = opaque(*size)
    nodes = {"a": constant(frame), "b": shader(COPY, "a")}
    nodes["c"] = shader(COPY, "b", channels={0: {"filter": "mipmap"}})
    got = render({**nodes, "x": {"type": "tensor", "input": "c", "dtype": "uint8", "layout": "hwc"}}, "x")[0]
    np.testing.assert_array_equal(got, frame[..., :3])


def test_a_very_wide_filter_reads_every_pixel(tensor):
    frame = opaque(400, 300)
    frame[150:, :, :3] //= 4
    np.testing.assert_allclose(tensor(frame, size="1x1"), by_pillow(frame[..., :3], (1, 1)), atol=1e-3)


def test_cover_is_torchvision_s_crop_resize_and_normalise(tensor):
    """By the function that torchvision's `resize` calls."""
    torch = pytest.importorskip("torch")
    frame = opaque(160, 90)
    square = torch.from_numpy(frame[None, :, 35:125, :3]).permute(0, 3, 1, 2) / 255
    small = torch.nn.functional.interpolate(square, 19, mode="bilinear", antialias=True)[0].numpy()
    expected = ((small.T - MEAN) / STD).T
    np.testing.assert_allclose(tensor(frame, size="19x19", fit="cover", mean=MEAN, std=STD), expected, atol=5e-5)


@pytest.mark.parametrize("size", [(80, 40), (40, 80)])
def test_contain_has_black_bars(tensor, size):
    frame = opaque(*size)
    expected = ImageOps.pad(Image.fromarray(frame[..., :3]), (20, 20), Image.Resampling.BILINEAR)
    got = tensor(frame, size="20x20", fit="contain", layout="hwc", dtype="uint8")
    assert got.dtype == np.uint8
    np.testing.assert_allclose(got.astype(int), expected, atol=1)


@pytest.mark.parametrize("format", crossframe.FORMATS)
def test_every_format_keeps_its_values_at_its_own_size(tensor, format):
    frame = random_frame(format, 5, 3)
    values = frame.astype(float) / crossframe.FORMATS[format].full_scale
    expected = values.transpose(2, 0, 1)[:3] if frame.ndim == 3 else np.stack([values] * 3)
    np.testing.assert_allclose(tensor(frame), expected, atol=2e-7)


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_float16_is_the_nearest_half_at_odd_sizes(tensor, layout):
    frame = random_frame("rgba32f", 7, 5)
    frame[0] *= 1e-5
    expected = frame[..., :3].astype(np.float16)
    got = tensor(frame, dtype="float16", layout=layout)
    np.testing.assert_array_equal(got, expected if layout == "hwc" else expected.transpose(2, 0, 1), strict=True)


def test_transparent_pixels_lend_no_colour(tensor):
    frame = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]] * 2 + [[0, 0, 255, 0]] * 8], np.uint8)
    got = tensor(frame, size="6x1", layout="hwc")[0]
    np.testing.assert_allclose(got[[0, 5]], [[1, 0, 0], [0, 0, 1]], atol=1e-5)


def test_one_infinite_pixel_stays_where_it_is(tensor):
    frame = np.zeros((1, 12), np.float32)
    frame[0, 5] = np.inf
    assert tensor(frame, size="4x1")[0, 0].tolist() == [0, np.inf, np.inf, 0]


@pytest.mark.parametrize("in_gl", [False, True])
def test_premultiplied_colour_is_made_straight(tmp_path, in_gl):
    from crossframe.media import write_image

    write_image(tmp_path / "a.exr", np.full((4, 4, 4), [0.1, 0.2, 0.4, 0.5], np.float32))
    nodes = {"a": {"type": "read", "path": tmp_path / "a.exr"}, "b": {"type": "adjust", "input": "a"}}
    nodes["x"] = {"type": "tensor", "input": "b" if in_gl else "a", "size": "2x2", "layout": "hwc"}
    np.testing.assert_allclose(render(nodes, "x")[0], np.full((2, 2, 3), [0.2, 0.4, 0.8]), atol=1e-5)


class Labels(crossframe.Node):
    inputs = (0, 0)

    def describe(self, ctx):
        return crossframe.Image(9, 1, crossframe.FORMATS["r8"], "data", exact=True)

    def process(self, frame, inputs, outputs):
        outputs[0][...] = frame.xp.arange(9) * 10


@pytest.mark.parametrize("in_gl", [False, True])
def test_labels_are_never_blended(in_gl):
    nodes = {"a": {"type": f"{__file__}:Labels"}, "b": {"type": "resize", "input": "a", "size": "9x1"}}
    nodes["x"] = {"type": "tensor", "input": "b" if in_gl else "a", "size": "2x1", "dtype": "uint8"}
    assert render(nodes, "x")[0][0].tolist() == [[20, 60]]


@pytest.mark.parametrize("route", ROUTES)
def test_route_and_window_change_no_byte(route):
    nodes = {
        "a": shader("o = vec4(fract(p.xyx * vec3(0.37, 0.11, 0.05) + float(iFrame) * 0.13), 1);"),
        "x": {"type": "tensor", "input": "a", "size": "7x5", "dtype": "float16", "mean": MEAN, "std": STD},
    }
    keys = {"size": "41x33", "frames": 11}
    first = render(nodes, "x", options={"route": "bounce", "window": 1}, **keys)
    for picture, got in zip(render(nodes, "a", **keys), first, strict=True):
        expected = (by_pillow(picture[..., :3], (7, 5)).T - MEAN) / STD
        np.testing.assert_allclose(got, expected.T, atol=1e-3)
    for window in (1, 4):
        np.testing.assert_array_equal(render(nodes, "x", options={"route": route, "window": window}, **keys), first)


def test_only_the_small_array_crosses_and_a_still_s_is_made_once():
    nodes = {"a": shader("o = vec4(iTime);"), "b": python(lambda: np.ones((90, 160)), pure=True)}
    nodes |= {name: {"type": "tensor", "input": link, "size": "8x8"} for name, link in (("x", "a"), ("y", "b"))}
    with crossframe.open_pipeline({"size": "160x90", "frames": 3, "nodes": nodes}) as pipeline:
        plan = pipeline.plan("x", "y")
    assert [port.name for port, each in plan.allocations.items() if each.shared_windows] == ["x"]
    assert (plan.graph["x"].is_constant, plan.graph["y"].is_constant) == (False, True)


@pytest.mark.parametrize(
    ("fit", "scale", "offset"),
    [("cover", (0.5, 0.5), (-10, 0)), ("contain", (0.25, 0.25), (0, 5)), ("stretch", (0.25, 0.5), (0, 0))],
)
def test_the_tags_say_where_a_point_went(fit, scale, offset):
    nodes = {"a": constant(opaque(80, 40)), "x": {"type": "tensor", "input": "a", "size": "20x20", "fit": fit}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        (frame,) = pipeline.frames("x")
    assert (frame.image.tags["scale"], frame.image.tags["offset"]) == (scale, offset)


@pytest.mark.parametrize(
    ("format", "keys"),
    [
        ("rgba8", {"dtype": "float16", "mean": MEAN, "std": STD}),
        ("rgba8", {"dtype": "uint8"}),
        ("rgba16", {"layout": "hwc", "mean": 0.5, "std": 0.5}),
    ],
)
def test_picture_undoes_tensor(format, keys):
    frame = opaque(5, 3, format)
    nodes = {"a": constant(frame), "x": {"type": "tensor", "input": "a", **keys}}
    np.testing.assert_array_equal(render({**nodes, "p": {"type": "picture", "input": "x"}}, "p")[0], frame, strict=True)


def pictured(array, **keys):
    nodes = {"a": python(lambda: array, shape=list(array.shape), dtype=array.dtype.name)}
    return render({**nodes, "p": {"type": "picture", "input": "a", **keys}}, "p")[0]


def test_picture_takes_one_three_or_four_channels_either_way_round():
    frame = random_frame("rgba8", 7, 5)
    unit = frame / np.float32(255)
    for grey in (unit[..., 0], unit[None, ..., 0], unit[..., :1], frame[..., 0]):
        np.testing.assert_array_equal(pictured(grey), frame[..., 0], strict=True)
    for colour in (unit, unit.transpose(2, 0, 1), frame):
        np.testing.assert_array_equal(pictured(colour), frame, strict=True)
    np.testing.assert_array_equal(pictured(unit[:3, :, :3], layout="hwc")[..., :3], frame[:3, :, :3])


def test_picture_scales_colour_but_not_alpha():
    got = pictured(np.full((4, 1, 1), 0.5, np.float32), mean=[1, 2, 3], std=4, format="rgba32f")
    assert got.tolist() == [[[3, 4, 5, 0.5]]]
    assert pictured(np.array([[0, 1, 5]], np.int64), std=0.2).tolist() == [[0, 51, 255]]


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ({"shape": [3]}, {"type": "tensor"}, "'a' is an array"),
        ({}, {"type": "tensor", "std": [1, 0, 1]}, "`std` cannot be 0"),
        ({}, {"type": "tensor", "dtype": "uint8", "mean": 0.5}, "Use float32"),
        ({}, {"type": "tensor", "format": "rgba32f"}, "Set `dtype`"),
        ({}, {"type": "tensor", "mean": [1, 2]}, "red, green, blue"),
        ({}, {"type": "picture"}, "'a' is a picture"),
        ({"shape": [9]}, {"type": "picture"}, r"'a' is float32 \[9\]"),
        ({"shape": [2, 5, 5]}, {"type": "picture"}, "1, 3 or 4 channels"),
        ({"shape": [3, 5, 5]}, {"type": "picture", "layout": "hwc"}, "layout: chw"),
        ({"shape": [5, 5], "ragged": True}, {"type": "picture"}, "Drop `ragged`"),
        ({"shape": [5, 5]}, {"type": "picture", "mean": MEAN}, "one channel"),
        ({"shape": [5, 5]}, {"type": "picture", "size": "9x9"}, "`resize` node"),
    ],
)
def test_mistakes_are_found_when_planning(source, keys, message):
    nodes = {"a": python(lambda: 0, **source), "x": {**keys, "input": "a"}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline, pytest.raises(crossframe.PipelineError, match=message):
        pipeline.plan("x")

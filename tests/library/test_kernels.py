"""The array effects' CUDA kernels, beside their NumPy path, which test_arrays.py holds to arithmetic and SciPy."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from crossframe import FORMATS, Image, store, to_float, to_numpy
from crossframe.node.registry import registry
from crossframe.testing import compare
from library.frames import premultiply
from support import GPU_ROUTES, random_frame, render, shader

pytestmark = pytest.mark.gpu

SIZES = [(1, 1), (1, 37), (70, 1), (5, 3), (33, 65), (131, 67)]
ALPHAS = {"straight": {}, "premultiplied": {"premultiplied": True}, "data": {"colorspace": "data"}}
KINDS = [
    *((name, "straight", name) for name in FORMATS),
    ("rgba8", "premultiplied", "rgba8"),
    ("rgba16f", "premultiplied", "rgba8"),
    ("rgba16", "data", "rgba32f"),
    ("rgba8", "straight", "r16"),
    ("r8", "straight", "rgba16f"),
]
"""The input's format and alpha, and the output's format."""
RGBA8 = KINDS[0]
HALF_GLOW = 5 * 2**-11
"""What five roundings to a half float can add up to."""
every_kind = pytest.mark.parametrize("kind", KINDS, ids="-".join)


def cuda():
    import cupy

    return cupy


def results(xp, type, kind, frames, keys, first=0):
    """One node's result for each frame. `keys` has the parameters of each, or of all."""
    kind_of_node, (height, width) = registry().types[type], frames[0].shape[:2]
    image = Image(width, height, FORMATS[kind[0]], **ALPHAS[kind[1]])
    output = image.replace(format=FORMATS[kind[2]])
    params = [kind_of_node.params_model(**each) for each in (keys if isinstance(keys, list) else [keys] * len(frames))]
    node, ctx = kind_of_node(params[0]), SimpleNamespace(xp=xp, inputs=[image], outputs=[output])
    ctx.output = lambda **changes: output
    node.describe(ctx)
    node.setup(ctx)
    for index, (frame, node.params) in enumerate(zip(frames, params, strict=True), first):
        source = xp.array(frame)
        in_place = index % 2 and getattr(node, "may_overwrite_input", False) and image == output
        target = source if in_place else xp.zeros(output.shape, output.dtype)
        with np.errstate(all="ignore"):
            node.process(SimpleNamespace(index=index), [source], [target])
        yield to_numpy(target)


def both(type, kind, frames, keys):
    return zip(results(cuda(), type, kind, frames, keys), results(np, type, kind, frames, keys), strict=True)


def noise(kind, size, seed):
    """Noise in a random part of the range. A third is opaque, and some is transparent."""
    rng, frame = np.random.default_rng(seed), random_frame(kind[0], *size, seed)
    values = to_float(frame) * rng.uniform(0.3, 0.9) + rng.uniform(0, 0.1)
    if values.ndim == 3:
        values[..., 3] = rng.uniform(-0.1, 1.5, size[::-1]).clip(0, 1).round(2)
        values = np.float32(premultiply(values)) if kind[1] == "premultiplied" else values
    store(frame, values)
    return frame


def spoil(frame):
    if frame.dtype.kind == "f" and frame.size > 20:
        frame.flat[[1, 6, 12, 19]] = np.nan, np.inf, -np.inf, np.nan
    return frame


def assert_near(actual, expected, tolerance=1e-5):
    """Within one code value. Floats within `tolerance`, or that share of values above 1."""
    if actual.dtype.kind == "u":
        np.testing.assert_allclose(actual.astype(int), expected.astype(int), rtol=0, atol=1)
    else:
        tolerance = max(tolerance, float(np.finfo(actual.dtype).eps))
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=tolerance, atol=tolerance)


def sweep(type, kind, keys, check, sizes=SIZES, change=lambda frame: frame):
    """At each size, one node takes each set of parameters in turn, as it does when they are animated."""
    for number, size in enumerate(sizes):
        frames = [change(noise(kind, size, 100 * number + at)) for at in range(len(keys))]
        for each, (actual, expected) in zip(keys, both(type, kind, frames, keys), strict=True):
            try:
                check(actual, expected)
            except AssertionError as error:
                error.add_note(f"{size} {each}")
                raise


@every_kind
@pytest.mark.parametrize(
    ("type", "key", "values"), [("auto_levels", "clip", (0.1, 0, 20, 49.9)), ("equalize", "strength", (1, 0.4))]
)
def test_tones(type, key, values, kind):
    keys = [{key: value, "per_channel": alone} for value in values for alone in (False, True)]
    sweep(type, kind, keys, np.testing.assert_array_equal, change=spoil)


@pytest.mark.parametrize("kind", [RGBA8, KINDS[3]], ids="-".join)
@pytest.mark.parametrize("type", ["auto_levels", "equalize"])
def test_tones_of_large_flat_and_transparent_frames(type, kind):
    frame = noise(kind, (1300, 901), 0)
    frames = [frame, np.full_like(frame, frame[0, 0, 0]), frame * np.array([1, 1, 1, 0], frame.dtype), frame]
    for actual, expected in both(type, kind, frames, {}):
        np.testing.assert_array_equal(actual, expected)


def test_weights_add_up_to_more_than_32_bits():
    frame = np.full((2160, 3840, 4), (100, 100, 100, 255), np.uint8)
    frame[:10, :, :3], frame[-10:, :, :3] = 50, 178
    (result,) = results(cuda(), "auto_levels", RGBA8, [frame], {"clip": 0.4})
    assert result[[0, 1000, -1], 0, 0].tolist() == [0, round(255 * 50 / 128), 255]


@pytest.mark.parametrize("kind", [KINDS[4], KINDS[5]], ids="-".join)
def test_every_stored_value_is_read_as_numpy_reads_it(kind):
    frame = np.arange(65_536).astype(FORMATS[kind[0]].dtype).reshape(256, 256)
    (result,) = results(cuda(), "temporal_average", (*kind[:2], "r32f"), [frame], {"frames": 1})
    np.testing.assert_array_equal(result, to_float(frame))


@every_kind
def test_median(kind):
    radii = (0, 1, 2, 3, 4, 5, 6, 15) if kind == RGBA8 else (1, 2 + KINDS.index(kind) % 2, 7)
    sweep("median", kind, [{"radius": radius} for radius in radii], np.testing.assert_array_equal, SIZES[:-1])


@pytest.mark.parametrize("radius", [1, 7])
def test_median_takes_nan_as_the_greatest(radius):
    frame = noise(KINDS[7], (40, 30), 0)
    frame[frame > 0.3] = -np.nan
    expected = ndimage.median_filter(np.nan_to_num(frame, nan=9), 2 * radius + 1, mode="nearest")
    (result,) = results(cuda(), "median", KINDS[7], [frame], {"radius": radius})
    np.testing.assert_array_equal(np.nan_to_num(result, nan=9), expected)


@every_kind
def test_morphology(kind):
    rng, operations = np.random.default_rng(KINDS.index(kind)), ["dilate", "erode", "open", "close"]
    radii = (0, 1, 5, 10, 11, 40, 256) if kind == RGBA8 else (int(rng.integers(1, 11)), int(rng.integers(11, 30)))
    keys = [
        {"radius": radius, "operation": str(rng.choice(operations)), "shape": str(rng.choice(["disk", "square"]))}
        for radius in radii
    ]
    sweep("morphology", kind, keys, np.testing.assert_array_equal)


@pytest.mark.parametrize("shape", ["disk", "square"])
@pytest.mark.parametrize("radius", [3, 10, 11, 12, 13, 25, 50, 97, 256])
def test_a_point_grows_into_the_shape(radius, shape):
    y, x = np.ogrid[-radius - 2 : radius + 3, -radius - 1 : radius + 4]
    point = np.uint8((x == 0) & (y == 0))
    (result,) = results(cuda(), "morphology", KINDS[4], [point], {"radius": radius, "shape": shape})
    np.testing.assert_array_equal(result, (np.hypot(x, y) if shape == "disk" else np.maximum(abs(x), abs(y))) <= radius)


@every_kind
@pytest.mark.parametrize("count", [1, 3, 14])
def test_temporal_average_and_its_replay(count, kind):
    frames = [noise(kind, (37, 31), seed) for seed in range(2 * count + 4)]
    spoil(frames[1])
    whole = list(both("temporal_average", kind, frames, {"frames": count}))
    for actual, expected in whole:
        assert_near(actual, expected)
    *_, replayed = results(cuda(), "temporal_average", kind, frames[-count:], {"frames": count}, count + 4)
    assert replayed.tobytes() == whole[-1][0].tobytes()


@every_kind
def test_distance(kind):
    choices = itertools.product(["outside", "inside", "signed"], ["luma", "alpha"], [-5, 0.02, 0.4, 0.75, 9])
    keys = [{"mode": mode, "channel": channel, "threshold": level, "unit": 7} for mode, channel, level in choices]
    sweep("distance", kind, keys, np.testing.assert_array_equal)


@pytest.mark.parametrize("size", [(700, 410), (16_384, 2), (2, 5000)])
def test_distance_from_a_few_points(size):
    frames = [np.zeros(size[::-1], np.uint8) for _ in range(4)]
    for frame, count in zip(frames, (1, 2, 9, 200), strict=True):
        frame.flat[np.random.default_rng(count).integers(0, frame.size, count)] = 255
    for actual, expected in both("distance", ("r8", "straight", "r32f"), frames, {}):
        np.testing.assert_allclose(actual, expected, rtol=2e-7)


def assert_same_light(actual, expected):
    """Straight colour is divided by alpha, which magnifies the FFT's rounding where there is hardly any."""
    if actual.ndim == 3:
        faint = to_float(expected)[..., 3] < (0.002 if actual.dtype == np.uint8 else 0.02)
        actual[faint, :3] = expected[faint, :3]
    assert_near(actual, expected, HALF_GLOW if actual.dtype == np.float16 else 1e-3)


@every_kind
def test_bloom(kind):
    def change(frame):
        if frame.ndim == 3 and FORMATS[kind[2]].channels == 1:  # the result will not say where alpha is faint
            frame[..., 3] = frame[..., 3].clip(50)
        return spoil(frame)

    radii = (0, 0.1, 0.9, 3, 16, 128, 128.5, 4096, 7.3)
    keys = [{"radius": radius, "threshold": at % 3 * 0.2, "strength": 0.5 + at % 2} for at, radius in enumerate(radii)]
    sweep("bloom", kind, keys, assert_same_light, [*SIZES, (701, 130)], change)


@pytest.mark.parametrize("place", [(0, 0), (150, 641), (299, 400)])
@pytest.mark.parametrize("radius", [1, 5.5, 16, 47, 200])
def test_bloom_of_one_very_bright_pixel(radius, place):
    """Even the edge where the widest Gaussian is cut off shows, so the expected picture is worked out in float64."""
    frame, reach = np.zeros((300, 700), np.float16), np.ceil(4 * radius)
    frame[place] = 30_000

    def gaussian(sigma, offsets):
        total = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2).sum()
        return np.exp(-0.5 * (offsets / sigma) ** 2) * (abs(offsets) <= reach) / total

    y, x = np.ogrid[-place[0] : 300 - place[0], -place[1] : 700 - place[1]]
    glow = sum(gaussian(sigma, y) * gaussian(sigma, x) for sigma in (radius, radius / 2, radius / 4)) / 3
    (result,) = results(cuda(), "bloom", ("r16f", "straight", "r16f"), [frame], {"radius": radius, "threshold": 0})
    assert_near(result, frame + 30_000 * glow, HALF_GLOW)


def test_the_glow_of_the_largest_half_floats_does_not_overflow():
    frame = np.zeros((200, 300), np.float16)
    frame[:, :200] = 65_504
    ((actual, expected),) = both("bloom", ("r16f", "straight", "r8"), [frame], {"strength": 1e-5})
    assert 50 < expected[100, 200] < 100
    assert_near(actual, expected)


@pytest.mark.parametrize("radius", [4, 16, 200])
def test_bloom_on_a_transparent_ground(radius):
    frame = np.zeros((200, 300, 4), np.uint8)
    frame[90:110, 100:140], frame[95:120, 170:175] = (255, 220, 30, 255), (20, 230, 255, 200)
    ((actual, expected),) = both("bloom", RGBA8, [frame], {"radius": radius, "strength": 3})
    assert compare(np.float32(premultiply(actual / 255)), np.float32(premultiply(expected / 255)))
    assert_same_light(actual, expected)


@pytest.mark.parametrize("route", GPU_ROUTES)
def test_window_range_and_route_change_no_byte(route):
    nodes = {"n0": shader("o = fract(sin(vec4(1, 2, 3, 4) * dot(p, vec2(1.3, 7.1)) + float(iFrame)) * 9.0);")}
    for at, type in enumerate(["auto_levels", "median", "bloom", "equalize", "temporal_average", "morphology"]):
        nodes[f"n{at + 1}"] = {"type": type, "input": f"n{at}"}
    nodes["out"] = shader("o = texelFetch(iChannel0, ivec2(p), 0);", "n6")
    whole = render(nodes, "out", frames=12, size="333x77", options={"window": 1, "route": "bounce"})
    part = render(nodes, "out", frames=range(7, 12), size="333x77", options={"window": 4, "route": route})
    assert len({frame.tobytes() for frame in whole}) == 12
    np.testing.assert_array_equal(part, whole[7:])

"""The one suite that every route passes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe import FORMATS, Image, to_numpy
from crossframe.gl import Texture
from crossframe.interop.channel import Handover
from support import ROUTES, constant, python, random_frame, render, shader

FETCH = "o = texelFetch(iChannel0, ivec2(p), 0);"
SAMPLE = "o = textureLod(iChannel0, p / iResolution.xy, 0.0);"


@pytest.fixture(scope="module", params=ROUTES)
def routed(request):
    with crossframe.Machine(route=request.param) as machine:
        yield machine


def there_and_back(machine, image, there, back):
    with machine.current(), machine.channel(image, 3) as channel, Texture(machine.gl, image) as texture:
        assert channel.route == machine.route
        texture.write(there)
        channel.store(2, texture)
        with Handover(machine, [channel]).to_arrays():
            channel.fetch(2)
            seen = to_numpy(channel.arrays[2]).copy()
            channel.arrays[1][...] = machine.xp.asarray(back)
            channel.publish(1)
        channel.load(1, texture)
        return seen, texture.read()


def any_bits(image, seed):
    """NaN payloads and denormals included."""
    return (
        np.random.default_rng(seed)
        .integers(0, 256, image.nbytes, np.uint8)
        .view(image.format.dtype)
        .reshape(image.shape)
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("width", [1, 3, 5, 410])
def test_every_bit_crosses_both_ways(routed, format, width):
    image = Image(width, 3, FORMATS[format])
    there, back = any_bits(image, 1), any_bits(image, 2)
    seen, returned = there_and_back(routed, image, there, back)
    assert seen.shape == image.shape
    assert (seen.tobytes(), returned.tobytes()) == (there.tobytes(), back.tobytes())


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(list(FORMATS)), st.integers(1, 300), st.integers(1, 70))
def test_any_size_crosses(routed, format, width, height):
    image = Image(width, height, FORMATS[format])
    there, back = any_bits(image, width), any_bits(image, height)
    assert [side.tobytes() for side in there_and_back(routed, image, there, back)] == [there.tobytes(), back.tobytes()]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("execution", ["compute", "fragment"])
@pytest.mark.parametrize("format", FORMATS)
def test_shaders_that_copy_change_nothing(route, execution, format):
    frame = random_frame(format, 5, 3)
    nodes = {
        "source": constant(frame),
        "direct": shader(FETCH, "source", format=format, execution=execution),
        "arrays": python(lambda image: None, "direct", input_format=format),
        "sampled": shader(SAMPLE + FETCH, "arrays", format=format, execution=execution),
    }
    (result,) = render(nodes, "sampled", route=route)
    np.testing.assert_array_equal(result, frame)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shaders", [0, 1, 2])
@pytest.mark.parametrize("body", [FETCH, SAMPLE])
def test_corners_keep_their_places(route, shaders, body):
    frame = np.array([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [9, 9, 9, 9]]], np.uint8)
    nodes = {"0": constant(frame), **{str(n + 1): shader(body, str(n)) for n in range(shaders)}}
    np.testing.assert_array_equal(render(nodes, str(shaders), route=route)[0], frame)


@pytest.mark.parametrize("route", ROUTES)
def test_a_shader_counts_rows_from_the_bottom(route):
    (frame,) = render({"rows": shader("o = vec4(floor(p) / 255.0, 0, 1);")}, "rows", route=route, size="3x4")
    assert frame[:, 0, 1].tolist() == [3, 2, 1, 0]
    assert frame[0, :, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "body",
    [
        "o = texelFetch(iChannel0, ivec2(p) + ivec2(1, 0), 0);",
        SAMPLE + "o = texelFetch(iChannel0, ivec2(p) + ivec2(1, 0), 0);",
    ],
)
def test_one_channel_is_grey_and_a_fetch_outside_is_zero(route, body):
    nodes = {"mask": constant(np.array([[10, 20], [30, 40]], np.uint8)), "shifted": shader(body, "mask")}
    assert render(nodes, "shifted", route=route)[0].tolist() == [[[v, v, v, 255], [0, 0, 0, 0]] for v in (20, 40)]


def busy_graph(format, execution):
    """Branches that skip stages on both sides, with arithmetic that rounds."""
    keys = {"execution": execution}
    return {
        "a": shader("o = vec4(sin(p * 0.37 + iTime * 5.0) * 0.6 + 0.5, fract(iTime), 1);", format=format, **keys),
        "b": python(lambda image, frame: image[::-1] * 0.9 + frame.index / 100, "a"),
        "c": shader(
            "o = texture(iChannel0, p / 41.3) * 0.7 + texelFetch(iChannel1, ivec2(p), 0) * 0.31;", "b", "a", **keys
        ),
        "d": python(lambda c, b, a: c * 0.5 + b * 0.3 + a[:, ::-1] * 0.2, "c", "b", "a"),
        "e": shader(
            "o = texelFetch(iChannel0, ivec2(p), 0) * 0.77 + texelFetch(iChannel1, ivec2(p), 0) * 0.2;",
            "d",
            "b",
            **keys,
        ),
    }


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("execution", ["compute", "fragment"])
@pytest.mark.parametrize("format", ["rgba8", "rgba16", "rgba16f", "rgba32f"])
def test_no_route_or_window_changes_a_byte(route, execution, format):
    def frames(route, window):
        options = {"route": route, "window": window}
        return np.stack(render(busy_graph(format, execution), "e", size="67x45", frames=11, options=options))

    expected = frames("bounce", 1)
    assert len({frame.tobytes() for frame in expected}) == 11
    for window in (1, 3, None):
        assert frames(route, window).tobytes() == expected.tobytes()


@pytest.mark.parametrize("route", ROUTES)
def test_a_long_run_has_no_stale_frame(route):
    nodes = {
        "a": shader("o = vec4(float(iFrame % 256) / 255.0);", opaque=False),
        "b": python(lambda image: ~image, "a", input_format="rgba8"),
        "c": shader(FETCH, "b"),
    }
    with crossframe.open_pipeline({"size": "320x200", "frames": 150, "nodes": nodes}, route=route) as pipeline:
        seen = [(int(frame.array.min()), int(frame.array.max())) for frame in pipeline.frames("c", copy=False)]
        assert pipeline.last_run.routes == [route]
    assert seen == [(255 - index, 255 - index) for index in range(150)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("compute", [False, True])
def test_a_texture_copies_bit_for_bit(machine, format, compute):
    machine.gl.prefers_compute = compute
    image = Image(37, 11, FORMATS[format])
    source, target, bits = Texture(machine.gl, image), Texture(machine.gl, image), any_bits(image, 3)
    source.write(bits)
    target.copy_from(source)
    assert target.read().tobytes() == bits.tobytes()

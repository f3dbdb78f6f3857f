"""A pipeline that a program drives with `process`."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crossframe
from bridge import glhost
from bridge.glhost import noise, texels, texture
from crossframe import PipelineError, UsageError, to_numpy
from crossframe.gl import GL
from support import cli, python, render, shader, write

CAMERA = {"camera": {"type": "input"}}
INVERT = "o = 1.0 - texelFetch(iChannel0, ivec2(p), 0);"
SHADED = {**CAMERA, "invert": shader(INVERT, "camera")}


def blank_top_row(image):
    image[0] = 0


MIXED = {**SHADED, "blank": python(blank_top_row, "invert"), "again": shader(INVERT, "blank")}
SUM = {
    **CAMERA,
    "before": {"type": "feedback", "input": "sum"},
    "sum": shader("o = texelFetch(iChannel0, ivec2(p), 0) + texelFetch(iChannel1, ivec2(p), 0);", "camera", "before"),
}


def effect_of(nodes, context="headless", **settings):
    return crossframe.open_pipeline({"nodes": nodes, **settings}, context=context)


def mixed(frame):
    return np.concatenate([np.full_like(frame[:1], 255), frame[1:]])


@pytest.mark.parametrize("context", ["headless", "current"])
def test_each_call_gives_the_frame_that_went_in(host, context):
    frames = noise((5, 3, 5, 4))
    with effect_of(MIXED, context) as effect:
        results = [effect.process(camera=frame) for frame in frames]
    for frame, result in zip(frames, results, strict=True):
        assert_array_equal(to_numpy(result), mixed(frame))


@pytest.mark.parametrize(
    ("given", "format", "pixel"),
    [
        (np.full((3, 5, 3), 51, "u1"), None, np.array([51, 51, 51, 255], "u1")),
        (np.full((3, 5, 1), 0.5), None, np.float32(0.5)),
        (np.full((5, 3, 4), 258, "u2").transpose(1, 0, 2)[::-1], None, np.full(4, 258, "u2")),
        (np.full((3, 5), True), None, np.uint8(255)),
        (np.full((3, 5), 0.2, "f4"), "rgba8", np.array([51, 51, 51, 255], "u1")),
    ],
)
def test_an_input_takes_the_format_of_its_array_unless_it_has_one(given, format, pixel):
    with effect_of({"camera": {"type": "input", "format": format}}) as effect:
        assert_array_equal(to_numpy(effect.process(camera=given)), np.full((3, 5, *pixel.shape), pixel), strict=True)


def test_a_texture_gives_a_texture(host):
    with effect_of(MIXED, "current") as effect:
        for frame in noise((3, 3, 5, 4)):
            result = effect.process(camera=texture(frame[::-1]))
            assert_array_equal(texels(result, frame)[::-1], mixed(frame))
    assert not GL.glIsTexture(result)


@pytest.mark.parametrize("complete", [False, True])
@pytest.mark.parametrize("format", ["rgba8", "rgba", "srgb8_alpha8"])
def test_a_texture_can_be_changed_in_place(host, format, complete):
    frame = noise((3, 5, 4))
    name = texture(frame[::-1], format)
    if complete:
        GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    with effect_of(MIXED, "current") as effect:
        assert effect.process(camera=name, into=name) == name
    assert_array_equal(texels(name, frame)[::-1], mixed(frame))


def test_arrays_and_textures_mix_and_formats_convert(host):
    frame, floats, colours = noise((3, 5, 4)), np.zeros((3, 5, 4), "f4"), np.zeros((3, 5, 3), "u1")
    grey, target = texture(frame[::-1, :, 0], "r8"), texture(colours, "rgb8")
    nodes = {**SHADED, "camera": {"type": "input", "format": "rgba16"}}
    with effect_of(nodes, "current") as effect:
        assert effect.process(camera=grey, into=floats) is floats
        effect.process(camera=frame, into=target)
        effect.process(camera=frame, into=colours)
    np.testing.assert_allclose(floats * 255, np.dstack([255 - frame[..., 0]] * 3 + [np.zeros((3, 5))]), atol=1e-3)
    assert_array_equal(texels(target, colours)[::-1], 255 - frame[..., :3])
    assert_array_equal(colours, 255 - frame[..., :3])


def test_what_a_bridge_shares_can_be_given(bridge):
    frame = noise((3, 5, 4))
    scene = bridge.renderbuffer(glhost.renderbuffer("rgba8", 5, 3, samples=4))
    with scene.map("write") as array:
        array[...] = bridge.xp.asarray(frame)
    with effect_of(SHADED, "current") as effect:
        effect.process(camera=scene, into=scene)
        with scene.map("read") as array:
            assert_array_equal(to_numpy(array), 255 - frame)
            with pytest.raises(UsageError, match="already mapped"):
                effect.process(camera=scene)


@pytest.mark.parametrize("origin", ["top", "bottom"])
def test_a_bridged_image_is_the_frame_that_its_array_is(bridge, origin):
    frame = noise((3, 5, 4))
    source, target = (bridge.texture(texture(frame), origin=origin) for _ in range(2))
    with source.map("read") as array:
        as_mapped = to_numpy(array).copy()
    assert_array_equal(as_mapped, frame[::-1] if origin == "top" else frame)
    with effect_of(MIXED, "current") as effect:
        assert_array_equal(effect.process(camera=source, into=np.zeros_like(frame)), mixed(as_mapped))
        effect.process(camera=as_mapped, into=target)
    with target.map("read") as array:
        assert_array_equal(to_numpy(array), mixed(as_mapped))


def test_another_kind_of_object_is_not_taken_for_the_texture_of_its_number():
    moderngl = pytest.importorskip("moderngl")
    gl = moderngl.create_standalone_context(require=450, backend="egl")
    try:
        bystander = gl.texture((5, 3), 4, bytes(60))
        depth = gl.renderbuffer((5, 3))
        others = [gl.framebuffer([depth]), depth, gl.buffer(reserve=60)]
        assert bystander.glo in [other.glo for other in others]
        with effect_of(SHADED, "current") as effect, crossframe.Bridge() as bridge:
            for other in others:
                with pytest.raises(UsageError, match="expected a texture, not a"):
                    effect.process(camera=noise((3, 5, 4)), into=other)
                with pytest.raises(UsageError, match="expected a texture, not a"):
                    bridge.texture(other)
            with pytest.raises(UsageError, match="expected a buffer, not a texture"):
                bridge.buffer(bystander)
        assert bystander.read() == bytes(60)
    finally:
        gl.release()


def test_several_inputs_and_results():
    first, second = noise((2, 3, 5, 4))
    with effect_of({**SHADED, "other": {"type": "input"}}) as effect:
        inverted, other = effect.process("invert", "other", camera=first, other=second)
    assert_array_equal(to_numpy(inverted), 255 - first)
    assert_array_equal(to_numpy(other), second)


def test_the_result_is_what_the_output_reads_and_nothing_is_written(tmp_path):
    out = {"type": "write", "input": "invert", "path": str(tmp_path / "%d.png")}
    with effect_of({**MIXED, "out": out}) as effect:
        assert_array_equal(to_numpy(effect.process(camera=np.full((2, 2, 4), 5, "u1"))), 250)
    assert not list(tmp_path.iterdir())


def test_state_lasts_through_a_refused_call_and_restarts_with_a_new_size():
    times = []
    nodes = {**SUM, "clock": python(lambda image, frame: times.append(frame.time), "sum")}
    small, large = np.ones((2, 2, 4), "u1"), np.ones((4, 6, 4), "u1")
    with effect_of(nodes, fps=25) as effect:
        sums = [effect.process(camera=small) for _ in range(2)]
        with pytest.raises(UsageError, match="`into` is 2x2, but the result is 6x4"):
            effect.process(camera=large, into=small)
        sums += [effect.process(camera=frame) for frame in (small, large, large)]
    assert [(int(total.max()), len(total)) for total in sums] == [(1, 2), (2, 2), (3, 2), (1, 4), (2, 4)]
    assert times == [Fraction(index, 25) for index in range(5)]


def test_nodes_with_no_input_follow_the_size_given(host):
    with effect_of({**CAMERA, "red": shader("o = vec4(1, 0, 0, 1);")}, "current") as effect:
        result = effect.process("red", camera=texture(noise((3, 5, 4))))
        assert_array_equal(texels(result, noise((3, 5, 4))), np.full((3, 5, 4), (255, 0, 0, 255)))


def test_a_pipeline_with_no_input_goes_on_until_its_end():
    nodes = {"count": shader("o = vec4(float(iFrame) / 255.0);")}
    with effect_of(nodes, size="2x2") as endless, effect_of(nodes, size="2x2", frames=2) as short:
        assert [int(endless.process()[0, 0, 0]) for _ in range(4)] == [0, 1, 2, 3]
        assert [int(short.process()[0, 0, 0]) for _ in range(2)] == [0, 1]
        for _ in range(2):
            with pytest.raises(crossframe.EndOfStream, match="after 2 frames"):
                short.process()


def test_a_node_that_fails_once_leaves_the_pipeline_usable():
    def picky(image):
        if float(image.max()) == 0:
            raise ValueError("too dark")

    with effect_of({**SHADED, "picky": python(picky, "invert")}) as effect:
        with pytest.raises(crossframe.NodeError, match="too dark"):
            effect.process(camera=np.full((2, 2, 4), 255, "u1"))
        assert_array_equal(to_numpy(effect.process(camera=np.full((2, 2, 4), 55, "u1"))), 200)


FRAME = np.zeros((3, 5, 4), "u1")


@pytest.mark.parametrize(
    ("names", "keywords", "message"),
    [
        ((), {"camra": FRAME}, "Did you mean 'camera'"),
        ((), {}, "node 'camera': it was given no frame"),
        ((FRAME,), {}, r"process\(camera=\.\.\.\)"),
        ((), {"camera": [[0]]}, "node 'camera': expected an array, got list"),
        ((), {"camera": FRAME[None]}, "is no frame"),
        ((), {"camera": FRAME[:0]}, "is no frame"),
        ((), {"camera": FRAME.astype("i8")}, "int64 is no frame format"),
        ((), {"camera": FRAME[:2]}, "given 5x2, but has `size: 5x3`"),
        ((), {"camera": 1}, 'context="current"'),
        ((), {"camera": FRAME, "into": (FRAME, FRAME)}, "2 places for 1"),
        ((), {"camera": FRAME, "into": np.broadcast_to(FRAME, FRAME.shape)}, "read-only"),
    ],
)
def test_bad_calls(names, keywords, message):
    nodes = {"camera": {"type": "input", "size": "5x3"}, "same": python(lambda image: image, "camera")}
    with effect_of(nodes) as effect, pytest.raises(UsageError, match=message):
        effect.process(*names, **keywords)


def test_bad_textures_and_names(host):
    with effect_of({**SHADED, "twin": shader(INVERT, "camera")}, "current") as effect:
        with pytest.raises(UsageError, match="node 'camera': 999 is no texture"):
            effect.process("twin", camera=999)
        with pytest.raises(UsageError, match="holds integers"):
            effect.process("twin", camera=texture(FRAME, "rgba8ui"))
        with pytest.raises(UsageError, match="ends in invert, twin"):
            effect.process(camera=FRAME)
        with pytest.raises(PipelineError, match="Did you mean 'twin'"):
            effect.process("twni", camera=FRAME)
    with pytest.raises(UsageError, match="is closed"):
        effect.process("twin", camera=FRAME)
    with pytest.raises(UsageError, match="there is no context 'mine'"):
        effect_of(SHADED, "mine")


def test_a_pipeline_with_an_input_can_be_planned_but_not_rendered(tmp_path):
    file = write(tmp_path / "p.yaml", "nodes: {camera: {type: input}, out: {type: discard, input: camera}}")
    assert cli("plan", file).exit_code == 0
    with pytest.raises(PipelineError, match="node 'camera': an `input` node gets its frames from a program"):
        render(CAMERA, "camera")

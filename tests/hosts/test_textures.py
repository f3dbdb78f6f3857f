"""What the element does inside its GL context, without GStreamer."""

import json

import numpy as np
import pytest

from crossframe import Image, PipelineError
from crossframe.gl import GL, Texture
from crossframe.gl.api import query
from crossframe.hosts.gstreamer import filter as module
from support import random_frame, shader

INPUT = {"type": "input"}


@pytest.fixture
def through(machine, tmp_path):
    """Takes a frame through some nodes, with textures that have their top row first."""

    def run(frame, nodes, variables="", count=1):
        (tmp_path / "look.yaml").write_text(json.dumps({"nodes": nodes}), encoding="utf-8")
        opened = module.TextureFilter(str(tmp_path / "look.yaml"), variables)
        try:
            opened.negotiate(frame.shape[1::-1], None)
            source, target = (Texture(machine.gl, Image(*size)) for size in (frame.shape[1::-1], opened.size))
            source.write(frame[::-1])
            for _ in range(count):
                opened.process(source.name, target.name, None)
            return target.read()[::-1]
        finally:
            opened.close()

    return run


@pytest.mark.parametrize("software", [False, True])
def test_both_ways_of_flipping_keep_every_pixel(through, monkeypatch, software):
    monkeypatch.setattr(module, "is_software", lambda context: software)
    frame = random_frame("rgba8", 35, 9)
    top = shader("o = p.y > 6.0 ? texelFetch(iChannel0, ivec2(p), 0) : vec4(1.0);", "video")
    result = through(frame, {"video": INPUT, "top": top})
    assert np.array_equal(result[:3], frame[:3]) and (result[3:] == 255).all()


def test_one_channel_comes_out_as_opaque_grey(through):
    frame = random_frame("rgba8", 5, 3)
    result = through(frame, {"video": INPUT | {"format": "r16"}})
    assert (result[..., :3] == frame[..., :1]).all() and (result[..., 3] == 255).all()


def test_premultiplied_colour_comes_out_straight(through):
    nodes = {"video": INPUT, "times": {"type": "convert", "input": "video", "premultiplied": True}}
    assert through(np.full((2, 2, 4), [255, 0, 85, 51], np.uint8), nodes)[0, 0].tolist() == [255, 0, 85, 51]


def test_blending_that_is_left_on_changes_nothing_and_no_sampler_stays_bound(through):
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFunc(GL.GL_ZERO, GL.GL_ZERO)
    nodes = {"video": INPUT, "dim": shader("o = 0.2 * texture(iChannel0, p);", "video", execution="fragment")}
    assert (through(np.full((2, 2, 4), 255, np.uint8), nodes) == 51).all()
    assert GL.glIsEnabled(GL.GL_BLEND) and query(GL.glGetIntegerv, GL.GL_SAMPLER_BINDING) == 0


@pytest.mark.parametrize(
    ("nodes", "variables", "said"),
    [
        ({"a": {"type": "solid"}}, "", "needs one `input` node, for pictures, and the file has none"),
        ({"a": INPUT, "b": INPUT}, "", "the file has 'a', 'b'"),
        ({"a": INPUT | {"shape": [2]}}, "", r"'a' \(an array\)"),
        ({"a": INPUT}, "amount=3", "vars: expected names with their values"),
        ({"a": INPUT}, "amount: 3", "has no variable 'amount'"),
        ({"a": INPUT, "b": {"type": "tensor", "input": "a"}}, "", "and no picture"),
    ],
)
def test_what_the_element_cannot_run_is_refused(through, nodes, variables, said):
    with pytest.raises(PipelineError, match=said):
        through(random_frame("rgba8", 2, 2), nodes, variables)


def test_a_source_that_ends_before_the_stream_is_an_error(through, tmp_path):
    frame = random_frame("rgba8", 2, 2)
    for index in range(2):
        np.save(tmp_path / f"{index}.npy", frame)
    nodes = {"video": INPUT, "clip": {"type": "read", "path": "%d.npy"}}
    nodes["both"] = {"type": "composite", "inputs": ["video", "clip"]}
    with pytest.raises(PipelineError, match="has ended before the stream"):
        through(frame, nodes, count=3)

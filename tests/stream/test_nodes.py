"""`alias` and `receive` inside pipelines."""

import warnings
from fractions import Fraction

import numpy as np
import pytest

import crossframe
from crossframe import FallbackWarning, PipelineError, Receiver, to_numpy
from crossframe.cuda import driver
from crossframe.stream import StreamTimeout, describe_stream
from crossframe_nodes.sharing.alias import Alias
from stream.producing import pattern, produce
from support import cli, constant, random_frame, render, shader, write

COPY = "o = texelFetch(iChannel0, ivec2(p), 0);"


def test_alias_keeps_the_pixels_by_the_first_route_from_dmabuf_down(device):
    sent = random_frame("rgba16", 5, 3)
    nodes = {"a": constant(sent), "b": shader(COPY, "a"), "c": {"type": "alias", "input": "b"}, "d": shader(COPY, "c")}
    with (
        warnings.catch_warnings(action="ignore"),
        crossframe.open_pipeline({"nodes": nodes}, device=device) as pipeline,
    ):
        np.testing.assert_array_equal(to_numpy(next(pipeline.frames("d")).array), sent)
        working = [route for route, refusal in pipeline.machine.try_routes().items() if refusal is None]
        assert working[0] in pipeline.last_run.routes


def test_planning_and_looking_publish_nothing(tmp_path, path):
    file = write(
        tmp_path / "pipeline.yaml",
        """
        size: 8x6
        nodes:
          red: {type: shader, code: "void mainImage(out vec4 o, vec2 p) { o = vec4(1, 0, 0, 1); }"}
          shared: {type: alias, input: red, export: out/frames.sock, timeout: 1}
        """,
    )
    assert cli("plan", file, "--route", "bounce").exit_code == 0
    with crossframe.open_pipeline(file, route="bounce") as pipeline:
        assert next(pipeline.frames("shared")).array[0, 0].tolist() == [255, 0, 0, 255]
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"handle": "dmabuf"}, "`handle` means nothing without `export`"),
        ({"size": "2x2"}, "cannot change the size"),
        ({"format": "r8"}, "cannot change the format"),
        ({"export": __file__}, "is no socket"),
        ({"export": "-"}, "is no socket"),
        ({"export": "x.sock", "slots": 0}, "slots"),
    ],
)
def test_a_wrong_key_is_refused_when_planning(keys, message):
    with pytest.raises(PipelineError, match=message):
        render({"a": constant(pattern(0)), "b": {"type": "alias", "input": "a", **keys}}, "b")


def test_a_live_producers_socket_is_not_taken_over(path, background):
    background(produce, path, count=1)
    describe_stream(path)
    with pytest.raises(PipelineError, match="another producer is using it"):
        produce(path)
    with Receiver(path) as receiver:
        assert [frame.index for frame in receiver] == [0]


def test_receive_takes_size_rate_meta_and_length_from_the_stream(path, device, background):
    background(produce, path, device, 9, slots=1)
    nodes = {"in": {"type": "receive", "path": str(path)}, "copy": shader(COPY, "in")}
    with crossframe.open_pipeline({"nodes": nodes}, device=device) as pipeline:
        frames = list(pipeline.frames("copy"))
    np.testing.assert_array_equal([to_numpy(frame.array) for frame in frames], [pattern(index) for index in range(9)])
    assert (frames[8].time, frames[8].meta["square"]) == (Fraction(8008, 30000), 64)


@pytest.mark.gpu
def test_receive_on_a_gpu_takes_frames_from_host_memory(path, background, monkeypatch):
    background(produce, path, 0, 9, slots=1)
    monkeypatch.setattr(driver(), "cuMemImportFromShareableHandle", lambda *_: (driver().CUresult(801),))
    with pytest.warns(FallbackWarning, match="do not come as CuPy arrays"):
        frames = render({"in": {"type": "receive", "path": str(path)}}, "in")
    np.testing.assert_array_equal(frames, [pattern(index) for index in range(9)])


def test_a_range_is_that_slice_of_the_stream_in_the_nodes_format(path, background):
    background(produce, path)
    frames = render({"in": {"type": "receive", "path": str(path), "format": "rgba16"}}, "in", frames=range(6, 8))
    np.testing.assert_array_equal(frames, [pattern(index).astype(np.uint16) * 257 for index in (6, 7)])


def test_with_a_size_planning_needs_no_producer_and_the_stream_must_match(path, background):
    nodes = {"in": {"type": "receive", "path": str(path), "size": "8x6"}, "out": {"type": "discard", "input": "in"}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        assert pipeline.plan().window == 1
        background(produce, path)
        with pytest.raises(PipelineError, match="the stream is 33x7 rgba8 srgb, not 8x6"):
            pipeline.render()


def test_a_size_with_one_side_takes_the_other_from_the_stream(path, background):
    background(produce, path)
    frames = render({"in": {"type": "receive", "path": str(path), "size": "33x"}}, "in", frames=12)
    np.testing.assert_array_equal(frames[0], pattern(0))


def test_a_stream_carries_its_primaries_and_curve(path, background, monkeypatch):
    light = crossframe.Colorimetry.from_codes(12, 4)
    monkeypatch.setattr(Alias, "describe", lambda self, ctx, own=Alias.describe: own(self, ctx).with_colorimetry(light))
    background(produce, path)
    with crossframe.open_pipeline({"nodes": {"in": {"type": "receive", "path": str(path)}}}) as pipeline:
        assert {frame.image.colorimetry for frame in pipeline.frames("in")} == {light}


def test_hdr_that_is_received_as_srgb_gets_a_warning(path, background):
    background(produce, path, settings={"colorspace": "rec2100-pq"})
    with pytest.warns(crossframe.CrossframeWarning, match="the stream is 33x7 rgba8 rec2100-pq"):
        assert len(render({"in": {"type": "receive", "path": str(path), "size": "33x7"}}, "in", frames=12)) == 12


def test_no_producer_is_named(path):
    with pytest.raises(StreamTimeout, match="node 'in': nothing publishes at"):
        render({"in": {"type": "receive", "path": str(path), "connect_timeout": 0}}, "in")

"""`offsets` on `python`."""

import numpy as np
import pytest

from crossframe import open_pipeline, to_numpy
from crossframe.media.video_in.video import Video
from support import python, render
from timing.numbered import clip, number, refusal


def near(stack):
    return [number(frame * 255) for frame in stack]


@pytest.mark.parametrize("start", [0, 4])
def test_neighbours_are_clamped_and_each_frame_is_decoded_once(tmp_path, monkeypatch, start):
    asked, decoded = [], Video.decoded
    monkeypatch.setattr(Video, "decoded", lambda video, index: asked.append(index) or decoded(video, index))
    nodes = {"a": {**clip(tmp_path / "a.mp4", 8), "hardware": False}}
    nodes["near"] = python(near, "a", offsets=[-1, 0, 2], shape=[3])
    with open_pipeline({"nodes": nodes}) as pipeline:
        steps = list(pipeline.frames("near", "a", frames=range(start, 8)))
    got = [[*to_numpy(three.array), number(own.array), own.origin.index] for three, own in steps]
    assert got == [[max(at - 1, 0), at, min(at + 2, 7), at, at] for at in range(start, 8)]
    assert asked == list(range(max(start - 1, 0), 8))


def test_a_node_that_writes_above_them_writes_only_the_frames_that_are_kept(tmp_path):
    nodes = {"a": {"type": "noise"}, "log": {"type": "statistics", "input": "a", "path": str(tmp_path / "a.csv")}}
    nodes |= {"mean": python(lambda stack: stack.mean(axis=0), "log", offsets=[-2, 2])}
    with open_pipeline(
        {"size": "4x4", "frames": 9, "nodes": {**nodes, "out": {"type": "discard", "input": "mean"}}}
    ) as it:
        it.render(range(3, 5))
    assert {line.split(",")[0] for line in (tmp_path / "a.csv").read_text().splitlines()[1:]} == {"3", "4"}


def test_frames_that_a_program_gives_have_only_earlier_neighbours():
    nodes = {"a": {"type": "input", "shape": []}, "cut": python(lambda two: two[1] - two[0], "a", shape=[])}
    nodes["cut"]["offsets"] = [-1, 0]
    with open_pipeline({"nodes": nodes}) as pipeline:
        assert [float(pipeline.process(a=value)) for value in (5, 7, 4, 10)] == [0, 2, -3, 6]
    nodes["cut"]["offsets"] = [0, 1]
    assert "Use offsets up to 0" in refusal(nodes)


def test_mistakes():
    assert "it has none" in refusal({"cut": python(lambda: 1, offsets=[0], shape=[])})
    assert "256" in refusal({"a": {"type": "noise"}, "cut": python(np.mean, "a", offsets=[1000])})
    with pytest.raises(Exception, match="return one frame"):
        render({"a": {"type": "noise"}, "cut": python(lambda stack: None, "a", offsets=[0, 1])}, "cut")

"""What never changes is computed once, and crosses once."""

import collections

import numpy as np
import pytest

from crossframe import FORMATS, Image, open_pipeline, to_numpy
from crossframe.media import write_image
from crossframe.pipeline.pipeline import start_run
from crossframe.run.observer import Observer
from support import ROUTES, python, render, shader


class Counter(Observer):
    def __init__(self):
        self.calls = collections.Counter()

    def step(self, step, side):
        return step._replace(run=lambda flight: self.calls.update([step.label]) or step.run(flight))

    def hand_over(self, to_arrays):
        return lambda: self.calls.update(["hand-over"]) or to_arrays()


def calls_in(nodes, **options):
    with open_pipeline({"size": "8x6", "frames": 12, "nodes": nodes}, window=2, **options) as pipeline:
        pipeline.complete(start_run(pipeline, pipeline.plan(), observer=(counter := Counter())))
    return counter.calls


@pytest.mark.parametrize("route", ROUTES)
def test_a_still_is_read_blurred_and_crosses_once(route, tmp_path):
    write_image(tmp_path / "still.png", np.full((6, 8, 4), [40, 0, 0, 255], "uint8"), Image(8, 6, FORMATS["rgba8"]))
    nodes = {
        "still": {"type": "read", "path": str(tmp_path / "still.png")},
        "soft": {"type": "blur", "input": "still"},
        "moving": shader("o = texture(iChannel0, p / iResolution.xy) + float(iFrame) / 255.0;", "soft"),
        "out": {"type": "discard", "input": "moving"},
    }
    calls = calls_in(nodes, route=route)
    assert (calls.pop("moving"), calls.pop("out")) == (12, 12)
    assert calls.pop("hand-over") <= 2
    assert {"still", "soft"} <= calls.keys()
    assert calls.pop("still -> GL", 0) <= 2  # each route takes its own number of steps
    assert set(calls.values()) == {1}
    assert [frame[2, 2, 0] for frame in render(nodes, "moving", frames=12, route=route)] == list(range(40, 52))


@pytest.mark.parametrize(
    ("node", "count"),
    [
        ({"type": "solid"}, 1),
        ({"type": "solid", "color": {"expr": "time"}}, 12),
        ({"type": "noise"}, 12),
        ({"type": "noise", "kind": "perlin"}, 1),
        ({"type": "test_pattern"}, 12),
        ({"type": "test_pattern", "pattern": "bars"}, 1),
        (python(lambda: np.zeros((6, 8))), 12),
        (python(lambda: np.zeros((6, 8)), pure=True), 1),
        (python(lambda: np.zeros((2, 6, 8)), pure=True, batch=2), 1),
    ],
)
def test_only_pure_nodes_with_steady_inputs_run_once(node, count):
    calls = calls_in({"a": node, "b": {"type": "median", "input": "a"}, "out": {"type": "discard", "input": "b"}})
    assert (calls["a"], calls["b"]) == (count, count)


@pytest.mark.parametrize("route", ROUTES)
def test_a_function_that_changes_a_constant_in_place_changes_its_own_copy(route):
    def add_one(image):
        image += 1

    nodes = {"a": {"type": "solid", "color": 2, "format": "r32f"}, "b": python(add_one, "a")}
    assert [frame[0, 0] for frame in render(nodes, "b", frames=7, route=route, window=2)] == [3] * 7


def test_a_constant_s_meta_is_on_every_frame():
    def table(frame):
        frame.meta["units"] = "m"
        return [1, 2]

    with open_pipeline({"frames": 7, "nodes": {"a": python(table, pure=True, shape=[2])}}, window=2) as pipeline:
        assert [frame.meta for frame in pipeline.frames("a")] == [{"units": "m"}] * 7


def test_a_constant_follows_set_and_seek():
    nodes = {"a": {"type": "solid", "format": "r32f", "color": 1}, "b": {"type": "median", "input": "a"}}
    with open_pipeline({"size": "4x4", "nodes": nodes}) as pipeline, pipeline.processor("b") as processor:
        for level in (None, None, 2, 3, None):
            processor.submit(set=level and {"a.color": level})
        processor.seek(0)
        processor.submit()
        processor.flush()
        assert [to_numpy(frame.array)[0, 0] for frame in processor.receive()] == [1, 1, 2, 3, 3, 3]

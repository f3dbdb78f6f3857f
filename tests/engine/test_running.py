"""Planning and running: stages, windows, time, state and order."""

import itertools
import random
import time
from fractions import Fraction

import numpy as np
import pytest

import crossframe
from crossframe import (
    EndOfStream,
    MachineError,
    Node,
    NodeError,
    Params,
    PipelineError,
    Source,
    open_pipeline,
    to_numpy,
)
from crossframe.node.registry import registry
from crossframe.node.time import agree
from crossframe.pipeline.pipeline import start_run
from crossframe.plan import window as window_module
from crossframe.run.observer import Observer
from support import ROUTES, python, render, shader

INDEX = shader("o = vec4(iFrame);", format="r32f")
FETCH = "texelFetch(iChannel{}, ivec2(p), 0)"


def first_values(frames):
    return [float(frame.flat[0]) for frame in frames]


class CounterParams(Params):
    until: int


class Counter(Node[CounterParams], type="test-counter"):
    side = "host"
    inputs = (0, 0)
    source = Source(stream=True)

    def process(self, frame, inputs, outputs):
        if frame.index >= self.params.until:
            raise EndOfStream
        outputs[0][...] = frame.meta["count"] = frame.index


class SlowSink(Node[Params]):
    side = "host"

    def describe(self, ctx):
        self.seen = []

    def process(self, frame, inputs, outputs):
        time.sleep(0.003)
        self.seen.append((frame.meta["count"], *np.unique(inputs[0])))


class HostFilter(Node[Params], type="test-host-filter"):
    side = "host"

    def process(self, frame, inputs, outputs):
        np.add(inputs[0], 1, out=outputs[0])


@pytest.fixture(autouse=True)
def own_types(monkeypatch):
    for kind in (Counter, HostFilter):
        monkeypatch.setitem(registry().types, kind.type_name, kind)


class KeepsLast:
    def __init__(self):
        self.last = None

    def __call__(self, image):
        assert self.last is None or round(float((image - self.last).max()) * 255) == 1
        self.last = image.copy()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("window", [1, 3, 8, None])
def test_frames_reach_a_slow_writer_in_order(route, window):
    nodes = {
        "source": {"type": "test-counter", "until": 40},
        "a": shader(f"o = {FETCH.format(0)};", "source"),
        "b": python(KeepsLast, "a"),
        "c": shader(f"o = {FETCH.format(0)};", "b"),
    }
    sink = SlowSink(Params())
    with open_pipeline({"size": "64x64", "nodes": nodes}, route=route, window=window) as pipeline:
        summary = pipeline.complete(pipeline.start(pipeline.plan(sinks={"sink": (sink, ["c"])})))
    assert sink.seen == [(index, index) for index in range(40)]
    assert summary.frames == 40


@pytest.mark.parametrize("window", [1, 8])
def test_threads_on_gpu_get_the_arrays_where_they_are(machine, monkeypatch, window):
    kinds = set()

    class Filler(Counter, type="test-filler"):
        threads_on_gpu = True

        def process(self, frame, inputs, outputs):
            super().process(frame, inputs, outputs)
            kinds.add(crossframe.namespace(outputs[0]))
            to_numpy(outputs[0])  # this waits for the GPU

    class Looker(SlowSink):
        threads_on_gpu = True

        def process(self, frame, inputs, outputs):
            kinds.add(crossframe.namespace(inputs[0]))
            super().process(frame, [to_numpy(inputs[0])], outputs)

    monkeypatch.setitem(registry().types, Filler.type_name, Filler)
    nodes = {"source": {"type": "test-filler", "until": 40}, "a": shader(f"o = {FETCH.format(0)};", "source")}
    sink = Looker(Params())
    with open_pipeline({"size": "64x64", "nodes": nodes}, window=window) as pipeline:
        pipeline.complete(pipeline.start(pipeline.plan(sinks={"sink": (sink, ["a"])})))
    assert sink.seen == [(index, index) for index in range(40)]
    assert kinds == {machine.cuda.xp if machine.cuda else np}


def test_a_host_node_in_the_middle():
    assert first_values(render({"a": INDEX, "b": {"type": "test-host-filter", "input": "a"}}, "b", frames=3)) == [
        1,
        2,
        3,
    ]


def random_graph(seed):
    """Sums with random links, sides and delays, and the same sums by plain arithmetic."""
    rng = random.Random(seed)
    count, nodes, links = rng.randint(3, 9), {"n0": INDEX}, {}
    for number in range(1, count):
        links[number] = [(rng.randrange(number), False) for _ in range(rng.randint(1, 2))]
        if rng.random() < 0.3:
            links[number].append((rng.randrange(count), True))
            nodes[f"f{number}"] = {"type": "feedback", "input": f"n{links[number][-1][0]}"}
        names = [f"f{number}" if delayed else f"n{source}" for source, delayed in links[number]]
        total = " + ".join(FETCH.format(index) + ".r" for index in range(len(names)))
        on_gl = shader(f"o = vec4(int({total} + {number}.0) % 251);", *names, format="r32f")
        nodes[f"n{number}"] = rng.choice(
            [on_gl, python(lambda *images, add: (sum(images) + add) % 251, *names, params={"add": number})]
        )
    rows = [[0] * count]
    for index in range(9):
        row = [index]
        for number in range(1, count):
            row.append(
                (sum((rows[-1] if delayed else row)[source] for source, delayed in links[number]) + number) % 251
            )
        rows.append(row)
    return nodes, [f"n{number}" for number in range(count)], rows[1:]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_match_arithmetic(route, seed):
    nodes, names, expected = random_graph(seed)
    for window, start, taken in ((1, 0, slice(None)), (4, 0, slice(-1, None)), (3, 5, slice(-2, None))):
        with open_pipeline(
            {"size": "3x2", "format": "r32f", "frames": 9, "nodes": nodes}, window=window, route=route
        ) as pipeline:
            steps = pipeline.frames("n0", *names[taken], frames=range(start, 99))
            got = [[float(frame.array[1, 2]) for frame in step[1:]] for step in steps]
        assert got == [row[taken] for row in expected[start:]]


def chain(length):
    nodes = {"n0": INDEX}
    for number in range(1, length):
        before = f"n{number - 1}"
        nodes[f"n{number}"] = (
            python(lambda a: a + 1, before) if number % 2 else shader(f"o = {FETCH.format(0)} + 1.0;", before)
        )
    return {"size": "4x4", "nodes": {**nodes, "out": {"type": "discard", "input": f"n{length - 1}"}}}


def test_many_alternations_cost_one_hand_over_a_window():
    count = itertools.count()

    class Counting(Observer):
        def hand_over(self, real):
            return lambda: (next(count), real())[1]

    with open_pipeline({**chain(9), "frames": 40}, window=4) as pipeline:
        assert pipeline.complete(start_run(pipeline, pipeline.plan(), observer=Counting())).frames == 40
    assert next(count) == 40 // 4 + 3  # and three more to empty the later stages


def test_a_chain_on_one_side_reuses_two_textures():
    nodes = {
        "n0": INDEX,
        **{f"n{n}": shader(f"o = {FETCH.format(0)};", f"n{n - 1}", format="r32f") for n in range(1, 12)},
    }
    with open_pipeline({"size": "4x4", "nodes": {**nodes, "out": {"type": "discard", "input": "n11"}}}) as pipeline:
        run = pipeline.start(pipeline.plan())
        assert (len(run.plan.stages), run.channels) == (1, {})
        assert sum(isinstance(item, crossframe.gl.Texture) for item in pipeline.machine.gl.objects) == 2


def test_what_no_output_needs_does_not_run():
    nodes = {"a": INDEX, "unused": python(lambda a: 1 / 0, "a"), "out": {"type": "discard", "input": "a"}}
    with open_pipeline({"size": "4x4", "frames": 2, "nodes": nodes}) as pipeline:
        assert [node.name for node in pipeline.plan().dropped] == ["unused"]
        assert pipeline.render().frames == 2


def test_a_large_graph_shrinks_its_window_and_then_says_what_it_needs(monkeypatch):
    def plan(free):
        monkeypatch.setattr(window_module, "free_host_memory", lambda: free)
        monkeypatch.setattr(crossframe.cuda.Device, "free_memory", lambda self: free)
        with open_pipeline({**chain(5), "size": "4096x2048", "frames": 100}) as pipeline:
            return pipeline.plan()

    assert plan(64 << 30).window > 1
    assert plan(1 << 30).window == 1
    with pytest.raises(MachineError, match=r"window of 1 the graph needs \d\.\d GiB, and 0\.1 GiB are free"):
        plan(128 << 20)


class Sum:
    def __init__(self):
        self.seen = []

    def __call__(self, image, frame):
        self.seen.append(frame.index)
        return image * 0 + sum(self.seen)


@pytest.mark.parametrize(("keys", "expected"), [({}, [15, 21]), ({"history": 2}, [12, 18])])
def test_stateful_nodes_replay_from_the_start_or_from_their_history(keys, expected):
    assert first_values(render({"a": INDEX, "b": python(Sum, "a", **keys)}, "b", frames=range(5, 7))) == expected


def test_single_frames_can_be_picked_and_must_exist():
    with open_pipeline({"size": "2x2", "frames": 50, "nodes": {"a": INDEX}}) as pipeline:
        assert [(frame.index, float(frame.array[0, 0])) for frame in pipeline.frames("a", frames=[40, 2])] == [
            (2, 2),
            (40, 40),
        ]
        for frames in ([50], range(50, 60)):
            with pytest.raises(PipelineError, match="the pipeline has 50 frames"):
                pipeline.frames("a", frames=frames)


def test_arrays_are_the_callers_own():
    with open_pipeline({"size": "2x2", "frames": 9, "nodes": {"a": INDEX}}, window=2) as pipeline:
        frames = list(pipeline.frames("a"))
    assert first_values(to_numpy(frame.array) for frame in frames) == list(range(9))


def test_time_is_exact_and_meta_travels():
    def note(image, frame):
        frame.meta["square"] = frame.index**2

    with open_pipeline({"size": "2x2", "fps": 29.97, "nodes": {"a": INDEX, "b": python(note, "a")}}) as pipeline:
        (frame,) = pipeline.frames("b", frames=[30000])
    assert (frame.time, frame.meta) == (1001, {"square": 30000**2})


def test_seeds_depend_on_the_pipeline_the_node_and_the_index_alone():
    def seeds(name, frames, seed=0):
        found = []
        render(
            {name: python(lambda frame: found.append(frame.seed) or np.zeros((6, 8)))}, name, frames=frames, seed=seed
        )
        return found

    base = seeds("a", range(4))
    assert seeds("a", range(2, 4)) == base[2:]
    assert len({*base, *seeds("b", range(4)), *seeds("a", range(4), seed=1)}) == 12


def test_sources_agree_on_one_timeline():
    clip, other, still = Source(Fraction(25), 50), Source(Fraction(50), 75), Source()
    assert (agree(None, None, {"a": clip, "b": still}).fps, agree(None, 20, {"a": clip}).frames) == (25, 20)
    assert agree(Fraction(30), None, {"a": clip, "b": other}).frames == 45
    assert agree(None, None, {"a": still}).frames == 1
    with pytest.raises(PipelineError, match="'a' is 25, 'b' is 50"):
        agree(None, None, {"a": clip, "b": other})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"expr": "time * 2 + frame"}, [0, 1.5, 3, 4.5, 6, 7.5]),
        ({"keyframes": {0.25: 2, 1: 8}}, [2, 2, 4, 6, 8, 8]),
        ({"keyframes": {0: 0, 1: 32}, "easing": "ease-in-out"}, [0, 5, 16, 27, 32, 32]),
        (
            {
                "keyframes": [
                    {"frame": 0, "value": 1, "easing": "step"},
                    {"frame": 2, "value": 3},
                    {"frame": 4, "value": 4},
                ]
            },
            [1, 1, 3, 3.5, 4, 4],
        ),
    ],
)
def test_any_number_can_be_animated(value, expected):
    nodes = {"a": python(lambda value: np.full((6, 8), value), params={"value": value}, format="r32f")}
    assert first_values(render(nodes, "a", frames=6, fps=4)) == expected


def test_animated_integers_round_and_vectors_interpolate():
    seen = []

    def effect(count: int, place: tuple[float, float]):
        seen.append((count, place))
        return np.zeros((6, 8))

    params = {"count": {"expr": "frame * 0.7"}, "place": {"keyframes": {0: [0, 4], 1: [2, 0]}}}
    render({"a": python(effect, params=params)}, "a", frames=3, fps=2)
    assert seen == [(0, (0, 4)), (1, (1, 2)), (1, (2, 0))]


def test_a_failure_names_the_node_and_leaves_the_pipeline_usable():
    nodes = {"a": INDEX, "b": python(lambda a, frame: a + 1 // (3 - frame.index), "a")}
    with open_pipeline({"size": "2x2", "frames": 5, "nodes": nodes}) as pipeline:
        with pytest.raises(NodeError, match="node 'b'") as caught:
            list(pipeline.frames("b"))
        assert isinstance(caught.value.__cause__, ZeroDivisionError)
        assert caught.value.__cause__.__context__ is None
        assert len(list(pipeline.frames("a"))) == 5

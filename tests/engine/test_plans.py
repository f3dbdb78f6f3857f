"""A plan is frozen data, and replays and describes only what the graph needs."""

import dataclasses
import gc

import pytest

import crossframe
from crossframe.plan import host_memory
from support import cli, python, render, shader, write

FETCH = "texelFetch(iChannel{}, ivec2(p), 0)"
INDEX = shader("o = vec4(iFrame);", format="r32f", colorspace="data")


def mean(link, frames):
    return {"type": "temporal_average", "input": link, "frames": frames}


def added(*links):
    return shader(f"o = {FETCH.format(0)} + {FETCH.format(1)};", *links, format="r32f")


def test_a_plan_holds_no_node_and_can_be_started_twice(tmp_path):
    class Count:
        calls = 0

        def __call__(self, image):
            self.calls += 1
            seen.append(self.calls)

    seen = []
    nodes = {"a": INDEX, "b": python(Count, "a", outputs=[])}
    with crossframe.open_pipeline({"size": "2x2", "frames": 2, "nodes": nodes}) as pipeline:
        plan = pipeline.plan()
        for part in (plan, plan.graph, plan.nodes[0], plan.nodes[0].spec, plan.schedule):
            with pytest.raises(dataclasses.FrozenInstanceError):
                part.window = 1
        reached, waiting = set(), [plan]
        while waiting:
            item = waiting.pop()
            assert not isinstance(item, crossframe.Node)
            if id(item) not in reached and not callable(item):
                reached.add(id(item))
                waiting += gc.get_referents(item)
        for _ in range(2):
            pipeline.complete(pipeline.start(plan))
    assert seen == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("nodes", "replayed", "value"),
    [
        ({"x": mean("a", 3), "y": mean("a", 5), "out": added("x", "y")}, 4, 99 + 98),
        ({"x": mean("a", 3), "out": mean("x", 5)}, 6, 97),
        ({"out": {"type": "feedback", "input": "a"}}, 1, 99),
        ({"x": {"type": "feedback", "input": "a"}, "out": {"type": "feedback", "input": "x"}}, 2, 98),
        ({"x": {"type": "feedback", "input": "out"}, "out": added("a", "x")}, 100, 5050),
        ({"x": {"type": "feedback", "input": "out", "history": 2}, "out": added("a", "x")}, 2, 98 + 99 + 100),
        ({"x": {**mean("a", 3), "history": 2}, "y": mean("a", 5), "out": added("x", "y")}, 6, 99 + 98),
    ],
)
def test_only_the_frames_that_are_needed_are_replayed(nodes, replayed, value):
    seen = []
    source = {"index": INDEX, "a": python(lambda image, frame: seen.append(frame.index), "index")}
    (result,) = render({**source, **nodes}, "out", frames=[100])
    assert (seen, result[0, 0]) == (list(range(100 - replayed, 101)), value)


def test_plan_shows_the_replay(tmp_path):
    text = """
        frames: 99
        nodes:
          a: {type: solid}
          trail: {type: temporal_average, input: a, frames: 4}
          out: {type: discard, input: trail}
    """
    output = cli("plan", write(tmp_path / "p.yaml", text), "--frames", "50:").stdout
    assert "Replay  frames 47:50 first; a frame needs 3 before it ('trail' 3)\n" in output


def loop(crop):
    return {
        "picture": {"type": "solid", "size": "1920x1080"},
        "before": {"type": "feedback", "input": "out"},
        "part": {"type": "crop", "input": "before", "size": crop},
        "out": {"type": "composite", "inputs": ["picture", "part"]},
    }


def test_a_loop_is_checked_against_its_real_size_and_not_a_guess():
    with crossframe.open_pipeline({"nodes": loop("1600x900")}) as pipeline:
        assert pipeline.plan("out").graph["before"].outputs[0].image.size == (1920, 1080)
    with pytest.raises(crossframe.PipelineError, match="1920x1080"):
        render(loop("2000x900"), "out")


@pytest.mark.parametrize(
    ("membership", "files", "room"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "900", "a/memory.current": "500"}, 400),
        ("0::/", {"memory.max": "900", "memory.current": "500", "memory.stat": "anon 7\ninactive_file 30"}, 430),
        ("5:memory:/gone", {"memory/memory.limit_in_bytes": "800", "memory/memory.usage_in_bytes": "100"}, 700),
    ],
)
def test_free_memory_respects_a_container_s_limit(tmp_path, monkeypatch, membership, files, room):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, text)
    monkeypatch.setattr(host_memory, "_MEMBERSHIP", write(tmp_path / "cgroup", membership))
    monkeypatch.setattr(host_memory, "_GROUPS", tmp_path)
    assert host_memory.free_host_memory() == room

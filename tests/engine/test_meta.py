"""`frame.meta` depends neither on the window nor on the nodes' names."""

import dataclasses
import json

import numpy as np
import pytest

import crossframe
from crossframe import CrossframeWarning
from support import python, render, shader

SOLID = {"type": "solid"}
COPY = "o = texelFetch(iChannel0, ivec2(p), 0);"


def lines(tmp_path, nodes, link, window=None):
    nodes = {**nodes, "lines": {"type": "write", "input": link, "path": str(tmp_path / "meta.jsonl")}}
    with crossframe.open_pipeline({"size": "2x2", "frames": 6, "nodes": nodes}, window=window) as pipeline:
        pipeline.render()
    return [json.loads(line) for line in (tmp_path / "meta.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("window", [1, 2, 5])
@pytest.mark.parametrize("holder", [lambda: np.zeros(1), lambda: [0], lambda: {0: 0}])
def test_a_value_that_a_node_reuses_is_kept_as_it_was(tmp_path, window, holder):
    reused = holder()

    def note(image, frame):
        reused[0] = frame.index
        frame.meta["n"] = {"inner": reused}

    found = lines(tmp_path, {"a": SOLID, "b": python(note, "a"), "c": shader(COPY, "b")}, "c", window)
    inner = [line["n"]["inner"] for line in found]
    assert [each["0"] if isinstance(each, dict) else each[0] for each in inner] == list(range(6))


@pytest.mark.parametrize("window", [1, 4])
def test_a_writer_has_the_meta_of_nodes_that_come_after_its_input(tmp_path, window):
    nodes = {
        "a": SOLID,
        "b": python(lambda image: None, "a"),
        "c": shader(COPY, "b"),
        "z": python(lambda image, frame: frame.meta.update(twice=2 * frame.index), "c", outputs=[]),
    }
    assert [line["twice"] for line in lines(tmp_path, nodes, "a", window)] == [0, 2, 4, 6, 8, 10]


@pytest.mark.filterwarnings("ignore:.*does not come before")
@pytest.mark.parametrize("name", ["a_setter", "z_setter"])
def test_a_sibling_s_name_changes_no_pixel(name):
    nodes = {
        "solid": SOLID,
        name: python(lambda image, frame: frame.meta.update(level=1), "solid"),
        "reader": python(lambda image, frame: image * 0 + frame.meta.get("level", 0.2), "solid"),
        "out": python(lambda mine, other: mine, "reader", name),
    }
    assert render(nodes, "out")[0][0, 0, 0] == 51


def test_asking_for_a_sibling_s_key_says_why_it_is_missing():
    nodes = {
        "solid": SOLID,
        "a": python(lambda image, frame: frame.meta.update(level=1), "solid"),
        "b": python(lambda image, frame: image * frame.meta.get("level", 0), "solid"),
        "out": python(lambda a, b: b, "a", "b"),
    }
    with pytest.warns(CrossframeWarning, match="'a', which sets that, does not come before"):
        render(nodes, "out")


def test_a_change_downstream_does_not_reach_another_branch():
    nodes = {
        "solid": SOLID,
        "first": python(lambda image, frame: frame.meta.update(boxes=[1]), "solid"),
        "a": python(lambda image, frame: frame.meta["boxes"].append(2), "first"),
        "b": python(lambda image, frame: image * 0 + len(frame.meta["boxes"]) / 255, "first"),
        "out": python(lambda a, b: b, "a", "b"),
    }
    assert render(nodes, "out")[0][0, 0, 0] == 1


def test_a_line_keeps_its_own_index_and_time(tmp_path):
    nodes = {"a": SOLID, "b": python(lambda image, frame: frame.meta.update(index=77, time="noon"), "a")}
    with pytest.warns(CrossframeWarning, match="is written as `meta_"):
        found = lines(tmp_path, nodes, "b")
    assert found[3] == {"index": 3, "time": 0.1, "meta_index": 77, "meta_time": "noon"}


def final_meta(nodes, link):
    with crossframe.open_pipeline({"size": "2x2", "nodes": {"solid": SOLID, **nodes}}) as pipeline:
        [frame] = pipeline.frames(link)
    return frame.meta


@pytest.mark.parametrize("started", [{}, {"boxes": {"old": 0}, "names": ["old"]}])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_what_two_branches_add_is_merged_in_the_order_of_the_inputs(started, names):
    def adding(word):
        def add(image, frame):
            frame.meta.setdefault("boxes", {})[word] = 1
            frame.meta.setdefault("names", []).append(word)
            frame.meta["colour"] = [word]

        return python(add, "first")

    nodes = {
        "first": python(lambda image, frame: frame.meta.update(started), "solid"),
        names[0]: adding("left"),
        names[1]: adding("right"),
        "out": {"type": "composite", "inputs": list(names)},
    }
    assert final_meta(nodes, "out") == {
        "boxes": {**started.get("boxes", {}), "left": 1, "right": 1},
        "names": [*started.get("names", []), "left", "right"],
        "colour": ["right"],
    }


@pytest.mark.parametrize("name", ["a_logger", "z_logger"])
def test_a_node_with_no_output_sees_its_siblings_and_a_later_node_sees_other_branches(name):
    seen = []
    nodes = {
        "solid": SOLID,
        "setter": python(lambda image, frame: frame.meta.update(k=1), "solid"),
        name: python(lambda image, frame: seen.append(dict(frame.meta)), "solid", outputs=[]),
        "other": python(lambda image: None, "solid"),
        "later": python(lambda image, frame: seen.append(frame.meta["k"]), "other"),
        "end": {"type": "discard", "inputs": ["setter", "later"]},
    }
    with crossframe.open_pipeline({"size": "2x2", "nodes": nodes}) as pipeline:
        pipeline.render()
    assert seen == [{"k": 1}, 1]


@pytest.mark.parametrize(
    "reach",
    [
        lambda meta: meta["v"],
        lambda meta: meta.get("v"),
        lambda meta: next(iter(meta.values())),
        lambda meta: {**meta}["v"],
        lambda meta: dict(meta.items())["v"],
        lambda meta: meta.copy()["v"],
        lambda meta: meta.pop("v"),
    ],
)
def test_however_a_node_reaches_a_value_it_is_its_own(reach):
    nodes = {
        "first": python(lambda image, frame: frame.meta.update(v=[1]), "solid"),
        "a": python(lambda image, frame: reach(frame.meta).append(2), "first"),
        "b": python(lambda image, frame: frame.meta.update(seen=len(frame.meta["v"])), "first"),
        "out": {"type": "composite", "inputs": ["a", "b"]},
    }
    assert final_meta(nodes, "out")["seen"] == 1


def test_values_that_refer_to_themselves_and_ragged_arrays():
    @dataclasses.dataclass(eq=False)
    class Track:
        children: list
        parent: object = None

    def note(image, frame):
        root, ring = Track([]), {}
        root.children.append(Track([], root))
        ring["self"] = ring
        frame.meta.update(root=root, ring=ring, ragged=np.array([np.zeros(2), np.zeros(3)], object))

    def change(image, frame):
        dict(frame.meta)["ring"]["more"] = 1

    meta = final_meta({"a": python(note, "solid"), "b": python(change, "a")}, "b")
    assert meta["root"].children[0].parent is meta["root"]
    assert (meta["ring"]["more"], list(map(len, meta["ragged"]))) == (1, [2, 3])

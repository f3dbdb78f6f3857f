"""`frame.meta` depends on the links alone: not on the window, nor on the nodes' names."""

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


@pytest.mark.filterwarnings("ignore:.*is not upstream")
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
    with pytest.warns(CrossframeWarning, match="'a', which sets that, is not upstream"):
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

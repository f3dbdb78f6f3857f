"""The examples in the guides to Python code and to writing nodes work."""

import sys

import crossframe
from crossframe.node.registry import Registry, registry
from manual.reader import blocks
from support import render


def test_the_node_pack_example(tmp_path, monkeypatch):
    (tmp_path / "my_nodes.py").write_text(blocks("guides/writing-nodes.md", "python")[0], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    pack = Registry()
    pack.add_pack("my_nodes")
    pack.add_pack("no_such_pack")
    del sys.modules["my_nodes"]
    assert "no_such_pack could not be loaded" in pack.problems[0]
    for name, kind in pack.types.items():
        monkeypatch.setitem(registry().types, name, kind)
    nodes = {
        "a": {"type": "solid", "color": "#1060f0"},
        "b": {"type": "posterize", "input": "a"},
        "c": {"type": "negative", "input": "b"},
    }
    assert render(nodes, "c")[0][0, 0].tolist() == [255, 170, 0, 255]


def test_the_effect_example(tmp_path):
    (tmp_path / "vignette.py").write_text(blocks("guides/gl-nodes.md", "python")[0], encoding="utf-8")
    (tmp_path / "vignette.glsl").write_text(blocks("guides/gl-nodes.md", "glsl")[0], encoding="utf-8")
    nodes = {"a": {"type": "solid", "color": 1}, "b": {"type": f"{tmp_path}/vignette.py:Vignette", "input": "a"}}
    assert render(nodes, "b", size="2x2")[0][0, 0].tolist() == [round(255 * (1 - 0.25 * 0.5))] * 3 + [255]


def test_the_time_map_example(tmp_path):
    (tmp_path / "turn.py").write_text(blocks("reference/abilities.md", "python")[-1], encoding="utf-8")
    nodes = {"a": {"type": "python", "function": lambda frame: frame.xp.full((6, 8), frame.index, "uint8")}}
    nodes["b"] = {"type": "retime", "input": "a", "duration": "3f"}
    nodes["c"] = {"type": f"{tmp_path}/turn.py:Boomerang", "input": "b"}
    assert [frame[0, 0, 0] for frame in render(nodes, "c")] == [0, 1, 2, 2, 1, 0]


def test_the_processor_example(capsys):
    exec(blocks("guides/library.md", "python")[1], {"crossframe": crossframe})
    assert capsys.readouterr().out.splitlines()[2] == "2 1/5 {'step': 2} [100 100 100 255]"


def test_the_python_node_example():
    scope = {}
    exec(blocks("guides/python.md", "python")[0], scope)
    nodes = {
        "a": {"type": "solid", "color": "#808080"},
        "b": {"type": "python", "function": scope["edges"], "input": "a"},
    }
    assert render(nodes, "b")[0][3, 4].tolist() == [0, 0, 0, 255]

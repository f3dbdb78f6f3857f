"""What the page is told of each node's keys."""

import json
import sys

import pytest

import crossframe
from crossframe.node.registry import Registry, registry
from crossframe_studio.catalog import catalog
from crossframe_studio.links import uses_of
from crossframe_studio.messages import Message
from support import write


def own_keys(node):
    with crossframe.open_pipeline({"size": "8x6", "nodes": {"a": {"type": "solid"}, "n": node}}) as pipeline:
        return pipeline.start(pipeline.plan("n")).instances["n"].node.params_schema()


@pytest.mark.parametrize(
    ("declared", "schema"),
    [
        (
            "float x = -.5; // [-1, 1e1] Sway",
            {"type": "number", "default": -0.5, "range": [-1, 10], "description": "Sway"},
        ),
        ("int y = 2, x = 3;", {"type": "integer", "default": 3}),
        ("bool x = true;", {"type": "boolean", "default": True}),
        ("float x;", {"type": "number", "default": 0}),
        ("float x = 2.0 * 3.0;", {"type": "number"}),
        ("vec2 x = vec2(0.5);", {"type": "array", "items": {"type": "number"}, "default": [0.5, 0.5]}),
        (
            "vec3 x = vec3(1, 0, .5f); // Colour",
            {
                "type": "array",
                "items": {"type": "number"},
                "default": [1, 0, 0.5],
                "control": "colour",
                "description": "Colour",
            },
        ),
        ("float x[3];", {}),
    ],
)
def test_a_uniform_s_control(declared, schema):
    code = f"uniform {declared}\nvoid mainImage(out vec4 o, vec2 p) {{ o = vec4(1); }}"
    assert own_keys({"type": "shader", "code": code})["x"] == {"description": "", **schema}


def test_an_isf_header_s_controls(tmp_path):
    inputs = [
        {"NAME": "x", "TYPE": "float", "MIN": 2, "MAX": 4, "LABEL": "Sway"},
        {"NAME": "mode", "TYPE": "long", "VALUES": [5, 7], "LABELS": ["Up", "Down"], "DEFAULT": 7},
    ]
    file = write(tmp_path / "a.fs", f"/*{json.dumps({'INPUTS': inputs})}*/ void main() {{ gl_FragColor = vec4(1); }}")
    assert own_keys({"type": "isf", "file": file}) == {
        "x": {"type": "number", "default": 3, "range": [2, 4], "description": "Sway"},
        "mode": {"enum": ["Up", "Down"], "default": "Down", "description": ""},
    }


def test_a_transition_s_default_and_help_share_a_comment(tmp_path):
    code = "uniform float x; // = 0.25 // Sway\nvec4 transition(vec2 uv) { return vec4(x); }"
    node = {"type": "transition", "file": write(tmp_path / "a.glsl", code), "inputs": ["a", "a"]}
    assert own_keys(node) == {"x": {"type": "number", "default": 0.25, "description": "Sway"}}


def test_a_function_s_controls():
    def effect(image, frame, count: int, gain=0.5, own: crossframe.Machine = None):
        pass

    keys = own_keys({"type": "python", "function": effect, "input": "a", "params": {"count": 1}})
    assert keys == {"count": {"type": "integer"}, "gain": {"default": 0.5}, "own": {}}


def test_a_pack_s_nodes_are_listed_with_their_keys_and_links(tmp_path, monkeypatch):
    code = '''
        from pydantic import Field
        from crossframe import Node, Params

        class Keys(Params):
            matte: str = Field(json_schema_extra={"control": "link"})
            """Whose alpha to take."""

        class Cut(Node[Keys], type="cut_out"):
            """Cut a shape out."""
    '''
    write(tmp_path / "my_pack.py", code)
    monkeypatch.syspath_prepend(tmp_path)
    (pack := Registry()).add_pack("my_pack")
    monkeypatch.setitem(registry().types, "cut_out", pack.types["cut_out"])
    types = json.loads(Message("", catalog()).pack()[8:])[1]["types"]
    del sys.modules["my_pack"]
    assert (types["cut_out"]["family"], types["cut_out"]["summary"]) == ("my_pack", "Cut a shape out.")
    assert types["cut_out"]["keys"]["matte"]["description"] == "Whose alpha to take."
    assert [use.text for use in uses_of({"type": "cut_out", "input": "a", "matte": "b"})] == ["a", "b"]
    assert types["blur"]["keys"]["edge"]["default"] == "clamp"

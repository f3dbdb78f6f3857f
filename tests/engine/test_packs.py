"""A node from a pack, or from a file beside the pipeline, can do all that a built-in does."""

import ast
import json
from importlib.metadata import EntryPoint

import numpy as np
import pytest

import crossframe
import crossframe_nodes
from crossframe import PipelineError, to_numpy
from crossframe.gl import GL
from crossframe.node import registry as registry_module
from crossframe.node.registry import registry
from support import ROOT, cli, render, shader, write

NODES = ROOT / "nodes/crossframe_nodes"
FETCH = "texelFetch(iChannel{}, ivec2(p), 0)"


def test_an_effect_in_a_file_beside_the_pipeline(tmp_path):
    write(tmp_path / "lift.glsl", "uniform float by; vec4 effect(ivec2 p) { return source_stored(p) + by * p.y; }")
    code = """
        import crossframe
        class Keys(crossframe.Params):
            by: float = 0
            note: str = "any text, even */ or \\n"
        class Lift(crossframe.PixelEffect[Keys]):
            pass
    """
    write(tmp_path / "lift.py", code)
    text = """
        size: 1x3
        frames: 2
        format: r32f
        nodes:
          a: {type: solid, color: 1}
          b: {type: lift.py:Lift, input: a, by: {expr: frame + 1}}
          out: {type: write, input: b, path: "%d.npy"}
    """
    assert cli("render", write(tmp_path / "p.yaml", text)).exit_code == 0
    assert [np.load(tmp_path / f"{index}.npy").ravel().tolist() for index in (0, 1)] == [[1, 2, 3], [1, 3, 5]]


@pytest.mark.parametrize(
    ("kind", "message"),
    [("nodes.py:Pionts", "Did you mean 'Points'"), ("nodes.py:plain", "type: python"), ("node.py:Points", "no file")],
)
def test_a_wrong_class_is_explained(tmp_path, kind, message):
    write(tmp_path / "nodes.py", "import crossframe\nclass Points(crossframe.Node): pass\ndef plain(): pass")
    result = cli("plan", write(tmp_path / "p.yaml", f"nodes:\n  a:\n    type: {kind}"))
    assert result.exit_code == 2 and "p.yaml:3" in result.stderr and message in result.stderr


@pytest.mark.parametrize("method", ["__init__", "describe", "setup", "process", "finish", "close"])
def test_an_exception_shows_its_traceback(tmp_path, method):
    code = f"""
        import crossframe
        class Faulty(crossframe.Node):
            inputs = (0, 0)
            def process(self, *arguments): pass
            def {method}(self, *arguments):
                return {{}}["oops"]
    """
    write(tmp_path / "nodes.py", code)
    text = "nodes: {a: {type: 'nodes.py:Faulty', size: 2x2}, b: {type: discard, input: a}}"
    result = cli("render", write(tmp_path / "p.yaml", text))
    assert result.exit_code == 1
    assert f'nodes.py", line 6, in {method}' in result.stderr and "node 'a'" in result.stderr
    assert "plugin/crossframe" not in result.stderr


def test_copies_of_the_built_ins_work_under_other_names(tmp_path):
    for name in ("input.py", "feedback.py", "_copy.py", "sharing/alias.py"):
        code = (NODES / name).read_text("utf-8").replace("from ._copy", "from my__copy")
        (tmp_path / f"my_{name.rpartition('/')[2]}").write_text(code, "utf-8")
    nodes = {
        "camera": {"type": "my_input.py:Input"},
        "held": {"type": "my_alias.py:Alias", "input": "camera"},
        "before": {"type": "my_feedback.py:Feedback", "input": "sum"},
        "sum": shader(f"o = {FETCH.format(0)} + {FETCH.format(1)};", "held", "before", format="r32f"),
    }
    with crossframe.open_pipeline(write(tmp_path / "p.yaml", json.dumps({"nodes": nodes}))) as pipeline:
        sums = [to_numpy(pipeline.process("sum", camera=np.full((2, 3), value, "f4"))) for value in (1, 2, 4)]
    assert [each[1, 2] for each in sums] == [1, 3, 7]


def test_the_engine_compares_nothing_with_a_type_s_name():
    for layer in ("node", "spec", "plan", "run", "pipeline"):
        for path in (ROOT / "plugin/crossframe" / layer).glob("*.py"):
            for test in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(test, ast.Compare):
                    words = {each.value for each in ast.walk(test) if isinstance(each, ast.Constant)}
                    is_key = path.name == "validation.py" and words & registry().types.keys() == {"input"}
                    assert is_key or not words & registry().types.keys(), f"{path}:{test.lineno}"


def test_a_pack_s_type_wins_over_a_later_built_in_only(tmp_path, monkeypatch):
    code = """
        from crossframe import Node
        class Blur(Node, type="blur"): pass
        class Noise(Node, type="noise"): pass
    """
    write(tmp_path / "rival_pack.py", code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry_module, "entry_points", lambda group: [EntryPoint("rival", "rival_pack", group)])
    monkeypatch.setattr(crossframe_nodes, "RESERVED_TYPES", crossframe_nodes.RESERVED_TYPES - {"noise"})
    found = registry.__wrapped__()
    assert found.find("noise").__module__ == "rival_pack"
    with pytest.warns(crossframe.CrossframeWarning, match="write `type: rival_pack:Blur`"):
        assert found.find("blur").__module__.startswith("crossframe_nodes")
    with pytest.raises(PipelineError, match="no node type"):
        found.find("nothing")


def test_the_reserved_types_are_those_of_the_release():
    surface = json.loads((ROOT / "tests/release/1e37e57/surface.json").read_bytes())
    released = {name.split(".")[2] for name in surface if name.startswith("key.nodes.") and name.count(".") > 2}
    assert released == crossframe_nodes.RESERVED_TYPES


MESSES = {
    "blending": lambda: (GL.glEnable(GL.GL_BLEND), GL.glBlendFunc(GL.GL_ZERO, GL.GL_ZERO)),
    "scissor": lambda: (GL.glEnable(GL.GL_SCISSOR_TEST), GL.glScissor(0, 0, 0, 0)),
    "mask": lambda: GL.glColorMask(False, False, False, False),
    "discard": lambda: GL.glEnable(GL.GL_RASTERIZER_DISCARD),
    "culling": lambda: (GL.glEnable(GL.GL_CULL_FACE), GL.glCullFace(GL.GL_FRONT_AND_BACK)),
    "lines": lambda: GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE),
    "origin": lambda: GL.glClipControl(GL.GL_UPPER_LEFT, GL.GL_ZERO_TO_ONE),
    "viewport": lambda: GL.glViewport(0, 0, 1, 1),
}


@pytest.mark.parametrize("when", ["setup", "process"])
@pytest.mark.parametrize("mess", MESSES)
def test_gl_state_that_a_node_leaves_touches_no_other(monkeypatch, mess, when):
    class Messy(crossframe.Node):
        side = "gl"

        def setup(self, ctx):
            if when == "setup":
                MESSES[mess]()

        def process(self, frame, inputs, outputs):
            outputs[0].copy_from(inputs[0])
            if when == "process":
                MESSES[mess]()

    monkeypatch.setitem(registry().types, "messy", Messy)
    nodes = {
        "a": shader("o = vec4(floor(p), iFrame, 255) / 255.0;", execution="fragment"),
        "b": {"type": "messy", "input": "a"},
        "c": shader(f"o = {FETCH.format(0)};", "b", execution="fragment"),
    }
    expected = [[[[x, y, index, 255] for x in range(8)] for y in range(5, -1, -1)] for index in range(2)]
    assert np.array(render(nodes, "c", frames=2)).tolist() == expected


def test_a_node_finds_the_gl_state_that_it_set_up(monkeypatch):
    seen = []

    class Blending(crossframe.Node):
        side, inputs = "gl", (0, 0)

        def setup(self, ctx):
            GL.glEnable(GL.GL_BLEND)

        def process(self, frame, inputs, outputs):
            seen.append(bool(GL.glIsEnabled(GL.GL_BLEND)))

    monkeypatch.setitem(registry().types, "blending", Blending)
    render({"a": {"type": "blending"}}, "a", frames=2)
    assert seen == [True, True]

"""Values drive parameters, by links, expressions and templates."""

import json
import warnings

import numpy as np
import pytest

from crossframe import CrossframeWarning, PipelineError, open_pipeline, to_numpy
from crossframe.run import window_steps
from support import ROUTES, cli, python, render, shader, write

FIND = python(
    lambda frame: {
        "gain": frame.index / 4,
        "count": 200,
        "point": [frame.index, 5],
        "boxes": [[1, 2], [3, 4], [5, 6]][: frame.index],
        "name": f"{{cat{frame.index}}}",
        "picture": np.zeros((6, 8)),
        "large": np.zeros(5000),
    },
    outputs={
        "gain": {"shape": []},
        "count": {"dtype": "uint8"},
        "point": {"shape": [2]},
        "boxes": {"shape": [3, 2], "ragged": True},
        "name": {"dtype": "text"},
        "picture": None,
        "large": {"shape": [5000]},
    },
)


def given(value, frames=(2,), **nodes):
    """What a function gets for this parameter."""
    got = []
    render(
        {"find": FIND, "b": python(lambda x: got.append(x) or 0, params={"x": value}, shape=[]), **nodes},
        "b",
        frames=frames,
    )
    return got


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"link": "find.gain"}, 0.5),
        ({"link": "find"}, 0.5),
        ({"link": "find.point"}, [2, 5]),
        ({"link": "find.boxes"}, [[1, 2], [3, 4]]),
        ({"link": "find.name"}, "{cat2}"),
        ([{"link": "find.gain"}, 7], [0.5, 7]),
        ({"expr": "1 + find.gain / 10 + frame"}, 3.05),
        ({"expr": "find * 4"}, 2),
        ({"expr": "find.count * 2"}, 400),
        ({"expr": "find.point * 100000 - 1"}, [199_999, 499_999]),
        ({"expr": "clamp(find.point, 3, 4)"}, [3, 4]),
        ({"expr": "find.boxes[1, 0] + find.boxes[-1][1] + len(find.boxes) + sum(find.point)"}, 16),
        ({"expr": "1 / (1 - find.point[1] / 5 + find.gain)"}, 2),
        ({"expr": "3 if find.name == '{cat2}' else 4"}, 3),
        ({"template": "{find.name}: {find.gain:.2f} {{x}} {frame:03d}"}, "{cat2}: 0.50 {x} 002"),
        ({"template": "{find.point:.1f}; {find.gain:.0%}; {find.count}; {len(find.boxes)}"}, "2.0, 5.0; 50%; 200; 2"),
    ],
)
def test_a_parameter_follows_a_value(value, expected):
    assert given(value) == [expected]


@pytest.mark.parametrize("window", [1, 3, 8])
def test_built_in_nodes_follow_values_from_either_side(window):
    nodes = {
        "ramp": shader("o = vec4(floor(p.x) + float(iFrame));", format="r32f", colorspace="data"),
        "least": python(lambda image: image.min(), "ramp", shape=[]),
        "part": {"type": "crop", "input": "ramp", "size": "1x1", "position": [{"expr": "least * 0.9"}, 0]},
        "next": python(lambda image: image.max(), "part", shape=[]),
        "out": {"type": "solid", "format": "r32f", "color": {"link": "next"}},
    }
    got = [frame[0, 0] for frame in render(nodes, "out", frames=5, options={"window": window})]
    assert got == [index + round(index * 0.9) for index in range(5)]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("read", ["texelFetch(iChannel0, ivec2(p), 0)", "texture(iChannel0, p / iResolution.xy)"])
def test_a_picture_that_is_measured_and_then_changed_is_kept_only_in_shared_memory(route, read):
    code = f"uniform float mean; void mainImage(out vec4 o, vec2 p) {{ o = {read} - mean; }}"
    nodes = {
        "a": shader("o = vec4(iFrame * iFrame + p.x);", format="r32f", colorspace="data"),
        "stats": {"type": "statistics", "input": "a"},
        "b": {
            "type": "shader",
            "input": "a",
            "code": code,
            "format": "r32f",
            "params": {"mean": {"link": "stats.mean"}},
        },
    }
    with open_pipeline({"size": "4x1", "frames": 20, "nodes": nodes}, route=route, window=3) as pipeline:
        plan = pipeline.plan("b")
        assert plan.allocations[plan.graph["a"].outputs[0]].private_windows == 0
        got = [to_numpy(frame.array).tolist() for frame in pipeline.frames("b")]
    np.testing.assert_allclose(got, [[[-1.5, -0.5, 0.5, 1.5]]] * 20, atol=1e-3)


def test_a_value_comes_down_once_a_window_however_many_read_it(monkeypatch):
    sizes, download = [], window_steps._Download
    monkeypatch.setattr(window_steps, "_Download", lambda stack: sizes.append(len(stack)) or download(stack))
    follower = python(lambda x: x, params={"x": {"link": "find.gain"}}, shape=[])
    nodes = {"find": FIND, "a": follower, "b": follower, "c": python(lambda a, b: a + b, "a", "b", shape=[])}
    assert render(nodes, "c", frames=4, options={"window": 3}) == [0, 0.5, 1, 1.5]
    assert sizes == [3, 1]


def test_a_function_can_do_arithmetic_with_a_driven_or_animated_number():
    params = {"a": {"link": "find.gain"}, "b": [{"expr": "frame"}]}
    node = python(lambda point, a, b: point * a + b[0], "find.point", params=params, shape=[2])
    assert render({"find": FIND, "b": node}, "b", frames=[2])[0].tolist() == [3, 4.5]


def test_values_settle_pruning_and_replay():
    class Count:
        seen = 0

        def __call__(self):
            self.seen += 1
            return self.seen

    unused = {"type": "solid", "color": {"link": "fails"}}
    nodes = {"count": python(Count, shape=[]), "fails": python(lambda: 1 / 0, shape=[]), "unused": unused}
    assert given({"link": "count"}, frames=[5], **nodes)[-1] == 6


def test_a_parameter_may_follow_its_own_node_through_feedback():
    nodes = {
        "lit": {"type": "solid", "format": "r32f", "color": {"expr": "before / 2 + 1"}},
        "level": python(lambda image: image.mean(), "lit", shape=[]),
        "before": {"type": "feedback", "input": "level"},
    }
    assert render(nodes, "level", frames=4) == [1, 1.5, 1.75, 1.875]


def test_a_chain_of_driven_nodes_is_checked_against_real_types_and_not_guesses():
    gain = {"gain": {"link": "find.gain"}}
    nodes = {
        "find": FIND,
        "colour": {"type": "solid", "format": "rgba32f", "color": {"link": "find.gain"}},
        "field": python(lambda x, gain: {"r": x[..., 0]}, "colour", outputs={"r": {"format": "r32f"}}, params=gain),
        "stats": {"type": "statistics", "input": "field"},
        "out": {"type": "adjust", "input": "field", "contrast": {"link": "stats.max"}, "pivot": 0},
    }
    assert render(nodes, "out", frames=[2])[0][0, 0] == 0.25


def test_a_render_with_values_and_batches_can_be_split_and_profiled(tmp_path):
    write(tmp_path / "f.py", "def index(frames): return [it.index for it in frames]\ndef twice(x): return 2 * x")
    text = """
        frames: 5
        nodes:
          a: {type: python, function: f.py:index, batch: 2, shape: []}
          b: {type: python, function: f.py:twice, params: {x: {link: a}}, shape: []}
          out: {type: write, input: b, path: out.jsonl}
    """
    for flags in (["--resume", "--part-frames=3"], ["--profile"]):
        assert cli("render", write(tmp_path / "p.yaml", text), *flags).exit_code == 0
        lines = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
        assert [json.loads(line)["b"] for line in lines] == [0, 2, 4, 6, 8]
        (tmp_path / "out.jsonl").unlink()


def test_set_can_replace_a_link_and_bring_one_in():
    nodes = {"find": FIND, "out": {"type": "solid", "format": "r32f", "color": {"link": "find.gain"}}}
    with open_pipeline({"size": "8x6", "nodes": nodes}) as pipeline, pipeline.processor("out") as processor:
        for values in (
            None,
            {"out.color": 1},
            {"out.color": {"link": "find.count"}},
            {"out.color": {"expr": "find * 2"}},
        ):
            processor.submit(set=values)
        processor.flush()
        assert [to_numpy(frame.array)[0, 0] for frame in processor.receive()] == [0, 1, 200, 1.5]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"link": "fnd.gain"}, "there is no node 'fnd'\n  Did you mean 'find'"),
        ({"link": "find.gian"}, "'find' has no output 'gian'\n  Did you mean 'find.gain'"),
        ({"expr": "fnd.gain"}, "unknown name 'fnd'.*\n  Did you mean 'find'"),
        ({"link": "find.picture"}, "'find.picture' is a picture, but a parameter needs a value"),
        ({"expr": "grey + 1"}, "'grey' is a picture.*\n.*statistics"),
        ({"link": "find.point"}, r"amount.*but 'find.point' is float32 \[2\]\n.*find.point\[0\]"),
        ({"link": "find.name"}, r"amount.*but 'find.name' is text \[\]"),
        ({"link": "find.large"}, "too large to drive a parameter"),
        ({"expr": "find.point[2]"}, "out of bounds"),
        ({"expr": "find.gain.__class__"}, "fails"),
        ({"template": "{find.name:.2f}"}, "the template .* fails"),
        ({"template": "{find.gain"}, "Write a brace as"),
        ({"template": "{find.gain:999999999}"}, "wrong format"),
        ({"link": "find.gain", "expr": "1"}, "give either"),
        ({"link": "later"}, "cycle: .*<value of later>.*\n.*feedback"),
    ],
)
def test_a_wrong_link_is_refused_when_planning(value, message):
    nodes = {
        "find": FIND,
        "grey": {"type": "solid"},
        "b": {"type": "sharpen", "input": "grey", "amount": value},
        "later": python(lambda image: 1, "b", shape=[]),
    }
    with open_pipeline({"nodes": nodes}) as pipeline, pytest.raises(PipelineError, match=message) as caught:
        pipeline.plan("b")
    assert caught.value.node == "b"


def test_an_error_points_at_the_line_of_the_parameter(tmp_path):
    text = """
        nodes:
          a: {type: solid}
          b:
            type: adjust
            input: a
            exposure: {link: a}
          out: {type: discard, input: b}
    """
    result = cli("plan", write(tmp_path / "p.yaml", text))
    assert result.exit_code == 2
    assert "p.yaml:6: node 'b': 'a' is a picture" in result.stderr


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"expr": "find.boxes[0][0]"}, "fails at frame 0: index 0 is out of bounds.*\n.*if len\\(find.boxes\\) else 0"),
        ({"expr": "find.gain - 1"}, "at frame 0, amount should be greater"),
        ({"link": "nan"}, "at frame 0, 'nan' is of no use: it gives nan"),
    ],
)
def test_a_value_that_is_of_no_use_names_the_frame(value, message):
    nodes = {"find": FIND, "nan": python(lambda: np.nan, shape=[]), "grey": {"type": "solid"}}
    with pytest.raises(PipelineError, match=message):
        render({**nodes, "b": {"type": "sharpen", "input": "grey", "amount": value}}, "b")


@pytest.mark.parametrize(
    "value",
    [
        {"link": "https://example.com/a"},
        {"template": "Dear {name}"},
        {"template": "{ {"},
        {"link": 3},
        {"link": "find.gain", "rel": "a"},
    ],
)
def test_a_function_s_own_mappings_are_passed_on_in_silence(value):
    with warnings.catch_warnings(action="error"):
        assert given(value) == [value]


def test_a_function_s_own_parameter_may_be_called_link():
    nodes = {"find": FIND, "b": python(lambda link: link, params={"link": "find.gain"}, dtype="text")}
    assert render(nodes, "b") == ["find.gain"]


@pytest.mark.parametrize("link", ["find.gian", "fnd.gain", "find.picture", "later"])
def test_a_mapping_that_looks_like_a_mistyped_link_is_passed_on_with_a_warning(link):
    with pytest.warns(CrossframeWarning, match="is passed on as it stands"):
        assert given({"link": link}, later=python(lambda b: np.zeros((6, 8)), "b")) == [{"link": link}]


def test_a_cycle_through_a_function_s_parameter_is_an_error():
    with pytest.raises(PipelineError, match=r"cycle: .*<value of later>"):
        given({"link": "later"}, later=python(lambda b: b, "b", shape=[]))

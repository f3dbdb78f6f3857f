"""`vars:` and `${...}`."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import crossframe
from crossframe import PipelineError
from crossframe.spec.document import Document
from crossframe.spec.subgraphs import flatten
from support import cli, write

DEFAULTS = {"name": "Ann", "count": 2, "gain": 0.5, "flag": False, "point": [1, 2], "file": "a/b.c.png"}


def seen(value, defaults=DEFAULTS, frames=1, **values):
    """What a function gets for this parameter, on each frame."""
    got = []

    def note(value):
        got.append(value)
        return np.zeros((1, 1, 4))

    nodes = {"a": {"type": "python", "function": note, "params": {"value": value}}}
    with crossframe.open_pipeline({"size": "1x1", "vars": defaults, "nodes": nodes}, vars=values) as pipeline:
        list(pipeline.frames("a", frames=range(frames)))
    return got[0] if frames == 1 else got


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("${name}", {}, "Ann"),
        ("${name}", {"name": 7}, "7"),
        ("${name}", {"name": "007"}, "007"),
        ("${count}", {"count": " 12 "}, 12),
        ("${count}", {"count": np.float32(3)}, 3),
        ("${gain}", {"gain": "2"}, 2.0),
        ("${flag}", {"flag": "TRUE"}, True),
        ("${point}", {"point": "3, 4.5"}, [3, 4.5]),
        ("${name} has ${count} of ${point}: ${flag}", {}, "Ann has 2 of 1, 2: false"),
        ("${count:03d} ${gain:.2f}", {}, "002 0.50"),
        ("${file.stem}|${file.name}|${file.suffix}|${file.parent}", {}, "b.c|b.c.png|.png|a"),
        ("$${name} costs $5 or $$", {}, "${name} costs $5 or $$"),
        ({"expr": "gain * count + point[1]"}, {"count": 4}, 4.0),
        ({"code": "${name}"}, {}, {"code": "Ann"}),
        ({"expr": "name.upper()"}, {}, "ANN"),
        ({"template": "${name} {name} {count + frame}"}, {"name": "{frame}"}, "{frame} {frame} 2"),
    ],
)
def test_a_value_has_its_defaults_type(text, values, expected):
    value = seen(text, **values)
    assert value == expected and isinstance(value, type(expected))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["${name}", "${count}", "$", "{", "}", "$${", "\\1", "%s", "é", " ", "1"])).map("".join)
)
def test_a_value_is_never_expanded_again(name):
    nodes = {"a": {"type": "solid", "alone": "${name}", "among": "<${name}>"}}
    values = (
        flatten(Document.load({"vars": DEFAULTS, "nodes": nodes}).with_variables({"name": name})).entries["a"].values
    )
    assert (values["alone"], values["among"]) == (name, f"<{name}>")


def test_nothing_is_filled_in_without_vars_or_in_code():
    nodes = {"a": {"type": "shader", "code": "// ${name}", "file": "${name}", "passes": {"b": {"code": "${name}"}}}}
    assert flatten(Document.load({"nodes": nodes})).entries["a"].values == nodes["a"]
    assert flatten(Document.load({"vars": DEFAULTS, "nodes": nodes})).entries["a"].values == {
        **nodes["a"],
        "file": "Ann",
    }


def test_an_expression_of_variables_alone_may_stand_where_a_key_is_read_once():
    nodes = {"a": {"type": "solid"}, "b": {"type": "pad", "input": "a", "border": {"expr": "count * 2"}}}
    with crossframe.open_pipeline({"size": "${count}x6", "vars": DEFAULTS, "nodes": nodes}, vars={"count": 3}) as it:
        assert next(it.frames("b")).array.shape == (18, 15, 4)
        assert it.plan("b").graph["b"].is_constant


def test_a_running_processor_follows_a_variable_and_keeps_the_callers_through_an_edit():
    nodes = {"a": {"type": "solid", "color": ["${gain}", {"expr": "count / 255 + 0 * time"}, 0]}}
    file = {"size": "1x1", "vars": DEFAULTS, "nodes": nodes}
    with crossframe.open_pipeline(file, vars={"gain": 0.2}) as pipeline, pipeline.processor("a") as run:
        run.submit()
        run.submit(set={"vars.gain": 1, "vars.count": 9})
        run.edit(file)
        run.submit()
        run.flush()
        assert [each.array[0, 0, :2].tolist() for each in run.receive()] == [[51, 2], [255, 9], [51, 2]]


FILE = """
    vars:
      name: Ann
      count: 2
      file: dot.png
    nodes:
      photo: {type: read, path: "${file}"}
      out: {type: write, input: photo, path: "out/${name}.png"}
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "job" / "dot.png")
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "dot.png")
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "job" / "p.yaml", FILE)


def test_a_path_starts_where_it_was_written(file):
    assert (
        cli("render", file).exit_code == cli("render", file, "--var", "file=dot.png", "--var", "name=B").exit_code == 0
    )
    colours = [Image.open(file.parent / "out" / name).getpixel((0, 0))[:3] for name in ("Ann.png", "B.png")]
    assert colours == [(255, 0, 0), (0, 0, 255)]
    assert cli("render", file, "--set", "out.path=${name}/x.png", "--var", "name=here").exit_code == 0
    assert (file.parents[1] / "here" / "x.png").exists()


@pytest.mark.parametrize("name", ["Room ##", "100%d", "#", "a%04d", "~", "-", "..x", "$HOME", "a/b"])
def test_a_value_is_no_pattern_in_an_outputs_name(file, name):
    assert cli("render", file, "--var", f"name={name}").exit_code == 0
    assert [*file.parent.glob("out/**/*.png")] == [file.parent / "out" / f"{name}.png"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("out/${name}.png", "../x"),
        ("out/${name}/x.png", ".."),
        ("${name}.png", "{}/x"),
        ("out/.${name}/x.png", "."),
        ({"template": "out/{name}.png"}, "../x"),
        ({"expr": "name + '.png'"}, "../x"),
    ],
)
def test_a_value_cannot_lead_an_output_out_of_its_folder(file, path, name):
    write(file, FILE.replace('"out/${name}.png"', json.dumps(path)))
    result = cli("render", file, "--var", f"name={name.format(file.parents[1])}")
    assert result.exit_code == 2 and "p.yaml:7: node 'out'" in result.stderr and "out of its folder" in result.stderr
    assert not [*file.parents[1].glob("**/x.png")]


@pytest.mark.parametrize(
    ("old", "new", "flags", "words"),
    [
        ("${name}", "${nmae}", [], ["p.yaml:7", "no variable 'nmae'", "Did you mean 'name'?"]),
        ("${name}", "${name.stme}", [], ["p.yaml:7", "Did you mean 'stem'?"]),
        ("${name}", "${name", [], ["p.yaml:7", "names no variable"]),
        ("${name}", "${count:9999d}", [], ["p.yaml:7", "too wide"]),
        ('"${file}"', "${file}", [], ["p.yaml:6", "needs quotes"]),
        ("name: Ann", "name:", [], ["p.yaml:2", "has no value", "--var name="]),
        ("name: Ann", "name: {a: 1}", [], ["p.yaml:2", "must be text"]),
        ("count: 2", "my-count: 2", [], ["p.yaml:3", "cannot name a variable"]),
        ("", "", ["--var", "cuont=3"], ["--var cuont", "p.yaml has no variable", "Did you mean 'count'?"]),
        ("", "", ["--var", "count=0.5"], ["--var count", "a whole number", "p.yaml:3", "2.0"]),
        ("", "", ["--var", "count"], ["NAME=VALUE"]),
    ],
)
def test_a_mistake_names_its_line(file, old, new, flags, words):
    result = cli("render", write(file, FILE.replace(old, new)), *flags)
    assert result.exit_code == 2 and all(word in result.stderr for word in words), result.stderr


def test_a_mapping_cannot_come_in_as_a_value():
    for value in ({"expr": "1"}, [{"expr": "1"}], "[{expr: '1'}]"):
        with pytest.raises(PipelineError, match="must be a list"):
            seen("${point}", point=value)


def test_growth_past_the_limit_is_refused():
    with pytest.raises(PipelineError, match="limit"):
        seen("${name}" * 2000, name="x" * 1000)
    with pytest.raises(PipelineError, match="40000 values"):
        seen(["${point}"] * 500, point=[0] * 100)


def test_a_test_has_its_own_variables_and_may_count_in_seconds(tmp_path):
    text = """
        vars: {level: 0.0}
        size: 4x4
        fps: 10
        nodes: {grey: {type: solid, color: "${level}"}}
        tests: {grey: {vars: {level: 0.2}, frames: [1.5s]}}
    """
    assert cli("test", write(tmp_path / "p.yaml", text), "--update", "missing").exit_code == 0
    assert Image.open(tmp_path / "baselines/p/grey/0015.png").convert("RGB").getpixel((0, 0)) == (51, 51, 51)
    assert "unused" not in (result := cli("test", tmp_path)).output and result.exit_code == 0

"""Pipeline files, good and bad, and the command."""

import json
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow

from crossframe import PipelineError, open_pipeline
from crossframe.limits import MAX_FILE_BYTES, MAX_NODES
from crossframe.spec import yaml
from support import cli, wait_for, write

GOOD = """\
size: 8x6
frames: 3
nodes:
  scene:
    type: shader
    code: |
      uniform float level;
      void mainImage(out vec4 colour, vec2 at) {
          colour = vec4(level);
      }
    params: {level: 0.2}
  invert: {type: python, function: effects.py:invert, input: scene}
  out: {type: write, input: invert, path: out/f_%02d.png}
"""
EFFECTS = """
import pathlib, time

def invert(image, frame, fail_at: int = -1, pause: float = 0):
    print("noise")
    if frame.index == fail_at:
        raise ValueError("no luck")
    if pause and frame.index == 30:
        pathlib.Path(__file__).with_name("midway").touch()
        time.sleep(pause)
    image[..., :3] = 1 - image[..., :3]

def echo(frame, number=0, label: str = ""):
    import numpy
    frame.meta.update(number=number, label=label)
    return numpy.zeros((6, 8))
"""


@pytest.fixture
def file(tmp_path):
    write(tmp_path / "effects.py", EFFECTS)
    return write(tmp_path / "p.yaml", GOOD)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_render(file):
    result = cli("render", file, "--json", "--frames", "1:", "--set", "scene.params.level=0.4")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["frames"], len(report["routes"])) == (0, 2, 1)
    assert {"seconds", "device"} < set(report)
    assert names_in(file.parent / "out") == ["f_01.png", "f_02.png"]
    assert np.asarray(Pillow.open(file.parent / "out/f_01.png"))[0, 0, 0] == 255 - 102


def test_paths_from_the_command_line_start_at_the_working_directory(file, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(elsewhere)
    assert cli("render", file, "--set", "out.path=one.png", "--frames", "0").exit_code == 0
    assert names_in(elsewhere) == ["one.png"]


def test_plan_shows_stages_and_crossings_and_writes_nothing(file):
    result = cli("plan", file)
    assert result.exit_code == 0
    assert all(text in result.stdout for text in ("Stage 1: GL", "Stage 2: arrays", "GL -> arrays", "192 bytes once"))
    assert names_in(file.parent) == ["effects.py", "p.yaml"]


def test_doctor_and_nodes():
    assert "bounce             works" in cli("doctor").stdout
    assert "input_format" in cli("nodes", "python").stdout
    assert "kernel" in cli("nodes").stdout
    schema = json.loads(cli("nodes", "--schema").stdout)
    assert "shader" in schema["properties"]["nodes"]["additionalProperties"]["properties"]["type"]["anyOf"][0]["enum"]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("frames:", "frame:", 2, "Did you mean 'frames'"),
        ("8x6", "8 by 6", 1, "a size such as 1280x720"),
        ("8x6", "99999x6", 1, "from 1 to 16384"),
        ("frames: 3", "format: rgb8", 2, "Did you mean 'rgba8'"),
        ("frames: 3", "fps: 1/0", 2, "a frame rate such as"),
        ("frames: 3", "size: 4x4", 2, "on line 1 too"),
        ("type: shader", "type: shadr", 5, "Did you mean 'shader'"),
        ("params: {", "parms: {", 11, "Did you mean 'params'"),
        ("{level", "{levle", 11, "Did you mean 'level'"),
        ("0.2}", "{expr: sine(time)}}", 11, "Did you mean 'sin'"),
        ("{level: 0.2}", "{level: #ff0000}", 11, 'Quote it: "#ff0000"'),
        (" {level: 0.2}", "\n      level: #ff0000", 12, 'Quote it: "#ff0000"'),
        ("vec4(level)", "vec4(lvel)", 9, "lvel"),
        ("input: scene", "input: scen", 12, "Did you mean 'scene'"),
        ("input: scene", "inptu: scene", 12, "Did you mean 'input'"),
        ("input: scene", "input: out", None, "cycle"),
        ("input: invert, ", "", 13, "it has 0 inputs"),
        ("effects.py", "effect.py", 12, "Did you mean 'effects.py'"),
        (":invert", ":invret", 12, "Did you mean 'invert'"),
        ("type: shader", "type:\xa0shader", 5, "no-break space"),
        ("type: python", "type:\xa0python", 12, "no-break space"),
        ("  invert:", "\xa0\xa0invert:", 12, "no-break space"),
        ("size: 8x6", "```yaml\nsize: 8x6", 1, "Markdown"),
        ("    type: shader", "\ttype: shader", 5, "tabs"),
        ("frames: 3", "frames: !!python/object/apply:print [3]", 2, "tag"),
    ],
)
def test_a_mistake_stops_before_any_frame(file, old, new, line, message):
    assert old in GOOD
    result = cli("render", write(file, GOOD.replace(old, new)))
    assert result.exit_code == 2
    assert f"{file}:{line or ''}" in result.stderr
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert names_in(file.parent) == ["effects.py", "p.yaml"]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--set", "scen.opaque=true"], 2, "Did you mean 'scene'"),
        (["--set", "size"], 2, "KEY=VALUE"),
        (["--frames", "5:9"], 2, "the pipeline has 3 frames"),
        (["--frames", "a"], 2, "START:END"),
        (["--route", "bonce"], 2, "Did you mean 'bounce'"),
        (["--device", "gpu"], 2, "no device"),
        (["--device", "99"], 3, "error"),
    ],
)
def test_a_wrong_flag(file, flags, code, message):
    result = cli("render", file, *flags)
    assert (result.exit_code, message in result.stderr) == (code, True)


def test_a_failed_render_shows_the_users_traceback_and_damages_nothing(file):
    (file.parent / "out").mkdir()
    (file.parent / "out/f_00.png").write_bytes(b"precious")
    result = cli("render", file, "--set", "frames=40", "--set", "invert.params.fail_at=39")
    assert result.exit_code == 1
    assert result.stderr.count('File "') == 1
    assert "effects.py" in result.stderr
    assert names_in(file.parent / "out") == ["f_00.png"]
    assert (file.parent / "out/f_00.png").read_bytes() == b"precious"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_render_leaves_nothing(file, stop):
    command = [
        sys.executable,
        "-m",
        "crossframe",
        "render",
        file,
        "--set",
        "frames=99",
        "--set",
        "invert.params.pause=60",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(file.parent / "midway", process)
        process.send_signal(stop)
    assert process.returncode == 130
    assert not (file.parent / "out").exists()


def test_an_output_that_is_an_input_is_refused(tmp_path):
    Pillow.new("RGB", (4, 4)).save(tmp_path / "a.png")
    (tmp_path / "link.png").symlink_to("a.png")
    file = write(
        tmp_path / "p.yaml", "nodes: {a: {type: read, path: a.png}, b: {type: write, input: a, path: link.png}}"
    )
    result = cli("render", file)
    assert (result.exit_code, "also an input of 'a'" in result.stderr) == (2, True)


def test_the_schema_decides_types(file):
    text = """
        x-base: &base {type: python, function: effects.py:echo, params: {number: 1e-3, label: 0010}}
        size: 8x6
        fps: 30000/1001
        frames: 0010
        nodes:
          no: {<<: *base}
          on: {<<: *base, params: {number: 0010, label: true}}
          007: {type: feedback, input: on}
          last: {type: feedback, input: 007}
    """
    with open_pipeline(write(file, text), set={"no.params.number": 2e-3}) as pipeline:
        frames = list(pipeline.frames("no"))
        assert (len(frames), frames[1].time) == (10, Fraction(1001, 30000))
        assert frames[0].meta == {"number": 0.002, "label": "0010"}
        assert next(pipeline.frames("last")).meta == {"number": 10, "label": "true"}
    assert yaml.guess("1e-3") == 0.001


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n{text}...\n".encode(),
    ],
)
def test_a_file_as_editors_save_it(file, save):
    file.write_bytes(save(GOOD))
    with open_pipeline(file) as pipeline:
        assert int(next(pipeline.frames("invert")).array[0, 0, 0]) == 204


def alias_ladder():
    return "a0: &a0 [0, 0]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: GOOD.encode("utf-16"), "not UTF-8"),
        (lambda: b"- a\n- b\n", "no pipeline file"),
        (lambda: b"#" * (MAX_FILE_BYTES + 1), "at most"),
        (lambda: b"nodes: " + b"[" * 5000, "nested"),
        (lambda: alias_ladder().encode(), "aliases expanded"),
        (lambda: b"nodes: &a [*a]", "anchor"),
        (
            lambda: b"nodes:\n" + b"".join(b" n%d: 1\n" % n for n in range(MAX_NODES + 1)),
            f"more than {MAX_NODES} nodes",
        ),
    ],
)
def test_what_is_no_pipeline_is_refused(file, content, message):
    file.write_bytes(content())
    with pytest.raises(PipelineError, match=message):
        open_pipeline(file)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**20), 10**20)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text("ab #:-'\"\\1"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab1", max_size=3), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(JSON)
def test_json_reads_as_itself(value):
    assert yaml.parse(json.dumps(value), "f")[0] == value


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(
        [
            "size",
            "fps",
            "frames",
            "window",
            "nodes",
            "a.type",
            "a.input",
            "a.inputs",
            "a.size",
            "a.params",
            "a.outputs",
            "a.function",
        ]
    ),
    JSON,
)
def test_any_value_anywhere_is_planned_or_gets_our_error(key, value):
    nodes = {"a": {"type": "python", "function": lambda **params: None}, "b": {"type": "discard", "input": "a"}}
    try:
        with open_pipeline({"nodes": nodes}, set={key: value}) as pipeline:
            assert pipeline.plan().stages
    except PipelineError as error:
        assert error.where

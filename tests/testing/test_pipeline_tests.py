import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from crossframe import Machine
from crossframe.media import read_image
from crossframe.pipeline.pipeline import Pipeline
from crossframe.testing import Limits, discovery
from crossframe.testing.spec import load_tests
from support import ROOT

RAMP = Path("baselines/clip/ramp")
PYTHON_NODE = "f: {type: python, function: 'f.py:f', input: ramp, %s}"


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".pyc"}


def python_node(code, keys=""):
    Path("f.py").write_text("import crossframe, numpy, os\n" + code)
    return PYTHON_NODE % keys


def test_no_baseline_fails_every_time_and_writes_nothing(run, write_pipeline):
    write_pipeline()
    before = files()
    for _ in range(2):
        output = run("test clip.yaml", 1).output
        assert "there is no baselines/clip/ramp/0000.png" in output
        assert "to accept: crossframe test clip.yaml --only=ramp --update missing" in output
    assert files() == before


def test_update_writes_plain_images_and_a_record_and_no_output(run, write_pipeline):
    write_pipeline()
    run("test clip.yaml --update missing", 0)
    assert set(files()) == {"clip.yaml", *(str(RAMP / name) for name in ("0000.png", "0002.png", "record.json"))}
    y, x = np.mgrid[11:-1:-1, :24]
    assert (np.array(Image.open(RAMP / "0002.png")) == np.dstack([8 * x, 16 * y, 0 * x + 20, 0 * x + 255])).all()
    result = json.loads(run("test --json", 0).stdout)
    record = json.loads((RAMP / "record.json").read_text())
    assert (record["version"], record["files"]["0002.png"]["renderer"]) == (1, result["tests"][0]["renderer"])
    assert (result["ok"], result["passed"]) == (True, 1)


def test_a_failure_explains_itself_and_its_command_accepts_only_that_test(run, write_pipeline):
    tests = "-it's <new>: {node: ramp}\n  ramp: {}"
    write_pipeline(tests, name="my clip.yaml")
    run("test --update all", 0)
    write_pipeline(tests, blue=40, name="my clip.yaml")
    output = run("test", 1).output
    assert "a pixel changed by 40/255; the limit is 32/255" in output
    assert "worst pixel x=0, y=0: expected (0, 176, 0, 255), got (0, 176, 40, 255)" in output
    assert "expected by: " in output and "rendered by: " in output
    run(output.split("to accept: crossframe ")[1].splitlines()[0], 0)
    assert "1 failed, 1 passed" in run("test", 1).output


@pytest.mark.parametrize(
    ("mode", "blues", "code"), [("missing", [0, 0, 1], 1), ("changed", [0, 1, 1], 0), ("all", [1, 1, 1], 0)]
)
def test_what_each_kind_of_update_writes(run, write_pipeline, mode, blues, code):
    write_pipeline("ramp: {frames: [0, 1]}")
    run("test --update all", 0)
    shutil.copy(RAMP / "0000.png", RAMP / "0001.png")
    write_pipeline("ramp: {frames: '0:3'}", blue=1)
    run(f"test --update {mode}", code)
    assert [Image.open(RAMP / f"000{index}.png").getpixel((0, 0))[2] % 10 for index in range(3)] == blues


def test_an_unsteady_render_changes_no_baseline(run, write_pipeline):
    write_pipeline("f: {frames: [0, 1]}", nodes=python_node("def f(image): return image"))
    run("test --update all", 0)
    python_node("def f(image, frame): return numpy.random.default_rng(None if frame.index else 1).random((12, 24, 4))")
    before = files()
    output = run("test --update all", 1).output
    assert "two renders of frame 0001 differ" in output and "to accept" not in output
    assert files() == before


def test_a_node_that_raises_shows_its_own_traceback_and_writes_nothing(run, write_pipeline):
    write_pipeline("f: {frames: [0, 9]}", nodes=python_node("def f(image, frame):\n  1 / (frame.index - 9)"))
    output = run("test --update all --junit r.xml", 1).output
    assert 'f.py", line 3' in output and "runner.py" not in output
    assert "node 'f'" in ElementTree.parse("r.xml").find(".//error").get("message")
    assert not Path("baselines").exists()


def test_stateful_nodes_replay_and_other_nodes_do_not_run(run, write_pipeline):
    code = "class f:\n  n = 0\n  def __call__(self, image):\n    self.n += 1\n    image[..., 0] = self.n / 255\n"
    nodes = python_node(code + "def g(image): os.mkdir('ran')")
    write_pipeline("f: {frames: 6}", nodes=nodes + "\n  g: {type: python, function: 'f.py:g', input: ramp}")
    run("test --update missing", 0)
    assert Image.open("baselines/clip/f/0006.png").getpixel((0, 0))[0] == 7
    assert not Path("ran").exists()


@pytest.mark.parametrize("format", ["rgba8", "rgba16", "rgba16f", "rgba32f", "r8", "r16", "r16f", "r32f"])
@pytest.mark.parametrize("colorspace", ["srgb", "linear"])
def test_baselines_hold_raw_values(run, write_pipeline, format, colorspace):
    dtype = {"8": "uint8", "16": "uint16", "16f": "float16", "32f": "float32"}[format.lstrip("rgba")]
    values = np.random.default_rng(1).random((12, 24, 4) if "a" in format else (12, 24))
    values = (values * 50 - 9 if "f" in format else values * np.iinfo(dtype).max).astype(dtype)
    values[0, 0, ...].flat[-1] = 0
    np.save("values.npy", values)
    keys = f"format: {format}, colorspace: {colorspace}"
    write_pipeline("f: {tolerance: 0}", nodes=python_node("def f(image): return numpy.load('values.npy')", keys))
    run("test --update missing", 0)
    stored, _ = read_image("baselines/clip/f/0000" + (".exr" if "f" in format else ".png"))
    assert stored.tobytes() == values.tobytes()


def test_another_size_or_format_fails_and_an_update_replaces_the_file(run, write_pipeline):
    write_pipeline("ramp: {}")
    run("test --update all", 0)
    write_pipeline("ramp: {set: {size: 12x6}}")
    assert "size: the picture is 12x6, but 24x12 was expected" in run("test", 1).output
    write_pipeline("ramp: {set: {ramp.format: rgba32f}}")
    assert "format: the picture is rgba32f, but rgba8 was expected" in run("test", 1).output
    run("test --update changed", 0)
    assert sorted(path.name for path in RAMP.iterdir()) == ["0000.exr", "record.json"]


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("0000.png", lambda data: data[: len(data) // 2], "cannot read"),
        ("0000.png", lambda data: b"", "empty"),
        ("0000.png", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("record.json", lambda data: b"<<<<<<< HEAD\n" + data, "merge conflict"),
    ],
)
def test_an_unreadable_baseline_fails_and_is_not_missing(run, write_pipeline, name, spoil, message):
    write_pipeline()
    run("test --update all", 0)
    (RAMP / name).write_bytes(spoil((RAMP / name).read_bytes()))
    assert message in run("test --update missing", 1).output
    run("test --update changed", 0)
    run("test", 0)


def test_a_record_from_a_newer_release_is_kept(run, write_pipeline):
    write_pipeline()
    RAMP.mkdir(parents=True)
    (RAMP / "record.json").write_text('{"version": 2}')
    before = files()
    assert "newer Crossframe" in run("test --update all", 2).output
    assert files() == before


def test_blank_and_nan_frames_get_a_warning(run, write_pipeline):
    write_pipeline("f: {}\n  ramp: {}", nodes=python_node("def f(image): image[:] = numpy.nan", "format: rgba32f"))
    warnings = [test["warnings"] for test in json.loads(run("test --update all --json", 0).stdout)["tests"]]
    assert "is blank" in warnings[0][0] and "holds NaN" in warnings[0][1] and not warnings[1]


def test_unused_baselines_are_listed_and_kept(run, write_pipeline):
    write_pipeline("ramp: {frames: [0, 2]}\n  old: {node: ramp}")
    write_pipeline("ramp: {}", name="gone.yaml")
    run("test --update all", 0)
    write_pipeline("ramp: {}")
    Path("gone.yaml").unlink()
    unused = json.loads(run("test --json", 0).stdout)["unused"]
    assert unused == [f"baselines/{name}.png" for name in ("clip/old/0000", "clip/ramp/0002", "gone/ramp/0000")]
    assert all(Path(path).exists() for path in unused)


def test_a_renderer_may_have_its_own_baseline(run, write_pipeline):
    write_pipeline("ramp: {renderers: [voodoo]}")
    word = json.loads(run("test --update all --json", 0).stdout)["tests"][0]["renderer"].split()[0]
    shutil.copytree(RAMP, RAMP / "voodoo")
    write_pipeline(f"ramp: {{renderers: [voodoo, {word.upper()}], reason: it is bluer}}", blue=50)
    assert f"there is no {RAMP / word.lower()}/0000.png" in run("test", 1).output
    run("test --update missing", 0)
    output = run("test", 0).output
    assert "reason: it is bluer" in output and "unused" not in output
    assert Image.open(RAMP / "0000.png").getpixel((0, 0))[2] == 0


def test_a_mask_is_relative_to_the_file(run, write_pipeline):
    write_pipeline("ramp: {mask: mask.png}", name="sub/clip.yaml")
    Image.new("L", (24, 12), 255).save("sub/mask.png")
    assert "1 updated" in run("test sub --update all", 0).output


def test_a_run_in_which_every_test_is_skipped_fails(run, write_pipeline):
    write_pipeline("f: {}\n  gpu: {node: ramp, requires: cuda}", nodes="f: {type: python, function: 'f.py:f'}")
    python_node("def f(): return numpy.eye(12, 24)")
    assert "1 updated, 1 skipped" in run("test --device cpu --update all", 0).output
    assert "nothing was compared" in run("test --device cpu --only gpu", 3).output


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("ramp: {frames: [10]}", "clip.yaml:11: test 'ramp' names frame 10, but the pipeline has 10"),
        ("ramp: {frames: []}", "names no frame"),
        ("ramp: {frames: '5:5'}", "names no frame"),
        ("ramp: {frames: [-1]}", "from 0"),
        ("ramp: {frames: '0:999999999'}", "at most 10000"),
        ("ramp: {frame: 3}", "Did you mean 'frames'"),
        ("ramp: {tolerance: 3}", "write 3/255"),
        ("ramp: {tolerance: off}", "let every picture pass"),
        ("rmap: {}", "Did you mean 'ramp'"),
        ("out: {}", "clip.yaml:11: 'out' gives no frames"),
        ("ramp: 3", "clip.yaml:11"),
        ("- ramp", "must map names to tests"),
        ("", "has no tests"),
        ("ramp: {", "clip.yaml"),
    ],
)
def test_a_wrong_test_is_an_error_that_stops_no_other_file(run, write_pipeline, tests, message):
    write_pipeline(tests)
    write_pipeline(name="other.yml")
    output = run("test --update all --junit r.xml", 2).output
    assert message in output and "1 error, 1 updated" in output
    assert ElementTree.parse("r.xml").find("testsuite").get("errors") == "1"
    assert not RAMP.parent.exists()


def test_finding_no_tests_is_an_error(run, write_pipeline):
    Path("workflow.yml").write_text("jobs:\n  tests:\n    nodes: 2\n")
    write_pipeline(name=".hidden/clip.yaml")
    assert "found no tests" in run("test", 2).output
    assert "there is no file" in run("test typo.yaml", 2).output
    assert "Did you mean 'ramp'" in run("test .hidden --only rmp", 2).output
    assert ".html file" in run("test --report .hidden/clip.yaml", 2).output


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftests:\r\n  a: {}\r\nnodes: {}\r\n",
        "# note\n---\n  nodes: {}\n  'tests' : {}\n",
        '{"nodes": {}, "tests": {}}',
    ],
)
def test_files_are_found_however_they_were_saved(tmp_path, text):
    (tmp_path / "a.YML").write_bytes(text.encode())
    assert discovery.has_tests(tmp_path / "a.YML")


def test_a_name_cannot_leave_the_baselines_folder(run, write_pipeline):
    write_pipeline("'../../x': {node: ramp}\n  '..': {node: ramp}\n  a/b: {node: ramp}\n  a_b: {node: ramp}")
    run("test --update all", 0)
    assert len(list(Path("baselines/clip").glob("*/0000.png"))) == 4 == len(list(Path().rglob("*.png")))


def test_all_routes_says_what_it_tried(run, write_pipeline):
    write_pipeline("ramp: {frames: 3}")
    output = run("test --update all --all-routes", 0).output
    assert "tried bounce with window 1 and 7\n" in output
    with Machine() as machine:
        for route, refusal in machine.try_routes().items():
            assert re.search(f"could not try .*{route}.*: ." if refusal else f"tried {route} ", output)


@pytest.mark.gpu
def test_all_routes_on_a_gpu(run, write_pipeline):
    write_pipeline("f: {frames: '0:10'}", nodes=python_node("def f(image): return image[::-1]"))
    run("test --update all", 0)
    output = run("test --all-routes", 0).output
    assert all(f"tried {route} with window 1 and 7\n" in output for route in ("register-buffer", "bounce"))


@pytest.mark.parametrize(("fault", "message"), [("bit", ", window 7 differ"), ("drop", "gave 1 of")])
def test_all_routes_catches_one_bit_or_a_lost_frame(run, write_pipeline, monkeypatch, fault, message):
    write_pipeline()
    frames, calls = Pipeline.frames, []

    def faulty(*arguments, **keywords):
        calls.append(None)
        for frame in frames(*arguments, **keywords):
            if len(calls) == 4 and frame.index == 2:
                if fault == "drop":
                    continue
                frame.array[3, 4, 0] ^= 1
            yield frame

    monkeypatch.setattr(Pipeline, "frames", faulty)
    assert message in run("test --update all --all-routes", 1).output
    assert not Path("baselines").exists()


def test_our_own_looser_tests_state_a_reason():
    paths = [*ROOT.glob("*.yaml"), *ROOT.glob("examples/**/*.yaml"), *ROOT.glob("tests/**/*.yaml")]
    for test in (test for path in filter(discovery.has_tests, paths) for test in load_tests(path)):
        spec, usual = test.spec, Limits()
        looser = any(getattr(spec, name) > getattr(usual, name) for name in ("tolerance", "ceiling", "area", "bias"))
        looser |= spec.outliers.of(10**5) > usual.outliers.of(10**5)
        assert spec.reason or not (looser or spec.mask or spec.ignore or spec.renderers), f"{test.file}: {test.name}"

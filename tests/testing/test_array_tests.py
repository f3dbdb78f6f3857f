"""`tests:` on array outputs: baselines, updates and reports."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

FIND = """
import os, numpy as np

def find(image, frame, shift: float = 0, extra: int = 0, name: str = "cat", noise: bool = False):
    boxes = np.arange(2 * (frame.index + extra)).reshape(-1, 2) + 100.0 + shift + noise * np.random.rand()
    return {"boxes": boxes, "blue": (image[0, 0, 2] * 255).round().astype("int32"), "name": name}
"""
OUTPUTS = "{boxes: {shape: [9, 2], ragged: true}, blue: {shape: [], dtype: int32}, name: {dtype: text}}"
BOXES = "boxes: {node: find.boxes, frames: [0, 1, 2], tolerance: 2}"
ALL = BOXES + "\n  blue: {node: find.blue, frames: 3}\n  name: {node: find.name}"
FOLDER = Path("baselines/clip")


@pytest.fixture
def pipeline(write_pipeline, tmp_path):
    (tmp_path / "find.py").write_text(FIND)

    def write(tests=BOXES, **params):
        keys = f"input: ramp, outputs: {OUTPUTS}, params: {json.dumps(params)}"
        write_pipeline(tests, nodes=f"find: {{type: python, function: 'find.py:find', {keys}}}")

    return write


def test_baselines_are_plain_npy_files_of_the_real_rows(run, pipeline):
    pipeline(ALL)
    for _ in range(2):
        assert "there is no baselines/clip/boxes/0000.npy" in run("test", 1).output
    assert "frame 0000 has no values" in run("test --update missing", 0).output
    expected = {
        "boxes/0000": np.empty((0, 2), "f4"),
        "boxes/0002": np.float32([[100, 101], [102, 103]]),
        "blue/0003": np.array(30, "i4"),
        "name/0000": np.array("cat"),
    }
    for name, array in expected.items():
        np.testing.assert_array_equal(np.load(FOLDER / f"{name}.npy", allow_pickle=False), array, strict=True)
    record = json.loads((FOLDER / "name/record.json").read_text())
    assert (record["version"], list(record["files"])) == (1, ["0000.npy"])
    assert "3 passed" in run("test --all-routes", 0).output
    pipeline()
    assert "unused  baselines/clip/name/0000.npy" in run("test", 0).output


def test_a_change_fails_until_it_is_accepted(run, pipeline):
    pipeline()
    run("test --update missing", 0)
    pipeline(shift=2)
    run("test", 0)
    pipeline(shift=2.5, extra=1)
    output = run("test --update missing", 1).output
    assert "rows: the array has 3 rows, not 2" in output
    assert "4 of 4 values changed by more than 2; the limit is 0" in output
    assert "worst value at [0, 0]: expected 100.0, got 102.5" in output
    run(shlex.join(shlex.split(output.partition("to accept: ")[2].splitlines()[0])[1:]), 0)
    run("test", 0)


def test_an_array_that_differs_between_renders_is_no_baseline(run, pipeline):
    pipeline("boxes: {node: find.boxes, frames: 1, tolerance: 0}", noise=True)
    assert "two renders of frame 0001 differ" in run("test --update all", 1).output
    assert not list(FOLDER.rglob("*.npy"))


def test_a_picture_and_an_array_never_stand_for_each_other(run, pipeline):
    pipeline("it: {node: ramp}")
    run("test --update missing", 0)
    pipeline("it: {node: find.name}")
    assert "this is an array, but a picture was expected" in run("test --update missing --report r.html", 1).output
    run("test --update changed", 0)
    assert [path.name for path in FOLDER.glob("it/0*")] == ["0000.npy"]
    pipeline("it: {node: ramp}")
    assert "this is a picture, but an array was expected" in run("test --report r.html", 1).output


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\x93NUMPY\x01\x00\x04\x00{'a\n", "damaged"), (b"version https://git-lfs.github.com", "git lfs pull")],
)
def test_an_unreadable_baseline_fails(run, pipeline, content, message):
    pipeline()
    run("test --update missing", 0)
    (FOLDER / "boxes/0001.npy").write_bytes(content)
    assert message in run("test", 1).output


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("{node: find.boxes, ceiling: 0.5}", "`ceiling` is for pictures, and means nothing for an array such as 'find"),
        ("{node: find.boxes, outliers: off}", "lets every value pass"),
        ("{node: find.name, tolerance: 0.1}", "`tolerance` means nothing for text"),
        ("{node: ramp, tolerance: 2}", "write 2/255"),
    ],
)
def test_limits_of_the_wrong_kind_are_refused(run, pipeline, test, message):
    pipeline(f"it: {test}")
    output = run("test --update all", 2).output
    assert message in output and "clip.yaml:11" in output
    assert not FOLDER.exists()


def test_every_report_has_the_differences_as_text(run, pipeline):
    pipeline(ALL)
    run("test --update missing", 0)
    pipeline(ALL, shift=3, name="<b>&\x1b")
    boxes, blue, name = json.loads(run("test --json --report r.html --junit r.xml", 1).stdout)["tests"]
    assert boxes["frames"][1]["measures"] == {"outliers": 2, "difference": 3}
    assert boxes["frames"][1]["differences"][1] == {
        "index": [0, 1],
        "expected": "101.0",
        "actual": "104.0",
        "amount": "3",
    }
    assert (blue["status"], name["status"]) == ("passed", "failed")
    assert r"expected 'cat', got '<b>&\x1b'" in ElementTree.parse("r.xml").findall(".//failure")[1].text
    page = Path("r.html").read_text()
    assert "<td>[1, 1]</td><td>103.0</td><td>106.0</td><td>3</td>" in page
    assert "<td>&#x27;&lt;b&gt;&amp;\\x1b&#x27;</td>" in page and "<b>" not in page

"""Arrays written as JSON Lines and as .npy files."""

import json
import os

import numpy as np
import pytest

import crossframe
from support import ROUTES, python, shader

pytestmark = pytest.mark.filterwarnings("error::crossframe.CrossframeWarning")
OUTPUTS = {
    "boxes": {"shape": [3, 2], "ragged": True},
    "count": {"shape": [], "dtype": "int64"},
    "name": {"dtype": "text"},
}


def find(frame):
    """Frame n has n boxes."""
    return {"boxes": np.arange(2 * frame.index).reshape(-1, 2) / 10, "count": frame.index, "name": f'"é{frame.index}\n'}


def write(path, nodes=None, frames=None, options=None, **keys):
    nodes = {"find": python(find, outputs=OUTPUTS), "sky": shader("o = vec4(iFrame / 255.);"), **(nodes or {})}
    document = {
        "size": "4x2",
        "fps": 4,
        "frames": 3,
        "nodes": nodes | {"out": {"type": "write", "path": str(path), **keys}},
    }
    with crossframe.open_pipeline(document, **(options or {})) as pipeline:
        pipeline.render(frames=frames)
    return path


def value(array):
    dtype = "text" if array.dtype.kind == "U" else array.dtype.name
    return {"value": python(lambda: array, shape=list(array.shape), dtype=dtype)}


def lines(path):
    return path.read_text("utf-8").splitlines()


def test_a_line_has_each_input_under_its_name_with_its_real_rows(tmp_path):
    path = write(tmp_path / "a.jsonl", inputs={"found": "find.boxes", "n": "find.count", "name": "find.name"})
    assert lines(path) == [
        r'{"index": 0, "time": 0.0, "found": [], "n": 0, "name": "\"é0\n"}',
        r'{"index": 1, "time": 0.25, "found": [[0.0, 0.1]], "n": 1, "name": "\"é1\n"}',
        r'{"index": 2, "time": 0.5, "found": [[0.0, 0.1], [0.2, 0.3]], "n": 2, "name": "\"é2\n"}',
    ]


@pytest.mark.parametrize("keys", [{"input": "find.count"}, {"inputs": ["sky", "find.count"]}])
def test_an_input_with_no_name_goes_by_its_link(tmp_path, keys):
    path = write(tmp_path / "a.jsonl", frames=[2], **keys)
    assert lines(path) == ['{"index": 2, "time": 0.5, "find.count": 2}']


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.float32([0.1, 1 / 3, -0.0, 1e-7, np.nan, -np.inf]), "[0.1, 0.33333334, -0.0, 1e-07, null, null]"),
        (np.float16([0.1, 65504]), "[0.1, 65500.0]"),
        (np.float64([1 / 3]), "[0.3333333333333333]"),
        (np.array(np.nan, "f4"), "null"),
        (np.uint64([2**64 - 1]), "[18446744073709551615]"),
        (np.array([[True], [False]]), "[[true], [false]]"),
        (np.array(["a", "\udce9"]), r'["a", "\udce9"]'),
    ],
)
def test_how_values_are_spelled(tmp_path, array, text):
    path = write(tmp_path / "a.jsonl", value(array), frames=[0], input="value")
    assert lines(path) == [f'{{"index": 0, "time": 0.0, "value": {text}}}']


def test_any_float32_comes_back_from_json(tmp_path):
    rounds_twice = [0x15AE43FD, 0x15AE43FE]
    array = np.uint32([*rounds_twice, *np.random.default_rng(0).integers(0, 0x7F800000, 5000)]).view("f4")
    (line,) = lines(write(tmp_path / "a.jsonl", value(array), frames=[0], input="value"))
    np.testing.assert_array_equal(np.float32(json.loads(line)["value"]), array)


def test_meta_follows_the_arrays_and_gives_way_to_them(tmp_path):
    def note(frame):
        frame.meta.update(n="from meta", other=1)
        return 7

    with pytest.warns(crossframe.CrossframeWarning, match="`meta_n`"):
        path = write(tmp_path / "a.jsonl", {"note": python(note, shape=[])}, frames=[0], inputs={"n": "note"})
    assert lines(path) == ['{"index": 0, "time": 0.0, "n": 7.0, "other": 1, "meta_n": "from meta"}']


def test_a_npy_sequence_has_each_frames_real_rows(tmp_path):
    write(tmp_path / "b_%02d.npy", frames=[0, 2], input="find.boxes", first=10)
    assert sorted(os.listdir(tmp_path)) == ["b_10.npy", "b_12.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / "b_10.npy"), np.empty((0, 2), "f4"), strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "b_12.npy"), np.float32([[0, 0.1], [0.2, 0.3]]), strict=True)


@pytest.mark.parametrize(
    "array", [np.array(3, "i2"), np.array("é"), np.array(["", "cat"]), np.complex64([1j]), np.ones((2, 2, 3), bool)]
)
def test_one_frame_goes_into_a_plain_npy_file_as_it_is(tmp_path, array):
    path = write(tmp_path / "a.NPY", value(array), frames=[1], input="value")
    np.testing.assert_array_equal(np.load(path, allow_pickle=False), array, strict=True)


@pytest.mark.parametrize("route", ROUTES)
def test_rows_that_were_worked_out_from_a_shader(tmp_path, route):
    def rows(image, frame):
        return (image[0, : frame.index, 0] * 255).round().astype("uint8")

    nodes = {"rows": python(rows, "sky", shape=[4], dtype="uint8", ragged=True)}
    path = write(tmp_path / "a.jsonl", nodes, options={"route": route, "window": 2}, inputs=["rows", "find.name"])
    assert [json.loads(line)["rows"] for line in lines(path)] == [[], [1], [2, 2]]


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        (
            "a.mp4",
            {"input": "find.boxes"},
            r"'find.boxes' is an array, float32 \[up to 3, 2\].*a.mp4.*\.jsonl or \.npy",
        ),
        ("a_%d.png", {"input": "find.name"}, "'find.name' is an array"),
        ("a.exr", {"inputs": ["sky", "find.count"]}, "'find.count' is an array"),
        ("a.npy", {"input": "find.boxes"}, "holds one array, but there are 3 frames.*a_%04d.npy"),
        ("a_%d.npy", {"inputs": ["find.boxes", "find.count"]}, "one `write` node for each"),
        ("a_%d.npy", {"input": "find.boxes", "format": "r32f"}, "`format` does not apply"),
        ("a_%d.npy", {"input": "find.boxes", "quality": 5}, "`quality` does not apply"),
        ("a.jsonl", {"inputs": {"time": "find.count"}}, "'find.count' would be written as `time`.*another name"),
        ("a.jsonl", {"inputs": ["find.count", "find.count"]}, "would be written as `find.count`"),
        ("a.jsonl", {"input": "value"}, "'value' is complex64.*npy"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_before_rendering(tmp_path, name, keys, message):
    with pytest.raises(crossframe.PipelineError, match=f"(?s){message}"):
        write(tmp_path / name, value(np.complex64([1j])), **keys)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(("pattern", "name"), [("a.jsonl", "a.jsonl"), ("a_%d.npy", "a_0.npy")])
def test_a_failed_run_leaves_an_existing_file_alone(tmp_path, pattern, name):
    (tmp_path / name).write_text("old")
    nodes = {"late": python(lambda frame: 1 / (2 - frame.index), shape=[])}
    with pytest.raises(crossframe.NodeError, match="ZeroDivisionError"):
        write(tmp_path / pattern, nodes, options={"window": 1}, input="late")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}

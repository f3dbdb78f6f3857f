"""Outputs replace no input and no other output, move into place together, and let a render be stopped."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from crossframe.run import outputs
from support import cli, wait_for, write


def project(folder, *paths, **more):
    np.save(folder / "clip.npy", np.full((64, 64, 4), 255, "u1"))
    writers = {f"out{number}": {"type": "write", "input": "clip", "path": path} for number, path in enumerate(paths)}
    nodes = {"clip": {"type": "read", "path": "clip.npy"}, **writers, **more}
    return write(folder / "p.yaml", json.dumps({"frames": 12, "nodes": nodes}))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("trace", ["clip.npy", "link.json", "p.yaml", "o_0003.npy", "m.jsonl", "fx.py", "helper.py"])
def test_a_trace_replaces_nothing_of_the_pipeline_s(tmp_path, trace):
    write(tmp_path / "fx.py", "def look(image):\n    import helper")
    write(tmp_path / "helper.py", "")
    look = {"type": "python", "function": "fx.py:look", "input": "clip", "outputs": []}
    file = project(tmp_path, "o_%04d.npy", "m.jsonl", look=look)
    (tmp_path / "link.json").symlink_to("clip.npy")
    before = contents(tmp_path)
    result = cli("render", file, "--trace", tmp_path / trace)
    assert result.exit_code == 2 and ("an input" in result.stderr or "too" in result.stderr)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "paths",
    [("o_%04d.npy", "o_####.npy"), ("o_%d.npy", "o_%02d.npy"), ("o_%d.npy", "o_1%d.npy"), ("%d.npy", "link/%d.npy")],
)
def test_two_spellings_of_one_file_are_refused(tmp_path, paths):
    file = project(tmp_path, *paths)
    (tmp_path / "link").symlink_to(".")
    result = cli("render", file)
    assert result.exit_code == 2 and "too" in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["clip.npy", "link", "p.yaml"]


def test_patterns_that_share_no_file_are_fine(tmp_path):
    assert cli("render", project(tmp_path, "o_%d.npy", "o_%04d.npy")).exit_code == 0
    assert len(list(tmp_path.glob("o_*"))) == 24


def old_frames(tmp_path, monkeypatch, trouble):
    """Makes trouble when the fifth of twelve new frames is about to replace an old one."""
    for index in range(12):
        write(tmp_path / f"o_{index:02}.npy", "old")
    real = outputs._replace
    monkeypatch.setattr(
        outputs, "_replace", lambda *paths: (paths[1].name == "o_04.npy" and trouble(), real(*paths))[1]
    )
    result = cli("render", project(tmp_path, "o_%02d.npy"))
    assert not list(tmp_path.glob(".*"))
    return result.exit_code, sum(path.read_bytes() == b"old" for path in tmp_path.glob("o_*"))


def test_ctrl_c_waits_until_every_file_is_in_place(tmp_path, monkeypatch):
    assert old_frames(tmp_path, monkeypatch, lambda: signal.raise_signal(signal.SIGINT)) == (130, 0)


def test_a_file_that_cannot_be_moved_brings_the_old_ones_back(tmp_path, monkeypatch):
    assert old_frames(tmp_path, monkeypatch, lambda: os.mkdir(tmp_path)) == (1, 12)


def started(folder, file, **options):
    """A render that has reached its first frame."""
    process = subprocess.Popen([sys.executable, "-m", "crossframe", "render", file], stderr=subprocess.PIPE, **options)
    wait_for(folder / "seen", process)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("path", ["-", "pipe.y4m", "pipe.jsonl"])
def test_a_stalled_output_pipe_can_be_interrupted(tmp_path, number, path):
    if path != "-":
        os.mkfifo(tmp_path / path)
    write(tmp_path / "fx.py", f"def mark(image): open({str(tmp_path / 'seen')!r}, 'w').close()")
    mark = {"type": "python", "function": "fx.py:mark", "input": "clip", "outputs": []}
    file = project(tmp_path, path, mark=mark)
    write(file, json.dumps({**json.loads(file.read_text()), "frames": 100_000}))
    with started(tmp_path, file, stdout=subprocess.PIPE) as process:
        time.sleep(0.5)
        process.send_signal(number)
        try:
            assert (process.wait(30), process.stderr.read()) == (130, b"interrupted\n")
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["pipe.y4m", "pipe.mkv"])
def test_a_named_pipe_gets_every_frame(tmp_path, name):
    os.mkfifo(tmp_path / name)
    with ThreadPoolExecutor() as pool:
        received = pool.submit((tmp_path / name).read_bytes)
        assert cli("render", project(tmp_path, name)).exit_code == 0
    with av.open(io.BytesIO(received.result())) as video:
        assert len(list(video.decode(video=0))) == 12


def test_a_second_ctrl_c_ends_a_slow_clean_up_without_a_traceback(tmp_path):
    code = f"""
        import time, crossframe
        class Slow(crossframe.Node):
            def describe(self, ctx): return None
            def process(self, frame, inputs, outputs):
                open({str(tmp_path / "seen")!r}, "w").close()
                time.sleep(99)
            def close(self):
                open({str(tmp_path / "closing")!r}, "w").close()
                time.sleep(99)
    """
    write(tmp_path / "nodes.py", code)
    with started(tmp_path, project(tmp_path, slow={"type": "nodes.py:Slow", "input": "clip"})) as process:
        process.send_signal(signal.SIGINT)
        wait_for(tmp_path / "closing", process)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


def test_a_file_that_a_function_names_is_not_replaced(tmp_path):
    np.save(tmp_path / "table_3.npy", np.arange(3))
    write(tmp_path / "fx.py", "from pathlib import Path\ndef look(image, table: Path): pass")
    look = {"type": "python", "function": "fx.py:look", "input": "clip", "params": {"table": "table_3.npy"}}
    assert "also an input of 'look'" in cli("render", project(tmp_path, "table_%d.npy", look=look)).stderr
    assert np.load(tmp_path / "table_3.npy").tolist() == [0, 1, 2]

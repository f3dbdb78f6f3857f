"""Arrays written by a render that is split, or stopped and resumed."""

import io
import json

import numpy as np
import pytest

from support import cli, write

FIND = """
import numpy as np

def find(image, frame):
    return {"boxes": np.full((frame.index % 3, 2), frame.index), "name": f"n{frame.index}"}
"""


@pytest.fixture
def project(project):
    write(project.folder / "find.py", FIND)
    outputs = {"boxes": {"shape": [2, 2], "ragged": True}, "name": {"dtype": "text"}}
    project.nodes = {name: project.nodes[name] for name in ("clip", "turn", "note")} | {
        "find": {"type": "python", "function": "find.py:find", "input": "note", "outputs": outputs},
        "log": {"type": "write", "inputs": {"boxes": "find.boxes", "name": "find.name"}, "path": "out/log.jsonl"},
        "files": {"type": "write", "input": "find.boxes", "path": "out/%d.npy"},
    }
    project.save()
    return project


def check(files, frames):
    lines = [json.loads(line) for line in files.pop("log.jsonl").splitlines()]
    assert [(line["index"], line["boxes"], line["name"]) for line in lines] == [
        (n, [[n, n]] * (n % 3), f"n{n}") for n in frames
    ]
    assert {name: np.load(io.BytesIO(data)).tolist() for name, data in files.items()} == {
        f"{n}.npy": [[n, n]] * (n % 3) for n in frames
    }


def test_workers_write_a_range_in_order(project):
    result = cli("render", project.file, "--workers", 2, "--part-frames", 7, "--frames", "3:20")
    assert result.exit_code == 0, result.output
    check(project.take(), range(3, 20))


def test_a_resumed_render_keeps_its_finished_parts(project):
    project.trouble("raise", at=20)
    project.arm()
    assert cli("render", project.file, "--resume", "--part-frames", 8).exit_code == 1
    assert not project.visible()
    (project.folder / "armed").unlink()
    project.rendered()
    assert cli("render", project.file, "--resume", "--part-frames", 8).exit_code == 0
    assert project.rendered() == list(range(16, 24))
    check(project.take(), range(24))


def test_parts_of_one_frame_do_not_make_a_plain_name_hold_several(project):
    project.nodes["files"]["path"] = "out/all.npy"
    project.save()
    result = cli("render", project.file, "--resume", "--part-frames", 1)
    assert result.exit_code == 2 and "all_%04d.npy" in result.stderr

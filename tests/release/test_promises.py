"""What was written for a release, and stored by it, works with today's code. Nothing in a release's folder changes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from release.surface import surface

RELEASE = Path(__file__).with_name("1e37e57")


def still_takes(now, released):
    """Whether every call that suited the `released` arguments suits those of `now`, and means the same."""

    def split(arguments):
        stars = [index for index, argument in enumerate(arguments) if argument.startswith("*")]
        end = stars[0] if stars else len(arguments)
        return arguments[:end], set(arguments[end:]) - {"*"}

    (in_order, named), (was_in_order, was_named) = split(now), split(released)
    added = {*in_order[len(was_in_order) :], *named} - was_named
    return (
        in_order[: len(was_in_order)] == was_in_order
        and was_named <= {*in_order, *named}
        and all("=" in argument or argument.startswith("*") for argument in added)
    )


@pytest.mark.parametrize(
    ("now", "verdict"),
    [
        (["a", "b=1", "*", "c=2"], True),
        (["a", "b=1", "d=0", "*", "e=0", "c=2"], True),
        (["a", "b=1", "c=2"], True),
        (["a", "d=0", "b=1", "*", "c=2"], False),
        (["x", "b=1", "*", "c=2"], False),
        (["a", "b=2", "*", "c=2"], False),
        (["a", "*", "b=1", "c=2"], False),
        (["a", "b=1"], False),
        (["a", "b=1", "*", "c=2", "d"], False),
    ],
)
def test_the_check_of_arguments(now, verdict):
    assert still_takes(now, ["a", "b=1", "*", "c=2"]) == verdict


def test_every_name_argument_flag_and_key_is_still_there():
    released, now = json.loads((RELEASE / "surface.json").read_bytes()), surface()
    assert [name for name in released if name not in now] == []
    changed = {name: now[name] for name, was in released.items() if was and not still_takes(now[name] or [], was)}
    assert changed == {}


@pytest.fixture
def run(tmp_path):
    """Run Python in a copy of the release's folder, with its node pack installed."""
    folder = shutil.copytree(RELEASE, tmp_path / "copy")

    def run(*arguments):
        path = os.pathsep.join(filter(None, [str(folder / "pack"), os.environ.get("PYTHONPATH")]))
        result = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run.folder = folder
    return run


def test_pipelines_match_their_baselines_byte_for_byte(run):
    assert "6 passed" in run("-m", "crossframe", "test", "pipelines")


@pytest.mark.parametrize("flags", [[], ["--window=1"], ["--resume", "--part-frames=2"]])
def test_a_node_pack(run, flags):
    run("-m", "crossframe", "render", "pack/pipeline.yaml", *flags)
    # The ramp is 10 i. `late` is 10 (i - 1), or 0 at first; `offset` adds 3 and its helper's 4; `flip` inverts.
    assert (run.folder / "pack/peaks.csv").read_text("utf-8").split() == [
        "frame,peak,ramp",
        *(f"{index},{248 - 10 * max(index - 1, 0)},{10 * index}" for index in range(5)),
    ]


def test_a_program_with_a_bridge(run):
    assert run("bridge_program.py").split() == ["[245,235,225,215]", "[0.0,2.0,4.0,6.0]", "[10,20,30,40]"]


def test_a_program_that_plans_starts_and_completes(run):
    assert json.loads(run("library_program.py")) == {
        "plan": [[2, 3, 4], 2, "25", 0],
        "summary": [3, 2],
        "progress": [3, 3],
        "sink": [0, 1, 2, 3, 4],
        "turns": 5,
        "frames": [[1, "1/25", 1], [3, "3/25", 3]],
    }


def test_stream_receivers(run):
    assert json.loads(run("receiver_program.py")) == {"library": [0, 1, 2], "protocol": [0, 1, 2]}

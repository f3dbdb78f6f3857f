"""`--resume` in one process, and the flags."""

import json
import os
import socket
import subprocess
import sys

import pytest

from crossframe.cluster.store import Store
from crossframe.run.outputs import Outputs
from support import cli, run_python, write

FLAGS = "--resume", "--part-frames", "8"


@pytest.fixture
def stopped(project):
    """A render that failed with two of its three parts done."""
    write(project.folder / "effects.py", "import helper_of_test\n" + (project.folder / "effects.py").read_text())
    write(project.folder / "helper_of_test.py", "GAIN = 1")
    project.trouble("raise", at=20)
    project.arm()
    assert cli("render", project.file, *FLAGS).exit_code == 1
    (project.folder / "armed").unlink()
    project.rendered()
    return project


def killed(project, *flags):
    project.trouble("die", at=20)
    assert cli("render", project.file).exit_code == 0
    expected = project.take()
    project.arm()
    command = [sys.executable, "-m", "crossframe", "render", project.file, "--window", "1", *flags]
    assert subprocess.run(command, capture_output=True).returncode == -9
    assert not project.visible()
    project.rendered()
    return expected


def test_a_killed_render_goes_on_from_its_last_part(project):
    expected = killed(project, *FLAGS)
    result = cli("render", project.file, "--resume", "--part-frames", 5)
    assert "resuming: 16 of 24 frames are done" in result.stderr and "8 more frames in" in result.stderr
    assert project.rendered() == sorted([*range(14, 24), 19, 20])
    assert project.take() == expected


def test_a_killed_plain_render_starts_over_and_says_so(project):
    expected = killed(project)
    result = cli("render", project.file, "--resume")
    assert "starting from the first frame: there are no parts" in result.stderr
    assert project.take() == expected


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("change", "flags", "named"),
    [
        (lambda project: project.save(seed=1), (), "`seed`"),
        (lambda project: None, ("--set", "trail.frames=2"), "node 'trail'"),
        (lambda project: None, ("--frames", "0:22"), "the range of frames"),
        (lambda project: project.make_clip(seed=1), (), "clip.mp4"),
        (lambda project: append(project.folder / "turn.glsl", " "), (), "turn.glsl"),
        (lambda project: append(project.folder / "effects.py", "\n"), (), "effects.py"),
        (lambda project: append(project.folder / "helper_of_test.py", "0"), (), "helper_of_test.py"),
    ],
)
def test_a_change_is_named_and_starts_over(stopped, change, flags, named):
    change(stopped)
    result = cli("render", stopped.file, "--resume", *flags)
    assert result.exit_code == 0
    assert result.stderr.splitlines()[0].partition("because this has changed: ")[2].endswith(named)
    assert set(stopped.rendered()) >= set(range(22))
    assert len(stopped.take()) > 20


def test_a_file_that_nothing_loads_keeps_the_parts(stopped):
    write(stopped.folder / "other.py", "GAIN = 2")
    assert json.loads(cli("render", stopped.file, "--resume", "--json").stdout)["resumed"] == 16


def test_a_second_run_of_the_same_command_is_refused_and_spoils_nothing(stopped):
    [home] = stopped.out.glob(".crossframe-parts-*")
    with Store(home, {}).locked():
        result = cli("render", stopped.file, *FLAGS)
    assert result.exit_code == 2 and "another render is making the same outputs" in result.stderr
    assert json.loads(cli("render", stopped.file, "--resume", "--json").stdout)["resumed"] == 16


def test_what_changes_no_pixel_keeps_the_parts(stopped):
    stopped.file.write_text("# a comment\n" + json.dumps({"window": 2, "nodes": stopped.nodes}, indent=2))
    os.utime(stopped.folder / "turn.glsl", (1, 1))
    assert json.loads(cli("render", stopped.file, "--resume", "--json").stdout)["resumed"] == 16


def test_a_mistyped_flag_loses_no_part(stopped):
    stopped.arm()
    assert cli("render", stopped.file, "--resume", "--set", "note.params.at=0").exit_code == 1
    (stopped.folder / "armed").unlink()
    assert json.loads(cli("render", stopped.file, "--resume", "--json").stdout)["resumed"] == 16


@pytest.mark.parametrize("name", ["part.json", "*/video.mkv"])
def test_a_damaged_part_is_rendered_again(stopped, name):
    [path] = stopped.out.glob(f".*/*/0-8/{name}")
    path.write_bytes(path.read_bytes()[:100])
    assert json.loads(cli("render", stopped.file, "--resume", "--json").stdout)["resumed"] == 8
    resumed = stopped.take()
    cli("render", stopped.file)
    assert resumed == stopped.take()


def test_parts_of_another_version_are_not_used(stopped, monkeypatch):
    monkeypatch.setattr("crossframe.cluster.store.VERSION", 99)
    assert "has changed: the format of the parts" in cli("render", stopped.file, "--resume").stderr


def test_an_input_that_changes_during_the_render_stops_it(project):
    write(project.folder / "edit.py", f"def edit(image): open({str(project.folder / 'turn.glsl')!r}, 'a').write(' ')")
    project.nodes["note"]["function"] = "edit.py:edit"
    project.save()
    result = cli("render", project.file, *FLAGS)
    assert result.exit_code == 2 and "changed during the render" in result.stderr and "turn.glsl" in result.stderr
    assert not project.visible()


def test_a_graph_that_cannot_be_split_is_rendered_whole_unless_it_declares_history(project):
    project.nodes["note"]["function"] = "effects.py:Stateful"
    project.save()
    result = cli("render", project.file, *FLAGS)
    assert result.exit_code == 0 and "keeping no parts" in result.stderr and "node 'note'" in result.stderr
    expected = project.take()
    assert json.loads(cli("render", project.file, *FLAGS, "--set", "note.history=1", "--json").stdout)["parts"] == 3
    assert project.take() == expected


def test_a_piped_source_is_rendered_whole_and_never_sent_to_workers(project):
    project.nodes = {"clip": {"type": "read", "path": "-"}, "meta": {**project.nodes["meta"], "input": "clip"}}
    project.save()
    video = b"YUV4MPEG2 W8 H6 F30:1 C444\n" + (b"FRAME\n" + bytes(144)) * 3
    command = [sys.executable, "-m", "crossframe", "render", project.file, "--resume"]
    assert b"keeping no parts" in subprocess.run(command, input=video, capture_output=True, check=True).stderr
    assert len(project.take()["meta.jsonl"].splitlines()) == 3
    result = cli("render", project.file, "--workers", 2)
    assert result.exit_code == 2 and "node 'clip'" in result.stderr and "a pipe" in result.stderr


def test_the_hidden_files_of_a_running_render_are_left_alone(tmp_path):
    running, other = Outputs(), Outputs()
    running.stage(tmp_path / "a").write_text("a")
    other.stage(tmp_path / "b")
    other.close()
    running.commit()
    running.close()
    assert os.listdir(tmp_path) == ["a"]


def test_a_warning_is_given_once_for_all_parts(project):
    project.trouble("warn", at=-1)
    assert cli("render", project.file, *FLAGS).stderr.count("UserWarning: the same on every frame") == 1


def test_only_workers_need_dask(project):
    result = run_python(
        f"""
        import sys
        sys.modules["dask"] = sys.modules["distributed"] = None
        from crossframe.cli import cli
        for flags in ["--resume"], ["--workers", "2"]:
            print(cli(["render", {str(project.file)!r}, *flags], standalone_mode=False))
        """
    )
    assert result.stdout.split() == ["None", "3"]
    assert "[cluster]" in result.stderr and len(project.take()) == 27


@pytest.mark.parametrize(
    "flags",
    [("--workers", 0), ("--workers", 2, "--scheduler", "x"), ("--resume", "--profile"), ("--part-frames", 5)],
)
def test_flags_that_do_not_go_together(project, flags):
    result = cli("render", project.file, *flags)
    assert result.exit_code == 2 and flags[0] in result.stderr


def test_a_scheduler_that_is_not_there(project, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("crossframe.cluster.on_dask._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        result = cli("render", project.file, "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert result.exit_code == 3 and "cannot reach a Dask scheduler" in result.stderr
    result = cli("render", project.file, "--scheduler", "")
    assert result.exit_code == 2 and "tcp://HOST:8786" in result.stderr

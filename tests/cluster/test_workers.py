"""Renders on real Dask clusters, beside the same in one process."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support import cli, write


def render(project, *flags):
    result = cli("render", project.file, "--json", *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def single(project, *flags):
    render(project, *flags)
    project.rendered()
    return project.take()


def test_a_split_render_equals_a_single_one(project, split):
    expected = single(project)
    assert (
        len(expected) == 24 + 3 and len(set(expected["video.mkv"]["pixels"])) == 24 and expected["video.mkv"]["sound"]
    )
    summary = render(project, *split)
    assert (summary["frames"], summary["parts"], summary["workers"], summary["resumed"]) == (24, 4, 2, 0)
    assert project.take() == expected
    assert project.rendered() == sorted([*range(24), 5, 6, 12, 13, 19, 20])  # two frames of history for each part


def test_paths_from_the_command_line_start_where_it_was_typed(project, split, monkeypatch):
    project.out.mkdir()
    monkeypatch.chdir(project.out)
    flags = "--set", "video.path=other.mkv", "--frames", "5:20"
    expected = single(project, *flags)
    render(project, *flags, *split)
    assert len(expected["other.mkv"]["times"]) == 15
    assert project.take() == expected


def test_a_killed_workers_range_is_done_again(project, split):
    project.trouble("die", at=10)
    expected = single(project)
    project.arm()
    render(project, *split)
    assert project.rendered().count(10) == 2
    assert project.take() == expected


def test_a_failure_shows_the_users_traceback_and_can_be_resumed_elsewhere(project, split):
    project.trouble("raise", at=23)
    expected = single(project)
    project.arm()
    result = cli("render", project.file, *split)
    assert result.exit_code == 1
    assert 'raise ValueError("as planned")' in result.stderr and "node 'note'" in result.stderr
    assert "add --resume" in result.stderr and not project.visible()
    (project.folder / "armed").unlink()
    assert render(project, "--resume")["resumed"] >= 7
    assert project.take() == expected


def test_a_mistake_keeps_its_message_and_exit_code(project, split):
    write(project.folder / "turn.glsl", "void mainImage(out vec4 o, vec2 p) { o = nothing; }")
    plain, result = cli("render", project.file), cli("render", project.file, *split)
    assert (result.exit_code, result.stderr) == (2, plain.stderr)
    assert not project.out.exists()


def test_a_worker_forgets_the_modules_of_an_earlier_render(project, split):
    write(project.folder / "scale.py", "from gain_of_test import GAIN\ndef scale(image): return image * GAIN")
    project.nodes["note"]["function"] = "scale.py:scale"
    project.save()
    for gain in ("1", "0.0"):
        write(project.folder / "gain_of_test.py", f"GAIN = {gain}")
        render(project, *split)
        brightest = {row.split(b",")[3] for row in project.take()["stats.csv"].splitlines()[1:]}
        assert (brightest == {b"0"}) == (gain == "0.0")


def test_dasks_profiler_does_not_sample_the_users_functions(project, split):
    """A sampled stack frame keeps its lent input alive, which now and then would fail the render."""
    code = """
        import distributed, threading
        def check(image):
            [worker] = distributed.Worker._instances
            assert worker.active_threads and threading.get_ident() not in worker.active_threads
        """
    write(project.folder / "check.py", code)
    project.nodes["note"]["function"] = "check.py:check"
    project.save(frames=1)
    assert render(project, *split)["frames"] == 1


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ({"type": "python", "function": "effects.py:Stateful"}, "set `history: N`"),
        ({"type": "feedback"}, "all the earlier ones"),
        ({"type": "write", "path": "out/a.gif"}, "a GIF cannot be joined"),
        ({"type": "write", "path": "-"}, "a pipe"),
        ({"type": "alias", "export": "out/frames.sock"}, "`alias` writes cannot be joined"),
        ({"type": "write", "path": "out/one.png"}, "holds one image"),
    ],
)
def test_what_cannot_be_split_is_refused_with_the_reason(project, split, node, reason):
    project.nodes["odd"] = {**node, "input": "trail" if node["type"] == "feedback" else "note"}
    project.nodes["trail"]["input"] = "note" if node["type"] == "write" else "odd"
    project.save()
    result = cli("render", project.file, *split)
    assert result.exit_code == 2
    assert "node 'odd'" in result.stderr and reason in result.stderr
    assert not project.out.exists() and not project.rendered()


def test_a_range_that_kills_every_worker_is_named(project, split):
    project.trouble("always die", at=0)
    project.arm()
    result = cli("render", project.file, "--frames", "0:3", *split)
    assert result.exit_code == 1
    assert "every worker that took frames 0:3 died" in result.stderr
    assert not project.out.exists()


def test_own_workers_stay_on_loopback_die_with_the_command_and_resume(project):
    pytest.importorskip("distributed")
    project.trouble("hang", at=23)
    expected = single(project)
    project.arm()
    flags = "--workers", "2", "--part-frames", "7"
    with subprocess.Popen([sys.executable, "-m", "crossframe", "render", project.file, *flags]) as command:
        try:
            wait_until(
                lambda: command.poll() or (not (project.folder / "armed").exists() and len(finished(project)) == 3)
            )
            family = [psutil.Process(command.pid), *psutil.Process(command.pid).children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections() if each.status == "LISTEN"]
        finally:
            os.kill(command.pid, signal.SIGKILL)
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    wait_until(lambda: not any(map(is_alive, family)))
    assert not project.visible()
    project.rendered()
    assert render(project, *flags, "--resume")["resumed"] == 21
    assert project.rendered() == [19, 20, 21, 22, 23]
    assert project.take() == expected


def finished(project):
    return list(project.out.glob(".crossframe-parts-*/*/[0-9]*/part.json"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_workers_of_each_host_take_its_gpus_in_turn(monkeypatch):
    pytest.importorskip("distributed")
    from crossframe.cluster import on_dask

    seats = on_dask.seats([("a", 0), ("b", "x"), ("a", 1), ("b", "y"), ("a", 2)])
    monkeypatch.setattr(on_dask.cuda, "list_devices", lambda: ["first", "second"])
    assert {name: on_dask.device_for(seat) for name, seat in seats.items()} == {
        0: "0",
        1: "1",
        2: "0",
        "x": "0",
        "y": "1",
    }

"""What a live run has recorded is kept, however the run ends."""

import resource
import signal
import subprocess

import av
import numpy as np
import pytest

import crossframe
from live.peers import FPS, Played, Render, Server, free_port, sleep_awake, until
from support import run_python, write

KINDS = ["a.mp4", "a.mkv", "a.mov", "a.webm", "b.mkv", "c.mp4"]
CODECS = {"b.mkv": {"codec": "hevc"}, "c.mp4": {"codec": "av1", "bitrate": "200k"}}
FAILS = "def fails(image, frame, after):\n    assert frame.index < after\n    return image"


def recording(clip, *names):
    outputs = {name: {"type": "write", "input": "cam", "path": f"out/{name}", **CODECS.get(name, {})} for name in names}
    return {"cam": {"type": "read", "path": str(clip)}, **{name.replace(".", "_"): it for name, it in outputs.items()}}


def files(folder):
    return sorted(path.name for path in (folder / "out").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_closes_the_files_under_their_own_names(tmp_path, clip, number):
    (tmp_path / "out").mkdir()
    write(tmp_path / "out/a.mp4", "earlier")
    with Render(tmp_path, recording(clip, "a.mp4", "a.mkv", "a.flac"), live=True, watch="cam") as render:
        render.run_for(2)
        assert (tmp_path / "out/a.mp4").read_text("utf-8") == "earlier"
        result = render.stop(number)
    assert files(tmp_path) == ["a.flac", "a.mkv", "a.mp4"]
    for name in ("a.mp4", "a.mkv"):
        played = Played(tmp_path / "out" / name)
        assert len(played.numbers) == result["frames"] - result["outputs"][name.replace(".", "_")]["dropped"]
        assert played.times == pytest.approx([played.times[0] + at / FPS for at in played.numbers], abs=0.002)
        assert played.sound_errors().max() < 0.03
    for name in files(tmp_path):
        with av.open(tmp_path / "out" / name) as file:
            assert file.duration / 1e6 == pytest.approx(render.time + 1 / FPS, abs=0.15)


def test_after_a_kill_all_but_the_last_two_seconds_play(tmp_path, clip):
    with Render(tmp_path, recording(clip, *KINDS, "a.m4a", "a.wav"), live=True, fps=5, watch="cam") as render:
        render.run_for(4)
        render.process.kill()
        render.process.wait()
    (kept,) = (tmp_path / "out").iterdir()
    assert kept.name.startswith("recording-")
    for name in KINDS:
        played = Played(kept / name)
        assert played.numbers[0] == 0
        assert min(played.times[-1], played.heard[-1]) > render.time - 2, name
    assert all(Played(kept / name).heard[-1] > render.time - 2 for name in ("a.m4a", "a.wav"))
    with Render(tmp_path, recording(clip, "a.mp4"), frames=2) as later:
        later.end()
    assert len(Played(kept / "a.mp4").numbers) > 5


def limited_to(size):
    """A full disk, as far as the render can tell."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_full_disk_ends_the_run_and_what_was_written_plays(tmp_path, name):
    nodes = {"cam": {"type": "noise", "size": "160x90", "per_frame": True, "scale": 4}}
    nodes["out"] = {"type": "write", "input": "cam", "path": f"out/{name}", "codec": "h264", "bitrate": "800k"}
    with Render(tmp_path, nodes, live=True, fps=10, popen=limited_to(400_000)) as render:
        render.end(1)
    assert f"cannot write {name}: File too large" in render.said
    assert len(Played(tmp_path / "out" / name).numbers) >= 10 * (400_000 * 8 / 800_000 - 2)


def test_a_full_disk_does_not_end_the_other_outputs(tmp_path):
    nodes = {"cam": {"type": "noise", "size": "160x90", "per_frame": True, "scale": 4}}
    nodes["out"] = {"type": "write", "input": "cam", "path": "out/a.mkv"}
    with Render(tmp_path, nodes, live=True, fps=10, watch="cam", popen=limited_to(100_000)) as render:
        until(lambda: "The other outputs go on" in render.said)
        render.run_for(1)
        render.stop(code=1)
    assert render.said.splitlines()[-1].endswith("cannot write a.mkv: File too large")
    assert (tmp_path / "log/frames.jsonl").exists()


@pytest.mark.parametrize("fault", ["source", "shader", "first frame", "later"])
def test_an_existing_file_is_never_lost_to_a_failure(tmp_path, clip, fault):
    (tmp_path / "out").mkdir()
    write(tmp_path / "out/a.mp4", "earlier")
    write(tmp_path / "fx.py", FAILS)
    nodes = recording(f"rtsp://127.0.0.1:{free_port()}/cam" if fault == "source" else clip, "a.mp4")
    nodes["fx"] = {
        "type": "python",
        "function": "fx.py:fails",
        "input": "cam",
        "params": {"after": 8 * (fault == "later")},
    }
    nodes["fx"] = {"type": "shader", "code": "nonsense", "input": "cam"} if fault == "shader" else nodes["fx"]
    nodes["a_mp4"]["input"] = "fx"
    with Render(tmp_path, nodes, live=True) as render:
        render.end(2 if fault in ("source", "shader") else 1)
    assert (tmp_path / "out/a.mp4").read_text("utf-8") == "earlier"
    assert len(files(tmp_path)) == 1 + (fault == "later")
    for kept in tmp_path.glob("out/*/a.mp4"):
        assert f"what was recorded so far is in {kept}" in render.said
        assert len(Played(kept).times) == 8


def test_nor_to_a_source_that_never_came(tmp_path):
    (tmp_path / "out").mkdir()
    write(tmp_path / "out/a.mp4", "earlier")
    nodes = recording(f"rtsp://127.0.0.1:{free_port()}/cam", "a.mp4")
    nodes["cam"] |= {"reconnect": True, "size": "64x64"}
    with Render(tmp_path, nodes, frames=5) as render:
        render.end(1)
    assert "nothing was read" in render.said
    assert (tmp_path / "out/a.mp4").read_text("utf-8") == "earlier"


SLOW_SINK = """
    import time
    from pathlib import Path

    from crossframe import Node, Params

    HERE = Path(__file__).parent


    class Slow(Node[Params]):
        side = "host"

        def describe(self, ctx):
            return None

        def process(self, frame, inputs, outputs):
            while frame.index == 1 and not (HERE / "failing").exists():
                time.sleep(0.01)
            time.sleep(0.3 * (frame.index == 1))
            (HERE / f"{frame.index}.written").touch()
"""


def test_frames_that_wait_for_their_output_are_still_written_when_a_node_fails(tmp_path):
    def fails(frame):
        if frame.index == 3:
            (tmp_path / "failing").touch()
            raise ValueError("the fourth frame")
        return frame.xp.zeros((6, 8, 4), "uint8")

    nodes = {"fx": {"type": "python", "function": fails}}
    nodes["out"] = {"type": f"{write(tmp_path / 'slow.py', SLOW_SINK)}:Slow", "input": "fx"}
    with (
        crossframe.open_pipeline({"size": "8x6", "live": True, "nodes": nodes}) as pipeline,
        pytest.raises(crossframe.NodeError, match="the fourth frame"),
    ):
        pipeline.render()
    assert sorted(path.stem for path in tmp_path.glob("*.written")) == ["0", "1", "2"]


def test_a_refused_stream_does_not_keep_a_recording_from_its_name(tmp_path, clip):
    (tmp_path / "out").mkdir()
    write(tmp_path / "out/a.mp4", "earlier")
    with Server(tmp_path, authInternalUsers=[{"user": "any", "permissions": [{"action": "api"}]}]) as server:
        send = {"type": "write", "input": "cam", "path": server.address("webrtc", "a")}
        with Render(tmp_path, recording(clip, "a.mp4") | {"send": send}, live=True) as render:
            until(lambda: "The other outputs go on" in render.said)
            render.stop(code=1)
    assert Played(tmp_path / "out/a.mp4").numbers[0] == 0


def test_a_run_goes_on_when_nobody_reads_its_log(tmp_path, clip):
    keys = {"stderr": subprocess.PIPE}
    with Render(tmp_path, recording(clip, "a.mp4"), live=True, fps=2, frames=13, popen=keys) as render:
        render.process.stderr.close()
        render.process.wait(60)
    assert len(Played(tmp_path / "out/a.mp4").times) == 13  # the first status line is due at the tenth


def test_a_second_signal_ends_a_run_that_hangs_and_keeps_the_recording(tmp_path, clip):
    code = """
        import pathlib, time
        def fx(image, frame):
            if frame.index == 8:
                pathlib.Path("hangs").touch()
                while True:
                    time.sleep(0.05)
            return image
    """
    write(tmp_path / "fx.py", code)
    nodes = recording(clip, "a.mp4") | {"fx": {"type": "python", "function": "fx.py:fx", "input": "cam"}}
    with Render(tmp_path, nodes, live=True, watch="fx") as render:
        until((tmp_path / "hangs").exists)
        for _ in range(2):
            assert render.process.poll() is None
            render.process.send_signal(signal.SIGINT)
            sleep_awake(1)
        render.end(130)
    assert len(Played(tmp_path / "out/a.mp4").times) >= 8


def test_a_program_gets_its_interrupt_once_the_files_are_closed(tmp_path):
    code = """
        import crossframe, signal
        nodes = {"a": {"type": "solid", "size": "8x8"}, "out": {"type": "write", "input": "a", "path": "f_%02d.png"}}
        with crossframe.open_pipeline({"live": True, "fps": 5, "nodes": nodes}) as pipeline:
            try:
                pipeline.render(progress=lambda done, total: done == 2 and signal.raise_signal(signal.SIGINT))
            except KeyboardInterrupt:
                print(pipeline.last_run.frames)
    """
    count = int(run_python(code, cwd=tmp_path).stdout)
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"f_{index:02}.png" for index in range(count)]
    assert count >= 2


def test_a_processor_s_recording_outlives_a_failed_frame(tmp_path, clip):
    def fails(image, frame):
        assert frame.index != 3 or failed
        return image

    nodes, failed = recording(clip, "a.mkv") | {"fx": {"type": "python", "function": fails, "input": "cam"}}, False
    nodes["a_mkv"] |= {"path": tmp_path / "a.mkv"}
    with (
        crossframe.open_pipeline({"live": True, "nodes": nodes}) as pipeline,
        pipeline.processor("fx", write=True) as run,
    ):
        for _ in range(7):
            try:
                run.submit()
            except crossframe.NodeError:
                failed = True
        times = [float(frame.time) for frame in run.receive()]
    played = Played(tmp_path / "a.mkv")
    assert failed
    assert len(times) == 6
    assert np.array(played.numbers) / FPS == pytest.approx(times)

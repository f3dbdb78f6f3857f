"""Each kind of live output, heard by FFmpeg through a real server."""

import json
import signal
import socket
import subprocess
import time
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest

import crossframe
from crossframe.media import Address, LiveVideoWriter, choose_encoding
from crossframe.media.live.faults import Lost
from crossframe.media.live.sender import Sender
from live.peers import FPS, Played, Render, UdpSource, free_port, program, running, until
from support import cli, write

NOISE = {"type": "python", "function": "noise.py:noise", "size": "640x360"}


@pytest.fixture(autouse=True)
def noise(tmp_path):
    write(tmp_path / "noise.py", "def noise(frame): return frame.xp.random.randint(0, 255, (360, 640), 'uint8')")


def restream(clip, path, **keys):
    return {"cam": {"type": "read", "path": clip}, "send": {"type": "write", "input": "cam", "path": path, **keys}}


def assert_plays(played, codecs=("h264", "aac"), slack=0.08):
    numbers = np.array(played.numbers)
    assert played.codecs == list(codecs)
    assert np.abs(np.array(played.times) - played.times[1] - (numbers - numbers[1]) / FPS)[1:].max() < 0.06
    assert all(any(0 <= at - key < 1.1 for key in played.keys) for at in played.times if at > played.keys[0])
    assert played.sound_errors().max() < slack
    assert np.abs(played.picture[80, 96].astype(int) - (200, 30, 30)).max() <= 8


@pytest.mark.parametrize("kind", ["rtsp", "rtmp", "webrtc"])
def test_a_server_gets_picture_and_sound(tmp_path, server, clip, kind):
    """The server stamps RTSP anew, as it comes, so its sound gets more slack."""
    back, slack = ("rtmp", 0.08) if kind == "rtmp" else ("rtsp", 0.2)
    with (
        UdpSource(clip) as camera,
        Render(tmp_path, restream(camera.address, server.address(kind, "show")), watch="cam") as render,
    ):
        render.run_for(1.5)
        server.wait_for("show")
        played = Played(server.address(back, "show"), 3, rtsp_transport="tcp")
        result = render.stop()
    assert_plays(played, sorted(["h264", "opus" if kind == "webrtc" else "aac"], key=played.codecs.index), slack)
    assert result["outputs"]["send"]["connections"] == 1
    assert "warning" not in render.said


def test_rtsp_s_own_stamps_have_the_sound_in_step(tmp_path, clip):
    """With no server between, which would stamp the two by when they come."""
    address = f"rtsp://127.0.0.1:{free_port()}/show"
    with UdpSource(clip) as camera, Render(tmp_path, restream(camera.address, address)):
        assert_plays(Played(address, 3, rtsp_flags="listen", listen_timeout="20"), slack=0.05)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_udp(tmp_path, clip, codec):
    address = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with Render(tmp_path, restream(str(clip), address, codec=codec), live=True) as render:
        played = Played(address, 3)
        render.stop()
    assert_plays(played, (codec, "aac"))


def test_a_pipeline_that_is_not_live_sends_every_frame_in_real_time(tmp_path, clip):
    address = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with Render(tmp_path, restream(str(clip), address), frames=3 * FPS) as render:
        played = Played(address, 2.5)
        assert render.end()["seconds"] > 2.9
    assert played.numbers == list(range(len(played.numbers)))
    assert "Set `live: true`" in render.said


def test_a_live_playlist_grows_in_place_and_keeps_only_its_latest_segments(tmp_path, clip):
    playlist = tmp_path / "100% www" / "show.m3u8"
    with Render(tmp_path, restream(str(clip), str(playlist)), live=True, watch="cam") as render:
        until(lambda: playlist.exists() and playlist.read_text("utf-8").count(".ts") >= 2)
        assert "ENDLIST" not in playlist.read_text("utf-8")
        render.run_for(8)
        render.stop()
    assert playlist.read_text("utf-8").count(".ts") == 6
    assert len(list(playlist.parent.iterdir())) <= 9
    assert_plays(Played(playlist))


def test_a_playlist_of_a_render_that_is_not_live_is_whole(tmp_path, clip):
    with crossframe.open_pipeline({"frames": "14s", "nodes": restream(clip, tmp_path / "www/a.m3u8")}) as pipeline:
        pipeline.render()
    assert Played(tmp_path / "www/a.m3u8").numbers == list(range(14 * FPS))
    assert "PLAYLIST-TYPE:VOD" in (tmp_path / "www/a.m3u8").read_text("utf-8")


@pytest.mark.parametrize(("live", "bitrate"), [(False, "600k"), (True, "0.6 Mbit/s")])
def test_bitrate(tmp_path, live, bitrate):
    nodes = {"a": {"type": "noise", "size": "320x180", "per_frame": True, "scale": 6}}
    nodes["out"] = {"type": "write", "input": "a", "path": tmp_path / "a.mp4", "bitrate": bitrate}
    with crossframe.open_pipeline({"live": live, "fps": 15, "frames": 60 if live else 600, "nodes": nodes}) as pipeline:
        pipeline.render()
    with av.open(tmp_path / "a.mp4") as file:
        sizes = [packet.size for packet in file.demux() if packet.size]
        assert bool(file.streams[0].codec_context.has_b_frames) != live
    assert 8 * np.mean(sizes) * 15 == pytest.approx(600_000, rel=0.25)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_frame_is_sent_before_the_next_one_comes(clip, codec):
    with socket.socket(type=socket.SOCK_DGRAM) as player:
        player.bind(("127.0.0.1", 0))
        player.settimeout(30)
        nodes = restream(clip, f"udp://127.0.0.1:{player.getsockname()[1]}", codec=codec, audio=False)
        with (
            crossframe.open_pipeline({"live": True, "nodes": nodes}) as pipeline,
            pipeline.processor(write=True) as run,
        ):
            run.submit()
            assert b"\0\0\1\xe0" in player.recv(2000)  # the start of a video packet in MPEG-TS


def test_deep_frames_are_sent_with_eight_bits(tmp_path):
    nodes = {"a": {"type": "solid", "size": "64x64", "format": "rgba16"}}
    nodes["out"] = {"type": "write", "input": "a", "path": tmp_path / "a.m3u8"}
    with crossframe.open_pipeline({"frames": 30, "nodes": nodes}) as pipeline, pytest.warns(match="keeps 8 bits"):
        pipeline.render()
    with av.open(tmp_path / "a.m3u8") as playlist:
        assert playlist.streams[0].codec_context.pix_fmt == "yuv420p"


def test_a_consumer_that_stops_reading_stalls_nothing_and_is_connected_again(tmp_path):
    """The consumer is FFmpeg's own RTMP server, which is stopped as by Ctrl-Z."""
    address = f"rtmp://127.0.0.1:{free_port()}/live/key"
    nodes = {"a": NOISE, "send": {"type": "write", "input": "a", "path": address, "bitrate": "20M"}}
    listen = program("ffmpeg"), "-listen", 1, "-i", address, "-c", "copy", "-y"
    with Render(tmp_path, nodes, live=True, fps=10, watch="a") as render:
        with running(*listen, tmp_path / "first.flv") as consumer:
            until((tmp_path / "first.flv").exists)
            consumer.send_signal(signal.SIGSTOP)
            said, stopped = len(render.said), render.time
            until(lambda: "send is away" in render.said[said:], 90)
            times = [line["time"] for line in render.lines if line["time"] >= stopped]
        with running(*listen, tmp_path / "second.flv"):
            until((tmp_path / "second.flv").exists)
            result = render.stop()
    assert times[-1] - times[0] > 4
    assert np.diff(times).max() < 2
    assert result["outputs"]["send"]["connections"] == 2
    assert result["outputs"]["send"]["dropped"] > 10


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp", "http"])
def test_a_server_that_never_answers_stalls_nothing(tmp_path, scheme):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        path = f"{scheme}://127.0.0.1:{mute.getsockname()[1]}/live/key"
        nodes = {"a": {"type": "solid", "size": "64x64"}, "send": {"type": "write", "input": "a", "path": path}}
        with Render(tmp_path, nodes, live=True, fps=10, frames=30, watch="a") as render:
            result = render.end()
    assert np.diff([line["time"] for line in render.lines]).max() < 1.5
    assert result["outputs"]["send"]["connections"] == 0


@pytest.mark.parametrize("live", [True, False])
def test_a_run_that_ends_before_its_server_has_answered_waits_for_it(tmp_path, server, live):
    """The server's answer takes longer than the two seconds that a connected output gets at the end."""
    nodes = {"a": {"type": "solid", "size": "64x64"}}
    nodes["send"] = {"type": "write", "input": "a", "path": server.address("rtsp", "a")}
    server.process.send_signal(signal.SIGSTOP)
    with Render(tmp_path, nodes, live=live, frames=3) as render:
        until(psutil.Process(render.process.pid).children)
        time.sleep(2.6)
        server.process.send_signal(signal.SIGCONT)
        render.end()
    assert "away" not in render.said


@pytest.mark.parametrize("live", [True, False])
def test_a_run_that_reaches_no_output_fails(tmp_path, live):
    path = f"rtmp://127.0.0.1:{free_port()}/live/key"
    nodes = {"a": {"type": "solid", "size": "64x64"}, "send": {"type": "write", "input": "a", "path": path}}
    with Render(tmp_path, nodes, live=live, frames=5) as render:
        render.end(1)
    assert "is away (Connection refused)" in render.said
    assert "nothing was sent" in render.said


@pytest.mark.parametrize(("at_the_end", "advice"), [(False, " Trying again until it is back."), (True, "")])
def test_an_output_promises_to_try_again_only_if_it_will(monkeypatch, at_the_end, advice):
    def refused(sender):
        until(lambda: sender._closing or not at_the_end)
        return Lost("Connection refused")

    monkeypatch.setattr(Sender, "_connect", refused)
    address, said = Address.parse("rtmp://127.0.0.1:1/live"), []
    encoding = choose_encoding("RTMP", crossframe.Image(64, 64))
    writer = LiveVideoWriter(address, encoding, Fraction(30), start=Fraction(0), audio=None, warn=said.append)
    writer.write(np.zeros((64, 64, 4), np.uint8), Fraction(0), Fraction(1, 30))
    until(lambda: said or at_the_end)
    writer.finish()
    writer.close()
    assert said == [f"{address} is away (Connection refused).{advice}"]


def test_a_pipe_that_nobody_reads_stalls_nothing(tmp_path):
    nodes = {"a": NOISE, "out": {"type": "write", "input": "a", "path": "-"}}
    with Render(tmp_path, nodes, live=True, fps=10, frames=20, watch="a", popen={"stdout": subprocess.PIPE}) as render:
        render.end()
        render.process.stdout.close()
    outputs = json.loads(render.said.splitlines()[-1])["outputs"]
    assert outputs["out"]["dropped"] == 20 - 8  # its queue holds eight
    assert len(render.lines) + outputs["log"]["dropped"] == 20
    assert (tmp_path / "log/frames.jsonl").exists()


def test_y4m_repeats_a_frame_for_each_that_was_dropped(tmp_path, clip):
    def slow(image):
        time.sleep(3 / FPS)
        return image

    nodes = restream(clip, tmp_path / "a.y4m", input="slow") | {
        "slow": {"type": "python", "input": "cam", "function": slow}
    }
    with crossframe.open_pipeline({"live": True, "frames": "2s", "nodes": nodes}) as pipeline:
        count = pipeline.render().frames
    numbers = Played(tmp_path / "a.y4m").numbers
    assert len(set(numbers)) == count < FPS
    assert [numbers[number] for number in set(numbers)] == list(set(numbers))


def test_a_slow_output_drops_only_its_own_frames(tmp_path):
    code = """
        import time, crossframe
        class Slow(crossframe.Node):
            side = "host"
            def describe(self, ctx): return None
            def process(self, frame, inputs, outputs): time.sleep(0.4)
    """
    write(tmp_path / "slow.py", code)
    nodes = {"a": {"type": "solid", "size": "8x8"}, "slow": {"type": "slow.py:Slow", "input": "a"}}
    with Render(tmp_path, nodes, live=True, fps=20, frames=40, watch="a") as render:
        result = render.end()
    assert result["outputs"]["slow"]["dropped"] > 15
    assert len(render.lines) + result["outputs"]["log"]["dropped"] == 40
    assert render.time < 5


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("path: 'srt://127.0.0.1:9000'", "To send: write to udp://127.0.0.1:5000"),
        ("path: /dev/video63", "can only be read"),
        ("path: 'http://127.0.0.1/a.m3u8'", "only WHIP is sent to a web address"),
        ("path: 'rtmp://127.0.0.1/a/b', codec: vp9", "RTMP cannot hold vp9"),
        ("path: a.mp4, bitrate: 4000", "from 10k to 2000M, such as 4M"),
        ("path: a.mp4, bitrate: 4M, quality: 50", "both say how large"),
        ("path: a.mkv, bitrate: 4M", "ffv1 has no `bitrate`"),
        ("path: a.png, bitrate: 4M", "`bitrate` does not apply"),
    ],
)
def test_mistakes(tmp_path, keys, words):
    result = cli(
        "plan", write(tmp_path / "p.yaml", f"nodes:\n  a: {{type: solid}}\n  b: {{type: write, input: a, {keys}}}")
    )
    assert result.exit_code == 2
    assert "p.yaml:3: node 'b'" in result.stderr
    assert words in result.stderr


def test_a_table_cannot_turn_an_output_into_an_address(tmp_path):
    write(tmp_path / "rows.csv", f"to\nudp://127.0.0.1:{free_port()}\n")
    text = "vars: {to: a.mp4}\nnodes:\n  a: {type: solid}\n  b: {type: write, input: a, path: '${to}'}"
    result = cli("render", write(tmp_path / "p.yaml", text), "--each", tmp_path / "rows.csv")
    assert result.exit_code
    assert "a variable would make the output an address" in result.stderr

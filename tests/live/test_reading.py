"""Each kind of source, against a real other end. Frames may be dropped on a busy machine, so no test counts on all."""

import functools
import http.server
import os
import signal
import subprocess
import threading
import time

import av
import numpy as np
import pytest

import crossframe
from crossframe.media.live.pictures import LivePictures
from live.peers import (
    FPS,
    Played,
    Render,
    UdpSource,
    free_port,
    make_clip,
    number_in,
    program,
    publishing,
    running,
    until,
)
from support import cli, write

KEEP = {"type": "write", "input": "cam", "path": "keep.mkv"}


def taken(address, count, *, size=None, **keys):
    """The time and the picture of some frames. Of several, the first is left out, since its time may be cut short."""
    first = int(count > 1)
    nodes = {"cam": {"type": "read", "path": address, **keys, **({"size": size} if size else {})}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        frames = list(pipeline.frames("cam", frames=range(first + count)))
        assert [frame.index for frame in frames] == list(range(first + count))
        return [(frame.time - frames[first].time, crossframe.to_numpy(frame.array)) for frame in frames[first:]]


def assert_in_step(played, *, is_relayed=False):
    """Each picture is at its own time, and so is the sound. An RTSP server stamps the two anew as it goes."""
    errors = np.abs(np.diff(played.leads()[1][1:]))
    assert len(errors) > 10
    assert np.percentile(errors, 80) < 0.003  # a picture may come late while a busy machine keeps the sender waiting
    assert np.median(played.sound_errors()) < (0.2 if is_relayed else 0.08)

    assert np.abs(played.picture[80, 96].astype(int) - (200, 30, 30)).max() <= 6


def usual_speed(frames):
    """How many seconds of the clip pass in one of the pipeline's, over up to a dozen new pictures."""
    shown = {}
    for frame in frames:
        shown.setdefault(number_in(crossframe.to_numpy(frame.array)), float(frame.time))
        if len(shown) == 12:
            break
    return np.median(np.diff(list(shown)) / FPS / np.diff(list(shown.values())))


def until_the_recording_moves(folder):
    until(lambda: len(set(Played(next(folder.glob("rec*/keep.mkv"))).numbers[-10:])) == 10)


def record(folder, address, seconds=3, **keys):
    with crossframe.open_pipeline(
        {
            "frames": f"{seconds}s",
            "nodes": {"cam": {"type": "read", "path": address, **keys}, "keep": KEEP | {"path": folder / "keep.mkv"}},
        }
    ) as pipeline:
        assert pipeline.render().window == 1
    return Played(folder / "keep.mkv")


@pytest.mark.parametrize("kind", ["rtsp", "rtmp", "hls"])
def test_a_server_s_stream_keeps_its_stamps_and_its_sound(tmp_path, server, clip, kind):
    with publishing(clip, server.address("rtmp", "cam")):
        server.wait_for("cam")
        assert_in_step(record(tmp_path, server.address(kind, "cam"), timeout=20), is_relayed=kind == "rtsp")


def test_udp(tmp_path, clip):
    with publishing(clip, address := f"udp://127.0.0.1:{free_port()}"):
        assert_in_step(record(tmp_path, address, timeout=20))


@pytest.mark.filterwarnings("ignore:.*is away")
def test_a_web_stream_that_takes_only_one_client(tmp_path, clip):
    with publishing(clip, address := f"http://127.0.0.1:{free_port()}/cam.ts"):
        assert_in_step(record(tmp_path, address, reconnect=True))


@pytest.mark.filterwarnings("ignore:.*is away")
def test_motion_jpeg_is_stamped_as_it_comes(clip):
    address = f"http://127.0.0.1:{free_port()}/cam"
    with (
        running(program("ffmpeg"), "-re", "-i", clip, "-an", "-r", 5, "-f", "mpjpeg", "-listen", 1, address),
        crossframe.open_pipeline({"nodes": {"cam": {"type": "read", "path": address, "reconnect": True}}}) as pipeline,
    ):
        assert usual_speed(pipeline.frames("cam")) == pytest.approx(1, abs=0.4)  # at FFmpeg's 25 a second it is 5


@pytest.fixture
def site(tmp_path):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if not (name == "Content-Length" and self.path.endswith("?unknown")):
                super().send_header(name, value)

        def log_message(self, *_):
            pass

    (folder := tmp_path / "site").mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("length", ["known", "unknown"])
def test_a_file_on_the_web_is_an_ordinary_clip(tmp_path, site, length):
    make_clip(site[0] / "my clip@2x.mp4", 3)
    nodes = {"cam": {"type": "read", "path": f"{site[1]}/my clip@2x.mp4?{length}", "start": 1}}
    nodes |= {"back": {"type": "retime", "input": "cam", "speed": -1}, "keep": KEEP | {"path": tmp_path / "a.mkv"}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        assert not hasattr(pipeline.render(), "dropped")
        assert number_in(crossframe.to_numpy(pipeline.dataset("back")[0].array)) == 3 * FPS - 1
    played = Played(tmp_path / "a.mkv")
    assert played.numbers == list(range(FPS, 3 * FPS))
    assert played.sound_errors().max() < 0.03


def test_a_file_that_has_changed_on_the_web_is_fetched_again(site):
    for first in (0, 100):
        os.utime(make_clip(site[0] / "a.mp4", 1, first=first), (first, first))
        assert number_in(taken(f"{site[1]}/a.mp4", 1)[0][1]) == first


def test_a_file_on_the_web_can_be_split_among_workers(tmp_path, site):
    make_clip(site[0] / "a.mp4", 3)
    with Render(
        tmp_path, {"cam": {"type": "read", "path": f"{site[1]}/a.mp4"}, "keep": KEEP}, "--workers", "2"
    ) as render:
        render.end()
    assert Played(tmp_path / "keep.mkv").numbers == list(range(3 * FPS))


def test_a_missing_or_wrong_file_on_the_web(site):
    write(site[0] / "page.mp4", "<html></html>")
    with pytest.raises(
        crossframe.PipelineError, match=r"cannot read http://127.0.0.1:\d+/page.mp4: .* not a media file"
    ):
        taken(f"{site[1]}/page.mp4", 1)
    with pytest.raises(crossframe.PipelineError, match=r"cannot read http://127.0.0.1:\d+/none.mp4: HTTP Error 404"):
        taken(f"{site[1]}/none.mp4", 1)


def test_a_playlist_on_the_web_cannot_name_a_local_file(tmp_path, site):
    local = make_clip(tmp_path / "private.ts", 1)
    write(site[0] / "a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{local}\n#EXT-X-ENDLIST\n")
    with pytest.raises(crossframe.PipelineError, match="not on the web"):
        taken(f"{site[1]}/a.m3u8", 1)


def test_a_finished_playlist_plays_in_real_time_to_its_end(tmp_path, site):
    clip = make_clip(tmp_path / "a.mp4", 3)
    subprocess.run([program("ffmpeg"), "-i", clip, "-c", "copy", "-hls_time", "1", site[0] / "a.m3u8"], check=True)
    played = record(tmp_path, f"{site[1]}/a.m3u8", seconds=60)
    assert played.numbers[0] < FPS
    assert played.numbers[-1] == 3 * FPS - 1
    assert_in_step(played)


def test_a_microphone_gives_a_picture_its_sound(tmp_path):
    """ALSA's silent device stands in for the hardware."""
    if not os.path.exists("/usr/share/alsa/alsa.conf"):
        pytest.skip("ALSA is not installed")
    nodes = {"a": {"type": "solid", "size": "16x16"}, "mic": {"type": "read", "path": "alsa://null"}}
    with Render(tmp_path, nodes | {"keep": KEEP | {"input": "a", "audio_from": "mic"}}, frames="1s") as render:
        assert render.end()["sources"]["mic"]["connections"] == 1
    played = Played(tmp_path / "keep.mkv")
    assert played.heard[-1] == pytest.approx(played.times[-1] + 1 / 30, abs=0.01)


def test_a_screen(display):
    with running(program("xsetroot"), "-display", display, "-solid", "#2060c0") as painter:
        painter.wait()
    frames = taken(f"x11://{display}", 5, fps=10)
    assert frames[-1][1].shape == (240, 320, 4)
    assert frames[-1][1][10, 10].tolist() == [0x20, 0x60, 0xC0, 255]
    assert [at for at, _ in frames] == sorted({at for at, _ in frames})
    assert taken(f"x11://{display}", 1, options={"video_size": "64x32"}, size="32x")[0][1].shape == (16, 32, 4)


@pytest.mark.parametrize("kind", ["mpegts", "yuv4mpegpipe"])
def test_a_pipe_is_live_only_if_the_file_says_so(tmp_path, kind):
    clip, codec = make_clip(tmp_path / "a.mp4", 3), ["-c", "copy"] * (kind == "mpegts")
    with running(program("ffmpeg"), "-i", clip, *codec, "-f", kind, "-", stdout=subprocess.PIPE) as source:
        nodes = {"cam": {"type": "read", "path": "-"}, "keep": KEEP}
        with Render(tmp_path, nodes, live=True, popen={"stdin": source.stdout}) as render:
            result = render.end()
    played = Played(tmp_path / "keep.mkv")
    assert result["seconds"] > 0.9 * played.times[-1] > 0.5
    assert played.numbers[-1] == 3 * FPS - 1
    assert len(played.codecs) == 1 + (kind == "mpegts")


def test_a_killed_and_restarted_server(tmp_path, server, clip):
    source, target = server.address("rtsp", "cam"), server.address("rtsp", "out")
    nodes = {"cam": {"type": "read", "path": source, "reconnect": True}, "keep": KEEP}
    nodes["send"] = {"type": "write", "input": "cam", "path": target}
    later = make_clip(tmp_path / "later.mp4", 40, first=2000)
    with Render(tmp_path, nodes, watch="cam") as render:
        with publishing(clip, source):
            render.run_for(1.5)
            server.wait_for("out")
            server.kill()
            render.run_for(2)
        server.start()
        with publishing(later, source):
            server.wait_for("out")
            until(lambda: Played(target, 0.1, rtsp_transport="tcp").numbers[-1] >= 2000)
            render.run_for(2.5)
            result = render.stop()
    assert result["sources"]["cam"] | {"dropped": 0} == {"dropped": 0, "away": False, "connections": 2}
    assert result["outputs"]["send"]["connections"] == 2
    played = Played(tmp_path / "keep.mkv")
    back = next(at for at, number in enumerate(played.numbers) if number >= 2000)
    assert played.numbers == sorted(played.numbers)
    assert played.times[back] - played.times[played.numbers.index(played.numbers[back - 1])] > 1.5
    assert played.numbers.count(played.numbers[back - 1]) > FPS // 2
    assert played.times[-1] == pytest.approx(result["seconds"], abs=1.5)
    played.times, played.numbers = played.times[back:], played.numbers[back:]
    assert np.median(played.sound_errors()) < 0.2


@pytest.mark.parametrize("reconnect", [False, True])
def test_a_frozen_source(tmp_path, server, clip, reconnect):
    cam = {"type": "read", "path": server.address("rtsp", "cam"), "reconnect": reconnect, "timeout": 2}
    with publishing(clip, cam["path"]) as publisher:
        server.wait_for("cam")
        with Render(tmp_path, {"cam": cam, "keep": KEEP}, watch="cam") as render:
            render.run_for(1)
            publisher.send_signal(signal.SIGSTOP)
            if reconnect:
                render.run_for(3)
                publisher.send_signal(signal.SIGCONT)
                until_the_recording_moves(tmp_path)
                render.stop()
            else:
                render.end(2)
    played = Played(tmp_path / "keep.mkv")
    assert "nothing has come for 2 s" in render.said
    assert played.numbers == sorted(played.numbers)
    assert played.times[-1] > (4 if reconnect else 0.9)
    assert (max(map(played.numbers.count, played.numbers)) > FPS) == reconnect


@pytest.mark.parametrize("reconnect", [False, True])
def test_a_source_whose_sound_goes_on_without_pictures(tmp_path, clip, reconnect):
    source = UdpSource(clip)
    cam = {"type": "read", "path": source.address, "reconnect": reconnect, "timeout": 2}
    with source, Render(tmp_path, {"cam": cam, "keep": KEEP}, watch="cam") as render:
        render.run_for(0.5)
        source.sends_pictures = False
        until(lambda: "sound has come, but no picture, for 2 s" in render.said)
        if reconnect:
            source.sends_pictures = True
            until_the_recording_moves(tmp_path)
            assert render.stop()["sources"]["cam"]["connections"] >= 2
        else:
            render.end(2)


def test_a_source_that_ends_ends_the_run(tmp_path, server):
    with publishing(make_clip(tmp_path / "a.mp4", 6), address := server.address("rtmp", "cam")):
        server.wait_for("cam")
        with pytest.warns(match="has ended. To wait for it, set `reconnect: true`"):
            assert record(tmp_path, address, seconds=600).numbers[-1] >= 6 * FPS - 3


@pytest.mark.parametrize("hardware", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_a_source_that_changes_size_is_fitted(tmp_path, hardware):
    wide = make_clip(tmp_path / "a.mp4", 4, (384, 192), sound=False)
    square = make_clip(tmp_path / "b.mp4", 30, (240, 240), first=1000, sound=False)
    with UdpSource(wide, square) as source:
        frames = taken(source.address, 5 * FPS, hardware=hardware)
    assert {picture.shape for _, picture in frames} == {(192, 384, 4)}
    assert [at for at, _ in frames] == sorted({at for at, _ in frames})
    last = frames[-1][1]
    assert number_in(last[:, 96:288]) >= 1000
    assert not last[:, :95, :3].any()
    assert np.abs(last[150, 192].astype(int) - (200, 30, 30, 255)).max() <= 3


@pytest.mark.parametrize("hardware", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_lost_packets_spoil_only_some_pictures(clip, hardware):
    random, losing = np.random.default_rng(0), threading.Event()
    nodes = {"cam": {"type": "read", "hardware": hardware}}
    with UdpSource(clip, keep=lambda _: not (losing.is_set() and random.random() < 0.3)) as source:
        nodes["cam"]["path"], frames = source.address, []
        with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
            start = end = None
            for frame in pipeline.frames("cam"):
                frames.append((frame.time, crossframe.to_numpy(frame.array)))
                if not start and frame.index > 3:
                    start = frame.time
                    losing.set()
                elif start and not end and frame.time > start + 2:
                    end = frame.time
                    losing.clear()
                elif end and len([at for at, _ in frames if at > end + 2]) == 10:
                    break
    first = number_in(frames[1][1]) - frames[1][0] * FPS
    assert len([at for at, _ in frames if start < at <= start + 2]) < 1.9 * FPS
    for at, picture in frames[-10:]:
        assert number_in(picture) == first + at * FPS


@pytest.mark.gpu
@pytest.mark.parametrize("hardware", [True, False, "auto"])
def test_on_a_gpu_a_stream_has_the_pixels_of_its_file(tmp_path, hardware):
    clip = make_clip(tmp_path / "a.mp4", 10, (1280, 720), sound=False)
    with UdpSource(clip) as source:
        frames = taken(source.address, 12, hardware=hardware)
    with crossframe.open_pipeline({"nodes": {"a": {"type": "read", "path": clip, "hardware": False}}}) as pipeline:
        for _, picture in frames:
            assert np.array_equal(picture, crossframe.to_numpy(pipeline.dataset("a")[number_in(picture)].array))
    assert len({number_in(picture) for _, picture in frames}) == 12


def test_reordered_frames_come_in_order(tmp_path):
    with UdpSource(make_clip(tmp_path / "a.mp4", 30, options={"bf": "3", "b_strategy": "0"})) as source:
        assert_in_step(record(tmp_path, source.address, seconds=2.5))


@pytest.mark.parametrize("gop", [1, 10])
def test_a_decoder_that_is_too_slow_skips_to_a_key_frame(tmp_path, monkeypatch, gop):
    prepare = LivePictures.prepare
    monkeypatch.setattr(LivePictures, "prepare", lambda *arguments: time.sleep(0.2) or prepare(*arguments))
    with UdpSource(make_clip(tmp_path / "a.mp4", 30, gop=gop)) as source:
        frames = taken(source.address, 12)
    assert frames[-1][0] > 12 * 0.2 / 2  # without skipping it would be at 12 / FPS
    assert all(number_in(picture) == number_in(frames[0][1]) + at * FPS for at, picture in frames)


def test_the_first_source_leads_and_the_others_give_their_latest(tmp_path, clip):
    slow = make_clip(tmp_path / "slow.mp4", 40, fps=5, gop=2, sound=False)
    with UdpSource(clip) as fast, UdpSource(slow) as other:
        nodes = {"z": {"type": "read", "path": fast.address}, "a": {"type": "read", "path": other.address}}
        nodes["twin"] = nodes["z"] | {"size": "96x"}
        nodes["file"] = {"type": "read", "path": make_clip(tmp_path / "file.mp4", 20, fps=8, sound=False)}
        with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
            frames = list(pipeline.frames("a", "z", "twin", "file", frames=range(40)))
    times = np.array([float(each[0].time) for each in frames])
    second, first, twin, file = np.array(
        [[number_in(crossframe.to_numpy(it.array)) for it in each] for each in frames]
    ).T
    assert np.allclose(np.diff(first[1:]), np.diff(times[1:]) * FPS)
    assert np.array_equal(file, np.floor(times * 8 + 0.004))
    assert np.median(np.abs(first / FPS - second / 5)) < 0.9  # MPEG-TS alone holds two frames back
    assert np.median(np.abs(twin - first)) <= 2
    assert len(set(second)) < 30


def test_another_fps_is_kept_by_the_wall_clock(clip):
    with UdpSource(clip) as source:
        file = {"fps": 5, "nodes": {"cam": {"type": "read", "path": source.address}}}
        with crossframe.open_pipeline(file) as pipeline:
            frames = list(pipeline.frames("cam", frames=range(12)))[3:]  # the sender here stalls during the first
    assert all((frame.time * 5).denominator == 1 for frame in frames)
    assert usual_speed(frames) == pytest.approx(1, abs=0.3)


def test_a_stream_keeps_its_own_rate_and_a_lower_one_makes_no_frame_late(tmp_path, clip):
    with UdpSource(clip) as source:
        nodes = {"cam": {"type": "read", "path": source.address, "fps": 50}, "keep": KEEP}
        with Render(tmp_path, nodes, fps=5, frames=15) as render:
            result = render.end()
    late = result["sources"]["cam"]["dropped"]
    assert late < 35 + 4 * (result["dropped"] - late)  # 45 are left out, and four go with each tick that was missed
    assert "gives 20 frames a second" in render.said


def test_with_a_size_a_source_that_is_away_starts_as_black(clip):
    source = UdpSource(clip)
    cam = {"type": "read", "path": source.address, "reconnect": True, "size": "192x108", "timeout": 0.5}
    with crossframe.open_pipeline({"nodes": {"cam": cam}}) as pipeline, pytest.warns(match="black until it comes"):
        frames = (crossframe.to_numpy(frame.array) for frame in pipeline.frames("cam", frames=range(900)))
        assert [next(frames)[80, 96].tolist() for _ in range(3)] == [[0, 0, 0, 255]] * 3
        with source:
            assert next(picture for picture in frames if picture[80, 96, 0])[80, 96, 0] > 170


def test_sound_alone_and_edits_of_live_sound(tmp_path, clip):
    with UdpSource(clip) as camera, publishing(clip, radio := f"udp://127.0.0.1:{free_port()}", "-vn", "-c", "copy"):
        nodes = {
            "cam": {"type": "read", "path": camera.address},
            "radio": {"type": "read", "path": radio, "timeout": 20},
            "quiet": {"type": "sound", "input": "radio", "volume": 0.5},
            "beat": {"type": "spectrum", "input": "cam"},
            "log": {"type": "write", "inputs": {"level": "beat.level"}, "path": "level.jsonl"},
            "keep": KEEP,
            "wav": {"type": "write", "input": "quiet", "path": "radio.wav"},
        }
        with Render(tmp_path, nodes, frames="4s") as render:
            render.end()
    assert_in_step(Played(tmp_path / "keep.mkv"))
    levels = [
        float(line.rpartition(" ")[2][:-1]) for line in (tmp_path / "level.jsonl").read_text("utf-8").splitlines()
    ]
    assert max(levels) == pytest.approx(0.5, abs=0.05)
    with av.open(tmp_path / "radio.wav") as file:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode()]) / 32768
    peaks = np.sqrt(2 * np.square(samples[: len(samples) // 480 * 480]).reshape(-1, 480).mean(1))  # each of 10 ms
    assert np.median(peaks[peaks > 0.05]) == pytest.approx(0.25, rel=0.1)
    assert 0.2 <= np.count_nonzero(peaks > 0.05) / 100 <= 1.4  # four tones last 0.8 s


def test_interlaced_frames_become_fields(tmp_path):
    """Each field is a flat grey that is a little lighter than the last."""
    with av.open(str(path := tmp_path / "a.mp4"), "w") as clip:
        video = clip.add_stream("libx264", 10, {"g": "5", "bf": "0", "x264-params": "tff=1", "qp": "1"})
        video.width, video.height = 192, 108
        for index in range(300):
            woven = np.full((108, 192, 3), index * 20 % 240, np.uint8)
            woven[1::2] += 10
            clip.mux(video.encode(av.VideoFrame.from_ndarray(woven, "rgb24")))
    with UdpSource(path) as source:
        frames = taken(source.address, 20, deinterlace="fields", field_order="tt")
    greys = [np.round(picture[50:52, 90, 1] / 10).tolist() for _, picture in frames]
    wanted = [(greys[0][0] + round(at * 20)) % 24 for at, _ in frames]
    assert np.mean([grey == [level] * 2 for grey, level in zip(greys, wanted, strict=True)]) > 0.8


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("path: 'srt://127.0.0.1:9000'", "PyAV has no SRT, so let ffmpeg relay it"),
        ("path: 'rtsp://'", "expected a host and a port"),
        ("path: 'udp://127.0.0.1'", "expected a host and a port"),
        ("path: 'rtsp://127.0.0.1:99999/a'", "expected a host and a port"),
        ("path: 'rtsp://127.0.0.1:PORT/a'", "Connection refused\n  To wait for it, set `reconnect: true`."),
        ("path: 'RTSP://127.0.0.1:PORT/a ', start: 2", "`start` is for files"),
        ("path: 'udp://127.0.0.1:PORT', timeout: 0.3", "it does not answer"),
        ("path: /dev/video63", "cannot read /dev/video63: No such file or directory\n  `v4l2-ctl"),
        ("path: 'x11://:987'", "Name an X11 display"),
    ],
)
def test_mistakes(tmp_path, keys, words):
    text = f"nodes:\n  a: {{type: read, {keys.replace('PORT', str(free_port()))}}}\n  b: {{type: discard, input: a}}"
    result = cli("render", write(tmp_path / "p.yaml", text))
    assert result.exit_code == 2
    assert "p.yaml:2: node 'a'" in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    ("node", "flags", "words"),
    [
        (
            {"type": "retime", "input": "cam", "speed": 2, "duration": 1},
            [],
            "it is live, so 'b' cannot change its time",
        ),
        ({"type": "write", "input": "cam", "path": "a.mp4", "loudness": -16}, [], "cannot be measured beforehand"),
        ({"type": "blur", "input": "cam"}, ["--workers", "2"], "cannot be split, because it is live"),
    ],
)
def test_what_cannot_be_live(tmp_path, clip, node, flags, words):
    with UdpSource(clip) as source:
        end = {"type": "discard", "input": "cam" if node["type"] == "write" else "b"}
        with Render(tmp_path, {"cam": {"type": "read", "path": source.address}, "b": node, "c": end}, *flags) as render:
            render.end(2)
    assert words in render.said


def test_closing_lets_go_of_the_threads_and_the_port(clip):
    before = set(threading.enumerate())
    with UdpSource(clip) as source:
        for _ in range(2):
            assert len(taken(source.address, 2)) == 2
        with crossframe.open_pipeline({"nodes": {"cam": {"type": "read", "path": source.address}}}) as pipeline:
            plan = pipeline.plan("cam")
    assert plan.timeline.fps == FPS
    until(lambda: set(threading.enumerate()) <= before, 10)

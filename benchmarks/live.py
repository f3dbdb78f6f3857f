"""A live pipeline's delay from one RTSP stream to another, and whether it grows when an effect is too slow."""

from __future__ import annotations

import contextlib
import multiprocessing
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil

from _peers import peers
from harness import Row, Unavailable

FPS, SIZE = 30, (640, 360)
SECONDS, SLOW_SECONDS, ROUNDS = 10, 120, 3
READING = {"rtsp_transport": "tcp", "fflags": "nobuffer", "analyzeduration": "500000", "fpsprobesize": "0"}
SENDING = {"rtsp_transport": "tcp", "max_interleave_delta": "1", "max_delay": "0"}
SHADER = "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0).bgra; }"
EFFECTS = f"""
import time
def swap(image): return image[..., [2, 1, 0, 3]]
def slow(image):
    time.sleep(3 / {FPS})
    return swap(image)
"""
PROCESSES = multiprocessing.get_context("spawn")


def camera(clip: Path, address: str, start: float) -> None:
    """Frame n is sent n frames after `start`, by a clock that all processes share."""
    with av.open(str(clip)) as source, av.open(address, "w", "rtsp", container_options=SENDING) as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        for packet in sorted((it for it in source.demux() if it.size), key=lambda it: it.dts * it.time_base):
            time.sleep(max(start + packet.dts * packet.time_base - time.monotonic(), 0))
            packet.stream = streams[packet.stream.index]
            output.mux(packet)


def relay(source: str, target: str) -> None:
    """The least that PyAV can do: each frame is decoded, and encoded again with the same settings as ours."""
    with av.open(source, options=READING) as given, av.open(target, "w", "rtsp", container_options=SENDING) as output:
        options = {"preset": "veryfast", "tune": "zerolatency", "g": str(FPS), "crf": "18"}
        stream = output.add_stream("libx264", FPS, options, width=SIZE[0], height=SIZE[1])
        stream.colorspace, given.streams.video[0].thread_type = 1, "SLICE"
        for index, frame in enumerate(given.decode(video=0)):
            frame.pts, frame.time_base = index, 1 / stream.codec_context.framerate
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))


@contextlib.contextmanager
def in_process(function, *arguments):
    process = PROCESSES.Process(target=function, args=arguments, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def delays(server, path: str, start: float, seconds: float) -> list[float]:
    """Milliseconds from the camera to a player, for each frame after the first second."""
    server.wait_for(path)
    found, begun = [], time.monotonic() + 1
    with av.open(server.address("rtsp", path), options=READING) as played:
        played.streams.video[0].thread_type = "SLICE"
        for frame in played.decode(video=0):
            now, picture = time.monotonic(), frame.to_ndarray(format="rgb24")
            assert np.abs(picture[-9, 9].astype(int) - (200, 30, 30)).max() < 9
            found += [1000 * (now - start - peers.number_in(picture) / FPS)] * (now > begun)
            if now > begun + seconds:
                return found
    raise AssertionError("the stream ended")


def ours(folder: Path, server, path: str, function: str, **more):
    (folder / "effects.py").write_text(EFFECTS, encoding="utf-8")
    nodes = {
        "cam": {"type": "read", "path": server.address("rtsp", "cam")},
        "look": {"type": "shader", "code": SHADER, "input": "cam"},
        "fx": {"type": "python", "function": f"effects.py:{function}", "input": "look"},
        "send": {"type": "write", "input": "fx", "path": server.address("rtsp", path)},
    }
    return peers.Render(folder, nodes | more)


@contextlib.contextmanager
def filming(folder: Path, clip: Path):
    with peers.Server(folder, hls=False) as server:
        start = time.monotonic() + 1.5
        with in_process(camera, clip, server.address("rtsp", "cam"), start):
            server.wait_for("cam")
            yield server, start


def through(folder: Path, clip: Path) -> list[Row]:
    taken: dict[str, list[float]] = {"ours": [], "theirs": []}
    with filming(folder, clip) as (server, start):
        for number in range(ROUNDS):
            with ours(folder, server, f"ours{number}", "swap"):
                taken["ours"] += delays(server, f"ours{number}", start, SECONDS)
            with in_process(relay, server.address("rtsp", "cam"), server.address("rtsp", f"theirs{number}")):
                taken["theirs"] += delays(server, f"theirs{number}", start, SECONDS)
    mine, theirs = (statistics.median(each) for each in taken.values())
    work, least = "RTSP in, a shader and a Python node, RTSP out", theirs / (theirs + 2000 / FPS)
    return [Row(work, "PyAV decoding and encoding", mine, theirs, "ms", at_least=least)]


def too_slow(folder: Path, clip: Path) -> list[Row]:
    keep = {"type": "write", "input": "fx", "path": "keep.mp4"}
    with filming(folder, clip) as (server, start), ours(folder, server, "out", "slow", keep=keep) as render:
        process = psutil.Process(render.process.pid)
        first, before = statistics.median(delays(server, "out", start, SECONDS)), process.memory_info().rss / 1e6
        time.sleep(SLOW_SECONDS - 2 * SECONDS - 2)
        last, after = statistics.median(delays(server, "out", start, SECONDS)), process.memory_info().rss / 1e6
        result = render.stop()
    assert result["dropped"] > 1.8 * result["frames"]
    errors = 1000 * peers.Played(folder / "keep.mp4", fps=FPS).sound_errors()
    assert errors.max() < 80  # the server and the delay of AAC account for some
    work, beside = "An effect three times too slow, after two minutes", "its first ten seconds"
    return [
        Row(f"{work}: delay", beside, last, first, "ms", at_least=0.95),
        Row(f"{work}: memory", beside, after, before, "MB", at_least=0.95),
        Row(f"{work}: drift of the sound", "one frame", max(np.ptp(errors), 0.1), 1000 / FPS, "ms", at_least=1),
    ]


def run() -> list[Row]:
    if not shutil.which("mediamtx"):
        raise Unavailable("mediamtx is not on the PATH")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = peers.make_clip(folder / "clip.mp4", SLOW_SECONDS + 15, SIZE, fps=FPS, gop=FPS)
        return through(folder, clip) + too_slow(folder, clip)

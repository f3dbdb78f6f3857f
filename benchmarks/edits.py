"""Edits: reverse beside forwards, 200 clips beside 20, and crossfades with music beside FFmpeg's filters."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

import crossframe
from _footage import add_x264, decoded, make_clip
from harness import HD, Row, medians, seconds
from transcode import ffmpeg

FADE, RATE = Fraction(1, 2), 48_000
CHILD = """
import crossframe, json, sys
with crossframe.open_pipeline(json.loads(sys.stdin.read())) as pipeline:
    done = pipeline.render()
    print(done.frames, done.seconds, open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])
"""


def on_gpu() -> bool:
    with crossframe.open_pipeline({"nodes": {"a": {"type": "solid"}}}) as pipeline:
        return pipeline.machine.cuda is not None


def in_child(nodes: dict[str, object]) -> tuple[float, float]:
    """Microseconds a frame, and the peak of host memory in MiB."""
    given = json.dumps({"nodes": nodes}).encode()
    frames, taken, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", CHILD], input=given).split())
    return taken / frames * 1e6, kilobytes / 1024


def reverse(folder: Path, frames: int) -> list[Row]:
    def nodes(count: int, speed: int) -> dict[str, object]:
        return {
            "clip": {"type": "read", "path": str(clips[count])},
            "played": {"type": "retime", "input": "clip", "speed": speed},
            "out": {"type": "discard", "input": "played"},
        }

    clips = {count: make_clip(folder / f"gop{count}.mp4", count, gop=120) for count in (frames, 3 * frames)}
    with crossframe.open_pipeline({"nodes": nodes(frames, -1)}) as pipeline:
        last = {frame.index: frame.array for frame in pipeline.frames("played", frames=[0, 130, frames - 1])}
    with crossframe.open_pipeline({"nodes": {"clip": nodes(frames, 1)["clip"]}}) as pipeline:
        for frame in pipeline.frames("clip", frames=[0, frames - 131, frames - 1]):
            assert (frame.array == last[frames - 1 - frame.index]).all()
    taken = medians({str(speed): lambda s=speed: in_child(nodes(frames, s))[0] for speed in (-1, 1)}, rounds=1)
    long, short = (in_child(nodes(count, -1))[1] for count in (3 * frames, frames))
    return [
        Row("Reverse, GOPs of 120", "forwards", taken["-1"], taken["1"], at_least=1 / 2),
        Row(f"Its peak memory, {3 * frames:,} frames", f"{frames:,} frames", long, short, "MiB", at_least=1 / 1.25),
    ]


def many_clips(folder: Path, frames: int) -> list[Row]:
    def measure(count: int) -> tuple[float, float]:
        nodes: dict[str, object] = {}
        for number in range(count):
            if not (path := folder / f"part{number}.mp4").exists():
                os.link(clip, path)
            nodes[f"clip{number}"] = {"type": "read", "path": str(path), "duration": f"{frames}f"}
        nodes["cut"] = {"type": "sequence", "inputs": list(nodes), "transition": {"duration": "2f"}}
        return in_child({**nodes, "out": {"type": "discard", "input": "cut"}})

    clip = make_clip(folder / "part.mp4", 60)
    measure(3)
    few, many = measure(20), measure(200)
    return [
        Row("A sequence of 200 clips", "one of 20", many[0], few[0], at_least=1 / 1.1),
        Row("Its peak memory", "one of 20", many[1], few[1], "MiB", at_least=1 / 1.25),
    ]


def make_song(path: Path, length: int) -> Path:
    with av.open(path, "w") as output:
        stream, time = output.add_stream("aac", RATE, layout="stereo"), np.arange(length * RATE) / RATE
        frame = av.AudioFrame.from_ndarray(0.5 * np.sin(np.outer([1382, 2073], time)).astype("f4"), "fltp", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame) + stream.encode())
    return path


def filters(length: Fraction) -> list[tuple[str, str]]:
    """The two crossfades, and then the music's volume and fade."""
    fades = [("xfade", f"duration={float(FADE)}:offset={float(joins * (length - FADE))}") for joins in (1, 2)]
    end = float(3 * length - 2 * FADE)
    return [*fades, ("atrim", f"end={end}"), ("volume", "-12dB"), ("afade", f"t=out:st={end - 1}:d=1")]


def with_ffmpeg(clips: list[Path], song: Path, length: Fraction, out: Path, options: dict[str, str]) -> float:
    first, second, *sound = (f"{name}={arguments}" for name, arguments in filters(length))
    graph = f"[0:v][1:v]{first}[ab];[ab][2:v]{second},format=yuv420p[v];[3:a]{','.join(sound)}[a]"
    inputs = [word for path in (*clips, song) for word in ("-i", path)]
    encoder = [word for key, value in options.items() for word in (f"-{key}", value)]
    keys = "-map", "[v]", "-map", "[a]", "-c:v", "libx264", *encoder, "-colorspace", "bt709", "-b:a", "192k"
    log = ffmpeg("-benchmark", *inputs, "-filter_complex", graph, *keys, "-movflags", "+faststart", out)
    return float(re.findall(r"rtime=([\d.]+)s", log)[-1])


def with_pyav(clips: list[Path], song: Path, length: Fraction, out: Path, options: dict[str, str]) -> None:
    graph, tick = av.filter.Graph(), Fraction(1, 30)
    first, second, *sound = (graph.add(*each) for each in filters(length))
    shape = f"video_size={HD[0]}x{HD[1]}:pix_fmt=yuv420p:time_base={tick}:frame_rate=30:pixel_aspect=1/1"
    sources = [graph.add("buffer", f"{shape}:colorspace=bt709:range=tv") for _ in clips]
    for source, target, pad in zip([*sources, first], (first, first, second, second), (0, 1, 1, 0), strict=True):
        source.link_to(target, 0, pad)
    graph.link_nodes(second, graph.add("format", "yuv420p"), pictures := graph.add("buffersink"))
    with av.open(song) as music, av.open(out, "w") as output:
        heard = graph.add_abuffer(template=music.streams.audio[0])
        graph.link_nodes(heard, *sound, samples := graph.add("abuffersink")).configure()
        video, audio = add_x264(output, HD, options), output.add_stream("aac", RATE, layout="stereo")

        def drain(sink, stream) -> None:
            while True:
                try:
                    frame = sink.pull()
                except (BlockingIOError, EOFError):
                    return
                if stream is video:
                    frame.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(frame))

        for source, clip in zip(sources, clips, strict=True):
            for index, frame in enumerate(decoded(clip)):
                frame.pts, frame.time_base = index, tick
                source.push(frame)
                drain(pictures, video)
            source.push(None)
        drain(pictures, video)
        for frame in music.decode(audio=0):
            try:
                heard.push(frame)
            except EOFError:
                break
            drain(samples, audio)
        output.mux(video.encode() + audio.encode())


def crossfades(folder: Path, frames: int, preset: str, gpu: bool, at_least: float | None) -> Row:
    length, options = Fraction(frames, 30), {"preset": preset, "crf": "20"}
    clips = [folder / f"{name}{frames}.mp4" for name in "abc"]
    make_clip(clips[0], frames)
    for clip in clips[1:]:
        shutil.copy(clips[0], clip)
    song, ours, theirs = make_song(folder / "song.m4a", frames // 10), folder / "ours.mp4", folder / "theirs.mp4"
    nodes = {
        **{name: {"type": "read", "path": str(path)} for name, path in zip("abcs", [*clips, song], strict=True)},
        "cut": {"type": "sequence", "inputs": list("abc"), "transition": {"name": "fade", "duration": float(FADE)}},
        "bed": {"type": "sound", "input": "s", "volume": "-12dB", "fade_out": 1},
        "out": {"type": "write", "input": "cut", "path": str(ours), "audio_from": "bed", "options": options},
    }

    def other() -> float:
        job = clips, song, length, theirs, options
        return seconds(lambda: with_pyav(*job)) if gpu else with_ffmpeg(*job)

    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        taken = medians({"ours": lambda: pipeline.render().seconds, "theirs": other}, rounds=2)
    errors = [
        np.abs(a.to_ndarray().astype(np.int16) - b.to_ndarray()).mean()
        for a, b in zip(decoded(ours), decoded(theirs), strict=True)
    ]
    assert len(errors) == 3 * frames - 30 and max(errors) < 4, f"the two files differ by {max(errors):.1f}"
    beside = "FFmpeg's filters through PyAV" if gpu else "one ffmpeg command"
    each = [taken[name] / len(errors) * 1e6 for name in ("ours", "theirs")]
    return Row(f"Three clips, crossfades and music, x264 `{preset}`", beside, *each, at_least=at_least)


def run() -> list[Row]:
    """All at 1080p. With a GPU the clips are longer."""
    gpu, rows = on_gpu(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows += reverse(folder, 2400 if gpu else 480) + many_clips(folder, 30 if gpu else 10)
        if gpu or shutil.which("ffmpeg"):
            rows.append(crossfades(folder, 300 if gpu else 60, "medium", gpu, 1 if gpu else 1 / 1.5))
            rows.append(crossfades(folder, 300 if gpu else 60, "ultrafast", gpu, None))
    return rows

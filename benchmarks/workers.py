"""`render --workers` beside a plain render in one process: a shader, a blur on arrays, and lossless video."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import av

import crossframe
from crossframe.media.files import cpu_count
from harness import Row, Unavailable

SHADER = "void mainImage(out vec4 o, vec2 p) { o = vec4(0.5 + 0.5 * sin(p.xyx / vec3(31, 47, 83) + iTime), 1); }"


def render(file: Path, *flags: str) -> tuple[float, float]:
    """The seconds that the command reports, and those of its whole process."""
    started = time.perf_counter()
    report = subprocess.check_output([sys.executable, "-m", "crossframe", "render", file, "--json", *flags])
    return json.loads(report)["seconds"], time.perf_counter() - started


def checksums(path: Path) -> list[tuple[int | None, int]]:
    """Every frame is a lossless key frame, so equal packets are equal pixels."""
    with av.open(str(path)) as container:
        return [(packet.pts, zlib.crc32(packet)) for packet in container.demux(video=0) if packet.size]


def run() -> list[Row]:
    if not importlib.util.find_spec("distributed"):
        raise Unavailable("Dask is not installed")
    with crossframe.Machine() as machine:
        size, frames = ("1280x720", 800) if machine.cuda else ("320x180", 600)
    count = max(2, cpu_count() // 4)
    with tempfile.TemporaryDirectory() as name:
        file, video = Path(name, "pipeline.yaml"), Path(name, "out.mkv")
        nodes = {
            "waves": {"type": "shader", "code": SHADER},
            "soft": {"type": "blur", "input": "waves"},
            "out": {
                "type": "write",
                "input": "soft",
                "path": video.name,
                "pixel_format": "yuv420p",
                "options": {"g": 1},
            },
        }
        file.write_text(json.dumps({"size": size, "frames": frames, "nodes": nodes}))
        with crossframe.open_pipeline(file) as pipeline:
            pipeline.render(range(1))  # fills the compilers' caches
        plain, expected = render(file), checksums(video)
        assert len(expected) == frames
        video.unlink()
        rendering, whole = render(file, "--workers", str(count))
        assert checksums(video) == expected
    work = f"{frames} frames of {size} to FFV1, `--workers {count}`"
    return [
        Row(work, "one process", rendering, plain[0], "s"),
        Row("The same, with start-up", "one process", whole, plain[1], "s"),
    ]

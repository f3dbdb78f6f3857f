"""`render --workers` beside a plain render: a shader, a blur on arrays, and lossless video."""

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
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        return [(frame.pts, zlib.crc32(frame.to_ndarray().tobytes())) for frame in container.decode(video=0)]


def run() -> list[Row]:
    if not importlib.util.find_spec("distributed"):
        raise Unavailable("Dask is not installed")
    with crossframe.Machine() as machine:
        size, frames = ("1280x720", 1200) if machine.cuda else ("320x180", 600)
    counts = 1, max(2, cpu_count() // 4)
    with tempfile.TemporaryDirectory() as name:
        file, video = Path(name, "pipeline.yaml"), Path(name, "out.mkv")
        nodes = {
            "waves": {"type": "shader", "code": SHADER},
            "soft": {"type": "blur", "input": "waves"},
            "out": {"type": "write", "input": "soft", "path": video.name, "pixel_format": "yuv420p"},
        }
        file.write_text(json.dumps({"size": size, "frames": frames, "nodes": nodes}))
        render(file, "--frames", "0")  # fills the compilers' caches
        plain, expected = render(file), checksums(video)
        assert len(expected) == frames
        rows = []
        for count in counts:
            video.unlink()
            rendering, whole = render(file, "--workers", str(count))
            assert checksums(video) == expected
            work = f"{frames} frames of {size} to FFV1, `--workers {count}`"
            rows.append(Row(work, "a plain render", rendering, plain[0], "s"))
            rows.append(Row(f"{work}, with start-up", "a plain render", whole, plain[1], "s"))
        return rows

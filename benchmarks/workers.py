"""`render --workers` beside a plain render in one process: a job that fills the cores, and one that does not."""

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
ON_ONE_CORE = """
import crossframe, scipy.ndimage

def smooth(image):
    return scipy.ndimage.gaussian_filter(crossframe.to_numpy(image), (4, 4, 0))
"""


def render(file: Path, *flags: str) -> tuple[float, float]:
    """The seconds that the command reports, and those of its whole process."""
    started = time.perf_counter()
    report = subprocess.check_output([sys.executable, "-m", "crossframe", "render", file, "--json", *flags])
    return json.loads(report)["seconds"], time.perf_counter() - started


def checksums(path: Path) -> list[tuple[int | None, int]]:
    """Every frame is a lossless key frame, so equal packets are equal pixels."""
    with av.open(str(path)) as container:
        return [(packet.pts, zlib.crc32(packet)) for packet in container.demux(video=0) if packet.size]


def compare(work: str, effect: dict, size: str, frames: int) -> Row:
    count = max(2, cpu_count() // 4)
    with tempfile.TemporaryDirectory() as name:
        file, video = Path(name, "pipeline.yaml"), Path(name, "out.mkv")
        Path(name, "effect.py").write_text(ON_ONE_CORE, encoding="utf-8")
        out = {"type": "write", "input": "effect", "path": video.name, "pixel_format": "yuv420p", "options": {"g": 1}}
        nodes = {"waves": {"type": "shader", "code": SHADER}, "effect": {**effect, "input": "waves"}, "out": out}
        file.write_text(json.dumps({"size": size, "frames": frames, "nodes": nodes}), encoding="utf-8")
        with crossframe.open_pipeline(file) as pipeline:
            pipeline.render(range(1))  # fills the compilers' caches
        plain, expected = render(file), checksums(video)
        assert len(expected) == frames
        video.unlink()
        split = render(file, "--workers", str(count))
        assert checksums(video) == expected
    work = f"{work}, {frames} frames of {size}, `--workers {count}` ({split[1]:.1f} s with start-up)"
    return Row(work, f"one process ({plain[1]:.1f} s)", split[0], plain[0], "s")


def run() -> list[Row]:
    if not importlib.util.find_spec("distributed"):
        raise Unavailable("Dask is not installed")
    with crossframe.Machine() as machine:
        size = "1280x720" if machine.cuda else "320x180"
    return [
        compare("A blur into FFV1", {"type": "blur"}, size, 800),
        compare("A SciPy filter on the host", {"type": "python", "function": "effect.py:smooth"}, size, 200),
    ]

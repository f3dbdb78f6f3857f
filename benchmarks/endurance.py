"""100,000 frames through a shader, CuPy, a shader and an encoder: host memory, device memory and fds stay flat."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import crossframe
from crossframe.cuda import call
from harness import Row, Unavailable

FRAMES, SETTLED = 100_000, 5_000
DRAW = "void mainImage(out vec4 colour, vec2 at) { colour = vec4(iFrame % 256) / 255.0; }"
COPY = "void mainImage(out vec4 colour, vec2 at) { colour = texture(iChannel0, at / iResolution.xy); }"


def invert(image, frame):
    if frame.index % 1000 == 0 and int(image[0, 0, 0]) != frame.index % 256:
        raise AssertionError(f"frame {frame.index} is wrong")
    return ~image


def usage() -> tuple[float, float, float]:
    free, total = call("cuMemGetInfo")
    resident = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return resident / 2**20, (total - free) / 2**20, len(os.listdir("/proc/self/fd"))


def run() -> list[Row]:
    samples = {}

    def sample(done: int, total: int | None) -> None:
        for mark in (SETTLED, FRAMES - 100):
            if done >= mark and mark not in samples:
                samples[mark] = usage()

    with tempfile.TemporaryDirectory() as folder:
        nodes = {
            "draw": {"type": "shader", "code": DRAW},
            "invert": {"type": "python", "function": invert, "input": "draw", "input_format": "rgba8"},
            "copy": {"type": "shader", "code": COPY, "input": "invert"},
            "out": {
                "type": "write",
                "input": "copy",
                "path": f"{folder}/long.mkv",
                "codec": "h264",
                "alpha": False,
                "options": {"preset": "ultrafast", "threads": "1"},
            },
        }
        with crossframe.open_pipeline({"size": "128x72", "frames": FRAMES, "nodes": nodes}) as pipeline:
            if not pipeline.machine.cuda:
                raise Unavailable(pipeline.machine.cuda_refusal.cause)
            pipeline.render(progress=sample)
    kinds = ("Host memory", "MiB"), ("Device memory", "MiB"), ("Open fds", "count")
    return [
        Row(f"{kind} after {FRAMES:,} frames", f"after {SETTLED:,}", late, early, unit, at_least=0.98)
        for (kind, unit), early, late in zip(kinds, *samples.values(), strict=True)
    ]

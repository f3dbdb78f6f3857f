"""How cost grows with the number of nodes and with the size of a frame."""

from __future__ import annotations

import functools
import json
import tempfile
from pathlib import Path

import crossframe
from harness import Row, medians, seconds
from round_trip import HD, from_yaml

ZEROS = "void mainImage(out vec4 colour, vec2 at) { colour = vec4(iFrame < 0); }"
"""It reads the time, or the whole chain would be computed only once."""
STEP = "void mainImage(out vec4 colour, vec2 at) { colour = texelFetch(iChannel0, ivec2(at), 0) + 1.0 / 255.0; }"


def chain(count: int, size: str, frames: int) -> dict:
    """`count` nodes that each add 1 to every byte."""
    nodes = {"0": {"type": "shader", "code": ZEROS, "opaque": False}}
    nodes |= {str(n): {"type": "shader", "input": str(n - 1), "code": STEP} for n in range(1, count + 1)}
    return {"size": size, "frames": frames, "nodes": nodes | {"out": {"type": "discard", "input": str(count)}}}


def planning() -> Row:
    def plan(path: Path) -> None:
        with crossframe.open_pipeline(path) as pipeline:
            pipeline.plan()

    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, f"{count}.yaml") for count in (100, 1000)}
        for count, path in paths.items():
            path.write_text(json.dumps(chain(count, "64x64", 1), indent=1), encoding="utf-8")
        taken = medians(
            {count: functools.partial(seconds, functools.partial(plan, path)) for count, path in paths.items()}, 3
        )
    return Row("Reading and planning 1,000 nodes", "100 nodes", taken[1000] * 1e3, taken[100] * 1e3, "ms")


def running(count: int, size: str, frames: int) -> float:
    with crossframe.open_pipeline(chain(count, size, frames)) as pipeline:
        if (next(pipeline.frames(str(count))).array != count).any():
            raise AssertionError(f"the chain of {count} gives wrong pixels")
        return min(pipeline.render().seconds for _ in range(2)) / frames * 1e6


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        on_gpu = machine.refusal("alias") is None
    size, frames = ("1920x1080", 256) if on_gpu else ("320x180", 16)
    rows = [
        planning(),
        Row(f"100 shaders in a row, {size}", "10 shaders", running(100, size, frames), running(10, size, frames)),
    ]
    if on_gpu:
        taken = {}
        for width, height in ((640, 360), HD, (7680, 4320)):
            with from_yaml((width, height), 512) as measure:
                taken[height] = min(measure(), measure())
        rows += [Row(f"Round trip, {height} rows", "1080p", taken[height], taken[1080]) for height in (360, 4320)]
    return rows

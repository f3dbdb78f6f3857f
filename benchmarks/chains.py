"""A shader and a chain of nodes after it: a key and a grade, which fuse, and a look, which crosses to arrays twice."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import crossframe
from _added import PICTURE, micros
from _footage import HD
from harness import Row, Unavailable

UHD = 3840, 2160


def write_cube(path: Path, edge: int = 33) -> str:
    """A warm look, at the size that grading programs write."""
    blue, green, red = np.mgrid[:edge, :edge, :edge].reshape(3, -1) / (edge - 1)
    table = np.stack([red**0.9, 0.92 * green + 0.08 * red * blue, blue**1.15], axis=1)
    np.savetxt(path, table, "%.6f", header=f"LUT_3D_SIZE {edge}", comments="")
    return str(path)


def grade(cube: str) -> list[dict[str, Any]]:
    return [
        {"type": "chroma_key"},
        {"type": "composite", "inputs": ["plate", "n1"]},
        {"type": "adjust", "exposure": 0.3},
        {"type": "lut", "file": cube},
        {"type": "adjust", "contrast": 1.1},
        {"type": "adjust", "saturation": 1.2},
    ]


def look(cube: str) -> list[dict[str, Any]]:
    return [
        {"type": "auto_levels"},
        {"type": "adjust", "contrast": 1.1, "saturation": 1.2},
        {"type": "lut", "file": cube},
        {"type": "bloom"},
        {"type": "sharpen"},
        {"type": "text", "text": "Crossframe", "font_size": 96},
    ]


def after(first: dict[str, Any], chain: list[dict[str, Any]]) -> dict[str, Any]:
    nodes = {"plate": {"type": "gradient"}, "n0": first}
    for at, node in enumerate([*chain, {"type": "discard"}]):
        nodes[f"n{at + 1}"] = node if "inputs" in node else {"input": f"n{at}", **node}
    return nodes


def measure(size: tuple[int, int], chain: list[dict[str, Any]], limit: int) -> tuple[float, float]:
    """Microseconds a frame with fusion and without. Both give the same bytes, within `limit` of those with NumPy."""
    file = {"size": size, "frames": 1 << 20, "nodes": after({"type": "shader", "file": str(PICTURE)}, chain)}
    last, times, pictures = f"n{len(chain)}", [], []
    for fuse in (True, False):
        with crossframe.open_pipeline({**file, "fuse": fuse}) as pipeline:
            (first,) = pipeline.frames(last, frames=[0])
            pictures.append(first.array.get())
            times.append(micros(pipeline, 1024 if size == HD else 384))
    assert (pictures[0] == pictures[1]).all()
    with crossframe.open_pipeline(file, device="cpu") as pipeline:
        (plain,) = pipeline.frames(last, frames=[0])
        assert np.abs(pictures[0].astype(np.int16) - plain.array).max() <= limit
    return times[0], times[1]


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        cube = write_cube(Path(folder, "look.cube"))
        # In the look, a code value from `auto_levels` or `bloom` is amplified by the nodes after them.
        for size in (HD, UHD):
            for chain, limit, target in ((grade(cube), 0, 60), (look(cube), 8, 400)):
                work = f"{size[1]}p: a shader, then " + ", ".join(f"`{node['type']}`" for node in chain)
                fused, apart = measure(size, chain, limit)
                rows.append(Row(work, "`fuse: false`", fused, apart))
                if size == HD:
                    rows.append(Row(work, "the target", fused, target, at_least=1))
    return rows

"""A shader and a chain of nodes after it: a key and a grade, which fuse, and a look, which crosses to arrays twice."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import crossframe
from _added import chain_file, micros
from _release import environment, released
from harness import HD, UHD, Row, Unavailable

FIRST_FRAMES = """
import crossframe, json, numpy, sys
for number, file in enumerate(json.loads(sys.argv[1])):
    with crossframe.open_pipeline(file) as pipeline:
        (frame,) = pipeline.frames("n6", frames=[0])
        numpy.save(str(number), crossframe.to_numpy(frame.array))
"""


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


def by_release(files: list[dict[str, Any]], folder: Path) -> list[np.ndarray]:
    """Each pipeline's first frame."""
    with released() as root:
        command = [sys.executable, "-c", FIRST_FRAMES, json.dumps(files)]
        subprocess.run(command, cwd=folder, env=environment(root), check=True)
    return [np.load(folder / f"{number}.npy") for number in range(len(files))]


def measure(file: dict[str, Any], expected: np.ndarray) -> list[float]:
    """Microseconds a frame with fusion and without. Both give the same bytes, and those are near to `expected`."""
    times, pictures = [], []
    for fuse in (True, False):
        with crossframe.open_pipeline({**file, "fuse": fuse}) as pipeline:
            (first,) = pipeline.frames("n6", frames=[0])
            pictures.append(crossframe.to_numpy(first.array))
            times.append(micros(pipeline, 1024 if file["size"] == HD else 384))
    assert (pictures[0] == pictures[1]).all()
    error = np.abs(pictures[0].astype(np.int16) - expected)
    assert error.max() <= 8, "a code value that one node rounds the other way is amplified by the next, but not so far"
    assert error.mean() < 0.1
    return times


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
    with tempfile.TemporaryDirectory() as folder:
        cube, rows = write_cube(Path(folder, "look.cube")), []
        jobs = [(size, *job) for size in (HD, UHD) for job in ((grade(cube), 60), (look(cube), 400))]
        files = [chain_file(size, chain, plate={"type": "gradient"}) for size, chain, _ in jobs]
        for (size, chain, target), file, expected in zip(jobs, files, by_release(files, Path(folder)), strict=True):
            work = f"{size[1]}p: a shader, then " + ", ".join(f"`{node['type']}`" for node in chain)
            fused, apart = measure(file, expected)
            rows.append(Row(work, "`fuse: false`", fused, apart))
            if size == HD:
                rows.append(Row(work, "the target", fused, target, at_least=1))
    return rows

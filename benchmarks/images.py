"""Image sequences: JPEG on the GPU beside torchvision's nvJPEG, and PNG and EXR beside the last release."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import crossframe
from _release import RELEASE, environment, released
from crossframe.media import read_image, srgb_decode
from harness import SIZES, Row, medians, seconds

DISTINCT = 64
"""Files in a sequence that is read in a loop, and pictures in one of torchvision's batches."""
QUALITY = 90
TORCHVISION = "torchvision's nvJPEG"
PAN = """void mainImage(out vec4 colour, vec2 at) {
    colour = texelFetch(iChannel0, ivec2((int(at.x) + iFrame) % int(iResolution.x), at.y), 0);
}"""
SERVER = """
import crossframe, json, sys
for line in sys.stdin:
    with crossframe.open_pipeline(json.loads(line)) as pipeline:
        summary = pipeline.render()
    print(summary.seconds / summary.frames * 1e6, flush=True)
"""
Render = Callable[[dict], float]


def photo(size: tuple[int, int]) -> np.ndarray:
    """Detail at every scale, mostly in brightness, and a little noise. It compresses as a photograph does."""
    rng = np.random.default_rng(0)
    picture = rng.integers(0, 3, (size[1], size[0], 3), np.uint8)
    for cell, strength, channels in ((128, 150, (3,)), (16, 45, ()), (16, 10, (3,)), (4, 24, ())):
        small = Image.fromarray(rng.integers(0, strength, (size[1] // cell, size[0] // cell, *channels), np.uint8))
        picture += np.atleast_3d(small.resize(size, Image.Resampling.BILINEAR))
    return np.dstack([picture, np.full(size[::-1], 255, np.uint8)])


def drawing(size: tuple[int, int]) -> np.ndarray:
    """Flat discs on a gradient."""
    rng, (y, x) = np.random.default_rng(0), np.ogrid[: size[1], : size[0]]
    picture = np.dstack(np.broadcast_arrays(x * 255 // size[0], y * 255 // size[1], 128, 255)).astype(np.uint8)
    for across, down, radius in rng.integers(0, (*size, size[1] // 5), (20, 3)):
        picture[(x - across) ** 2 + (y - down) ** 2 < radius**2, :3] = rng.integers(0, 256, 3)
    return picture


def writing(still: Path, path: Path, frames: int, **keys: object) -> dict:
    shutil.rmtree(path.parent, ignore_errors=True)
    nodes = {
        "still": {"type": "read", "path": str(still)},
        "pan": {"type": "shader", "code": PAN, "input": "still"},
        "out": {"type": "write", "input": "pan", "path": str(path), **keys},
    }
    return {"frames": frames, "nodes": nodes}


def reading(folder: Path, frames: int, **keys: object) -> dict:
    clip = {"type": "read", "path": str(folder), "loop": True, **keys}
    return {"frames": frames, "nodes": {"clip": clip, "out": {"type": "discard", "input": "clip"}}}


def render(spec: dict) -> float:
    """Microseconds a frame."""
    with crossframe.open_pipeline(spec) as pipeline:
        summary = pipeline.render()
    return summary.seconds / summary.frames * 1e6


def frame_of(spec: dict, index: int) -> np.ndarray:
    with crossframe.open_pipeline(spec) as pipeline:
        (array,) = (crossframe.to_numpy(each.array) for each in pipeline.frames("clip", frames=range(index, index + 1)))
    return array


@contextlib.contextmanager
def release_server() -> Iterator[Render]:
    """`render`, in a process that runs the release."""
    command, pipes = [sys.executable, "-c", SERVER], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with released() as root, subprocess.Popen(command, env=environment(root), text=True, **pipes) as server:

        def ask(spec: dict) -> float:
            print(json.dumps(spec), file=server.stdin, flush=True)
            return float(server.stdout.readline())

        yield ask


def jpeg_rows(label: str, still: Path, frames: int) -> Iterator[Row]:
    """torchvision works on batches in memory. It reads and writes no file, and its pictures have no alpha."""
    import torch
    from torchvision.io import decode_jpeg, encode_jpeg

    def batches(work: Callable[[], object]) -> float:
        def once() -> float:
            return seconds(lambda: (work(), torch.cuda.synchronize())) / DISTINCT * 1e6

        return medians({"batch": once}, rounds=3)["batch"]

    picture, folder = np.load(still), still.parent / "jpeg"
    is_target = label == "1080p"
    for sampling in ("4:4:4", "4:2:0"):
        options = {"jpeg:subsampling": sampling}
        render(writing(still, folder / "####.jpg", DISTINCT, hardware=True, quality=QUALITY, options=options))
        files = [torch.from_numpy(np.fromfile(path, np.uint8)) for path in sorted(folder.iterdir())]
        spec = reading(folder, frames, hardware=True)
        ours = medians({"render": functools.partial(render, spec)}, rounds=3)["render"]
        theirs = batches(functools.partial(decode_jpeg, files, device="cuda"))
        with Image.open(folder / "0005.jpg") as file:
            assert np.abs(frame_of(spec, DISTINCT + 5)[..., :3] - np.asarray(file, np.int16)).max() <= 4
        yield Row(f"JPEG in, {label}, {sampling}", TORCHVISION, ours, theirs, at_least=0.7 if is_target else None)

    planes = torch.from_numpy(picture[..., :3]).cuda().permute(2, 0, 1).contiguous()
    pictures = [planes.roll(-index, 2) for index in range(DISTINCT)]
    frames //= 3
    out = functools.partial(writing, still, folder / "####.jpg", frames, hardware=True, quality=QUALITY)
    ours = medians({"render": lambda: render(out())}, rounds=3)["render"]
    theirs = batches(lambda: encode_jpeg(pictures, QUALITY))
    with Image.open(folder / f"{frames - 1:04}.jpg") as file:
        assert np.abs(np.roll(picture, 1 - frames, 1)[..., :3] - np.asarray(file, np.int16)).mean() < 2
    assert len(os.listdir(folder)) == frames
    yield Row(f"JPEG out, {label}", TORCHVISION, ours, theirs, at_least=0.5 if is_target else None)


def lossless_rows(label: str, still: Path, suffix: str, frames: int, release: Render, reads: bool) -> Iterator[Row]:
    """Both read the files that the release wrote."""
    ours, theirs = (still.parent / name for name in ("ours", "theirs"))
    is_png, kind, beside = suffix == "png", suffix.upper(), f"release {RELEASE}"
    keys = {} if is_png else {"format": "rgba16f"}
    times = [
        run(writing(still, at / f"###.{suffix}", frames, **keys)) for run, at in ((render, ours), (release, theirs))
    ]
    last, expected = (read_image(folder / f"{frames - 1:03}.{suffix}")[0] for folder in (ours, theirs))
    assert np.array_equal(last, expected)
    rows = np.roll(np.load(still)[:8, :, :3], 1 - frames, 1)
    assert np.allclose(last[:8, :, :3], rows if is_png else srgb_decode(rows / np.float32(255)), 0, 1e-3)
    yield Row(f"{kind} out, {label}", beside, *times, at_least=3 if is_png else None)
    sizes = [sum(path.stat().st_size for path in folder.iterdir()) / frames / 1000 for folder in (ours, theirs)]
    yield Row(f"{kind} size, {label}", beside, *sizes, "kB a file", at_least=0.8 if is_png else None)
    if reads:
        spec = reading(theirs, 2 * frames)
        assert np.array_equal(frame_of(spec, frames - 1), expected)
        yield Row(f"{kind} in, {label}", beside, render(spec), release(spec))


def rows() -> Iterator[Row]:
    with crossframe.Machine() as machine:
        has_gpu = machine.cuda is not None
    with tempfile.TemporaryDirectory() as name, release_server() as release:
        still = Path(name, "still.npy")
        for label, size in SIZES.items():
            share = size[0] * size[1] // (1920 * 1080)
            frames = min(len(os.sched_getaffinity(0)), 16) * max(3 // share, 1)
            np.save(still, photo(size))
            if has_gpu:
                yield from jpeg_rows(label, still, 3000 // share)
            yield from lossless_rows(f"{label} photo", still, "png", frames, release, reads=share == 1)
            yield from lossless_rows(f"{label} photo", still, "exr", frames, release, reads=share == 1)
            if share == 1:
                np.save(still, drawing(size))
                yield from lossless_rows(f"{label} drawing", still, "png", 6 * frames, release, reads=False)


def run() -> list[Row]:
    with warnings.catch_warnings(action="error", category=crossframe.FallbackWarning):
        return list(rows())

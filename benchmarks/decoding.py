"""One H.264 file through `adjust`, a look and ResNet-50, beside NVIDIA's own decoders; and memory."""

from __future__ import annotations

import importlib.util
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import crossframe
from _footage import DISTINCT, decoded, make_clip
from chains import look, write_cube
from crossframe.cuda import call
from harness import HD, UHD, Row, Unavailable
from models import BATCH, TENSOR, Net

FRAMES, SETTLED, DECODERS = 21_000, 3_000, 14


def theirs(clip: Path, frames: int, device: Any) -> float:
    """Microseconds a frame for PyNvVideoCodec's decoders, each on the whole of a short file, once they have started."""
    import PyNvVideoCodec as nvc

    ready = threading.Barrier(DECODERS + 1, timeout=60)

    def decode() -> int:
        device.bind()
        stream, first = device.xp.cuda.Stream(non_blocking=True), nvc.CreateDemuxer(filename=str(clip))
        where = {"gpuid": device.ordinal, "cudacontext": int(call("cuCtxGetCurrent")), "cudastream": stream.ptr}
        decoder = nvc.CreateDecoder(codec=first.GetNvCodecId(), usedevicememory=True, **where)
        for packet in first:
            decoder.Decode(packet)
        again = nvc.CreateDemuxer(filename=str(clip))
        ready.wait()
        count = sum(len(decoder.Decode(packet)) for packet in again)
        ends.append(time.perf_counter())
        return count

    ends: list[float] = []
    with ThreadPoolExecutor(DECODERS) as pool:
        jobs = [pool.submit(decode) for _ in range(DECODERS)]
        ready.wait()
        started = time.perf_counter()
        assert [job.result() for job in jobs] == [frames] * DECODERS
    return (max(ends) - started) / (frames * DECODERS) * 1e6


def check(pipeline: crossframe.Pipeline, clip: Path) -> None:
    """Every one of 1,200 frames against the same frame from one CPU decoder, and that against FFmpeg's own RGB."""
    nodes = {"clip": {"type": "read", "path": str(clip), "hardware": False, "duration": f"{DISTINCT}f"}}
    with crossframe.open_pipeline({"nodes": nodes}) as alone:
        right = [frame.array for frame in alone.frames("clip")]
    rgb = next(decoded(clip)).to_ndarray(format="rgb24").astype(np.int16)
    assert np.abs(right[0].get()[..., :3] - rgb).mean() < 2
    for frame in pipeline.frames("clip", frames=range(1200), copy=False):
        assert (frame.array == right[frame.index % DISTINCT]).all(), f"frame {frame.index} is wrong"


def ours(clip: Path, *chain: dict[str, Any]) -> tuple[float, list[float]]:
    """Microseconds a frame for a whole render, with the start of its decoders; and MiB in use, early and late."""
    nodes = {"clip": {"type": "read", "path": str(clip)}}
    for number, node in enumerate([*chain, {"type": "discard"}]):
        nodes[f"n{number}"] = {**node, "input": list(nodes)[-1]}
    used: dict[int, float] = {}

    def sample(done: int, total: int) -> None:
        for mark in (total * SETTLED // FRAMES, total - 600):
            if done >= mark and mark not in used:
                free, whole = call("cuMemGetInfo")
                used[mark] = (whole - free) / 2**20

    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        check(pipeline, clip)
        pipeline.render(range(4 * BATCH))
        summary = pipeline.render(progress=sample)
    return summary.seconds / summary.frames * 1e6, list(used.values())


def rows(folder: Path, device: Any, size: tuple[int, int], frames: int, short: int) -> list[Row]:
    clip, sample = make_clip(folder / "clip.mp4", frames, size), make_clip(folder / "short.mp4", short, size)
    beside, name, is_hd = f"{DECODERS} PyNvVideoCodec decoders", f"{size[1]}p H.264", size == HD
    rate = theirs(sample, short, device)
    adjusted, (early, late) = ours(clip, {"type": "adjust", "exposure": 0.5})
    result = [Row(f"{name}, `adjust`, `discard`", beside, adjusted, rate, at_least=0.85 if is_hd else None)]
    if importlib.util.find_spec("torchvision"):
        model = {"type": "python", "function": Net, "batch": BATCH, "history": 0, "shape": [1000]}
        taken = ours(clip, TENSOR, model)[0]
        result.append(Row(f"{name}, `tensor`, ResNet-50", beside, taken, rate, at_least=0.7 if is_hd else None))
    if is_hd:
        taken = ours(clip, *look(write_cube(folder / "look.cube")))[0]
        result.append(Row(f"{name}, the look of `chains`", beside, taken, rate))
        work = f"Device memory after {frames - 600:,} decoded frames"
        result.append(Row(work, f"after {SETTLED:,}", late, early, "MiB", at_least=0.95))
    return result


def run() -> list[Row]:
    with crossframe.Machine() as machine, tempfile.TemporaryDirectory() as folder:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
        if not importlib.util.find_spec("PyNvVideoCodec"):
            raise Unavailable("PyNvVideoCodec is not installed")
        return [*rows(Path(folder), machine.cuda, HD, FRAMES, 300), *rows(Path(folder), machine.cuda, UHD, 4200, 120)]

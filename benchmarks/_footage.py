"""The H.264 clip that benchmarks read."""

from __future__ import annotations

import functools
import itertools
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from harness import HD

DISTINCT, GOP = 60, 30


def add_x264(output, size, options):
    stream = output.add_stream("libx264", 30, options=options, width=size[0], height=size[1])
    stream.thread_type, stream.colorspace, stream.color_range = "AUTO", 1, 1
    return stream


@functools.cache
def texture(width: int, height: int) -> np.ndarray:
    rng, width, height = np.random.default_rng(0), width + 384, height + 200

    def layer(cell: int, strength: int) -> np.ndarray:
        small = av.VideoFrame.from_ndarray(rng.integers(0, strength, (height // cell, width // cell, 3), "u1"), "rgb24")
        return small.to_ndarray(width=width, height=height, interpolation="BICUBIC")

    return layer(128, 170) + layer(16, 40) + layer(4, 20)


def make_clip(path: Path, frames: int, size: tuple[int, int] = HD, gop: int = GOP) -> Path:
    """Two seconds of a pan over a textured picture, in one-second GOPs at a camera's bit rate, again and again.

    With a longer `gop`, one of those is repeated.
    """
    distinct = max(DISTINCT, gop)
    rate = 12_000_000 * size[0] * size[1] // (HD[0] * HD[1])
    with av.open(path, "w") as output:
        options = {"preset": "veryfast", "b": str(rate), "g": str(gop), "sc_threshold": "0"}
        stream, packets = add_x264(output, size, options), []
        output.start_encoding()
        for index in range(distinct):
            step = min(index, 2 * DISTINCT - 1 - index)
            view = np.ascontiguousarray(texture(*size)[3 * step :, 5 * step :][: size[1], : size[0]])
            frame = av.VideoFrame.from_numpy_buffer(view, "rgb24")
            packets += stream.encode(frame.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range=1))
        packets += stream.encode()
        for lap, packet in itertools.product(range(frames // distinct), packets):
            again = av.Packet(bytes(packet))
            again.stream, again.time_base, again.is_keyframe = stream, Fraction(1, 30), packet.is_keyframe
            again.pts, again.dts, again.duration = packet.pts + lap * distinct, packet.dts + lap * distinct, 1
            output.mux(again)
    return path


def decoded(path: Path, count: int | None = None):
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from itertools.islice(container.decode(video=0), count)

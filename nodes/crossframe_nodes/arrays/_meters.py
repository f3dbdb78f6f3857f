"""Measuring a picture for `statistics`, with NumPy or with one CUDA kernel."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossframe import Array, Format, Image, to_float

MEASURES = ("min", "max", "mean", "std")
_THREADS = 256
_STORED = {"uint8": "unsigned char", "uint16": "unsigned short", "float16": "unsigned short", "float32": "float"}
_NULL = np.uintp(0)


def measure_on_host(source: Array, copy: Array | None, values: Sequence[Array], row: Array | None) -> None:
    """Fill `values`, which has an array for each of `MEASURES`, and `copy` with `source`.

    `row` gets the same in float64, channel by channel, and then the number of values that are not finite.
    """
    if copy is not None:
        copy[...] = source
    channels = to_float(source).reshape(source.shape[0] * source.shape[1], -1).T
    found, missing = np.full((len(channels), len(MEASURES)), np.nan), channels.size
    for channel, measures in zip(channels, found, strict=True):
        if (usable := channel[np.isfinite(channel)].astype(np.float64)).size:
            measures[:] = usable.min(), usable.max(), usable.mean(), usable.std()
        missing -= usable.size
    for target, measure in zip(values, found.T, strict=True):
        target[...] = measure.reshape(target.shape)
    if row is not None:
        row[:] = *found.flat, missing


class DeviceMeter:
    """`measure_on_host` for CuPy arrays. Its calls share scratch memory, so they must be on one stream."""

    def __init__(self, image: Image) -> None:
        import cupy

        pixels = image.width * image.height
        self._kernel = _kernel(image.format)
        self._grid = (min(-(-pixels // (4 * _THREADS)), _THREADS),)
        scratch = cupy.zeros((image.format.channels, _THREADS, 5), np.float64)
        self._arguments = np.int32(pixels), scratch, cupy.zeros(1, np.uint32)

    def __call__(self, source: Array, copy: Array | None, values: Sequence[Array], row: Array | None) -> None:
        copy, row = _NULL if copy is None else copy, _NULL if row is None else row
        self._kernel(self._grid, (_THREADS,), (source, copy, *self._arguments, *values, row))


def cuda_source(format: Format) -> str:
    defined = {
        "T": _STORED[format.dtype.name],
        "HALF": int(format.dtype == np.float16),
        "FULL_SCALE": format.full_scale,
        "CHANNELS": format.channels,
        "THREADS": _THREADS,
    }
    head = "".join(f"#define {name} {value}\n" for name, value in defined.items())
    return head + Path(__file__).with_name("statistics.cu").read_text(encoding="utf-8")


@functools.cache
def _kernel(format: Format) -> Any:
    import cupy

    kernel = cupy.RawKernel(cuda_source(format), "statistics")
    kernel.compile()
    return kernel

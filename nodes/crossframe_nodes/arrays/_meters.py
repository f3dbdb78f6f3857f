"""Measuring a picture for `statistics`, with NumPy or with one CUDA kernel."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from crossframe import Array, Image, to_float

from ._kernels import Kernels

MEASURES = ("min", "max", "mean", "std")
_THREADS = 256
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

    def __init__(self, image: Image, xp: ModuleType) -> None:
        kernels = Kernels(image, image)
        self._kernel = kernels.get("statistics.cu", "statistics", THREADS=_THREADS, BYTES=image.dtype == np.uint8)
        self._shape = kernels.each_pixel(_THREADS, most_blocks=_THREADS)
        scratch = xp.zeros((image.format.channels, _THREADS, 5), np.float64)
        self._arguments = kernels.pixels, scratch, xp.zeros(1, np.uint32)

    def __call__(self, source: Array, copy: Array | None, values: Sequence[Array], row: Array | None) -> None:
        copy, row = _NULL if copy is None else copy, _NULL if row is None else row
        self._kernel(*self._shape, (source, copy, *self._arguments, *values, row))

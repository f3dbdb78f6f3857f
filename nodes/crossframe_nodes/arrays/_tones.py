"""Launching the kernels that change a frame's tones by its histogram. See `histogram.cuh`."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from crossframe import Array, NodeContext, Params

from ._base import KernelFilter

P = TypeVar("P", bound=Params)
_THREADS = 1024
_COUNTERS = 8192
"""In a block's shared memory."""
_BLOCKS = {256: 256, 65_536: 64}
"""For each slice of a histogram with this many bins. With under 48, a counter could overflow in the largest frames."""


class ToneFilter(KernelFilter[P]):
    premultiplied = False
    may_overwrite_input = True

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        bins = 256 if self.image.dtype == np.uint8 else 65_536
        size = 20 * bins + 32
        self._counting = self.kernels.each_pixel(_THREADS, _BLOCKS[bins])
        self._slices = -(-bins // _COUNTERS)
        self._macros = {"BINS": bins, "COUNTERS": _COUNTERS, "HISTOGRAM_BYTES": size}
        self._histograms = self.xp.zeros(3 * size, np.uint8)

    def change_tones(self, file: str, source: Array, target: Array, per_channel: bool, amount: float) -> None:
        kernels, macros = self.kernels, {"PER_CHANNEL": per_channel, **self._macros}
        pixels, histograms, number = kernels.pixels, self._histograms, np.float64(amount)
        layers = 3 if per_channel and source.ndim == 3 else 1
        grid, block = self._counting
        if self.image.format.is_float:
            kernels.get(file, "find_range", **macros)((*grid, 1, layers), block, (source, pixels, histograms))
        kernels.get(file, "count", **macros)((*grid, self._slices, layers), block, (source, pixels, histograms, number))
        kernels.get(file, "apply", **macros)(*kernels.each_pixel(), (source, target, pixels, histograms, number))

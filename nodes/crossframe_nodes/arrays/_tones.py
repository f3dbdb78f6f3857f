"""Launching the kernels that change a frame's tones by its histogram. See `histogram.cuh`."""

from __future__ import annotations

import functools
from collections.abc import Callable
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
    """A filter that counts a histogram on the GPU, and then changes each pixel by it."""

    premultiplied = False
    may_overwrite_input = True

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        self._bins = 256 if self.image.dtype == np.uint8 else 65_536
        self._histograms = self.xp.zeros((3, 20 * self._bins + 32), np.uint8)
        self._steps: dict[bool, list[Callable[..., None]]] = {}

    def change_tones(self, file: str, source: Array, target: Array, per_channel: bool, amount: float) -> None:
        if per_channel not in self._steps:
            self._steps[per_channel] = self._prepare(file, per_channel)
        arguments = source, self.kernels.pixels, self._histograms, np.float64(amount)
        *measuring, apply = self._steps[per_channel]
        for step in measuring:
            step(arguments)
        apply((*arguments, target))

    def _prepare(self, file: str, per_channel: bool) -> list[Callable[..., None]]:
        """The kernels in their order, each with its grid and block."""
        kernels, bins = self.kernels, self._bins
        layers = 3 if per_channel and self.image.format.channels > 1 else 1
        (blocks,), block = kernels.each_pixel(_THREADS, _BLOCKS[bins])
        shapes = {"find_range": ((blocks, 1, layers), block)} if self.image.format.is_float else {}
        shapes |= {"count": ((blocks, -(-bins // _COUNTERS), layers), block)}
        macros = {"PER_CHANNEL": per_channel, "BINS": bins, "COUNTERS": _COUNTERS}
        macros["HISTOGRAM_BYTES"] = self._histograms.shape[1]
        return [
            functools.partial(kernels.get(file, name, **macros), *shape)
            for name, shape in [*shapes.items(), ("apply", kernels.each_pixel())]
        ]

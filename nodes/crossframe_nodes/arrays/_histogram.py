"""Histograms that give the same counts on every run, and never make the host wait for the GPU."""

from __future__ import annotations

import numpy as np

from crossframe import Array, Image, namespace

from .._values import has_alpha
from ._base import finite

_COUNTERS = 1 << 16


class Histogram:
    """Counts some of a frame's values, each weighted by its pixel's alpha. NaN and infinity are left out.

    Integer frames get a bin for each level. Float frames get 65,536 between their least and greatest value.
    """

    def __init__(self, values: Array, pixels: Array, image: Image) -> None:
        """`values` is (height, width, channels), and all its channels are counted together."""
        xp = namespace(values)
        # Whole-number weights add up to the same in any order, which atomic additions of floats would not.
        alpha = xp.clip(finite(pixels[..., 3:]), 0, 1) if has_alpha(image) else xp.float32(1)
        weights = (xp.isfinite(values) * xp.rint(alpha * 255)).astype(np.uint64)
        self._last = 255 if image.format.dtype == np.uint8 else 65_535
        self._low, self._span = np.float32(0), np.float32(1)
        if image.format.is_float:
            self._low = finite(xp.where(weights > 0, values, np.inf).min())
            self._span = xp.maximum(finite(xp.where(weights > 0, values, -np.inf).max() - self._low), 1e-30)
        self.bins = xp.rint(xp.clip(finite((values - self._low) / self._span), 0, 1) * self._last).astype(np.int32)
        """Each value's bin."""
        # Neighbours tend to share a bin. With several copies of a short histogram they do not queue for one counter.
        counts = xp.zeros((_COUNTERS // (self._last + 1), self._last + 1), np.uint64)
        copy = xp.arange(values.shape[1], dtype=np.int32)[:, None] % len(counts) * (self._last + 1)
        xp.add.at(counts.reshape(-1), (self.bins + copy).reshape(-1), weights.reshape(-1))
        self.running = counts.sum(axis=0).cumsum().astype(np.float64)
        """For each bin, the weight in it and in those below."""

    def level(self, bin: Array) -> Array:
        """The value that a bin stands for."""
        return self._low + self._span * (bin.astype(np.float32) / self._last)

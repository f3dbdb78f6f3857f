"""Histograms by NumPy. `histogram.cuh` finds the same counts on a GPU."""

from __future__ import annotations

import numpy as np

from crossframe import Array, Image

from .._values import has_alpha
from ._base import finite


class Histogram:
    """Counts some of a frame's values, each weighted by its pixel's alpha. NaN and infinity are left out.

    Integer frames get a bin for each level. Float frames get 65,536 between their least and greatest value.
    """

    def __init__(self, values: Array, pixels: Array, image: Image) -> None:
        """`values` is (height, width, channels), and all its channels are counted together."""
        # Whole-number weights add up to the same in any order, as the atomic additions on a GPU need.
        alpha = np.clip(finite(pixels[..., 3:]), 0, 1) if has_alpha(image) else np.float32(1)
        weights = np.isfinite(values) * np.rint(alpha * 255)
        self._last = 255 if image.format.dtype == np.uint8 else 65_535
        self._low, self._span = np.float32(0), np.float32(1)
        if image.format.is_float:
            self._low = finite(np.where(weights > 0, values, np.inf).min())
            self._span = np.maximum(finite(np.where(weights > 0, values, -np.inf).max() - self._low), 1e-30)
        self.bins = np.rint(np.clip(finite((values - self._low) / self._span), 0, 1) * self._last).astype(np.int32)
        """Each value's bin."""
        self.running = np.bincount(self.bins.ravel(), weights.ravel(), self._last + 1).cumsum()
        """For each bin, the weight in it and in those below."""

    def level(self, bin: Array) -> Array:
        """The value that a bin stands for."""
        return self._low + self._span * (bin.astype(np.float32) / self._last)

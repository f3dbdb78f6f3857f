"""`equalize`."""

from __future__ import annotations

import numpy as np

from crossframe import Array, Params

from .._values import Unit
from ._base import colour_of, luma
from ._histogram import Histogram
from ._tones import ToneFilter


class EqualizeParams(Params):
    per_channel: bool = False
    """Equalise red, green and blue each alone, which shifts colours. Otherwise only luma changes."""
    strength: Unit = 1
    """How much of the change is applied. 0 leaves the picture as it is."""


class Equalize(ToneFilter[EqualizeParams], type="equalize"):
    """Equalise the histogram, so that each frame's tones spread evenly from 0 to 1.

    Each pixel is weighted by its alpha.

    Example:
        nodes:
          dark: {type: noise, kind: perlin, scale: 40%, mean: 0.2, amount: 0.2}
          even: {type: equalize, input: dark, strength: 0.8}
    """

    def launch(self, source: Array, target: Array) -> None:
        self.change_tones("equalize.cu", source, target, self.params.per_channel, self.params.strength)

    def apply(self, pixels: Array) -> Array:
        colour = colour_of(pixels)
        if self.params.per_channel:
            for channel in range(colour.shape[2]):
                colour[..., channel : channel + 1] += self._change(colour[..., channel : channel + 1], pixels)
        else:
            colour += self._change(luma(pixels)[..., None], pixels)
        return pixels

    def _change(self, values: Array, pixels: Array) -> Array:
        histogram = Histogram(values, pixels, self.image)
        running = histogram.running
        darkest = np.where(running > 0, running, running[-1]).min()
        rest = running[-1] - darkest
        curve = (np.maximum(running - darkest, 0) / np.maximum(rest, 1)).astype(np.float32)
        usable = np.isfinite(values) & (rest > 0)
        return np.where(usable, curve.take(histogram.bins) - values, 0) * self.params.strength

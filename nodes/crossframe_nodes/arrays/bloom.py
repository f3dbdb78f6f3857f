"""`bloom`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pydantic import Field

from crossframe import Array, NodeContext, Params, namespace

from .._values import NonNegative, has_alpha
from ._base import ArrayFilter, colour_of, finite
from ._fft import convolve, padded_shape

_WIDTHS = (1, 1 / 2, 1 / 4)
_REACH = 4
"""In standard deviations of the widest Gaussian."""


class BloomParams(Params):
    threshold: NonNegative = 0.7
    """Only the part of each channel above this glows."""
    radius: float = Field(16, ge=0, le=4096)
    """The glow's width in pixels. It is the mean of three Gaussians: this sigma, half of it and a quarter."""
    strength: NonNegative = 1
    """How much of the glow is added."""


class Bloom(ArrayFilter[BloomParams], type="bloom"):
    """Make highlights glow, by FFT, so that a wide glow costs little more than a narrow one.

    No light comes from outside the frame. Where the glow falls on transparent pixels, it raises their alpha.
    """

    def setup(self, ctx: NodeContext) -> None:
        self._radius: float | None = None

    def apply(self, pixels: Array) -> Array:
        xp, params, (height, width) = namespace(pixels), self.params, pixels.shape[:2]
        if params.radius != self._radius:
            self._prepare(pixels, params.radius)
        colour = colour_of(pixels).transpose(2, 0, 1)
        alpha = pixels[..., 3] if has_alpha(self.image) else None
        bright = finite(xp.maximum(colour - params.threshold * (1 if alpha is None else alpha), 0))
        glow = convolve(bright, self._spectrum, self._shape)[:, :height, :width] * params.strength
        # The FFT's rounding leaves a haze over the whole frame, which would give colour to transparent pixels.
        glow *= glow > 1e-6
        colour += glow
        if alpha is not None:
            alpha += (1 - alpha) * xp.minimum(xp.maximum(xp.maximum(glow[0], glow[1]), glow[2]), 1)
        return pixels

    def _prepare(self, pixels: Array, radius: float) -> None:
        xp, sides, reach = namespace(pixels), pixels.shape[:2], math.ceil(_REACH * radius)
        self._radius = radius
        self._shape = padded_shape(pixels, [side + min(reach, side - 1) for side in sides])
        rows, columns = (
            xp.asarray(_spectra(radius, reach, side, padded)) for side, padded in zip(sides, self._shape, strict=True)
        )
        columns = columns[:, : self._shape[1] // 2 + 1]
        self._spectrum = (rows[:, :, None] * columns[:, None, :]).mean(axis=0)


def _spectra(radius: float, reach: int, side: int, padded: int) -> np.ndarray[Any, Any]:
    """The spectrum of each Gaussian along one axis. They are real, since a Gaussian is even."""
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * np.square(offsets / np.maximum(np.multiply(_WIDTHS, radius), 1e-3)[:, None]))
    weights /= weights.sum(axis=1, keepdims=True)
    kernels, inside = np.zeros((len(_WIDTHS), padded)), abs(offsets) < side
    kernels[:, offsets[inside]] = weights[:, inside]
    return np.fft.fft(kernels).real.astype(np.float32)

"""`bloom`."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from crossframe import Array, NodeContext, Params

from .._layout import OF_HEIGHT
from .._values import NonNegative, has_alpha
from ._base import KernelFilter, colour_of, finite
from ._glow import FourierGlow, Spectrum, TiledGlow


class BloomParams(Params):
    threshold: NonNegative = 0.7
    """Only the part of each channel above this level glows."""
    radius: Annotated[float, Field(ge=0, le=4096), OF_HEIGHT] = 16
    """The glow's width in pixels. The glow is the mean of three Gaussians, whose sigmas are this radius, half of it and
    a quarter of it."""
    strength: NonNegative = 1
    """How much of the glow is added."""


class Bloom(KernelFilter[BloomParams], type="bloom"):
    """Make highlights glow.

    A wide glow costs little more than a narrow one. No light comes from outside the frame. Where the glow falls on
    transparent pixels, it raises their alpha.

    Example:
        nodes:
          night: {type: solid, color: "#0b1026"}
          sign:  {type: text, input: night, text: OPEN, font_size: 35%, color: "#ff8ad8"}
          neon:  {type: bloom, input: sign, threshold: 0.4, radius: 8%, strength: 2.5}
    """

    may_overwrite_input = True

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        self._radius: float | None = None
        self._tiled: TiledGlow | None = None

    def apply(self, pixels: Array) -> Array:
        params, (height, width) = self.params, pixels.shape[:2]
        if params.radius != self._radius:
            self._radius, self._spectrum = params.radius, Spectrum(pixels, params.radius)
        colour = colour_of(pixels).transpose(2, 0, 1)
        alpha = pixels[..., 3] if has_alpha(self.image) else None
        bright = finite(np.maximum(colour - params.threshold * (1 if alpha is None else alpha), 0))
        glow = self._spectrum.convolve(bright)[:, :height, :width] * params.strength
        # The FFT's rounding leaves a haze over the whole frame, which would give colour to transparent pixels.
        glow *= glow > 1e-6
        colour += glow
        if alpha is not None:
            alpha += (1 - alpha) * np.minimum(np.maximum(np.maximum(glow[0], glow[1]), glow[2]), 1)
        return pixels

    def launch(self, source: Array, target: Array) -> None:
        params = self.params
        if params.radius != self._radius:
            self._radius, self._glow = params.radius, self._glow_for(source, target, params.radius)
        self._glow.add(source, target, np.float32(params.threshold), np.float32(params.strength))

    def _glow_for(self, source: Array, target: Array, radius: float) -> TiledGlow | FourierGlow:
        if not TiledGlow.suits(source, target, radius):
            return FourierGlow(self.kernels, source, radius)
        self._tiled = self._tiled or TiledGlow(self.kernels, source)
        self._tiled.set_radius(radius)
        return self._tiled

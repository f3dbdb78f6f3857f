"""`morphology`."""

from __future__ import annotations

import math
from typing import Literal

from pydantic import Field

from crossframe import Array, Params, namespace

from ._base import ArrayFilter

_STEPS = {
    "dilate": ("maximum",),
    "erode": ("minimum",),
    "open": ("minimum", "maximum"),
    "close": ("maximum", "minimum"),
}


class MorphologyParams(Params):
    operation: Literal["dilate", "erode", "open", "close"] = "dilate"
    """`dilate` grows what is bright or opaque and `erode` shrinks it. `open` removes specks, `close` fills holes."""
    radius: int = Field(1, ge=0, le=256)
    """In pixels."""
    shape: Literal["disk", "square"] = "disk"
    """Of the neighbourhood."""


class Morphology(ArrayFilter[MorphologyParams], type="morphology"):
    """Grow or shrink shapes, by the greatest or least value of each channel near the pixel."""

    keeps_labels = True

    def apply(self, pixels: Array) -> Array:
        for extreme in _STEPS[self.params.operation]:
            pixels = self._spread(pixels, extreme)
        return pixels

    def _spread(self, pixels: Array, extreme: str) -> Array:
        """A disk is a union of rectangles, and each is made from the last, so the cost grows only with the radius."""
        xp, radius = namespace(pixels), self.params.radius
        line = getattr(namespace(pixels, scipy="ndimage"), f"{extreme}_filter1d")

        def widen(array: Array, by: int, axis: int) -> Array:
            return line(array, 2 * by + 1, axis=axis, mode="nearest") if by else array

        result, reached = None, 0
        for y in range(radius, -1, -1) if self.params.shape == "disk" else ():
            half = math.isqrt(radius**2 - y**2)
            pixels, reached = widen(pixels, half - reached, 1), half
            result = pixels if result is None else getattr(xp, extreme)(widen(result, 1, 0), pixels)
        return widen(widen(pixels, radius, 1), radius, 0) if result is None else result

"""`median`."""

from __future__ import annotations

from pydantic import Field

from crossframe import Array, Params, namespace

from ._base import ArrayFilter


class MedianParams(Params):
    radius: int = Field(1, ge=0, le=15)
    """1 is a square of 3x3 pixels, 2 of 5x5. The cost grows quickly with it."""


class Median(ArrayFilter[MedianParams], type="median"):
    """Give each channel the median of a square round the pixel, which removes specks and keeps edges."""

    keeps_labels = True

    def apply(self, pixels: Array) -> Array:
        side = 2 * self.params.radius + 1
        size = (side, side, 1)[: pixels.ndim]
        return namespace(pixels, scipy="ndimage").median_filter(pixels, size, mode="nearest") if side > 1 else pixels

"""`morphology`."""

from __future__ import annotations

import functools
import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from crossframe import Array, NodeContext, Params, format_for, namespace

from .._layout import OF_HEIGHT
from ._base import KernelFilter
from ._kernels import Kernels

_STEPS = {
    "dilate": ("maximum",),
    "erode": ("minimum",),
    "open": ("minimum", "maximum"),
    "close": ("maximum", "minimum"),
}
_MAX_TILED_RADIUS = 10
"""The pixels round a tile must fit into shared memory."""
_RUN = 8


class MorphologyParams(Params):
    operation: Literal["dilate", "erode", "open", "close"] = "dilate"
    """`dilate` grows what is bright or opaque and `erode` shrinks it. `open` removes specks, `close` fills holes."""
    radius: Annotated[int, Field(ge=0, le=256), OF_HEIGHT] = 1
    """How far the neighbourhood reaches, in pixels."""
    shape: Literal["disk", "square"] = "disk"
    """The shape of the neighbourhood."""


class Morphology(KernelFilter[MorphologyParams], type="morphology"):
    """Grow or shrink the shapes in a mask or a picture.

    Each channel takes the greatest or the least value near the pixel.

    Example:
        nodes:
          black: {type: solid}
          word:  {type: text, input: black, text: Grow, font_size: 45%}
          bold:  {type: morphology, input: word, operation: dilate, radius: 2%}
    """

    keeps_labels = True

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        self._between = self.image.replace(format=format_for("float32", self.image.format.channels), premultiplied=True)
        self._two_steps = Kernels(self.image, self._between), Kernels(self._between, self.target)
        self._centres: dict[tuple[int, str], Array] = {}

    def apply(self, pixels: Array) -> Array:
        for extreme in _STEPS[self.params.operation]:
            pixels = self._spread(pixels, extreme)
        return pixels

    def _spread(self, pixels: Array, extreme: str) -> Array:
        """A disk is a union of rectangles, and each is made from the last, so the cost grows only with the radius."""
        radius = self.params.radius
        line = getattr(namespace(pixels, scipy="ndimage"), f"{extreme}_filter1d")

        def widen(array: Array, by: int, axis: int) -> Array:
            return line(array, 2 * by + 1, axis=axis, mode="nearest") if by else array

        result, reached = None, 0
        for y in range(radius, -1, -1) if self.params.shape == "disk" else ():
            half = math.isqrt(radius**2 - y**2)
            pixels, reached = widen(pixels, half - reached, 1), half
            result = pixels if result is None else getattr(np, extreme)(widen(result, 1, 0), pixels)
        return widen(widen(pixels, radius, 1), radius, 0) if result is None else result

    def launch(self, source: Array, target: Array) -> None:
        first, *second = _STEPS[self.params.operation]
        if second:
            between = self._floats()
            self._step(self._two_steps[0], source, between, first == "maximum")
            self._step(self._two_steps[1], between, target, first != "maximum")
        else:
            self._step(self.kernels, source, target, first == "maximum")

    def _floats(self) -> Array:
        return self.xp.empty(self.image.shape, np.float32)

    def _step(self, kernels: Kernels, source: Array, target: Array, grows: bool) -> None:
        radius, shape, size = self.params.radius, self.params.shape, kernels.size
        if radius <= _MAX_TILED_RADIUS:
            tiled = kernels.get("morphology.cu", "filter", RADIUS=radius, RUN=_RUN, GROWS=grows, DISK=shape == "disk")
            tiled(kernels.tiles(32, 4 * _RUN), (32, 4, self.image.format.channels), (source, target, *size))
            return
        half = math.isqrt(2 * radius - 1)
        if (radius, shape) not in self._centres:
            self._centres[radius, shape] = self.xp.asarray(_cover(radius, shape, half))
        lines, squares, centres = self._floats(), self._floats(), self._centres[radius, shape]
        for name, arguments in (
            ("rows", (source, lines, *size, np.int32(half))),
            ("columns", (lines, squares, *size, np.int32(half))),
            ("cover", (source, squares, target, *size, centres, np.int32(len(centres)), np.int32(radius))),
        ):
            kernels.get("morphology_wide.cu", name, GROWS=grows)(kernels.tiles(32, 16), (32, 16), arguments)


@functools.cache
def _cover(radius: int, shape: str, half: int) -> np.ndarray[Any, Any]:
    """The centres of squares, `2 * half + 1` pixels wide, that make up the shape but for its ends on the two axes.

    `half` may be at most half the width of a disk's second row. Each square is put into the outermost gap of one
    quarter of the shape, and is mirrored into the others.
    """
    y, x = np.ogrid[: radius + 1, : radius + 1]
    gaps = x * x + y * y + 1
    if shape == "disk":
        gaps[gaps > radius * radius + 1] = gaps[0, -1] = gaps[-1, 0] = 0
    centres: set[tuple[int, int]] = set()
    while gaps.any():
        row, column = (max(int(at) - half, 0) for at in np.unravel_index(gaps.argmax(), gaps.shape))
        gaps[max(row - half, 0) : row + half + 1, max(column - half, 0) : column + half + 1] = 0
        centres |= {(down, across) for down in (row, -row) for across in (column, -column)}
    return np.array([centre[::-1] for centre in sorted(centres)], np.int32)

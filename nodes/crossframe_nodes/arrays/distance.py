"""`distance`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from crossframe import FORMATS, MAX_FRAME_SIDE, Array, Frame, Image, Node, NodeContext, Params, namespace, store

from .._layout import OF_HEIGHT
from .._values import Number, same_size
from ._base import load, luma
from ._kernels import Kernels

_KERNELS = ("mark", "columns", "rows")


class DistanceParams(Params):
    mode: Literal["outside", "inside", "signed"] = "outside"
    """`outside` measures to the nearest pixel of the shape, and `inside` to the nearest pixel that is not in the shape.
    `signed` is `outside` minus `inside`."""
    channel: Literal["luma", "alpha"] = "luma"
    """What marks the shape. Luma is multiplied by alpha. A mask's one channel serves as either."""
    threshold: Number = 0.5
    """A pixel belongs to the shape where `channel` is above this level."""
    unit: Annotated[float, Field(ge=1e-6, le=1e9), OF_HEIGHT] = 1
    """The distance, in pixels, that is given as 1."""


class Distance(Node[DistanceParams], type="distance"):
    """Measure each pixel's distance from a shape.

    The result is the exact Euclidean distance, as `r32f` data. Where there is nothing to measure to, the distance is
    the frame's diagonal.

    Example:
        nodes:
          word:  {type: text, text: Far, font_size: 50%}
          field: {type: distance, input: word, channel: alpha, unit: 30%}
    """

    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        self._image = ctx.inputs[0]
        return same_size(ctx, format=FORMATS["r32f"], colorspace="data")

    def setup(self, ctx: NodeContext) -> None:
        self._xp, self._kernels = ctx.xp, Kernels(self._image, ctx.outputs[0])

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._xp is not np:
            self._launch(inputs[0], outputs[0])
            return
        params, pixels = self.params, load(inputs[0], self._image, premultiplied=True)
        shape = (pixels[..., 3] if params.channel == "alpha" and pixels.ndim == 3 else luma(pixels)) > params.threshold
        result = _distance_to(~shape if params.mode == "inside" else shape)
        if params.mode == "signed":
            result -= _distance_to(~shape)
        store(outputs[0], result / params.unit)

    def _launch(self, source: Array, target: Array) -> None:
        params, kernels, (width, height) = self.params, self._kernels, self._image.size
        sides, bands, size = 1 + (params.mode == "signed"), kernels.tiles(64, 32), kernels.size
        marks, squares = self._xp.empty((bands[1], width), np.uint32), self._xp.empty((sides, height, width), np.int32)
        mark, columns, rows = (kernels.get("distance.cu", name, MAX_SIDE=MAX_FRAME_SIDE) for name in _KERNELS)
        mark(bands, (64,), (source, marks, *size, np.int32(params.channel == "alpha"), np.float32(params.threshold)))
        columns((*bands, sides), (64,), (marks, squares, *size, np.int32(params.mode == "inside")))
        diagonal = np.float32(math.hypot(width, height))
        rows((height, 1, sides), (256,), (squares, target, *size, diagonal, np.float32(params.unit)))


def _distance_to(targets: Array) -> Array:
    if not targets.any():
        return np.full(targets.shape, math.hypot(*targets.shape), np.float32)
    return namespace(targets, scipy="ndimage").distance_transform_edt(~targets).astype(np.float32)

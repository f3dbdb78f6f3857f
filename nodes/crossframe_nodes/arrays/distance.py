"""`distance`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from crossframe import FORMATS, Array, Frame, Image, Node, NodeContext, Params, namespace, store

from .._values import Number, same_size
from ._base import load, luma


class DistanceParams(Params):
    mode: Literal["outside", "inside", "signed"] = "outside"
    """`outside` measures to the nearest pixel of the shape, and `inside` to the nearest that is not of it. `signed`
    is the first less the second."""
    channel: Literal["luma", "alpha"] = "luma"
    """What marks the shape. Luma is multiplied by alpha. A mask's one channel serves as either."""
    threshold: Number = 0.5
    """The shape is where that is above this."""
    unit: float = Field(1, ge=1e-6, le=1e9)
    """The distance, in pixels, that is given as 1."""


class Distance(Node[DistanceParams], type="distance"):
    """The exact Euclidean distance of each pixel from a shape, as `r32f` data.

    Where there is nothing to measure to, the distance is the frame's diagonal.
    """

    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        self._image = ctx.inputs[0]
        return same_size(ctx, format=FORMATS["r32f"], colorspace="data")

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        params, pixels = self.params, load(inputs[0], self._image, premultiplied=True)
        shape = (pixels[..., 3] if params.channel == "alpha" and pixels.ndim == 3 else luma(pixels)) > params.threshold
        result = _distance_to(~shape if params.mode == "inside" else shape)
        if params.mode == "signed":
            result -= _distance_to(~shape)
        store(outputs[0], result / params.unit)


def _distance_to(targets: Array) -> Array:
    xp, found, others = namespace(targets), targets.any(), ~targets
    others[0, 0] &= found  # neither library says what it does with no target at all
    distances = namespace(targets, scipy="ndimage").distance_transform_edt(others).astype(np.float32)
    return xp.where(found, distances, np.float32(math.hypot(*targets.shape)))

"""`transform`."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from crossframe import Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code

from .._effect import define
from .._layout import Offset
from .._values import Edge, Number, Pair, tagged
from ._tags import moved, size_in_own_pixels

_MOST_SAMPLES = 16
"""Along each axis of one pixel."""
_MOVES = ("scale", "rotate", "translate")


class TransformParams(Params):
    scale: Pair = (1, 1)
    """One factor, or [x, y]. A negative factor mirrors the picture."""
    rotate: Number = 0
    """The angle to turn by, in degrees clockwise."""
    translate: Offset = (0, 0)
    """How far to move right and down, in pixels: one length, or [x, y]."""
    center: Offset | None = None
    """The point of the input that scaling and rotation leave in place. By default its middle."""
    filter: Literal["bilinear", "nearest"] = "bilinear"
    """How pixels are sampled. Where the picture shrinks, `bilinear` takes up to 16x16 samples for each pixel."""
    edge: Edge = "transparent"
    """What shows outside the input: its nearest pixel, nothing, the picture again, or its mirror image."""


class Transform(PixelEffect[TransformParams], type="transform"):
    """Scale, rotate and move a picture, in that order.

    If the node has another `size` than its input, the picture starts in the middle of the new frame.

    Example:
        nodes:
          card:   {type: test_pattern}
          tilted: {type: transform, input: card, scale: 0.6, rotate: 15, translate: [10%, 0]}
    """

    pure = True
    measures_input = "0"

    def describe(self, ctx: NodeContext) -> Image:
        size_in_own_pixels(ctx)
        params, image = self.params, ctx.output()
        is_level = params.scale[1] == 1 and not params.rotate and not any(map(ctx.varies, _MOVES))
        down = params.translate[1] + (image.height - ctx.inputs[0].height) / 2
        image = moved(ctx, image, down if is_level else None)
        return tagged(image, alpha=True) if params.edge == "transparent" else image

    def code(self, ctx: NodeContext) -> list[Code]:
        return [define(NEAREST=int(self.params.filter == "nearest" or ctx.inputs[0].exact)), *super().code(ctx)]

    def uniforms(self) -> dict[str, Any]:
        params = self.params
        if min(map(abs, params.scale)) < 1e-5:
            return {"samples": (0, 0)}
        # Rounding makes quarter turns exact, so that they only move pixels.
        cos, sin = (round(function(math.radians(params.rotate)), 12) for function in (math.cos, math.sin))
        back = np.array([[cos, sin], [-sin, cos]]) / np.array(params.scale)[:, None]
        have, want = np.array(self.ctx.inputs[0].size), np.array(self.ctx.outputs[0].size)
        pivot = np.array(params.center) if params.center else have / 2
        return {
            "back": back.T,
            "from_pivot": pivot,
            "to_pivot": pivot + (want - have) / 2 + params.translate,
            "samples": np.clip(np.ceil(np.hypot(*back) - 0.1), 1, _MOST_SAMPLES),
        }

"""`gradient`."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from pydantic import Field

from crossframe import Image, NodeContext, Params, PixelEffect

from .._layout import Share, Shares
from .._values import Colour

MAX_COLOURS = 32


class GradientParams(Params):
    colors: list[Colour] = Field([(0, 0, 0, 1), (1, 1, 1, 1)], min_length=2, max_length=MAX_COLOURS)
    """The colours, in order from `start` to `end`."""
    stops: list[Share] | None = None
    """Where each colour stands, from 0 at `start` to 1 at `end`. By default they are evenly spaced."""
    shape: Literal["linear", "radial"] = "linear"
    """`linear` gives straight bands, and `radial` gives circles round `start`."""
    start: Shares | None = None
    """Where the blend begins, as [x, y] in fractions of the frame from its top left. By default the left edge, or for
    `radial` the middle."""
    end: Shares | None = None
    """Where the blend ends, as [x, y]. By default the right edge, or for `radial` a corner."""


class Gradient(PixelEffect[GradientParams], type="gradient"):
    """Fill the frame with a linear or radial blend of two or more colours.

    A transparent colour does not tint its neighbours.

    Example:
        nodes:
          dusk:
            type: gradient
            colors: ["#14213d", "#c9477b", "#ffb347"]
            stops: [0, 0.7, 1]
            start: [50%, 0%]
            end: [50%, 100%]
    """

    pure = True
    inputs = (0, 0)

    def describe(self, ctx: NodeContext) -> Image:
        stops, count = self.params.stops, len(self.params.colors)
        if stops is not None and len(stops) != count:
            raise ctx.error(f"there are {count} colours but {len(stops)} stops", "stops", fix="Give one for each.")
        if stops and stops != sorted(stops):
            raise ctx.error("the stops are out of order", "stops", fix="List them from the lowest to the highest.")
        return ctx.output()

    def uniforms(self) -> dict[str, Any]:
        params, size = self.params, self.ctx.outputs[0].size
        start, end = ((0, 0.5), (1, 0.5)) if params.shape == "linear" else ((0.5, 0.5), (1, 1))
        return {
            "count": len(params.colors),
            "stops": params.stops or np.linspace(0, 1, len(params.colors)),
            "start": np.multiply(params.start or start, size),
            "end": np.multiply(params.end or end, size),
        }

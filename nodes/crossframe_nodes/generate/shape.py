"""`shape`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat

from crossframe import Image, NodeContext, PixelEffect
from crossframe.gl import Code

from .._effect import AREA, define
from .._layout import OF_HEIGHT, OF_WIDTH, Anchored, Offset, Vertex, top_left
from .._light import paint_code
from .._values import Colour, Unit, coloured

MAX_POINTS = 256
_Length = Annotated[FiniteFloat, Field(ge=-1_000_000, le=1_000_000), AfterValidator(lambda length: max(length, 0))]
"""An easing that overshoots may take it below 0, where it counts as 0."""
_NOT_FOR = {"rectangle": ("points",), "ellipse": ("points", "radius"), "polygon": ("width", "height", "radius")}


class ShapeParams(Anchored):
    shape: Literal["rectangle", "ellipse", "polygon"] | None = None
    """What to draw. By default a rectangle, or with `points` a polygon."""
    width: Annotated[_Length, OF_WIDTH] | None = None
    """The shape's width. By default the frame's, less the margins. An ellipse with only one of `width` and `height` is
    a circle."""
    height: Annotated[_Length, OF_HEIGHT] | None = None
    """The shape's height. By default the frame's, less the margins."""
    radius: Annotated[_Length, OF_HEIGHT] = 0
    """The radius of a rectangle's corners. At half of the shorter side or more, the ends are half circles."""
    points: Annotated[list[Vertex], Field(min_length=3, max_length=MAX_POINTS)] | None = None
    """A polygon's corners, each as [x, y] in the frame. `position` or `anchor` moves the polygon by its bounding
    box."""
    position: Offset | None = None
    """Where the top left corner of the shape's bounding box goes, as [x, y]. By default a rectangle or an ellipse is in
    the middle."""
    color: Colour = (1, 1, 1, 1)
    """The colour of the fill. With `transparent`, only the outline shows."""
    outline: Annotated[_Length, OF_HEIGHT] = 0
    """The width of a line along the edge. It lies inside the shape, over the fill."""
    outline_color: Colour = (0, 0, 0, 1)
    """The colour of the outline."""
    feather: Annotated[_Length, OF_HEIGHT] = 0
    """The width over which the edge fades, half inside it and half outside."""
    opacity: Unit = 1
    """The opacity of the whole shape, from 0 to 1."""


class Shape(PixelEffect[ShapeParams], type="shape"):
    """Draw a rectangle, a rounded box, an ellipse or a polygon.

    The node draws over its input, or with no input on a transparent frame, which can serve as a mask for `composite`.

    Example:
        nodes:
          sky:  {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          band: {type: shape, input: sky, height: 20%, anchor: bottom, margin: 5%, radius: 5%, color: "#000a"}
          sun:  {type: shape, input: band, shape: ellipse, height: 40%, color: "#ffb347", outline: 2%}
    """

    inputs = (0, 1)
    pure = True
    fixed = ("shape",)

    def describe(self, ctx: NodeContext) -> Image:
        params = self.params
        self._kind = kind = params.shape or ("polygon" if params.points else "rectangle")
        if kind == "polygon" and not params.points:
            raise ctx.error(
                "a polygon needs `points`", "shape", fix="For example: `[[50%, 0], [100%, 100%], [0, 100%]]`."
            )
        for key in _NOT_FOR[kind]:
            if getattr(params, key) or ctx.varies(key):
                sizing = "`points`" if kind == "polygon" else "`width` and `height`"
                raise ctx.error(
                    f"`shape: {kind}` has no `{key}`", key, fix=f"Remove it. It is drawn from its {sizing}."
                )
        return coloured(ctx, super().describe(ctx), params.color, params.outline_color)

    def code(self, ctx: NodeContext) -> list[Code]:
        facts = define(INPUTS=len(ctx.inputs), MAX_POINTS=MAX_POINTS, **{self._kind.upper(): 1})
        return [facts, Code.read(AREA), *paint_code(ctx), *super().code(ctx)]

    def uniforms(self) -> dict[str, Any]:
        params, frame = self.params, self.ctx.outputs[0].size
        if not params.points:
            size = self._size(frame)
            return {"corner": top_left(params, params.position, size, frame), "size": size}
        points = np.array(params.points)
        own, size = points.min(axis=0), tuple(np.ptp(points, axis=0))
        corner = top_left(params, params.position, size, frame) if params.position or params.anchor else own
        return {"corner": corner, "size": size, "points": points - own, "count": len(points)}

    def _size(self, frame: tuple[int, int]) -> tuple[float, ...]:
        params = self.params
        sides = params.width, params.height
        given = [side for side in sides if side is not None]
        if self._kind == "ellipse" and given:
            return given[0], given[-1]
        return tuple(
            max(frame[at] - 2 * params.margin[at], 0) if side is None else side for at, side in enumerate(sides)
        )

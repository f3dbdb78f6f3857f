"""`pad`."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from crossframe import Image, NodeContext

from .._layout import OF_HEIGHT, PLACING_KEYS, Anchored, Point, whole_top_left
from .._values import Colour, coloured, tagged
from ._place import Place
from ._tags import moved, size_in_own_pixels


class PadParams(Anchored):
    border: Annotated[int, Field(ge=0), OF_HEIGHT] | None = None
    """Pixels to add on every side, in place of `size`."""
    position: Point | None = None
    """Where the picture's top left corner goes, as [x, y]. By default the picture is in the middle."""
    color: Colour = (0, 0, 0, 0)
    """The colour of the added pixels."""


class Pad(Place[PadParams], type="pad"):
    """Add a border, or put a picture on a larger frame.

    The picture is not scaled. If it does not fit the node's `size`, it is cut off.

    Example:
        nodes:
          card:   {type: test_pattern}
          framed: {type: pad, input: card, border: 10%, color: "#14213d"}
    """

    fixed = ("border",)

    def describe(self, ctx: NodeContext) -> Image:
        size_in_own_pixels(ctx)
        border, source = self.params.border, ctx.inputs[0]
        if (ctx.size is None) == (border is None):
            raise ctx.error("a pad needs either `size` or `border`", fix="For example: `border: 16`.")
        image = ctx.output(width=source.width + 2 * (border or 0), height=source.height + 2 * (border or 0))
        image = coloured(ctx, image, self.params.color)
        _, top = whole_top_left(self.params, self.params.position, source.size, image.size)
        image = moved(ctx, image, None if any(map(ctx.varies, PLACING_KEYS)) else top)
        return tagged(image, alpha=True) if self.params.color[3] < 1 else image

    def uniforms(self) -> dict[str, Any]:
        source, output = self.ctx.inputs[0], self.ctx.outputs[0]
        return {"corner": whole_top_left(self.params, self.params.position, source.size, output.size)}

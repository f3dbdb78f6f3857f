"""`crop`."""

from __future__ import annotations

from typing import Any

from crossframe import Image, NodeContext

from .._layout import PLACING_KEYS, Anchored, Point, whole_top_left
from ._place import Place
from ._tags import moved, size_in_own_pixels


class CropParams(Anchored):
    position: Point | None = None
    """The top left corner of the part to keep, as [x, y]. By default the part is in the middle."""


class Crop(Place[CropParams], type="crop"):
    """Cut out a rectangle of the node's `size`.

    Animate `position` to pan across the picture.

    Example:
        nodes:
          card:   {type: test_pattern}
          middle: {type: crop, input: card, size: 50%, position: [20%, 30%]}
    """

    measures_input = "0"

    def describe(self, ctx: NodeContext) -> Image:
        size_in_own_pixels(ctx)
        if ctx.size is None:
            raise ctx.error("a crop needs a `size`", fix="For example: `size: 640x360`.")
        _, top = self._position(ctx)
        return moved(ctx, ctx.output(), None if any(map(ctx.varies, PLACING_KEYS)) else -top)

    def _position(self, ctx: NodeContext) -> tuple[int, int]:
        source, (width, height) = ctx.inputs[0], ctx.output().size
        x, y = whole_top_left(self.params, self.params.position, (width, height), source.size)
        if not (0 <= x <= source.width - width and 0 <= y <= source.height - height):
            raise ctx.error(
                f"{width}x{height} at [{x}, {y}] reaches outside the input, which is {source.width}x{source.height}",
                "position" if self.params.position else "margin" if any(self.params.margin) else "size",
                fix="Keep the rectangle inside it, or use `pad`, which fills what is missing.",
            )
        return x, y

    def uniforms(self) -> dict[str, Any]:
        x, y = self._position(self.ctx)
        return {"corner": (-x, -y)}

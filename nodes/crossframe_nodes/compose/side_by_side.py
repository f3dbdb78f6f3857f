"""`side_by_side`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from crossframe import Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code

from .._layout import OF_HEIGHT
from .._light import light_code, matching, paint_code
from .._values import Colour, centred, tagged
from ._inputs import common_format


class SideBySideParams(Params):
    columns: int | None = Field(None, ge=1)
    """How many pictures make a row. By default all of them; 1 stacks them."""
    gap: Annotated[int, Field(ge=0), OF_HEIGHT] = 0
    """The space between the pictures, in pixels."""
    color: Colour = (0, 0, 0, 1)
    """The colour of the gaps, and of the space round smaller pictures."""


class SideBySide(PixelEffect[SideBySideParams], type="side_by_side"):
    """Arrange pictures in a row, a column or a grid.

    The pictures are not scaled, and the result has a format that holds them all.

    Example:
        nodes:
          card: {type: test_pattern}
          grey: {type: adjust, input: card, saturation: 0}
          soft: {type: blur, input: card, sigma: 3%}
          back: {type: transform, input: card, scale: [-1, 1]}
          grid: {type: side_by_side, inputs: [card, grey, soft, back], columns: 2, gap: 4%}
    """

    pure = True
    inputs = (1, 16)
    fixed = ("columns", "gap")

    def describe(self, ctx: NodeContext) -> Image:
        if ctx.size:
            raise ctx.error("the size follows from the inputs", "size", fix="Use a `resize` node after this one.")
        images, gap = ctx.inputs, self.params.gap
        columns = min(self.params.columns or len(images), len(images))
        widths = [max(image.width for image in images[column::columns]) for column in range(columns)]
        heights = [max(image.height for image in images[at : at + columns]) for at in range(0, len(images), columns)]
        self._corners = []
        for index, image in enumerate(images):
            row, column = divmod(index, columns)
            x, y = centred(image.size, (widths[column], heights[row]))
            self._corners.append((x + sum(widths[:column]) + gap * column, y + sum(heights[:row]) + gap * row))
        image = ctx.output(
            width=sum(widths) + gap * (columns - 1),
            height=sum(heights) + gap * (len(heights) - 1),
            format=common_format(images),
            exact=all(image.exact for image in images),
        )
        return tagged(image, alpha=self.params.color[3] < 1 or any(each.tags.get("alpha", True) for each in images))

    def names(self, ctx: NodeContext) -> Sequence[str]:
        return [f"input{index}" for index in range(len(ctx.inputs))]

    def code(self, ctx: NodeContext) -> list[Code]:
        names = self.names(ctx)
        steps = {f"{name}_matched": matching(ctx, index) for index, name in enumerate(names)}
        lines = ["uniform vec4 color;", "vec4 effect(ivec2 p) {"]
        for name, image, corner in zip(names, ctx.inputs, self._corners, strict=True):
            at = f"p - ivec2{corner}"
            same = image.premultiplied == ctx.outputs[0].premultiplied and not steps[f"{name}_matched"]
            changed = f"from_straight(vec4({name}_matched({name}_straight({at}).rgb), {name}_straight({at}).a))"
            lines.append(f"if (inside({at}, {name}_size)) return {f'{name}_stored({at})' if same else changed};")
        own = Code("\n".join([*lines, "return from_straight(painted(color));", "}"]))
        return [*light_code(steps), *paint_code(ctx), own]

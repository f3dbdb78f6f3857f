"""`resize`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from crossframe import Frame, Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code, Texture

from .._effect import define
from .._light import paint_code
from .._values import Colour, coloured, tagged
from ._scaling import Filter, bars, between, rectangles
from ._tags import moved


class ResizeParams(Params):
    scale: float | None = Field(None, gt=0, le=16_384)
    """A factor, in place of `size`."""
    filter: Filter = "lanczos"
    """`lanczos` is the sharpest, but overshoots at hard edges. `area` averages what each new pixel covers."""
    fit: Literal["stretch", "contain", "cover"] = "stretch"
    """For another aspect ratio: `contain` fits the whole picture between bars, and `cover` crops it to fill."""
    color: Colour | None = None
    """Of the bars. By default black if the source file has no alpha, and otherwise transparent."""


class Resize(PixelEffect[ResizeParams], type="resize"):
    """Scale the picture to the node's `size`. Every filter but `nearest` widens when it shrinks, so nothing aliases."""

    pure = True
    fixed = ("scale",)

    def describe(self, ctx: NodeContext) -> Image:
        from crossframe.media import Fit

        params, source = self.params, ctx.inputs[0]
        if (ctx.size is None) == (params.scale is None):
            raise ctx.error("a resize needs either `size` or `scale`", fix="For example: `size: 1280x720`.")
        width, height = ctx.size or (max(1, round(side * (params.scale or 1))) for side in source.size)
        self._fit = Fit.of(source, (width, height), params.fit)
        image = coloured(ctx, ctx.output(width=width, height=height), params.color)
        image = tagged(image, alpha=True) if params.color and params.color[3] < 1 else image
        (_, scale), (_, top) = self._fit.mapping(source.size, image.size)
        image = moved(ctx, image, top if scale == 1 else None)
        return tagged(image, pixel_aspect=None) if ctx.size else image

    def code(self, ctx: NodeContext) -> list[Code]:
        nearest = self.params.filter == "nearest" or ctx.inputs[0].exact
        return [define(NEAREST=int(nearest)), *paint_code(ctx), *super().code(ctx)]

    def build(self, ctx: NodeContext) -> None:
        source, output, code = ctx.inputs[0], ctx.outputs[0], self.code(ctx)
        self._between = ctx.own(Texture(ctx.gl, half := between(source, output)))
        self.add_pass([define(AXIS=0), *code], {"source": source}, half)
        self.add_pass([define(AXIS=1), *code], {"source": half}, output)

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run(inputs, self._between)
        self.passes[1].run([self._between], output)

    def uniforms(self) -> dict[str, Any]:
        source, output = self.ctx.inputs[0], self.ctx.outputs[0]
        return {"color": bars(source, self.params.color), **rectangles(self._fit, source, output)}

"""`resize`."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from crossframe import Image, NodeContext, Params
from crossframe.gl import Code

from .._effect import Separable, define
from .._values import Colour, centred, coloured, tagged


class ResizeParams(Params):
    scale: float | None = Field(None, gt=0, le=16_384)
    """A factor, in place of `size`."""
    filter: Literal["lanczos", "bilinear", "area", "nearest"] = "lanczos"
    """`lanczos` is the sharpest, but overshoots at hard edges. `area` averages what each new pixel covers."""
    fit: Literal["stretch", "contain", "cover"] = "stretch"
    """For another aspect ratio: `contain` fits the whole picture between bars, and `cover` crops it to fill."""
    color: Colour | None = None
    """Of the bars. By default black if the source file has no alpha, and otherwise transparent."""


class Resize(Separable[ResizeParams], type="resize"):
    """Scale the picture to the node's `size`. Every filter but `nearest` widens when it shrinks, so nothing aliases."""

    fixed = ("scale",)

    def describe(self, ctx: NodeContext) -> Image:
        from crossframe.media import Fit

        params, source = self.params, ctx.inputs[0]
        if (ctx.size is None) == (params.scale is None):
            raise ctx.error("a resize needs either `size` or `scale`", fix="For example: `size: 1280x720`.")
        width, height = ctx.size or (max(1, round(side * (params.scale or 1))) for side in source.size)
        self._fit = Fit.of(source, (width, height), params.fit)
        self._bars = params.color or (0, 0, 0, 0 if source.tags.get("alpha", True) or source.exact else 1)
        image = coloured(ctx, ctx.output(width=width, height=height), params.color)
        image = tagged(image, alpha=True) if params.color and params.color[3] < 1 else image
        return tagged(image, pixel_aspect=None) if ctx.size else image

    def code(self, ctx: NodeContext) -> list[Code]:
        return [define(NEAREST=int(self.params.filter == "nearest" or ctx.inputs[0].exact)), *super().code(ctx)]

    def uniforms(self) -> dict[str, Any]:
        fit = self._fit
        return {
            "color": self.params.color or self._bars,
            "from_corner": centred(fit.crop, self.ctx.inputs[0].size),
            "from_size": fit.crop,
            "to_corner": centred(fit.scaled, self.ctx.outputs[0].size),
            "to_size": fit.scaled,
        }

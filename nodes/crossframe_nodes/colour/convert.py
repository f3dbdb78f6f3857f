"""`convert`."""

from __future__ import annotations

from crossframe import Image, NodeContext, Params
from crossframe.gl import Code

from .._effect import define
from ._ocio import ColourEffect, conversion, converted


class ConvertParams(Params):
    premultiplied: bool | None = None
    """Whether the result's colour is multiplied by its alpha. By default as in the input."""


class Convert(ColourEffect[ConvertParams], type="convert"):
    """Convert the values to the node's `colorspace` and `format`, where other nodes would only label them.

    Names other than `srgb` and `linear` are OpenColorIO's. `data` is never converted. Linear light needs more than 8
    bits: give it `format: rgba16f`.
    """

    fixed = ("premultiplied",)

    def describe(self, ctx: NodeContext) -> Image:
        source, asked = ctx.inputs[0], self.params.premultiplied
        if not (ctx.colorspace or ctx.format) and asked is None:
            raise ctx.error("a convert needs a `colorspace`, a `format` or `premultiplied`")
        image = converted(ctx, premultiplied=source.premultiplied if asked is None else asked)
        self.steps = conversion(ctx, source.colorspace, image.colorspace)
        return image if self.steps else image.replace(tags=source.tags)

    def code(self, ctx: NodeContext) -> list[Code]:
        same = not self.steps and ctx.inputs[0].premultiplied == ctx.outputs[0].premultiplied
        return [define(UNCHANGED=same), *super().code(ctx)]

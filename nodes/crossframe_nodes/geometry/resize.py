"""`resize`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from crossframe import Frame, Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code, Texture

from .._effect import define
from .._light import paint_code
from .._values import Colour, coloured, refuse_labels, tagged
from ._scaling import Filter, bars, between, rectangles
from ._tags import moved
from ._thumbnail import Thumbnail, thumbnail_size

_HERE = Path(__file__).parent


class ResizeParams(Params):
    scale: float | None = Field(None, gt=0, le=16_384)
    """A factor to scale by, in place of `size`."""
    filter: Filter = "lanczos"
    """`lanczos` is the sharpest, but overshoots at hard edges. `area` averages what each new pixel covers."""
    fit: Literal["stretch", "contain", "cover"] = "stretch"
    """For another aspect ratio: `contain` fits the whole picture between bars, and `cover` crops it to fill."""
    bars: Literal["color", "blur"] = "color"
    """`blur` fills the bars with a blurred, enlarged copy of the picture. `fit` is then `contain` by default."""
    color: Colour | None = None
    """The colour of the bars. By default black if the source file has no alpha, and otherwise transparent. Over blurred
    bars the colour is a tint: "#0006" dims them."""


class Resize(PixelEffect[ResizeParams], type="resize"):
    """Scale a picture to the node's `size`.

    Every filter but `nearest` widens when the picture shrinks, so nothing aliases. With `fit` or `bars` and no `size`,
    the result has the pipeline's size.

    Example:
        nodes:
          card:   {type: test_pattern}
          square: {type: resize, input: card, size: 360x360, fit: contain, color: "#1d4e89"}
    """

    pure = True
    fixed = ("scale",)

    def describe(self, ctx: NodeContext) -> Image:
        from crossframe.media import Fit

        params, source = self.params, ctx.inputs[0]
        fills = ctx.size is None and params.scale is None and bool(params.model_fields_set & {"fit", "bars"})
        size = ctx.default.size if fills else ctx.size
        if (size is None) == (params.scale is None):
            raise ctx.error("a resize needs either `size` or `scale`", fix="For example: `size: 1280x720`.")
        width, height = size or (max(1, round(side * (params.scale or 1))) for side in source.size)
        blurs = params.bars == "blur"
        mode = "contain" if blurs and "fit" not in params.model_fields_set else params.fit
        self._fit = Fit.of(source, (width, height), mode)
        if blurs:
            refuse_labels(ctx)
        image = coloured(ctx, ctx.output(width=width, height=height), params.color)
        image = tagged(image, alpha=True) if params.color and params.color[3] < 1 and not blurs else image
        (_, scale), (_, top) = self._fit.mapping(source.size, image.size)
        image = moved(ctx, image, top if scale == 1 else None)
        return tagged(image, pixel_aspect=None) if size else image

    def code(self, ctx: NodeContext) -> list[Code]:
        nearest = self.params.filter == "nearest" or ctx.inputs[0].exact
        return [define(NEAREST=int(nearest)), *paint_code(ctx), *super().code(ctx)]

    def build(self, ctx: NodeContext) -> None:
        source, output, code = ctx.inputs[0], ctx.outputs[0], self.code(ctx)
        self._between = ctx.own(Texture(ctx.gl, half := between(source, output)))
        self.add_pass([define(AXIS=0), *code], {"source": source}, half)
        has_backdrop = self.params.bars == "blur" and self._fit.scaled != output.size
        self._backdrop = self._blurred(ctx) if has_backdrop else None
        if self._backdrop:
            code = [define(AXIS=1, effect="scaled"), *code, Code("#undef effect"), Code.read(_HERE / "bars.glsl")]
            self.add_pass(code, {"source": half, "backdrop": self._backdrop.image}, output)
        else:
            self.add_pass([define(AXIS=1), *code], {"source": half}, output)

    def _blurred(self, ctx: NodeContext) -> Thumbnail:
        """A thumbnail's size is the same for any frame of one shape, and so the blur grows with the frame."""
        from crossframe.media import Fit

        size = ctx.outputs[0].size
        thumbnail = Thumbnail(self, Fit(Fit.of(ctx.inputs[0], size, "cover").crop, thumbnail_size(size)))
        for axis in (0, 1):
            thumbnail.add_step([define(AXIS=axis), Code.read(_HERE / "soften.glsl")], thumbnail.image)
        return thumbnail

    def takes_slot(self, index: int) -> bool:
        return (not self._backdrop or self._backdrop.takes_slot()) and super().takes_slot(index)

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run(inputs, self._between)
        if self._backdrop:
            self._backdrop.update(inputs[0])
        self.passes[1].run([self._between, self._backdrop.texture] if self._backdrop else [self._between], output)

    def uniforms(self) -> dict[str, Any]:
        source, output = self.ctx.inputs[0], self.ctx.outputs[0]
        color = self.params.color or (0, 0, 0, 0) if self._backdrop else bars(source, self.params.color)
        return {"color": color, **rectangles(self._fit, source, output)}

"""`Thumbnail`: a small copy of a node's input, for what needs the mean of many pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crossframe import Image, PixelEffect
from crossframe.gl import Code, PixelPass, Texture

from .._effect import define
from .._light import paint_code
from ._scaling import SCALING, between, rectangles

if TYPE_CHECKING:
    from crossframe.media import Fit

_LONGER_SIDE = 128
_AREA_FILTER = Code("#undef FILTER_LANCZOS\n#define FILTER_AREA 1")


def thumbnail_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(side * _LONGER_SIDE / max(size)), 1) for side in size)
    return width, height


class Thumbnail:
    """The `crop` of `fit` at the size `scaled`, premultiplied. Its passes are not among the node's own."""

    def __init__(self, node: PixelEffect[Any], fit: Fit) -> None:
        self._node, source = node, node.ctx.inputs[0]
        half = between(source, node.ctx.outputs[0]).replace(width=fit.scaled[0])
        self.image = half.replace(height=fit.scaled[1])
        self._steps: list[tuple[PixelPass, Texture]] = []
        code = [_AREA_FILTER, define(NEAREST=0), *paint_code(node.ctx), Code.read(SCALING)]
        for axis, image in enumerate((half, self.image)):
            added = self.add_step([define(AXIS=axis), *code], image)
            for name, value in rectangles(fit, source, self.image).items():
                added.set(name, value)

    def add_step(self, code: Sequence[Code], image: Image) -> PixelPass:
        """One more pass, whose `source` is the result so far."""
        node = self._node
        node.add_pass(code, {"source": self.texture.image if self._steps else node.ctx.inputs[0]}, image)
        self._steps.append((node.passes.pop(), node.ctx.own(Texture(node.ctx.gl, image))))
        return self._steps[-1][0]

    @property
    def texture(self) -> Texture:
        return self._steps[-1][1]

    def takes_slot(self) -> bool:
        return self._steps[0][0].takes_slot(0)

    def update(self, source: Any) -> None:
        for step, target in self._steps:
            step.run([source], target)
            source = target

"""What several GLSL effects share: switches for their code, and two passes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from crossframe import Frame, NodeContext, Params, PixelEffect, format_for
from crossframe.gl import Code, Texture

from ._values import has_alpha

P = TypeVar("P", bound=Params)


def define(**values: object) -> Code:
    return Code("\n".join(f"#define {name} {str(value).lower()}" for name, value in values.items()))


class Separable(PixelEffect[P]):
    """Two passes of the same code: along `AXIS` 0 into a premultiplied texture, then along `AXIS` 1."""

    pure = True
    reads_original: ClassVar[bool] = False
    """The second pass also gets the node's input, as `original`."""

    def build(self, ctx: NodeContext) -> None:
        source, output = ctx.inputs[0], ctx.outputs[0]
        # Half floats keep more than 8-bit frames need, unless a difference from the original is then amplified.
        shallow = source.format.dtype == output.format.dtype == "uint8" and not self.reads_original
        format = format_for("float16" if shallow else "float32", source.format.channels)
        between = source.replace(width=output.width, format=format, premultiplied=has_alpha(source))
        self._between = ctx.own(Texture(ctx.gl, between))
        code = self.code(ctx)
        self.add_pass([define(AXIS=0), *code], {"source": source}, between)
        original = {"original": source} if self.reads_original else {}
        self.add_pass([define(AXIS=1), *code], {"source": between, **original}, output)

    def takes_slot(self, index: int) -> bool:
        return super().takes_slot(index) and (not self.reads_original or self.passes[1].takes_slot(1))

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run(inputs, self._between)
        self.passes[1].run([self._between, *inputs] if self.reads_original else [self._between], output)

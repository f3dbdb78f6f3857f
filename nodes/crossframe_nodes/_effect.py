"""What several GLSL effects share: switches for their code, and two passes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from crossframe import Frame, NodeContext, Params, PixelEffect, format_for
from crossframe.gl import Code, Texture

from ._values import has_alpha

P = TypeVar("P", bound=Params)


def define(**values: object) -> Code:
    return Code("\n".join(f"#define {name} {str(value).lower()}" for name, value in values.items()))


class Separable(PixelEffect[P]):
    """Two passes of the same code: along `AXIS` 0 into a premultiplied texture, then along `AXIS` 1."""

    pure = True

    def build(self, ctx: NodeContext) -> None:
        source, output = ctx.inputs[0], ctx.outputs[0]
        # Half floats keep more than 8-bit frames need.
        shallow = source.format.dtype == output.format.dtype == "uint8"
        format = format_for("float16" if shallow else "float32", source.format.channels)
        between = source.replace(width=output.width, format=format, premultiplied=has_alpha(source))
        self._between = ctx.own(Texture(ctx.gl, between))
        code = self.code(ctx)
        self.add_pass([define(AXIS=0), *code], {"source": source}, between)
        self.add_pass([define(AXIS=1), *code], {"source": between}, output)

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run(inputs, self._between)
        self.passes[1].run([self._between], output)

"""`python`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from crossframe import FORMATS, Array, Colorspace, FormatName, Frame, Image, Node, NodeContext, Params, Size, UserCode

from ._function import Function


class Output(Params):
    size: Size | None = None
    format: FormatName | None = None
    colorspace: Colorspace | None = None

    def applied_to(self, image: Image) -> Image:
        width, height = self.size or image.size
        format = FORMATS[self.format] if self.format else image.format
        return image.replace(width=width, height=height, format=format, colorspace=self.colorspace or image.colorspace)


class PythonParams(Params):
    function: UserCode
    """`effects.py:edges` or `package.module:edges`: a function, or a class whose instance keeps state."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Passed by name, and checked against the signature."""
    input_format: FormatName | None = None
    """What the inputs arrive as. By default float32; the input's own format is the fastest."""
    outputs: list[str] | dict[str, Output | None] | None = None
    """The keys of the dict that it returns, each with a `size`, `format` or `colorspace` if need be. With `[]` it
    returns nothing, and runs as an output of the pipeline."""


class Python(Node[PythonParams], type="python"):
    """Run a Python function on CuPy arrays, or on NumPy arrays without a GPU."""

    inputs = (0, None)
    fixed = ("function", "input_format", "outputs")

    def describe(self, ctx: NodeContext) -> dict[str, Image]:
        params = self.params
        self._function = Function(ctx, params.function, "function", params.params, params.input_format)
        self.history = None if self._function.stateful else 0
        declared = [""] if params.outputs is None else params.outputs
        outputs = declared if isinstance(declared, dict) else dict.fromkeys(declared)
        self._names = list(outputs)
        return {name: (output or Output()).applied_to(ctx.output()) for name, output in outputs.items()}

    def setup(self, ctx: NodeContext) -> None:
        self._function.start()

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._function.run(frame, self.params.params, inputs, dict(zip(self._names, outputs, strict=True)))

"""`python`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from crossframe import Array, ArrayKeys, ArrayType, FormatName, Frame, Image, Measured, Node, NodeContext, UserCode

from .._outputs import Outputs, declared_outputs
from ._linked import LinkedFunction

_Offset = Annotated[int, Field(ge=-256, le=256), Measured("frames")]


class PythonParams(ArrayKeys):
    function: UserCode
    """`effects.py:edges` or `package.module:edges`: a function, or a class whose instance keeps state."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Passed by name, and checked against the signature."""
    input_format: FormatName | None = None
    """What pictures arrive as. By default float32; the input's own format is the fastest."""
    outputs: Outputs = None
    """The keys of the dict that it returns. A picture may have a `size`, `format` or `colorspace`; an array has a
    `shape` or a `dtype`. With `[]` it returns nothing, and runs as an output of the pipeline."""
    batch: int | None = Field(None, ge=1, le=1024)
    """Call it with this many frames at once, stacked."""
    pure: bool = False
    """The result depends on the inputs and `params` alone, so for inputs that never change it is computed once."""
    offsets: list[_Offset] | None = Field(None, min_length=1, max_length=513)
    """Each input arrives as a stack of its frames at these distances, as in [-1, 0, 1], clamped at the ends."""


class Python(Node[PythonParams], type="python"):
    """Run a Python function on CuPy arrays, or on NumPy arrays without a GPU."""

    inputs = (0, None)
    fixed = tuple(PythonParams.model_fields.keys() - {"params"})
    takes_arrays = True

    def describe(self, ctx: NodeContext) -> dict[str, Image | ArrayType]:
        params = self.params
        self.batch, self.pure = params.batch, params.pure
        self.frame_offsets = params.offsets
        if params.offsets and not ctx.inputs:
            raise ctx.error("`offsets` are distances in the node's inputs, and it has none", "offsets")
        outputs = declared_outputs(ctx, params, params.outputs)
        self.may_overwrite_input = len(outputs) == 1  # a second result might be a view of the input
        self._function = LinkedFunction(
            ctx,
            params.function,
            "function",
            params.params,
            params.input_format,
            outputs,
            batch=self.batch,
            pure=self.pure,
            neighbours=bool(params.offsets),
        )
        self.history = None if self._function.stateful else 0
        return outputs

    def params_schema(self) -> dict[str, dict[str, Any]]:
        return self._function.schema()

    def setup(self, ctx: NodeContext) -> None:
        self._function.start()

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._function.run(frame, self.params.params, inputs, outputs)

    def process_batch(self, frames: Sequence[Frame], inputs: Sequence[Any], outputs: Sequence[Array]) -> None:
        self._function.run(frames, self.params.params, inputs, outputs)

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
    """The code to run, as `effects.py:edges` or `package.module:edges`: a function, or a class whose instance keeps
    state between frames."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Arguments for the function. They are passed by name, and checked against its signature."""
    input_format: FormatName | None = None
    """The format in which pictures reach the function. By default float32; the input's own format is the fastest."""
    outputs: Outputs = None
    """For several outputs, the keys of the dict that the function returns. A picture may have a `size`, `format` or
    `colorspace`; an array has a `shape` or a `dtype`. With `[]` the function returns nothing, and runs as an output of
    the pipeline."""
    batch: int | None = Field(None, ge=1, le=1024)
    """Call the function with this many frames at once, stacked along a first axis."""
    pure: bool = False
    """Declares that the result depends only on the inputs and `params`. It is then computed once for inputs that never
    change."""
    offsets: list[_Offset] | None = Field(None, min_length=1, max_length=513)
    """Each input arrives as a stack of its frames at these distances, as in [-1, 0, 1], clamped at the ends."""


class Python(Node[PythonParams], type="python"):
    """Run a Python function on CuPy arrays, or on NumPy arrays without a GPU.

    The function gets an array for each input, then `params` by name, and returns the result.

    Example:
        nodes:
          ring:  {type: mesh, shape: torus, rotation: [50, 0, 20], color: white, background: black}
          lines: {type: python, function: effects.py:edges, input: ring, params: {sigma: 1.5}}

    With effects.py:
        import crossframe


        def edges(image, sigma: float = 1.0):
            ndimage = crossframe.namespace(image, scipy="ndimage")
            return 8 * ndimage.gaussian_gradient_magnitude(image[..., :3].mean(axis=2), sigma)
    """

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

"""`feedback`."""

from collections.abc import Sequence
from typing import Any

from crossframe import ArrayType, Frame, Image, Node, NodeContext, Params, namespace
from crossframe.gl import Buffer, BufferRange, Texture

from ._copy import copy_frame


class Feedback(Node[Params], type="feedback"):
    """The previous frame of any picture or array, even of a node that reads this. At first it is all zeros.

    A ragged array starts with no rows. A loop through both GL and arrays, through a batch or through a parameter runs
    with a window of 1.
    """

    side = "any"
    takes_arrays = True
    delayed = True
    history = 1

    def describe(self, ctx: NodeContext) -> Image | ArrayType:
        source = ctx.inputs[0]
        image = ctx.output()
        changes = (
            (image.size, image.format) != (source.size, source.format)
            if isinstance(source, Image)
            else ctx.size or ctx.format
        )
        if changes:
            key = "size" if ctx.size else "format"
            raise ctx.error(f"a feedback has its input's {key}", key, fix=f"Move `{key}:` to '{ctx.links[0]}'.")
        return image if isinstance(source, Image) else source

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._previous: Any = None
        self._rows = 0

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        (output,) = outputs
        if self._previous is None:
            self._previous = self._zeros_like(output)
        copy_frame(self._previous, output)
        frame.set_rows(0, self._rows)

    def _zeros_like(self, output: Any) -> Any:
        ctx = self._ctx
        zeros: Texture | BufferRange
        if isinstance(output, Texture):
            zeros = ctx.own(Texture(ctx.gl, output.image))
        elif isinstance(output, BufferRange):
            zeros = BufferRange.of(ctx.own(Buffer(ctx.gl, output.type.nbytes + 3)), output.type)
        else:
            return namespace(output).zeros_like(output)
        zeros.clear()
        return zeros

    def remember(self, value: Any) -> None:
        self._rows = copy_frame(value, self._previous)

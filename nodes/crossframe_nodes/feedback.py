"""`feedback`."""

from collections.abc import Sequence
from typing import Any

from crossframe import ArrayType, Frame, Image, Node, NodeContext, Params, namespace
from crossframe.gl import Buffer, BufferRange, Texture

from ._copy import copy_frame


class Feedback(Node[Params], type="feedback"):
    """Give the previous frame of any picture or array, so that a graph can have a loop.

    The input may be a node that itself reads this one. On the first frame the result is all zeros, and a ragged array
    has no rows. A loop that passes through both GL and arrays, through a batch or through a parameter runs with a
    window of 1.

    Example:
        frames: 1s
        nodes:
          dark:   {type: solid}
          ball:   {type: shape, input: dark, shape: ellipse, height: 30%, position: [{keyframes: {0: 0%, 1: 80%}}, 35%]}
          before: {type: feedback, input: trail}
          faded:  {type: adjust, input: before, gain: [0.92, 0.8, 0.6]}
          trail:  {type: composite, inputs: [ball, faded], mode: lighten}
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

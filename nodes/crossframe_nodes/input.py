"""`input`."""

from collections.abc import Sequence
from typing import Any, Literal

from crossframe import ArrayKeys, ArrayType, Frame, Image, Node, NodeContext, PipelineError, UsageError


class InputParams(ArrayKeys):
    takes: Literal["array", "texture"] = "array"
    """What `crossframe plan` assumes that the program will pass. `process` accepts either."""


class Input(Node[InputParams], type="input"):
    """Take frames from your own program, or from the file that includes a sub-graph.

    A program passes each frame under the node's name, as in `pipeline.process(camera=array_or_texture)`. The frame
    keeps its size and format, unless the node has a `size`, which the frame must match, or a `format`, to which the
    frame is converted. With `shape` or `dtype`, the node takes an array, a list, a number or text in place of a
    picture.

    Example:
        nodes:
          camera: {type: input}  # in Python: soft = pipeline.process(camera=array)
          soft:   {type: blur, input: camera, sigma: 4}
    """

    inputs = (0, 0)
    fixed = tuple(InputParams.model_fields)
    live = True

    def describe(self, ctx: NodeContext) -> Image | ArrayType:
        if array := self.params.array_type():
            if ctx.size or ctx.format or ctx.colorspace or self.params.takes == "texture":
                raise ctx.error("an array has a `shape` and a `dtype`, and none of a picture's keys")
            return array
        self.side = "gl" if self.params.takes == "texture" else "array"
        return ctx.output()

    def describe_given(self, ctx: NodeContext, given: Image) -> Image:
        if ctx.size and ctx.size != given.size:
            raise UsageError(
                f"it was given {given.width}x{given.height}, but has `size: {ctx.size[0]}x{ctx.size[1]}`",
                fix="Give that size, or take `size:` off the node so that it follows what it is given.",
                where=ctx.locate("size"),
            )
        return ctx.output(width=given.width, height=given.height, format=given.format)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        raise PipelineError(
            "an `input` node gets its frames from a program",
            fix="Call `process` on the opened pipeline, or put a `read` node in its place.",
        )

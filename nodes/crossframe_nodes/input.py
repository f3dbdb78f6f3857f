"""`input`."""

from collections.abc import Sequence
from typing import Any, Literal

from crossframe import Frame, Image, Node, NodeContext, Params, PipelineError, UsageError


class InputParams(Params):
    takes: Literal["array", "texture"] = "array"
    """What `crossframe plan` assumes. `process` goes by what it is given."""


class Input(Node[InputParams], type="input"):
    """A frame that a program hands over: `pipeline.process(name=array_or_texture)`.

    It has the size and format of what is given. Its own `size:` insists on a size, and its own `format:` converts.
    """

    inputs = (0, 0)
    fixed = ("takes",)
    live = True

    def describe(self, ctx: NodeContext) -> Image:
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

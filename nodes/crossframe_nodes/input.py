"""`input`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from crossframe import Frame, Image, Node, NodeContext, Params, PipelineError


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
    fill: Callable[[Any], None] | None = None
    """Set by `Pipeline.process`: writes the caller's frame into a texture or an array."""

    def describe(self, ctx: NodeContext) -> Image:
        self.side = "gl" if self.params.takes == "texture" else "array"
        return ctx.output()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.fill is None:
            raise PipelineError(
                "an `input` node gets its frames from a program",
                fix="Call `process` on the opened pipeline, or put a `read` node in its place.",
            )
        self.fill(outputs[0])

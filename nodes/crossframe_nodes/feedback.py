"""`feedback`."""

from collections.abc import Sequence
from typing import Any

from crossframe import Frame, Image, Node, NodeContext, Params
from crossframe.gl import Texture


class Feedback(Node[Params], type="feedback"):
    """The previous frame of any node, even of one that reads this. Before the first frame it is all zeros.

    A loop through both GL and arrays runs with a window of 1.
    """

    side = "any"
    delayed = True
    history = 1

    def describe(self, ctx: NodeContext) -> Image:
        image = ctx.output()
        if (image.size, image.format) != (ctx.inputs[0].size, ctx.inputs[0].format):
            key = "size" if ctx.size else "format"
            raise ctx.error(f"a feedback has its input's {key}", key, fix=f"Move `{key}:` to '{ctx.links[0]}'.")
        return image

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._previous: Any = None

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        (output,) = outputs
        if self._previous is None and isinstance(output, Texture):
            self._previous = self._ctx.own(Texture(self._ctx.gl, output.image))
            self._previous.clear()
        elif self._previous is None:
            self._previous = self._ctx.xp.zeros_like(output)
        _copy(self._previous, output)

    def remember(self, value: Any) -> None:
        _copy(value, self._previous)


def _copy(source: Any, target: Any) -> None:
    if isinstance(target, Texture):
        target.copy_from(source)
    else:
        target[...] = source

"""`discard`."""

from collections.abc import Sequence
from typing import Any

from crossframe import Frame, Node, NodeContext, Params


class Discard(Node[Params], type="discard"):
    """Compute the inputs and drop them."""

    inputs = (1, None)
    side = "any"
    takes_arrays = True

    def describe(self, ctx: NodeContext) -> None:
        return None

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        pass

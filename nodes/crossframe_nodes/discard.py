"""`discard`."""

from collections.abc import Sequence
from typing import Any

from crossframe import Frame, Node, NodeContext, Params


class Discard(Node[Params], type="discard"):
    """Compute the inputs and drop them.

    A render runs only the nodes that an output needs. This node is an output that writes nothing, so you can time a
    pipeline without its encoder.

    Example:
        frames: 2s
        nodes:
          card: {type: test_pattern}
          soft: {type: blur, input: card, sigma: 8}
          end:  {type: discard, input: soft}
    """

    inputs = (1, None)
    side = "any"
    takes_arrays = True

    def describe(self, ctx: NodeContext) -> None:
        return None

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        pass

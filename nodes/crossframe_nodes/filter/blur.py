"""`blur`."""

from __future__ import annotations

from crossframe import Image, NodeContext, Params

from .._values import Edge, tagged
from ._gaussian import Gaussian
from ._kernel import Sigma


class BlurParams(Params):
    sigma: Sigma = (2, 2)
    """The standard deviation in pixels: one number, or [x, y]."""
    edge: Edge = "clamp"
    """What the blur finds outside the frame: the nearest pixel, nothing, the picture again, or its mirror image."""


class Blur(Gaussian[BlurParams], type="blur"):
    """Apply a Gaussian blur.

    Example:
        nodes:
          card: {type: test_pattern}
          soft: {type: blur, input: card, sigma: 3%}
    """

    file = "blur.glsl"

    def describe(self, ctx: NodeContext) -> Image:
        image = super().describe(ctx)
        return tagged(image, alpha=True) if self.params.edge == "transparent" else image

"""`blur`."""

from __future__ import annotations

from crossframe import Image, NodeContext, Params

from .._effect import Separable
from .._values import Edge, refuse_labels, same_size, tagged
from ._gaussian import Sigma


class BlurParams(Params):
    sigma: Sigma = (2, 2)
    """The standard deviation in pixels: one number, or [x, y]. The cost grows in step with it."""
    edge: Edge = "clamp"
    """What lies outside the frame."""


class Blur(Separable[BlurParams], type="blur"):
    """Gaussian blur."""

    files = ("gaussian.glsl", "blur.glsl")

    def describe(self, ctx: NodeContext) -> Image:
        refuse_labels(ctx)
        return tagged(same_size(ctx), alpha=True) if self.params.edge == "transparent" else same_size(ctx)

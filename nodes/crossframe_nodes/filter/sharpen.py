"""`sharpen`."""

from __future__ import annotations

from crossframe import Image, NodeContext, Params

from .._effect import Separable
from .._values import NonNegative, refuse_labels, same_size
from ._gaussian import Sigma


class SharpenParams(Params):
    amount: NonNegative = 1
    """How much of the detail is added."""
    sigma: Sigma = (1, 1)
    """The size of the detail, in pixels: one number, or [x, y]."""
    threshold: NonNegative = 0
    """This much is taken off the detail first, so that faint noise is left alone."""


class Sharpen(Separable[SharpenParams], type="sharpen"):
    """Unsharp mask: add the picture's difference from a Gaussian blur of itself. Alpha stays as it is."""

    files = ("gaussian.glsl", "sharpen.glsl")
    reads_original = True

    def describe(self, ctx: NodeContext) -> Image:
        refuse_labels(ctx)
        return same_size(ctx)

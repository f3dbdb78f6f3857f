"""`sharpen`."""

from __future__ import annotations

from crossframe import Params

from .._values import NonNegative
from ._gaussian import Gaussian
from ._kernel import Sigma


class SharpenParams(Params):
    amount: NonNegative = 1
    """How much of the detail is added."""
    sigma: Sigma = (1, 1)
    """The size of the detail, in pixels: one number, or [x, y]."""
    threshold: NonNegative = 0
    """This much is taken off the detail first, so that faint noise is left alone."""


class Sharpen(Gaussian[SharpenParams], type="sharpen"):
    """Unsharp mask: add the picture's difference from a Gaussian blur of itself. Alpha stays as it is."""

    file = "sharpen.glsl"
    amplifies = True

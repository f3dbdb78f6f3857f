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
    """Sharpen a picture with an unsharp mask.

    The node adds the picture's difference from a Gaussian blur of itself. Alpha does not change.

    Example:
        nodes:
          rock:  {type: noise, kind: perlin, scale: 25%}
          crisp: {type: sharpen, input: rock, amount: 3, sigma: 1.5%}
    """

    file = "sharpen.glsl"
    amplifies = True

"""The Gaussian along one axis, cut off at four standard deviations."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from .._layout import Spread

MAX_SIGMA = 1000


def _in_range(sigma: tuple[float, ...]) -> tuple[float, ...]:
    if not all(0 <= value <= MAX_SIGMA for value in sigma):
        raise ValueError(f"sigma must be from 0 to {MAX_SIGMA} pixels")
    return sigma


Sigma = Annotated[Spread, AfterValidator(_in_range)]


class Kernel:
    """The weight at a distance `d` is `peak * 2 ** (falloff * d * d)`, as far as `reach`."""

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma
        self.reach = int(np.float32(4 * sigma) + np.float32(0.5))
        self.falloff = -0.5 / math.log(2) / max(sigma * sigma, 1e-6)
        self.peak = 1 / float(np.exp2(self.falloff * np.arange(-self.reach, self.reach + 1) ** 2).sum())

    def weights(self, distances: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """The curve itself, which goes on past the reach."""
        return self.peak * np.exp2(self.falloff * distances**2)

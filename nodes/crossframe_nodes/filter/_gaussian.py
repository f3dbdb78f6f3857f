"""What `blur` and `sharpen` share."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from .._values import Pair

MAX_SIGMA = 1000


def _in_range(sigma: tuple[float, ...]) -> tuple[float, ...]:
    if not all(0 <= value <= MAX_SIGMA for value in sigma):
        raise ValueError(f"sigma must be from 0 to {MAX_SIGMA} pixels")
    return sigma


Sigma = Annotated[Pair, AfterValidator(_in_range)]

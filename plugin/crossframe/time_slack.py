"""How far apart two times may be and still mean the same moment. The engine and `media` must agree on it."""

from __future__ import annotations

from fractions import Fraction

_ROUNDING = Fraction(1, 2000)


def time_slack(fps: Fraction) -> Fraction:
    """Half a millisecond, because containers round times to milliseconds, but at most an eighth of a frame."""
    return min(_ROUNDING, 1 / (8 * fps))

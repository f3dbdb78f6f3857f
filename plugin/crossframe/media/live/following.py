"""`Following`: which of its frames a live source shows when it does not lead."""

from __future__ import annotations

from fractions import Fraction

MOST_BEHIND = Fraction(1, 4)
"""Seconds by which it may stay behind its latest frame."""
_WINDOW = 5
"""Seconds for which frames must have come early before the source catches up, to within one of them."""


class Following:
    """It plays by its stamps, just so far behind as its latest frames have been late. Jitter then loses none."""

    def __init__(self, period: Fraction) -> None:
        self._period = period
        self._zero: Fraction | None = None
        """The source's time at the pipeline's time 0."""
        self._least_ahead, self._since = MOST_BEHIND, Fraction(0)

    def last_due(self, at: Fraction, newest: Fraction) -> Fraction:
        """The latest stamp to show at the pipeline's time `at`, when `newest` is the latest that has come."""
        period = self._period
        if self._zero is None or not -period / 2 < newest - at - self._zero <= MOST_BEHIND:
            self._zero = newest - at
        self._least_ahead = min(self._least_ahead, newest - at - self._zero)
        if at - self._since >= _WINDOW:
            self._zero += max(self._least_ahead // period - 1, 0) * period
            self._least_ahead, self._since = MOST_BEHIND, at
        return at + self._zero + period / 2

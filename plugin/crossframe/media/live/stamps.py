"""`Stamps`: a source's time stamps as one time that never goes back, and that keeps up with this machine's clock."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Literal

Pace = Literal["as it comes", "real time", "buffered"]
"""How frames are let through. `real time` holds back those that come early. `buffered` also takes a late one as a
reason to hold all that follow for longer, which suits a source that comes in segments."""

_WINDOW = 1.0
"""Seconds for which frames must stay late before that is taken for their new time of coming."""
_JUMP = 1.0
_HASTE = 0.001
"""How much faster than its stamps a paced source may play, since its clock may be faster than ours."""


class Stamps:
    """Gaps between stamps are kept. A jump, a new connection or a standstill takes the time that it really took."""

    def __init__(self, period: float) -> None:
        self.patience = max(0.25, 3 * period)
        """Seconds for which a frame may be overdue before the source counts as away."""
        self.shift: Fraction | None = None
        """From the source's stamps to its time."""
        self._pace: Pace = "as it comes"
        self._lag = 0.0
        """From its time to the machine's clock, for a frame that is not late."""
        self._last: tuple[Fraction, float] | None = None
        self._least = self._since = math.inf
        """The least lateness among the frames that have come since then."""

    def restart(self, pace: Pace) -> None:
        """The stamps that follow have nothing to do with the earlier ones."""
        self.shift, self._pace = None, pace

    def at(self, clock: float) -> float:
        """The source's time at a time of `time.monotonic`."""
        return clock - self._lag

    def place(self, stamp: Fraction, came: float) -> tuple[Fraction, float] | None:
        """A frame's time, and when it is due by the machine's clock. None for one that is a little out of order."""
        last, last_came = self._last or (Fraction(-(2**62)), came)
        step = math.inf if self.shift is None else float(stamp + self.shift - last)
        if -_JUMP / 2 < step <= 0:
            return None
        if self.shift is None or not 0 < step < came - last_came + max(_JUMP, self.patience):
            self.shift = max(to_the_millisecond(self.at(came)), last + to_the_millisecond(self.patience / 8)) - stamp
            self._least, self._since, step = math.inf, math.inf, 0
        self._lag -= _HASTE * step * (self._pace != "as it comes")
        late = self.at(came) - float(stamp + self.shift)
        if self._pace == "as it comes" and late < 0:
            self._lag, late = self._lag + late, 0
        self._least, self._since = min(self._least, late), min(self._since, came)
        if self._pace == "buffered" and late > 0:
            self._give(late)
        elif came - self._since >= _WINDOW:
            self._give(max(self._least, 0))
            self._least = self._since = math.inf
        self._last = stamp + self.shift, came
        return self._last[0], max(came, float(self._last[0]) + self._lag)

    def _give(self, seconds: float) -> None:
        """Take frames that are so late for punctual. Past `patience` the picture was held, so that time has gone."""
        assert self.shift is not None
        if seconds > self.patience:
            self.shift += to_the_millisecond(seconds)
        else:
            self._lag += seconds


def to_the_millisecond(seconds: float) -> Fraction:
    return Fraction(round(seconds * 1000), 1000)

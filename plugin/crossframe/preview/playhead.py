"""`Playhead`: which frame is due, by a clock that the caller reads."""

from __future__ import annotations

import math
from fractions import Fraction

from ..node.time import DEFAULT_FPS, ENDLESS, Timeline

_SLACK = 0.1
"""Where no frame may be skipped, how many seconds of delay are made up for. Any more are given up."""


class Playhead:
    def __init__(self) -> None:
        self.index = 0
        self.playing = True
        self.timeline = Timeline(DEFAULT_FPS, 1, open_ended=True)
        self._origin: float | None = None
        """When frame 0 was due. None: count from the next reading."""

    @property
    def length(self) -> int | None:
        """The number of frames, or None if nothing sets one."""
        return None if self.timeline.open_ended else self.timeline.frames

    @property
    def seconds(self) -> float:
        return self._start(self.index)

    def _start(self, index: int) -> float:
        return float(self.timeline.time(index))

    def a_second_away(self, direction: int) -> int:
        return self.index + direction * max(round(Fraction(self.timeline.fps)), 1)

    def seek(self, index: int) -> None:
        self.index = max(0, min(index, (self.length or ENDLESS) - 1))
        self.hold()

    def hold(self) -> None:
        """Do not count the time since the last reading, as after a pause or a compile."""
        self._origin = None

    def advance(self, now: float, *, may_skip: bool) -> None:
        """Move to the frame that is due, or without `may_skip` by at most one. After the last comes the first."""
        if not self.playing:
            self.hold()
        elif self._origin is None:
            self._origin = now - self.seconds
        elif now - self._origin >= self._start(self.index + 1):
            self._move(now, now - self._origin, may_skip)

    def _move(self, now: float, elapsed: float, may_skip: bool) -> None:
        duration = self._start(self.length or ENDLESS)
        if may_skip:
            elapsed %= duration
            # A frame's start may have been rounded down on its way to a float.
            self.index = self.timeline.index_at(Fraction(math.nextafter(elapsed, math.inf)))
        else:
            self.index = (self.index + 1) % (self.length or ENDLESS)
            elapsed = min(elapsed if self.index else elapsed - duration, self.seconds + _SLACK)
        self._origin = now - elapsed

    def time_to_next(self, now: float) -> float:
        """Seconds until `advance` has something to do, while playing."""
        return 0.0 if self._origin is None else max(self._origin + self._start(self.index + 1) - now, 0.0)

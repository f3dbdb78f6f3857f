"""When a file's frames start, and which of them a cut or a loop shows."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..time_slack import time_slack


@dataclass(frozen=True)
class Times:
    """When each of a file's frames starts, in seconds from 0. The rate is steady unless there are `ticks`."""

    count: int
    """The number of frames."""
    fps: Fraction | None = None
    """Frames a second. None for images, which have no rate of their own."""
    ticks: Sequence[int] | None = None
    """For a variable rate: each frame's start and then the last frame's end, in units of `tick` seconds."""
    tick: Fraction = Fraction(1)

    @classmethod
    def measure(cls, stamps: Sequence[int], last: int, tick: Fraction, rates: Iterable[Fraction | None]) -> Times:
        """Work out the times from a file's sorted time stamps, which are in units of `tick` seconds.

        `last` is the last frame's length, or 0 if that is unknown. `rates` are those that the file's header claims.
        """
        ticks = np.asarray(stamps, np.int64) - stamps[0]
        usual = int(np.median(np.diff(ticks))) if len(ticks) > 1 else last or math.ceil(1 / (30 * tick))
        # A header with no idea gives its time base for the rate.
        guesses = [rate for rate in rates if rate and rate * usual * tick < 4] or [1 / (usual * tick)]
        for rate in guesses:
            ntsc = Fraction(round(rate) * 1000, 1001)
            for fps in (ntsc, rate) if abs(rate - ntsc) < Fraction(1, 10_000) else (rate,):
                step = float(1 / (fps * tick))
                if np.abs(ticks - np.arange(len(ticks)) * step).max() < 0.999 and last < 2 * step:
                    return cls(len(ticks), fps)
        return cls(len(ticks), guesses[0], [*ticks.tolist(), int(ticks[-1]) + (last or usual)], tick)

    def start(self, index: int) -> Fraction:
        """When a frame starts. `start(count)` is when the last frame ends."""
        assert self.fps
        return index / self.fps if self.ticks is None else self.ticks[index] * self.tick

    @property
    def slack(self) -> Fraction:
        """How far apart two times may be and still count as the same moment, since containers round them."""
        assert self.fps
        return time_slack(self.fps)

    def showing(self, time: Fraction) -> int:
        """The index of the last frame to start at or before `time`. After the end it is `count` or more."""
        assert self.fps
        if self.ticks is None:
            return math.floor((time + self.slack) * self.fps)
        return bisect.bisect_right(self.ticks, math.floor((time + self.slack) / self.tick)) - 1

    def before(self, time: Fraction) -> int:
        """How many frames start before `time`."""
        return min(self.showing(time - 2 * self.slack) + 1, self.count)


@dataclass(frozen=True)
class Cut:
    """A stretch of a file: `count` frames from frame `first`. Its time runs from 0, and it repeats past its end."""

    times: Times
    first: int
    count: int

    @property
    def offset(self) -> Fraction:
        """When the cut starts in the file, in seconds."""
        return self.times.start(self.first)

    @property
    def length(self) -> Fraction:
        """How long the cut lasts, in seconds."""
        return self.times.start(self.first + self.count) - self.offset

    def time_of(self, index: int) -> Fraction:
        """When the cut's frame `index` starts, in the cut's own time."""
        laps, index = divmod(index, self.count)
        return laps * self.length + self.times.start(self.first + index) - self.offset

    def by_index(self, index: int) -> int:
        """The file's frame that is the cut's frame `index`."""
        return self.first + index % self.count

    def by_time(self, time: Fraction, loop: bool) -> int:
        """The file's frame that the cut shows at `time`. Without `loop`, the last frame holds past the end."""
        if loop:
            time -= (time + self.times.slack) // self.length * self.length
        return max(self.first, min(self.times.showing(self.offset + time), self.first + self.count - 1))

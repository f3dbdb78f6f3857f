"""From a retimed link's time to its input's, and to the frames that are shown there."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from crossframe import Timeline

_NUDGE = Fraction(1, 10**8)
"""A curve is worked out in floats, in which the start of a frame, or of a lap, may fall just before it."""


@dataclass(frozen=True)
class Steady:
    start: Fraction
    speed: Fraction

    def __call__(self, time: Fraction) -> Fraction:
        return self.start + self.speed * time

    @property
    def looks_back(self) -> bool:
        """Whether the picture is the one that is up just before the time."""
        return self.speed < 0


@dataclass(frozen=True)
class Curved:
    curve: Callable[[float], Any]
    looks_back = False

    def __call__(self, time: Fraction) -> Fraction:
        return Fraction(self.curve(float(time) * (1 + 1e-14))) + _NUDGE


@dataclass(frozen=True)
class Retiming:
    source_time: Steady | Curved
    timeline: Timeline
    blends: bool

    def at(self, time: Fraction) -> tuple[list[int], float]:
        """The frame that is up, and when blending, its neighbour and that one's share."""
        timeline, when, back = self.timeline, self.source_time(time), self.source_time.looks_back
        index = timeline.index_at(when, before=back)
        other = index - 1 if back else index + 1
        if self.blends and 0 <= other < (timeline.frames or 0 if timeline.duration else math.inf):
            start, end = timeline.time(index), timeline.time(index + 1)
            share = float((end - when if back else when - start) / (end - start))
            if (share := round(share, 5) if isinstance(self.source_time, Curved) else share) > 0:  # without the nudge
                return [index, other], min(share, 1.0)
        return [index], 0.0

    def frames_at(self, time: Fraction) -> dict[int, list[int]]:
        return {0: self.at(time)[0]}


def order_of(indices: Iterable[int]) -> Any:
    """One step back is a jump, as in a loop. Two in a row are a stretch that runs backwards."""
    order, last, fell = "forwards", None, False
    for index in indices:
        if last is not None and index != last:
            if fell and index < last:
                return "backwards"
            fell = index < last
            order = "jumps back" if fell else order
        last = index
    return order

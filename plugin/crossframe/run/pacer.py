"""`Pacer`: when the frames of a live run are due, and how far behind it is."""

from __future__ import annotations

import contextlib
import math
import statistics
import time
from collections import deque
from collections.abc import Iterator, Mapping
from fractions import Fraction

from ..errors import CrossframeError
from ..node.node import EndOfStream
from ..plan.plan import Plan
from ..realtime import LATE_AFTER, Due, Health, LiveSource
from .faults import blame
from .instances import Instances

SPELL = 0.1
"""The longest that a live run waits without looking up."""
_RECENT = 120
_LONG_START = 1.0
"""Seconds. A first frame that takes longer, as when it compiles kernels, is not held for all that time."""


class Delays:
    """Seconds from each frame's coming to some point on its way."""

    def __init__(self) -> None:
        self.most = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT)

    def note(self, since: float) -> None:
        """The first frame, which compiles and connects, counts only while it is alone."""
        now = time.monotonic()
        self.most = max(self.most, now - since) if len(self._recent) > 1 else now - since
        self._recent.append((now, now - since))

    @property
    def usual(self) -> float:
        """The median of the latest frames."""
        return statistics.median([delay for _, delay in self._recent.copy()] or [0.0])

    @property
    def rate(self) -> float:
        """Frames a second, over the latest frames and the time since."""
        recent = self._recent.copy()
        if len(recent) < 2:
            return 0.0
        span = recent[-1][0] - recent[0][0]
        return (len(recent) - 1) / max(span, time.monotonic() - recent[0][0] - span / (len(recent) - 1), 1e-6)


class WallClock:
    """A `LiveSource` with no picture. It starts once the first frame is done, so that nothing is skipped for that."""

    def __init__(self, fps: Fraction) -> None:
        self.fps, self.health = fps, Health()
        self._start: float | None = None
        self._next = self._offered = 0

    def wait(self, seconds: float) -> Due | None:
        now = time.monotonic()
        if not self._next:
            return Due(Fraction(0), now)
        self._start = self._start or now - float(1 / self.fps)
        self._offered = max(self._next, math.ceil((now - self._start) * self.fps) - LATE_AFTER)
        due = self._start + float(self._offered / self.fps)
        time.sleep(max(min(due - now, seconds), 0))
        return Due(self._offered / self.fps, due) if due - now <= seconds else None

    def show(self, time: Fraction, since: float) -> None:
        self.health.dropped += self._offered - self._next
        self._next = self._offered = self._offered + 1

    def stop(self, end: Fraction) -> None:
        """The frames between the last one shown and `end` came too late as well."""
        count = max(math.ceil(end * self.fps), self._next)
        self.health.dropped += count - self._next
        self._next = count


class Pacer:
    """Says when each frame of a live run is due. A pacer outlives the run's plans, so time goes on through an edit."""

    def __init__(self) -> None:
        self.delays = Delays()
        self.sources: Mapping[str, LiveSource] = {}
        self.clock: WallClock | None = None
        self._origin: tuple[LiveSource, Fraction] | None = None
        """The leader, and its stamp at time 0."""
        self._last: Due | None = None

    def follow(self, plan: Plan, instances: Instances) -> None:
        assert plan.live
        self._plan, self._live = plan, plan.live
        found = {
            name: instances[name].node.source if name in plan.graph else plan.whole[name].traits.source
            for name in plan.live.sources
        }
        self.sources = {name: source.live for name, source in found.items() if source and source.live}
        self._unready = [] if self._last else self._followers
        if plan.live.leader:
            self.clock = None
        elif not (self.clock and self.clock.fps == plan.timeline.fps):
            self.clock = WallClock(plan.timeline.fps)
        self._leader: LiveSource = self.clock or self.sources[str(plan.live.leader)]

    def ready(self, seconds: float) -> bool:
        """Wait, at most so long, until `take` would not."""
        try:
            return self._wait(seconds) is not None
        except (EOFError, CrossframeError):
            return True

    def _wait(self, seconds: float) -> Due | None:
        while self._unready:
            with self._blaming(name := self._unready.pop()):
                self.sources[name].wait(0)
        with self._blaming(self._live.leader):
            return self._leader.wait(seconds)

    @contextlib.contextmanager
    def _blaming(self, name: str | None) -> Iterator[None]:
        """A source's end is no fault, and the wall clock has no node."""
        try:
            yield
        except Exception as error:
            if name is None or isinstance(error, EOFError):
                raise
            with blame(self._plan.whole[name].spec):
                raise

    @property
    def _followers(self) -> list[str]:
        return [name for name in self.sources if name != self._live.leader]

    def take(self, given: Fraction | None) -> Due:
        """The next frame, with the pipeline's time for its stamp. One whose time is `given` is due at once."""
        try:
            due = self._next() if given is None else Due(given, time.monotonic())
            if self._live.end is not None and due.stamp >= self._live.end:
                if self.clock and given is None and self._origin:
                    self.clock.stop(self._live.end + self._origin[1])
                raise EOFError
            if self.clock and given is None:
                self.clock.show(*due)
            for name, source in self.sources.items():
                with self._blaming(name):
                    source.show(*due)
        except EOFError:
            raise EndOfStream from None
        if not self._last:
            self._unready = self._followers
        self._last = due
        return due

    def _next(self) -> Due:
        while not (due := self._wait(SPELL)):
            pass
        if not self._origin or self._origin[0] is not self._leader:
            last, fps = self._last, self._plan.timeline.fps
            now = last.stamp + max(round((due.since - last.since) * fps), 1) / fps if last else 0
            self._origin = self._leader, due.stamp - now
        if self._last and not self._last.stamp and self.delays.most > _LONG_START:
            self._origin = self._leader, due.stamp - 1 / self._plan.timeline.fps
        return Due(due.stamp - self._origin[1], due.since)

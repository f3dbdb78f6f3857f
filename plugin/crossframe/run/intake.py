"""`Intake`: which frames come into a run next, and when."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from ..errors import CrossframeWarning, PipelineError
from ..node.node import EndOfStream
from ..plan.plan import Plan
from ..plan.schedule import Schedule
from ..realtime import Due
from ..spec.nodes import NodeSpec
from .frames import FrameInFlight
from .inner_clocks import InnerClocks
from .pacer import Pacer
from .running_clock import RunningClock
from .steps import run_steps


class Intake:
    """Fills the coming window of one plan's run from a schedule. Call `follow` before anything else."""

    def __init__(self, plan: Plan, root: RunningClock, inner: InnerClocks | None, pacer: Pacer | None) -> None:
        self._plan, self._root, self.inner, self._pacer = plan, root, inner, pacer
        self.entering: list[FrameInFlight] = []
        """The coming window."""
        self.specs: Mapping[str, NodeSpec] = {}
        """The parameters that were set since the plan was made. Each frame that comes in carries them."""
        self.ended = False
        """The schedule, or a stream, has no more frames."""
        self._due: Due | None = None
        """The live frame that earlier ones are warming up for."""

    def follow(self, schedule: Schedule) -> None:
        """Take the coming frames from this schedule."""
        self.schedule = schedule
        self._last_in: int | None = None
        self._coming: Iterator[tuple[int, bool]] = iter(schedule)
        self.ended, self._due = False, None
        for reader in self._root.calls.readers:
            reader.follow(schedule)
        if self.inner:
            self.inner.follow(schedule)

    @property
    def rest(self) -> Schedule:
        """The frames that have yet to come in."""
        return self.schedule if self._last_in is None else self.schedule.after(self._last_in)

    def admit(self, count: int, time: Fraction | None, meta: Mapping[str, Any] | None) -> list[FrameInFlight]:
        """Add at most `count` of the schedule's next frames to `entering`, and return them."""
        entering, before = self.entering, len(self.entering)
        try:
            admit = self._admit_live if self._pacer else self._admit_ticks if self.inner else self._admit_frames
            self.ended = not admit(count, time, meta)
        except EndOfStream:
            self._coming, self.ended, index = iter(()), True, self.inner.index if self.inner else self._index
            if self.inner:
                self.inner.follow(Schedule([]))
            if self._plan.start and index <= self._plan.start:
                raise PipelineError(
                    f"the stream ended before frame {self._plan.start}, the first that was asked for",
                    where=self._plan.flat.document.locate(),
                ) from None
            if self._plan.writing and (frames := self._plan.frames):
                cause = f"a stream ended the run after {index} frames, short of the {frames[-1] + 1} expected"
                warnings.warn(cause, CrossframeWarning, stacklevel=1)
        return entering[before:]

    def _admit_live(self, count: int, time: Fraction | None, meta: Mapping[str, Any] | None) -> bool:
        """Wait until a live frame is due, and admit it. The window is 1. False at the end."""
        assert self._pacer
        if self.ended or self.rest.is_empty:
            return False
        try:
            due = self._due = self._due or self._pacer.take(time)
        except EndOfStream:
            return False
        goes_on = (self._admit_ticks if self.inner else self._admit_frames)(count, due.stamp, meta)
        for flight in (flight for flight in self.entering if not flight.warmup):
            flight.since, self._due = due.since, None
        return goes_on

    def is_due(self, seconds: float) -> bool:
        """Whether `admit` would not wait for a live frame, after waiting at most so long for one."""
        return not self._pacer or bool(self._due) or self.ended or self.rest.is_empty or self._pacer.ready(seconds)

    def _admit_frames(self, count: int, time: Fraction | None, meta: Mapping[str, Any] | None) -> bool:
        """Admit frames in a pipeline with one clock. False at the end."""
        entering, enter, gates, specs = self.entering, self._root.enter, self._root.calls.gates, self.specs
        wanted = len(entering) + count
        for index, warmup in itertools.islice(self._coming, count):
            self._index, flight = index, enter(index, warmup, None if warmup else time, meta, specs)
            if gates:
                run_steps(gates, [flight])
            entering.append(flight)
            self._last_in = flight.index
        return len(entering) == wanted

    def _admit_ticks(self, count: int, time: Fraction | None, meta: Mapping[str, Any] | None) -> bool:
        """Admit ticks in a pipeline with several clocks. False at the end."""
        inner = self.inner
        assert inner
        if (time is not None or inner.timed) and inner.timed != ((rest := self.rest).start, time):
            inner.follow(rest, None if rest.is_empty else time)
        for _ in range(count):
            if (flight := inner.admit(time, meta, self.specs)) is None:
                return False
            self.entering.append(flight)
            self._last_in = flight.index if flight.clock else self._last_in
            if inner.ends_window:
                break
        return True

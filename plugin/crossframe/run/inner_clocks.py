"""`InnerClocks`: lets ticks in, in a pipeline with several clocks, and says when each clock wakes and rests."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from ..plan.plan import Plan
from ..plan.schedule import Schedule
from ..plan.ticks import Beat, Place, Tick, Ticks
from ..spec.nodes import NodeSpec
from .frames import FrameInFlight
from .instance import Instance
from .running_clocks import RunningClocks
from .steps import run_steps

_LOOK_AHEAD = 24
"""Ticks beyond a window that are worked out early, so that a clip's first frames are decoded when its turn comes."""
_MOST_STARTS = 2
"""Of the ticks in one window, or ahead of it, so many may start a clock. This bounds memory if clips are short."""
_SPARE = 2
"""How many idle timelines stay alive where a caller may jump about."""


class InnerClocks:
    """`following` says where the last plan's clocks stood, so that stateful nodes go on from there after an edit."""

    def __init__(self, plan: Plan, clocks: RunningClocks, following: Mapping[frozenset[Instance], int]) -> None:
        self._plan, self._clocks, self.awake = plan, clocks, clocks.awake
        kept = {number: nodes for number, nodes in clocks.with_state.items() if nodes and nodes in following}
        self.places: Mapping[int, Place] = {number: Place(following[nodes]) for number, nodes in kept.items()}
        """Where each clock stands after the last tick that came in."""
        self._ticks: Iterator[Tick] = iter(())
        self._ahead: deque[tuple[Tick, bool]] = deque()
        """Each tick, and whether it starts a clock."""
        self._coming: dict[int, deque[tuple[int, bool]]] = {}
        """The frames of each clock in those ticks, each with whether it only warms up."""
        self._starts_ahead = self._starts_in_window = self._turns = 0
        self._last_used: dict[int, int] = {}
        """For each `top` that is alive, the last turn in which it was not idle."""
        self.timed: tuple[int, Fraction] | None = None
        """The frame and the time that `follow` was given, if any."""
        self.index = 0
        """The pipeline's frame that the latest tick is for."""
        self._is_new = True

    @property
    def following(self) -> dict[frozenset[Instance], int]:
        return {self._clocks.with_state[number]: place.following for number, place in self.places.items() if number}

    def follow(self, schedule: Schedule, time: Fraction | None = None) -> None:
        """With `time`, the ticks go only as far as the next frame that is kept."""
        frames: Iterable[tuple[int, bool]] = schedule
        if time is not None:
            frames = [*((index, True) for index in schedule.replay), (schedule.start, False)]
        self._ticks = iter(Ticks(self._plan.clocks, frames, self.places, time))
        self.timed = None if time is None else (schedule.start, time)
        self._starts_ahead, self._is_new = 0, True
        self._ahead.clear()
        for coming in self._coming.values():
            coming.clear()

    def look_ahead(self) -> None:
        """Work out more ticks, wake the clocks that they need, and let their readers begin."""
        ahead, is_new, self._is_new = self._ahead, self._is_new, False
        while len(ahead) < self._plan.window + _LOOK_AHEAD and self._starts_ahead < _MOST_STARTS:
            if (tick := next(self._ticks, None)) is None:
                break
            before = ahead[-1][0].places if ahead else self.places
            starts = any(beat.clock not in before for beat in tick.beats)
            ahead.append((tick, starts))
            self._starts_ahead += starts
            for beat in tick.beats[::-1]:
                if beat.clock:
                    self._expect(beat)
        for number, coming in self._coming.items():
            for reader in self.awake[number].calls.readers if not self._plan.clocks[number].is_stream else ():
                reader.expect(coming, is_new)

    def _expect(self, beat: Beat) -> None:
        if beat.clock not in self.awake:
            for number in (*self._plan.clocks[beat.clock].lineage[1:], beat.clock):
                if number not in self.awake:
                    self._open(self._plan.clocks[number].top)
        self._coming[beat.clock].append((beat.frame, beat.warmup))

    def _open(self, top: int) -> None:
        self._last_used[top] = self._turns
        for running in self._clocks.wake(top):
            self._coming[running.clock.number] = deque()
            for reader in running.calls.readers if running.clock.is_stream else ():
                reader.follow(Schedule(None))

    @property
    def ends_window(self) -> bool:
        """Whether the next tick must wait for another window."""
        return self._starts_in_window >= _MOST_STARTS and bool(self._ahead) and self._ahead[0][1]

    def admit(
        self, time: Fraction | None, meta: Mapping[str, Any] | None, specs: Mapping[str, NodeSpec]
    ) -> FrameInFlight | None:
        """Let the next tick in, and give the pipeline's frame, or what stands for it. None at the end."""
        if self._is_new or not self._ahead:
            self.look_ahead()
        if not self._ahead:
            return None
        tick, starts = self._ahead.popleft()
        self._starts_ahead, self._starts_in_window = self._starts_ahead - starts, self._starts_in_window + starts
        self.index = tick.leads_to
        for number in self.places.keys() & self.awake.keys():  # a held frame is in use too
            self._last_used[self._plan.clocks[number].top] = self._turns + 1
        flights = [self._enter(beat, tick, time, meta, specs) for beat in tick.beats]
        self.places = tick.places
        own = flights.pop() if tick.beats[-1].clock == 0 else FrameInFlight(-1, tick.leads_to, True)
        own.others = flights
        self.look_ahead()
        return own

    def _enter(
        self, beat: Beat, tick: Tick, time: Fraction | None, meta: Any, specs: Mapping[str, NodeSpec]
    ) -> FrameInFlight:
        running, index = self.awake[beat.clock], beat.frame
        is_own = running.clock.top == 0
        warmup = beat.warmup or (is_own and bool(beat.clock) and index not in self._plan.schedule)
        flight = running.enter(
            index, warmup, time if is_own and index == tick.leads_to and not warmup else None, meta, specs
        )
        flight.clock, flight.restart = running, beat.restart
        flight.reads = {number: [self.awake[number].latest[at] for at in them] for number, them in beat.reads.items()}
        running.storage.note(flight)
        if beat.clock:
            self._last_used[running.clock.top] = self._turns + 1
            self._coming[beat.clock].popleft()
        if beat.clock and not beat.warmup:
            running.latest.pop(index, None)
            running.latest[index] = flight
            if len(running.latest) > running.clock.reach:
                del running.latest[next(iter(running.latest))]
        run_steps(running.calls.gates, [flight])
        return flight

    def turned(self) -> None:
        """A window has come in, and every stage has moved on. Close the clocks that have nothing left to do."""
        plan, self._starts_in_window = self._plan, 0
        self._turns += 1
        for number in (*self.places, *(number for number, coming in self._coming.items() if coming)):
            for each in (*plan.clocks[number].lineage, number):
                if (top := plan.clocks[each].top) in self._last_used:
                    self._last_used[top] = self._turns
        age = 0 if plan.lockstep else plan.ages
        idle = sorted((turn, -top) for top, turn in self._last_used.items() if top and turn < self._turns - age)
        for _, top in idle if plan.writing else idle[:-_SPARE]:
            self._close(-top)

    def _close(self, top: int) -> None:
        del self._last_used[top]
        self._clocks.rest(top)
        self._coming = {number: coming for number, coming in self._coming.items() if number in self.awake}

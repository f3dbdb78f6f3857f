"""`RunningClocks`: those of a plan's clocks that are alive, and what a turn does for them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from ..interop.machine import Machine
from ..node.files import OutputFiles
from ..plan.clocks import Clock
from ..plan.graph import GraphNode, Stage
from ..plan.plan import Plan
from .calls import Caller
from .frames import FrameInFlight
from .instance import Instance
from .instances import Instances
from .observer import Observer
from .phases import Phases, work_of
from .running_clock import RunningClock
from .steps import run_steps


class RunningClocks:
    """Clock 0 is alive throughout. The others wake and rest by their `top`. `wait` blocks until the GPU is idle."""

    def __init__(
        self,
        plan: Plan,
        machine: Machine,
        instances: Instances,
        files: OutputFiles,
        caller: Caller,
        observer: Observer,
        wait: Callable[[], None],
    ) -> None:
        self._plan, self._machine, self._instances, self._files = plan, machine, instances, files
        self._caller, self._observer, self._wait = caller, observer, wait
        self._phases: Phases | None = None
        self.routes: list[str] = []
        """Those that have been used."""
        self.with_state = {clock.number: self._with_state(clock) for clock in plan.clocks[1:]}
        """Each clock's nodes whose next frame depends on their last."""
        self.root = self._open(plan.clocks[0])
        self.awake = {0: self.root}

    def _with_state(self, clock: Clock) -> frozenset[Instance]:
        nodes = self._plan.on_clock[clock.number]
        return frozenset(self._instances[node.name] for node in nodes if node.is_stateful or node.traits.stream)

    def _open(self, clock: Clock) -> RunningClock:
        running = RunningClock(self._plan, clock, self._machine, self._instances, self._caller, self._observer)
        self.routes, self._phases = sorted({*self.routes, *(channel.route for channel in running.channels)}), None
        return running

    def _nodes(self, clocks: Sequence[Clock]) -> list[GraphNode]:
        return [node for clock in clocks[::-1] for node in self._plan.on_clock[clock.number] if node.has_instance]

    def wake(self, top: int) -> list[RunningClock]:
        clocks = [clock for clock in self._plan.clocks[max(top, 1) :] if clock.top == top]
        self._instances.wake(self._plan, self._files, self._nodes(clocks))
        self.with_state |= {clock.number: self._with_state(clock) for clock in clocks}
        with ExitStack() as undo:
            opened = [undo.enter_context(contextlib.closing(self._open(clock))) for clock in clocks]
            undo.pop_all()
        self.awake |= {running.clock.number: running for running in opened}
        return opened

    def rest(self, top: int) -> None:
        """Finish and close the nodes, once no frame of theirs is in flight."""
        clocks = [running.clock for running in self.awake.values() if running.clock.top == top]
        nodes, self._phases = self._nodes(clocks), None
        with ExitStack() as stack:
            stack.callback(self._instances.rest, nodes)
            for clock in clocks:
                stack.callback(self.awake.pop(clock.number).close)
            self._wait()
            for node in nodes:
                self._instances[node.name].finish()

    @property
    def phases(self) -> Phases:
        """They change when a clock wakes or rests, and when its constants have run."""
        if self._phases is None:
            clocks, is_alone = self.awake.values(), len(self._plan.clocks) == 1
            stages = {stage: steps for running in clocks for stage, steps in running.stages.items() if steps}
            work = {it: work_of(it, stages[it]) if is_alone else functools.partial(self._run, it) for it in stages}
            channels = [channel for running in clocks for channel in running.channels]
            self._phases = Phases(self._machine, work, channels, self._observer)
        return self._phases

    def run(self, windows: Sequence[list[FrameInFlight]]) -> None:
        """One turn. `windows` go by age."""
        self.phases.run(windows)
        for running in self.awake.values():
            if not running.is_settled and any(running.first in (own, *own.others) for own in windows[-1]):
                running.settle()
                self._phases = None

    def _run(self, stage: Stage, window: Sequence[FrameInFlight]) -> None:
        flights = [flight for own in window for flight in (*own.others, own) if flight.clock]
        if stage.by_window:
            for _, running in sorted(self.awake.items(), reverse=True):
                if its_own := [flight for flight in flights if flight.clock is running]:
                    run_steps(running.stages.get(stage, ()), [its_own])
        else:
            for flight in flights:
                if steps := flight.clock.stages.get(stage):
                    run_steps(steps, (flight,))

    def close(self) -> None:
        """Drop the storage. The nodes stay."""
        self._phases = None
        with ExitStack() as stack:
            for number in list(self.awake):
                stack.callback(self.awake.pop(number).close)

"""`RunningClock`: the storage and the prepared steps of the nodes on one clock."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from fractions import Fraction
from typing import Any

from ..interop.machine import Machine
from ..plan.clocks import Clock
from ..plan.graph import Stage
from ..plan.plan import Plan
from ..spec.nodes import NodeSpec
from .calls import Caller, NodeCalls
from .frames import FrameInFlight
from .fusion import Fusion
from .instances import Instances
from .observer import Observer
from .steps import Step, once
from .storage import Storage


class RunningClock:
    """Its nodes must be set up, and so must those that read them."""

    def __init__(
        self, plan: Plan, clock: Clock, machine: Machine, instances: Instances, caller: Caller, observer: Observer
    ) -> None:
        self.clock, self._count = clock, 0
        self.first: FrameInFlight | None = None
        self.latest: dict[int, FrameInFlight] = {}
        """The frames that other clocks can still read, by index."""
        self._not_yet_run = [instances[node.name] for node in plan.on_clock[clock.number] if node.has_instance]
        with ExitStack() as owner:
            self.fusion = Fusion(plan, clock, machine, instances, owner)
            self.calls = NodeCalls(plan, machine, instances, self.fusion, caller, observer)
            self.storage = storage = Storage(plan, clock, machine, self.calls, owner)
            steps = {
                stage: [(observer.step(step, stage.side), is_constant) for step, is_constant in storage.steps(stage)]
                for stage in storage.stages
            }
            self._owner = owner.pop_all()
        self.stages: dict[Stage, list[Step]] = {
            stage: [once(step) if is_constant else step for step, is_constant in steps[stage]] for stage in steps
        }
        self._later = {stage: [step for step, is_constant in steps[stage] if not is_constant] for stage in steps}
        self.channels = list(dict.fromkeys(storage.channels.values()))
        self.is_settled = False

    def settle(self) -> None:
        """The first frame has left, for which alone the constants run."""
        self.stages, self.channels, self.is_settled = self._later, self.storage.changing_channels(), True

    def enter(
        self,
        index: int,
        warmup: bool,
        time: Fraction | None,
        meta: Mapping[str, Any] | None,
        specs: Mapping[str, NodeSpec],
    ) -> FrameInFlight:
        while self._not_yet_run:
            self._not_yet_run.pop().has_run = True
        flight = FrameInFlight(self._count, index, warmup, time, meta, specs, self.first)
        self._count, self.first = self._count + 1, self.first or flight
        return flight

    def close(self) -> None:
        """Frames that have left may still refer to it, so it lets go of its arrays."""
        for reader in self.calls.readers:
            reader.drop_unfinished()
        self._owner.close()
        self.stages, self._later, self.channels, self.latest = {}, {}, [], {}
        self.storage.forget()
        self.calls.forget()

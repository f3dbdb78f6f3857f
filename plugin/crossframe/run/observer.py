"""`Observer`: how a client sees a run's work. The run asks it while preparing, so an idle one costs nothing."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from ..interop.machine import Machine
from ..plan.graph import GraphNode, StageSide
from ..plan.plan import Plan
from .steps import Step

HandOver = Callable[[], AbstractContextManager[None]]


class Observer:
    def begin(self, plan: Plan, machine: Machine) -> None:
        """The plan's nodes are set up, and its steps come next."""

    def step(self, step: Step, side: StageSide) -> Step:
        """What the loop runs in place of this step."""
        return step

    def call(self, node: GraphNode, process: Callable[..., None]) -> Callable[..., None]:
        """What the loop calls in place of a node's `process` or `process_batch`. A fused node has no such call."""
        return process

    def worker(self, node: GraphNode, process: Callable[..., None]) -> Callable[..., None]:
        """What a host node's threads call in place of its `process`."""
        return process

    def hand_over(self, to_arrays: HandOver) -> HandOver:
        """What passes shared memory to the arrays and back, in a run that has any."""
        return to_arrays

    def turned(self) -> None:
        """Every stage has moved on by one window."""

    def finished(self) -> None:
        """Every node has finished, and the output files are about to move into place."""

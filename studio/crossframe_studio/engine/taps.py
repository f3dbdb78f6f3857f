"""`Taps`: what the studio sees of each node while a frame passes: its output and its time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from crossframe.interop.machine import Machine
from crossframe.node.time import Frame
from crossframe.plan.graph import GraphNode, StageSide
from crossframe.plan.plan import Plan
from crossframe.run.observer import HandOver, Observer
from crossframe.run.profile import Profile
from crossframe.run.steps import Step

from .thumbnails import Thumbnails


class Taps(Observer):
    """`enter` is told of each node before it runs, so that a hang or a crash can be laid at its door."""

    def __init__(self, thumbnails: Thumbnails, enter: Callable[[str], None], only: str = "") -> None:
        self._only = only
        self.is_timing, self.takes_thumbnails = False, True
        self._thumbnails, self._enter = thumbnails, enter
        self._profile: Profile | None = None
        self._frames = 0
        self._passed: tuple[Frame, Any] | None = None

    def begin(self, plan: Plan, machine: Machine) -> None:
        self._profile, self._frames = Profile() if self.is_timing else None, 0
        self._graph = plan.graph
        if self._profile:
            self._profile.begin(plan, machine)

    def call(self, node: GraphNode, process: Callable[..., None]) -> Callable[..., None]:
        at = self._shown_output(node)

        def call(frame: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
            process(frame, inputs, outputs)
            if outputs:
                self._passed = (frame[0], outputs[at][0]) if isinstance(frame, list) else (frame, outputs[at])

        return call

    def _shown_output(self, node: GraphNode) -> int:
        """The first that is read, since a node need not fill the others."""
        return next((at for at, port in enumerate(node.outputs) if self._graph.readers(port)), 0)

    def step(self, step: Step, side: StageSide) -> Step:
        """The copy for the thumbnail is not counted in the node's time."""
        node, inner = step.node, (self._profile.step(step, side) if self._profile else step).run
        is_shown = node.has_instance and not node.spec.parent and not node.name.startswith("<")

        def run(flight: Any) -> None:
            self._enter(node.spec.own_name if is_shown else "")
            self._passed = None
            inner(flight)
            if self._passed and is_shown and self.takes_thumbnails and self._only in ("", node.name):
                self._take(node, *self._passed)
            self._passed = None

        return step._replace(run=run)

    def _take(self, node: GraphNode, frame: Frame, output: Any) -> None:
        if not frame.warmup or node.is_constant or node.clock:
            port = node.outputs[at := self._shown_output(node)]
            facts = {"index": frame.index, "rows": frame._rows.get(at)}
            self._thumbnails.take(node.spec.own_name, port.type, output, {**facts, "label": port.label * bool(at)})

    def worker(self, node: GraphNode, process: Callable[..., None]) -> Callable[..., None]:
        """A worker outlives plans, and so asks each time."""
        return lambda *frame: (self._profile.worker(node, process) if self._profile else process)(*frame)

    def hand_over(self, to_arrays: HandOver) -> HandOver:
        return self._profile.hand_over(to_arrays) if self._profile else to_arrays

    def turned(self) -> None:
        self._frames += 1
        self._enter("")

    def times(self) -> dict[str, dict[str, float]] | None:
        """Milliseconds a frame on the CPU and on the GPU, since the last call. None if no frame has passed."""
        if not (self._profile and self._frames):
            return None
        self._profile.finished()
        times: dict[str, dict[str, float]] = {}
        for cost in self._profile.costs.values():
            own = times.setdefault(cost.name, {"cpu": 0.0, "gpu": 0.0})
            own["cpu"] += 1000 * cost.cpu / self._frames
            own["gpu"] += 1000 * cost.gpu / self._frames
            cost.cpu = cost.gpu = 0.0
        self._frames = 0
        return times

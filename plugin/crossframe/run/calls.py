"""`NodeCalls`: for each node of a plan, the step that its executor needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..interop.machine import Machine
from ..node.traits import ability
from ..plan.allocate import live_slots, worker_slots
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from .faults import blame
from .frames import FrameInFlight, NodeFrame, Viewpoint
from .fusion import Fusion
from .instance import Instance
from .instances import Instances
from .live_writer import LiveWriter
from .observer import Observer
from .rings import Ring, Rows
from .steps import (
    Step,
    advance_step,
    fill_step,
    node_step,
    on_change,
    once,
    pass_step,
    restarting,
    result_step,
    ring_step,
)
from .window_steps import batch_step
from .workers import Reader, Writer, through_host


class Caller:
    """The program's end of the nodes that it executes. This one gives nothing and keeps nothing."""

    def fill(self, name: str, target: Any) -> int | None:
        """Write what was given for this node into a texture or an array. For a ragged one, return its rows."""
        raise NotImplementedError

    def take(self, position: int, frame: Any) -> Any:
        """Copy what the caller wants of a result's texture or array, which is lent only for this call."""

    def deliver(self, plan: Plan, flights: Sequence[FrameInFlight]) -> None:
        """These frames have passed every stage. Each has what `take` gave in its `results`."""


class NodeCalls:
    def __init__(
        self, plan: Plan, machine: Machine, instances: Instances, fusion: Fusion, caller: Caller, observer: Observer
    ) -> None:
        self.fusion = fusion
        self.gates: list[Step] = []
        """A frame enters only once these have passed. They wait for sources, and may raise `EndOfStream`."""
        self.readers: list[Reader] = []
        self.writers: dict[str, Writer] = {}
        self._plan, self._machine, self._instances = plan, machine, instances
        self._caller, self._observer = caller, observer

    def process(
        self, node: GraphNode, inputs: Sequence[Ring], outputs: Sequence[Ring], ragged: Mapping[int, Rows]
    ) -> Step:
        if node.is_result:
            return result_step(node, functools.partial(self._caller.take, self._plan.results.index(node)), inputs[0])
        if node.executor == "caller":
            return fill_step(node, functools.partial(self._caller.fill, node.name), outputs[0], ragged.get(0))
        instance = self._instances[node.name]
        make = functools.partial(self._own_step, node, instance, inputs, outputs, ragged)
        return restarting(make, instance) if node.clock and node.is_stateful and node.executor == "inline" else make()

    def _own_step(
        self,
        node: GraphNode,
        instance: Instance,
        inputs: Sequence[Ring],
        outputs: Sequence[Ring],
        ragged: Mapping[int, Rows],
    ) -> Step:
        viewpoint = Viewpoint(self._plan, node, np if node.memory == "host" else self._machine.xp)
        if node.traits.batch and (process_batch := ability(instance.node, "process_batch")):
            process = self._observer.call(node, instance.guarded(process_batch))
            return batch_step(viewpoint, instance, process, inputs, outputs, ragged)
        process = instance.guarded(instance.node.process)
        if node.executor == "worker":
            process = self._worker(node, instance, viewpoint).process
        elif node.memory == "host" and self._machine.cuda:
            process = through_host(process, instance.ctx.outputs)
        elif node.traits.stream and (advance := ability(instance.node, "advance")):
            self.gates.append(advance_step(viewpoint, instance.guarded(advance)))
        if node.executor == "inline" and (node.heard or node.mapped) and not node.traits.delayed:
            process, inputs = _in_their_places(self._plan, node, process, inputs), []
        return node_step(viewpoint, instance, self._observer.call(node, process), inputs, outputs, ragged)

    def fused(self, name: str, inputs: Sequence[Ring], outputs: Sequence[Ring]) -> list[Step]:
        """Each node of a chain keeps its uniforms up to date. The last, which has the output, then runs the pass."""
        chain, instance = self.fusion.of[name], self._instances[name]
        viewpoint = Viewpoint(self._plan, self._plan.graph[name], self._machine.xp)
        unused: Any = [None]  # a step with no output would be left out of warm-up frames
        steps = [on_change(node_step(viewpoint, instance, chain.on_change(name), [], [unused], {}))]
        if outputs:
            steps.append(pass_step(viewpoint.node, " + ".join(chain.names), chain.fused.run, inputs, outputs[0]))
        return steps

    def _worker(self, node: GraphNode, instance: Instance, viewpoint: Viewpoint) -> Reader | Writer:
        worker, slots = instance.worker, _depth(node, self._plan)
        if isinstance(worker, Reader | Writer) and worker.depth != slots:
            worker.retire()
            worker = instance.worker = None
        if not isinstance(worker, Reader | Writer):
            process = self._observer.worker(node, instance.guarded(instance.node.process))
            images = [port.type for port in node.inputs or node.outputs]
            kind = Reader if not node.inputs else LiveWriter if self._plan.live else Writer
            worker = instance.worker = kind(self._machine, instance, process, images, slots)
        worker.viewpoint = viewpoint
        if isinstance(worker, Reader):
            self.readers.append(worker)
            gate = Step(worker.advance, node, node.name)
            self.gates.append(once(gate) if node.is_constant else gate)
        else:
            self.writers[node.name] = worker
        if isinstance(worker, LiveWriter):
            worker.drop_unfinished()
        return worker

    def forget(self) -> None:
        self.gates, self.readers, self.writers = [], [], {}

    def remember(self, node: GraphNode, ring: Ring) -> Step:
        instance = self._instances[node.name]
        if not ability(instance.node, "remember"):
            return ring_step(node, lambda value: None, ring)
        return ring_step(node, instance.guarded(lambda value: instance.node.remember(value)), ring)

    def uses_slot(self, node: GraphNode, method: str, index: int) -> bool:
        if chain := self.fusion.of.get(node.name):
            return chain.fused.whole.takes_slot(index) if method == "takes_slot" else chain.fused.whole.gives_slot()
        ask = None if node.executor == "caller" else ability(self._instances[node.name].node, method)
        with blame(node.spec):
            return bool(ask and ask(node.positions[index] if method == "takes_slot" else index))


def _in_their_places(
    plan: Plan, node: GraphNode, process: Callable[..., None], rings: Sequence[Ring]
) -> Callable[..., None]:
    """Wrap a `process` that gets None for sounds, and lists for mapped inputs. An idle input costs next to nothing."""
    idle: list[Any] = [None if at in node.heard else () for at in range(len(node.heard) + len(rings))]
    by_clock: dict[int | None, list[tuple[int, Ring]]] = {None: []}
    for position, link, ring in zip(node.positions, node.links, rings, strict=True):
        clock = plan.graph[link.node].clock if position in node.mapped else None
        by_clock.setdefault(clock, []).append((position, ring))

    def call(frame: NodeFrame, _: Sequence[Any], outputs: Sequence[Any]) -> None:
        inputs, flight = idle.copy(), frame._flight
        for clock in (None, *flight.reads):
            for position, ring in by_clock.get(clock, ()):
                inputs[position] = ring[flight.number % len(ring)]
        process(frame, inputs, outputs)

    return call


def _depth(node: GraphNode, plan: Plan) -> int:
    """A writer needs no more slots than there are frames. Pinning one for each thread takes longer than a photo."""
    if plan.live and node.inputs:
        return live_slots(node)
    depth = worker_slots(node, plan.window, plan.ages)
    return min(depth, len(plan.frames)) if node.inputs and plan.frames else depth

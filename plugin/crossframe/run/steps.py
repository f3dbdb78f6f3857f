"""Steps: the prepared calls that a stage makes for each frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..plan.graph import GraphNode
from .faults import fail
from .frames import FrameInFlight, NodeFrame, Viewpoint
from .instance import Instance

Ring = Sequence[Any]
"""Textures, slots or arrays. Frame number `n` of a run uses item `n % len(ring)`."""


class Step(NamedTuple):
    run: Callable[[FrameInFlight], None]
    node: GraphNode
    """Who is blamed if it fails."""
    label: str


def run_steps(steps: Sequence[Step], flights: Sequence[FrameInFlight]) -> None:
    """The hot loop."""
    for flight in flights:
        for run, node, _ in steps:
            try:
                run(flight)
            except Exception as error:
                if node.is_result:
                    raise
                # A worker is on another frame than the one at which its failure is noticed.
                fail(node.spec, error, None if node.executor == "worker" else flight.index)


def node_step(
    viewpoint: Viewpoint,
    instance: Instance,
    process: Callable[..., None],
    inputs: Sequence[Ring],
    outputs: Sequence[Ring],
) -> Step:
    name, planned, node = viewpoint.node.name, viewpoint.node.spec, instance.node
    applied = planned

    def run(flight: FrameInFlight) -> None:
        nonlocal applied
        if outputs or not flight.warmup:
            number, frame = flight.number, NodeFrame(flight, viewpoint)
            spec = flight.specs.get(name, planned) if flight.specs else planned
            if spec.curves:
                node.params, applied = spec.params_at(frame.seconds, frame.index), spec
            elif spec is not applied:
                node.params, applied = spec.params, spec
            process(
                frame, [ring[number % len(ring)] for ring in inputs], [ring[number % len(ring)] for ring in outputs]
            )
            if frame.has_meta:
                frame.keep_meta()

    return Step(run, viewpoint.node, name)


def advance_step(viewpoint: Viewpoint, advance: Callable[..., None]) -> Step:
    def run(flight: FrameInFlight) -> None:
        advance(frame := NodeFrame(flight, viewpoint))
        if frame.has_meta:
            frame.keep_meta()

    return Step(run, viewpoint.node, viewpoint.node.name)


def result_step(node: GraphNode, take: Callable[[Any], Any], ring: Ring) -> Step:
    def run(flight: FrameInFlight) -> None:
        if not flight.warmup:
            flight.results[name] = take(ring[flight.number % len(ring)])

    name = node.name
    return Step(run, node, name)


def ring_step(node: GraphNode, function: Callable[[Any], None], ring: Ring) -> Step:
    """Call a function on this frame's item."""
    return Step(lambda flight: function(ring[flight.number % len(ring)]), node, node.name)


def slot_step(
    node: GraphNode, label: str, function: Callable[..., None], count: int, textures: Ring | None = None
) -> Step:
    """Call one of a channel's methods on this frame's slot."""
    if textures is None:
        return Step(lambda flight: function(flight.number % count), node, label)
    return Step(lambda flight: function(flight.number % count, textures[flight.number % len(textures)]), node, label)

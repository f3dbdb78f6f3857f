"""Steps: the prepared calls that a stage makes for each frame."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..plan.graph import GraphNode
from ..spec.names import DURATION
from .faults import fail
from .frames import FrameInFlight, NodeFrame, Viewpoint
from .instance import Instance
from .rings import Ring, Rows


class Step(NamedTuple):
    run: Callable[[Any], None]
    """Called with one `FrameInFlight`, or with the whole window's list in a stage that goes by window."""
    node: GraphNode
    """The node that an error in this step is reported for."""
    label: str


def run_steps(steps: Sequence[Step], flights: Sequence[Any]) -> None:
    """The hot loop."""
    for flight in flights:
        for run, node, _ in steps:
            try:
                run(flight)
            except Exception as error:
                if node.is_result:
                    raise
                # A worker is on another frame than the one at which its failure is noticed.
                fail(node.spec, error, None if node.executor == "worker" or type(flight) is list else flight.index)


def node_step(
    viewpoint: Viewpoint,
    instance: Instance,
    process: Callable[..., None],
    inputs: Sequence[Ring],
    outputs: Sequence[Ring],
    ragged: Mapping[int, Rows],
) -> Step:
    """The step that calls a node's `process`. `ragged` keeps the row counts of its ragged outputs, by position."""
    name, planned, node = viewpoint.node.name, viewpoint.node.spec, instance.node
    applied = planned

    def run(flight: FrameInFlight) -> None:
        nonlocal applied
        if outputs or not flight.warmup:
            number, frame = flight.number, NodeFrame(flight, viewpoint)
            spec = flight.specs.get(name, planned) if flight.specs else planned
            if spec.curves:
                driving = {link: flight.values[link]() for link in spec.drivers}
                driving[DURATION] = viewpoint.duration
                node.params, applied = spec.params_at(frame.seconds, frame.index, driving), spec
            elif spec is not applied:
                node.params, applied = spec.params, spec
            targets = [ring[number % len(ring)] for ring in outputs]
            process(frame, [ring[number % len(ring)] for ring in inputs], targets)
            if ragged:
                for position, rows in ragged.items():
                    rows.keep(number, frame._rows.get(position), targets[position])
            if frame.has_meta:
                frame.keep_meta()

    return Step(run, viewpoint.node, name)


def restarting(make: Callable[[], Step], instance: Instance) -> Step:
    """A stateful node's step, which has the node made anew before each frame at which its clock starts afresh."""
    step, is_used = make(), instance.has_run

    def run(flight: Any) -> None:
        nonlocal step, is_used
        flights = flight if type(flight) is list else [flight]
        starts = [at for at, each in enumerate(flights) if each.restart or not at]
        for start, stop in itertools.pairwise([*starts, len(flights)]):
            if flights[start].restart and is_used:
                instance.restart()
                step = make()
            is_used = True
            step.run(flights[start:stop] if flights is flight else flight)

    return step._replace(run=run)


def on_change(step: Step) -> Step:
    """A node's step that runs only for the first frame, and for those in which its parameters may be new."""
    name, planned = step.node.name, step.node.spec
    applied = None

    def run(flight: FrameInFlight) -> None:
        nonlocal applied
        spec = flight.specs.get(name, planned) if flight.specs else planned
        if spec.curves or spec is not applied:
            step.run(flight)
            applied = spec

    return step._replace(run=run)


def for_each_frame(step: Step) -> Step:
    """A frame's step, for a stage that goes by window."""
    return step._replace(run=functools.partial(run_steps, [step]))


def once(step: Step) -> Step:
    """A constant's step, which does nothing after the first frame."""

    def run(flight: Any) -> None:
        if (flight[0] if type(flight) is list else flight).first is None:
            step.run(flight[:1] if type(flight) is list else flight)

    return step._replace(run=run)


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


def fill_step(node: GraphNode, fill: Callable[[Any], Any], ring: Ring, rows: Rows | None) -> Step:
    def run(flight: FrameInFlight) -> None:
        count = fill(target := ring[flight.number % len(ring)])
        if rows:
            rows.keep(flight.number, count, target)

    return Step(run, node, node.name)


def ring_step(node: GraphNode, function: Callable[[Any], None], ring: Ring) -> Step:
    """Call a function on this frame's item."""
    return Step(lambda flight: function(ring[flight.number % len(ring)]), node, node.name)


def pass_step(node: GraphNode, label: str, run_pass: Callable[..., None], inputs: Sequence[Ring], output: Ring) -> Step:
    def run(flight: FrameInFlight) -> None:
        number = flight.number
        run_pass([ring[number % len(ring)] for ring in inputs], output[number % len(output)])

    return Step(run, node, label)


def slot_step(
    node: GraphNode, label: str, function: Callable[..., None], count: int, textures: Ring | None = None
) -> Step:
    """Call one of a channel's methods on this frame's slot."""
    if textures is None:
        return Step(lambda flight: function(flight.number % count), node, label)
    return Step(lambda flight: function(flight.number % count, textures[flight.number % len(textures)]), node, label)

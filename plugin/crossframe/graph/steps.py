"""Steps: the prepared calls that a stage makes for each frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .graph import Vertex
from .plan import Plan
from .time import Frame

Ring = Sequence[Any]
"""Textures, slots or arrays. Frame number `n` of a run uses item `n % len(ring)`."""


class Tick(NamedTuple):
    """One frame on its way through the stages."""

    number: int
    """Counts the frames of this run, so it never jumps as the index may."""
    index: int  # type: ignore[assignment]
    meta: dict[str, Any]
    warmup: bool


class Step(NamedTuple):
    run: Callable[[Tick], None]
    vertex: Vertex
    """Who is blamed if it fails."""
    label: str


def frame_maker(plan: Plan, vertex: Vertex) -> Callable[[Tick], Frame]:
    timeline, salt = plan.timeline, f"{plan.settings.seed}:{vertex.name}"
    return lambda tick: Frame(tick.index, tick.meta, tick.warmup, timeline, salt)


def node_step(
    plan: Plan, vertex: Vertex, process: Callable[..., None], inputs: Sequence[Ring], outputs: Sequence[Ring]
) -> Step:
    frame_of, node, spec = frame_maker(plan, vertex), vertex.node, vertex.spec

    def run(tick: Tick) -> None:
        if outputs or not tick.warmup:
            number, frame = tick.number, frame_of(tick)
            if spec.curves:
                node.params = spec.params_at(frame.seconds, frame.index)
            process(
                frame, [ring[number % len(ring)] for ring in inputs], [ring[number % len(ring)] for ring in outputs]
            )

    return Step(run, vertex, vertex.name)


def slot_step(
    vertex: Vertex, label: str, function: Callable[..., None], count: int, textures: Ring | None = None
) -> Step:
    """Call one of a channel's methods on this frame's slot."""
    if textures is None:
        return Step(lambda tick: function(tick.number % count), vertex, label)
    return Step(lambda tick: function(tick.number % count, textures[tick.number % len(textures)]), vertex, label)


def remember_step(vertex: Vertex, ring: Ring) -> Step:
    return Step(lambda tick: vertex.node.remember(ring[tick.number % len(ring)]), vertex, vertex.name)

"""Where each node is in its own time at the playhead, and what its animated parameters are there."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crossframe.errors import CrossframeError
from crossframe.node.units import Length
from crossframe.plan.graph import Graph
from crossframe.plan.plan import Plan
from crossframe.run.run import Run
from crossframe.spec.names import DURATION


def moments(graph: Graph, run: Run, index: int, seconds: float) -> Iterator[tuple[str, dict[str, Any]]]:
    """For the nodes that are animated or behind a time map. While the map does not show one, its `time` is None."""
    plan, indices = run.plan, _indices(run.plan, index)
    copies = sorted(plan.graph, key=lambda node: plan.clocks[node.clock].top in indices)
    running = {node.spec.own_name: node for node in copies}
    for node in (node for node in graph if node.has_instance and not node.spec.parent):
        own = running.get(node.name)
        clock = plan.clocks[own.clock if own else 0]
        if not (node.spec.curves or clock.top):
            continue
        moment: dict[str, Any] = {"time": None, "fps": clock.timeline.fps, "isOwn": bool(clock.top), "driven": {}}
        if (at := indices.get(clock.top)) is not None:
            instance = run.instances[own.name] if own else None
            moment["time"] = time = float(clock.timeline.time(at)) if clock.top else seconds
            for key, curve in (instance.spec if instance else node.spec).curves.items():
                with contextlib.suppress(CrossframeError):  # rendering the frame reports it
                    if curve.links:
                        value = instance and _value_at(instance.node.params, key)
                    else:
                        value = curve(time, at, {DURATION: clock.duration})
                    moment["driven"][".".join(map(str, key))] = _as_typed(value)
        yield node.name, moment


def _indices(plan: Plan, index: int) -> dict[int, int]:
    """The frame of each timeline that is shown, by its first clock."""
    found = {0: index}
    for clock in (clock for clock in plan.clocks if clock.top in found):
        for mapped in clock.maps:
            wanted = mapped.time_map.frames_at(clock.timeline.time(found[clock.top]))
            found |= {mapped.clocks[at]: frames[0] for at, frames in wanted.items() if frames}
    return found


def _value_at(params: Any, key: Sequence[str | int]) -> Any:
    def inner(value: Any, part: Any) -> Any:
        if isinstance(value, Mapping):
            return value.get(part)
        is_item = isinstance(value, Sequence) and isinstance(part, int) and part < len(value)
        return value[part] if is_item else getattr(value, str(part), None)

    return functools.reduce(inner, key, params)


def _as_typed(value: Any) -> Any:
    if isinstance(value, Length):
        return value.pixels if not value.per_cent else f"{value.per_cent:.4g}%" if not value.pixels else None
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_as_typed, value)) if isinstance(value, list | tuple) else value

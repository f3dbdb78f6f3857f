"""The part of `crossframe plan` that shows time maps, and what their replays cost."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator

from ..plan.clocks import Clock
from ..plan.plan import Plan
from ..plan.schedule import histories
from ..plan.ticks import Ticks

_MOST_TICKS = 100_000


def timeline_lines(plan: Plan) -> Iterator[str]:
    if any(clock.maps for clock in plan.clocks):
        yield "\nTimeline"
        yield from _maps(plan, plan.clocks[0], "  ")
    if stateful := [clock for clock in plan.clocks[1:] if clock.history != 0]:
        yield "\nReplays"
        yield from _replays(plan, stateful)


def needs_in_words(plan: Plan, clock: Clock) -> str:
    needs = histories(plan.graph)
    own = (node.name for node in plan.on_clock[clock.number] if needs[node.name] != 0)
    each = ", ".join(f"'{name}' {needs[name] or 'all'}" for name in own)
    return f"a frame needs {clock.history or 'all'} before it ({each})"


def _maps(plan: Plan, top: Clock, indent: str) -> Iterator[str]:
    for mapped in (mapped for clock in plan.clocks if clock.top == top.number for mapped in clock.maps):
        node = plan.whole[plan.graph[mapped.node].spec.own_name]
        links = list(node.spelled_links.values())
        yield f"{indent}{mapped.node} ({node.spec.type_name})"
        for inputs, number in zip(mapped.time_map.inputs, mapped.clocks, strict=True):
            when = f"{float(inputs.start):.3f} s " + (f"to {float(inputs.end):.3f} s" if inputs.end else "on")
            timeline, names = inputs.timeline, ", ".join(links[at] for at in inputs.positions)
            stop = inputs.frames.stop if inputs.end else ""
            order = "" if inputs.order == "forwards" else f", {inputs.order}"
            yield f"{indent}  {when}: {names}, frames {inputs.frames.start}:{stop} at {timeline.fps} a second{order}"
            yield from _maps(plan, plan.clocks[number], indent + "    ")


def _replays(plan: Plan, clocks: list[Clock]) -> Iterator[str]:
    extra, starts, count = Counter[int](), Counter[int](), 0
    for tick in itertools.islice(Ticks(plan.clocks, plan.schedule, {}), _MOST_TICKS):
        count += 1
        extra.update(beat.clock for beat in tick.beats if beat.warmup)
        starts.update(beat.clock for beat in tick.beats if beat.restart)
    for clock in clocks:
        cost = f"{'at least ' * (count == _MOST_TICKS)}{extra[clock.number]} more frames"
        again = f", starting afresh {starts[clock.number]} times" * (starts[clock.number] > 1)
        where = f"above '{clock.shown[-1][0].name}'" if clock.shown else "for neighbouring frames"
        yield f"  {where}: {cost}{again}; {needs_in_words(plan, clock)}"

"""`crossframe plan`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from ._options import frames_option, open_from, pipeline_options

if TYPE_CHECKING:
    from ..plan.live import Live
    from ..plan.plan import Plan
    from ..run.run import Run

_SIDES = {"gl": "GL", "array": "arrays"}


@click.command("plan")
@pipeline_options
@frames_option
def command(frames: slice | None, **options: Any) -> None:
    """Check a pipeline, and show its stages, crossings and routes."""
    with open_from(**options) as pipeline, pipeline.start(pipeline.plan(frames=frames)) as run:
        click.echo("\n".join(_lines(run)))


def _live_lines(plan: Plan, live: Live) -> Iterator[str]:
    from ..plan.allocate import live_slots
    from ..realtime import LATE_AFTER

    def lasts(frames: int) -> str:
        return f"{frames} frames ({float(1000 * frames / plan.timeline.fps):.0f} ms)"

    end = f", for {float(live.end):g} s" if live.end else ""
    yield f"Live    led by {repr(live.leader) if live.leader else 'the wall clock'}{end}"
    yield f"        the delay is at most {lasts(LATE_AFTER)} and the time to render one; later frames are dropped"
    for node in (node for node in plan.nodes if node.executor == "worker" and node.inputs):
        yield f"        '{node.name}' holds at most {lasts(live_slots(node))} more, and then drops its own"


def _lines(run: Run) -> Iterator[str]:
    from ._timeline import needs_in_words, timeline_lines

    plan, machine = run.plan, run.machine
    yield f"Arrays  {f'CuPy on {machine.name}' if machine.cuda else f'NumPy ({machine.cuda_refusal.cause})'}"
    if plan.uses_gl:
        yield f"GL      {machine.renderer}"
    count = len(plan.frames) if plan.frames else "until it ends or is stopped" if plan.live else "until a stream ends"
    yield f"Frames  {count} at {plan.timeline.fps} a second, window {plan.window}{', in lockstep' * plan.lockstep}"
    if plan.live:
        yield from _live_lines(plan, plan.live)
    if plan.history != 0:
        now = f"frames {replay.start}:{replay.stop} first" if (replay := plan.schedule.replay) else "nothing here"
        yield f"Replay  {now}; {needs_in_words(plan, plan.clocks[0])}"
    yield from timeline_lines(plan)
    width = max(len(node.name) for node in plan.nodes if node.has_instance)
    for number, stage in enumerate(plan.stages, 1):
        yield f"\nStage {number}: {_SIDES[stage.side]}{', a window at a time' * stage.by_window}"
        for node in (node for node in plan.nodes if node.stage == stage):
            if node.is_download:
                yield f"  {node.inputs[0].name} comes to the host"
            else:
                gives = "; ".join(f"{port.label} {port.type}".strip() for port in node.outputs)
                links = [*node.spelled_links.values(), *node.spec.drivers]
                reads = f" <- {', '.join(links)}" if links else ""
                reads += ", once" * node.is_constant + f", in batches of {node.traits.batch}" * node.by_window
                kind = node.spec.type_name + " (host)" * (node.memory == "host")
                yield f"  {node.name:{width}}  {kind:12}  {gives}{reads}"
    if run.fusion.refusals:
        yield "\nChains of per-pixel nodes"
        for chain, refusal in run.fusion.refusals.items():
            yield f"  {' + '.join(chain.names)}: {f'not fused, since {refusal}' if refusal else 'fused into one pass'}"
    shared = {port: plan.allocations[it.within or port] for port, it in plan.allocations.items()}
    routes = {port: machine.choose_route(home.first_route) for port, home in shared.items() if home.shared_windows}
    routes |= {port: channel.route for port, channel in run.channels.items()}
    yield "\nCrossings" if routes else "\nNo frame crosses between GL and arrays."
    for port, route in routes.items():
        if plan.allocations[port].within and all(it.side == "array" for it in plan.graph.readers(port)):
            continue
        often = "once" if plan.allocations[port].is_constant else "a frame"
        way = "GL -> arrays" if plan.graph[port.node].side == "gl" else "arrays -> GL"
        note = ", no copy pass" * (port in run.direct)
        yield f"  {port.name:{width}}  {way}  {route}, {port.type.nbytes:,} bytes {often}{note}"
    if refused := {route: refusal for route, refusal in machine.refusals.items() if refusal}:
        yield "\nRoutes refused"
        yield from (f"  {route}: {refusal.cause}" for route, refusal in refused.items())
    if heard := [node.name for node in plan.dropped if node.name in plan.needed and not node.spec.parent]:
        yield f"\nOnly their sound is needed: {', '.join(heard)}"
    if dropped := [node.name for node in plan.dropped if node.name not in plan.needed]:
        yield f"\nDropped, since no output needs them: {', '.join(dropped)}"

"""`crossframe plan`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from ._options import frames_option, open_from, pipeline_options

if TYPE_CHECKING:
    from ..graph.run import Run


@click.command("plan")
@pipeline_options
@frames_option
def command(frames: slice | None, **options: Any) -> None:
    """Check a pipeline, and show its stages, crossings and routes."""
    with open_from(**options) as pipeline, pipeline.start(pipeline.plan(frames=frames)) as run:
        click.echo("\n".join(_lines(run)))


def _lines(run: Run) -> Iterator[str]:
    plan, machine = run.plan, run.plan.machine
    yield f"Arrays  {f'CuPy on {machine.name}' if machine.cuda else f'NumPy ({machine.cuda_refusal.cause})'}"
    if plan.uses_gl:
        yield f"GL      {machine.renderer}"
    count = "until a stream ends" if plan.frames is None else len(plan.frames)
    yield f"Frames  {count} at {plan.timeline.fps} a second, window {plan.window}{', in lockstep' * plan.lockstep}"
    width = max(len(vertex.name) for vertex in plan.vertices)
    for number, stage in enumerate(plan.stages, 1):
        yield f"\nStage {number}: {'GL' if stage.is_gl else 'arrays'}"
        for vertex in stage.vertices:
            gives = "; ".join(f"{label} {value.image}".strip() for label, value in vertex.outputs.items())
            reads = f" <- {', '.join(vertex.links.values())}" if vertex.links else ""
            kind = vertex.node.type_name + " (host)" * (vertex.node.side == "host")
            yield f"  {vertex.name:{width}}  {kind:12}  {gives}{reads}"
    yield "\nCrossings" if run.channels else "\nNo frame crosses between GL and arrays."
    direct = {value for value, _ in run.direct}
    for value, channel in run.channels.items():
        way = "arrays -> GL" if value.producer.level % 2 else "GL -> arrays"
        note = ", no copy pass" * (value in direct)
        yield f"  {value.name:{width}}  {way}  {channel.route}, {value.image.nbytes:,} bytes a frame{note}"
    if refused := {route: refusal for route, refusal in machine.refusals.items() if refusal}:
        yield "\nRoutes refused"
        yield from (f"  {route}: {refusal.cause}" for route, refusal in refused.items())
    if plan.dropped:
        yield f"\nDropped, since no output needs them: {', '.join(vertex.name for vertex in plan.dropped)}"

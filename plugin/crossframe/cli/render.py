"""`crossframe render`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._options import frames_option, open_from, pipeline_options

if TYPE_CHECKING:
    from ..graph.pipeline import Summary
    from ..graph.profile import Profile


@click.command("render")
@pipeline_options
@frames_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option("--profile", "profiled", is_flag=True, help="Show the time of each node and crossing.")
@click.option(
    "--trace", type=click.File("w", "utf-8", atomic=True, lazy=True), help="Profile, and write a Chrome trace."
)
def command(frames: slice | None, as_json: bool, profiled: bool, trace: Any, **options: Any) -> None:
    """Render a pipeline, headless."""
    from ..graph.profile import Profile

    # Standard output is for the JSON, or for frames: what the user's nodes print goes to standard error.
    with contextlib.redirect_stdout(sys.stderr), open_from(**options) as pipeline:
        run = pipeline.start(pipeline.plan(frames=frames))
        profile = Profile(run) if profiled or trace else None
        with progress_bar() as progress:
            summary = pipeline.complete(run, progress)
    if profile:
        click.echo(_table(profile, summary.frames), err=True)
        if trace:
            json.dump(profile.trace(), trace)
    piped = any(path == Path("-") for vertex in run.plan.vertices for path, _ in vertex.ctx.files_written)
    click.echo(json.dumps(dataclasses.asdict(summary)) if as_json else _sentence(summary), err=piped or not as_json)


def _sentence(summary: Summary) -> str:
    route = f" by {', '.join(summary.routes)}" if summary.routes else ""
    count = f"{summary.frames} frame{'s' * (summary.frames != 1)}"
    rate = summary.frames / summary.seconds
    return f"{count} in {summary.seconds:.2f} s ({rate:.1f} a second) on {summary.device}{route}"


def _table(profile: Profile, frames: int) -> str:
    from ..graph.profile import MAIN

    scale = 1e6 / max(frames, 1)
    names = [cost.name + " (thread)" * (cost.lane != MAIN) for cost in profile.costs.values()]
    width = max(map(len, [*names, "µs a frame"]))
    rows = [
        f"{name:{width}} {cost.cpu * scale:10,.1f} {f'{cost.gpu * scale:,.1f}' if cost.gpu else '-':>10}"
        for name, cost in zip(names, profile.costs.values(), strict=True)
    ]
    return "\n".join(
        [f"{'µs a frame':{width}} {'CPU':>10} {'GPU':>10}", *rows, f"The bottleneck is {profile.bottleneck()}."]
    )


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

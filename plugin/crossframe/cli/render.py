"""`crossframe render`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from ._options import frames_option, open_from, pipeline_options


@click.command("render")
@pipeline_options
@frames_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
def command(frames: slice | None, as_json: bool, **options: Any) -> None:
    """Render a pipeline, headless."""
    # Standard output is for the JSON, or for frames: what the user's nodes print goes to standard error.
    with open_from(**options) as pipeline, contextlib.redirect_stdout(sys.stderr), progress_bar() as progress:
        summary = pipeline.render(frames, progress=progress)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary)))
    else:
        route = f" by {', '.join(summary.routes)}" if summary.routes else ""
        rate = summary.frames / summary.seconds
        click.echo(
            f"{summary.frames} frame{'s' * (summary.frames != 1)} in {summary.seconds:.2f} s ({rate:.1f} a second) on {summary.device}{route}",
            err=True,
        )


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    with Progress(
        BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

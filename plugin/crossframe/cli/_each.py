"""`crossframe render --each`."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from ._progress import progress_bar, say

if TYPE_CHECKING:
    from ..cluster.job import Job
    from ..each.batch import BatchSummary

_QUIET_SECONDS = 5


def render_rows(job: Job, each: str, workers: int | None, scheduler: str | None, resume: bool, as_json: bool) -> None:
    from ..cluster.split import open_pool
    from ..each.batch import BatchSummary, render_each
    from ..each.rows import read_rows

    rows = read_rows(each, job.document)
    summary = BatchSummary(len(rows))
    try:
        with contextlib.redirect_stdout(sys.stderr), open_pool(workers, scheduler, say) as pool, progress_bar() as bar:
            progress = (lambda done: bar(done, len(rows))) if bar else _in_lines(len(rows))
            render_each(job, rows, pool, summary, resume=resume, progress=progress)
    finally:
        order = {row.where: number for number, row in enumerate(rows)}
        summary.failures.sort(key=lambda failure: order[failure[0]])
        for where, error in summary.failures:
            say(f"{error.users_traceback()}error: {where}: {error}")
    failures = [{"row": str(where), "error": str(error)} for where, error in summary.failures]
    if as_json:
        click.echo(json.dumps({**vars(summary), "failures": failures}))
    else:
        say(_sentence(summary))
    if failures:
        click.get_current_context().exit(1)


def _in_lines(total: int) -> Callable[[int], None]:
    """For a log, where no bar can be drawn."""
    last = -float("inf")

    def progress(done: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _QUIET_SECONDS and done < total:
            say(f"{done}/{total} rows")
            last = time.monotonic()

    return progress


def _sentence(summary: BatchSummary) -> str:
    text = f"{summary.rendered}/{summary.rows} rows in {summary.seconds:.2f} s"
    text += f" on {summary.device}" * bool(summary.device) + f"; {summary.skipped} were done before" * bool(
        summary.skipped
    )
    return text + f"; {len(summary.failures)} failed" * bool(summary.failures)

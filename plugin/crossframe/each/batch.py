"""Checking all rows together, and then rendering them."""

from __future__ import annotations

import contextlib
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..cluster.job import Job, Unsplittable, refuse_pipes
from ..cluster.pools import Pool
from ..errors import CrossframeError, Location, PipelineError
from . import tasks
from .clashes import refuse_clashes
from .journal import Journal
from .rows import Row
from .tasks import Results, Task

_MOST_AT_ONCE = 16
"""Rows in one task of a worker."""


@dataclass
class BatchSummary:
    rows: int
    rendered: int = 0
    skipped: int = 0
    frames: int = 0
    seconds: float = 0.0
    device: str = ""
    failures: list[tuple[Location, CrossframeError]] = field(default_factory=list)


def render_each(
    job: Job, rows: Sequence[Row], pool: Pool, summary: BatchSummary, *, resume: bool, progress: Callable[[int], None]
) -> None:
    """It fills `summary` as it goes, so that the failures so far can be told if it is interrupted."""
    batch, started = uuid.uuid4().hex, time.perf_counter()
    try:
        _refuse_pipes(job, rows)
        progress(0)
        surveys = _results(tasks.survey, job, batch, [Task(*each) for each in enumerate(rows)], pool)
        planned = sorted(surveys, key=lambda each: each.number)
        table = Path(rows[0].where.file) if rows[0].where.line else None
        refuse_clashes({rows[each.number].where: each.paths for each in planned if each.paths}, table)
        summary.failures = [(rows[each.number].where, each.error) for each in planned if each.error]
        good = [Task(each.number, rows[each.number], each.key) for each in planned if not each.error]
        finished = Journal(job.document).finished([task.key for task in good], check=resume)
        waiting = [task for task in good if task.key not in finished]
        summary.skipped = len(good) - len(waiting)
        with contextlib.closing(_results(tasks.render, job, batch, waiting, pool)) as results:
            for result in results:
                if result.error:
                    summary.failures.append((rows[result.number].where, result.error))
                summary.rendered += not result.error
                summary.frames, summary.device = summary.frames + result.frames, result.device or summary.device
                progress(summary.skipped + summary.rendered + len(summary.failures))
        _raise_shared_fault(summary)
    finally:
        summary.seconds = time.perf_counter() - started
        pool.cancel()
        pool.everywhere(tasks.close, job, batch)


def _results(work: Callable[..., Results], job: Job, batch: str, waiting: Sequence[Task], pool: Pool) -> Results:
    if type(pool) is Pool:  # this process, which can tell of each row as it ends
        with contextlib.closing(work(job, batch, waiting)) as results:
            while result := pool.call(lambda job: next(results, None), job):
                yield result
        return
    step = max(1, min(len(waiting) // (4 * pool.workers), _MOST_AT_ONCE))
    calls = [(work, batch, waiting[start : start + step]) for start in range(0, len(waiting), step)]
    for some in pool.map(_all_results, job, calls):
        yield from some


def _all_results(job: Job, work: Callable[..., Results], batch: str, waiting: Sequence[Task]) -> list[tasks.Result]:
    return list(work(job, batch, waiting))


def _raise_shared_fault(summary: BatchSummary) -> None:
    """What every row meets in the same words is the pipeline's fault, and is told once."""
    errors = {str(error): error for _, error in summary.failures}
    if len(summary.failures) == summary.rows > len(errors) == 1 and (error := errors.popitem()[1]).where:
        summary.failures = []
        raise error


def _refuse_pipes(job: Job, rows: Sequence[Row]) -> None:
    try:
        refuse_pipes(job.document.with_variables(rows[0].values))
    except Unsplittable as error:
        raise PipelineError(
            "rows cannot share a pipe", fix="Name a file.", where=error.where, node=error.node
        ) from None
    except PipelineError:
        pass  # the row fails in its turn

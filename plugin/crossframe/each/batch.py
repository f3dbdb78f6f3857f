"""Checking all rows together, and then rendering them."""

from __future__ import annotations

import contextlib
import os
import time
import uuid
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..cluster.job import Job, Unsplittable, refuse_pipes
from ..cluster.pools import Pool
from ..errors import CrossframeError, Location, PipelineError
from ..spec.nodes import read_node
from ..spec.subgraphs import Flat, flatten
from . import tasks
from .journal import Journal, row_key
from .rows import Row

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
    journal = Journal(job.document.folder / Path(job.document.path or "pipeline").name)
    try:
        _refuse_pipes(job, rows)
        keys = _check(job, rows, pool.call(tasks.find_writers, job, batch, rows))
        finished = journal.finished(keys, check=resume)
        waiting = [tasks.Task(at, keys[at], row) for at, row in enumerate(rows) if keys[at] not in finished]
        summary.skipped = len(rows) - len(waiting)
        progress(summary.skipped)
        with contextlib.closing(_results(job, batch, journal, waiting, pool)) as results:
            for result in results:
                if result.error:
                    summary.failures.append((rows[result.number].where, result.error))
                summary.rendered += not result.error
                summary.frames, summary.device = summary.frames + result.frames, result.device or summary.device
                progress(summary.skipped + summary.rendered + len(summary.failures))
    finally:
        summary.seconds = time.perf_counter() - started
        pool.cancel()
        pool.everywhere(tasks.close, job, batch)


def _results(
    job: Job, batch: str, journal: Journal, waiting: Sequence[tasks.Task], pool: Pool
) -> Generator[tasks.Result, None, None]:
    if type(pool) is Pool:  # this process, which can tell of each row as it ends
        with contextlib.closing(tasks.results(job, batch, journal, waiting)) as results:
            while result := pool.call(lambda job: next(results, None), job):
                yield result
        return
    step = max(1, min(len(waiting) // (4 * pool.workers), _MOST_AT_ONCE))
    calls = [(batch, journal, waiting[start : start + step]) for start in range(0, len(waiting), step)]
    for some in pool.map(tasks.render_rows, job, calls):
        yield from some


def _refuse_pipes(job: Job, rows: Sequence[Row]) -> None:
    try:
        refuse_pipes(job.document.with_variables(rows[0].values))
    except Unsplittable as error:
        raise PipelineError(
            "rows cannot share a pipe", fix="Name a file.", where=error.where, node=error.node
        ) from None
    except PipelineError:
        pass  # the row fails in its turn


def _check(job: Job, rows: Sequence[Row], writers: Collection[str]) -> list[str]:
    """Refuse rows that would replace each other's files. Gives each row's key, which is empty for a bad one."""
    keys: list[str] = []
    written: dict[str, Row] = {}
    read: dict[str, Row] = {}
    for row in rows:
        keys.append("")
        flat = None
        with contextlib.suppress(CrossframeError), warnings.catch_warnings(action="ignore"):
            flat = None if row.fault else flatten(job.document.with_variables(row.values))
        if flat is None:
            continue
        keys[-1] = row_key(flat, job.frames, job.cwd, job.device)
        for path, is_output in _paths(flat, writers):
            if (other := (written if is_output else read).setdefault(path, row)) is not row and is_output:
                fix = "Put a variable that tells them apart into the output's path, as in out/${file.stem}.png."
                raise PipelineError(f"this row and {other.where} both write {path}", fix=fix, where=row.where)
    for path in (path for path in written if read.get(path, written[path]) is not written[path]):
        cause, fix = f"this row writes {path}, which {read[path].where} reads", "Write to another folder."
        raise PipelineError(cause, fix=fix, where=written[path].where)
    return keys


def _paths(flat: Flat, writers: Collection[str]) -> Iterator[tuple[str, bool]]:
    """What the sources and the writers name, and whether it is an output. No file is opened."""
    for entry in flat.entries.values():
        is_writer = entry.values.get("type") in tuple(writers) or ":" in str(entry.values.get("type"))
        if is_writer or not (entry.values.get("input") or entry.values.get("inputs")):
            try:
                with warnings.catch_warnings(action="ignore"):
                    spec = read_node(entry)
            except CrossframeError:
                continue  # the row fails in its turn
            for path in spec.folder.named:
                is_output = spec.type_name in writers and path not in spec.folder.read
                yield os.path.normcase(os.path.realpath(path)), is_output

"""A render in parts, from the command's side."""

from __future__ import annotations

import contextlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeGuard

from ..errors import MachineError
from ..pipeline.pipeline import Summary
from . import tasks
from .job import Job, UnlikeEncoders, divide
from .pools import Pool


@dataclass(frozen=True)
class SplitSummary(Summary):
    """`seconds` has each part's set-up and the join in it, but not the start of the workers."""

    workers: int
    parts: int
    resumed: int
    """How many of `frames` an earlier render had finished."""


def render_split(
    job: Job,
    pool: Pool,
    *,
    resume: bool,
    part_frames: int | Fraction | None,
    say: Callable[[str], None],
    progress: Callable[[int, int | None], None] | None,
) -> SplitSummary:
    """Raises `Unsplittable` before anything is written. After any other failure the finished parts are kept."""
    whole: tasks.Survey = pool.call(tasks.survey, job)
    new_folders = [folder for folder in whole.store.home.parents if not folder.exists()]
    try:
        with whole.store.locked():
            return _render(job, pool, whole, resume, part_frames, say, progress or (lambda done, total: None))
    except BaseException as error:
        for folder in new_folders:
            with contextlib.suppress(OSError):
                folder.rmdir()
        if not _can_fall_back(error, whole):
            raise
    job = replace(job, document=job.document.override(whole.fallback))
    return render_split(job, pool, resume=resume, part_frames=part_frames, say=say, progress=progress)


def _can_fall_back(error: BaseException, whole: tasks.Survey) -> TypeGuard[UnlikeEncoders]:
    return isinstance(error, UnlikeEncoders) and bool(whole.fallback)


def _render(
    job: Job,
    pool: Pool,
    whole: tasks.Survey,
    resume: bool,
    part_frames: int | Fraction | None,
    say: Callable[[str], None],
    progress: Callable[[int, int | None], None],
) -> SplitSummary:
    store, total = whole.store, len(whole.frames)
    started = time.perf_counter()
    summaries: list[Summary] = []
    try:
        done, edited = store.begin(resume=resume)
        resumed = sum(map(len, done))
        if resume:
            say(_news(resumed, total, edited, store.changes()))
        if isinstance(part_frames, Fraction):  # seconds
            part_frames = math.ceil(part_frames * whole.fps)
        parts = divide(whole.frames, done, pool.workers, whole.history, part_frames)
        progress(count := resumed, total)
        for summary in pool.map(tasks.render_part, job, [(whole, part) for part in parts]):
            summaries.append(summary)
            progress(count := count + summary.frames, total)
        pool.call(tasks.join, job, whole, sorted([*done, *parts], key=lambda part: part.start))
    except BaseException as error:
        if _can_fall_back(error, whole):
            keys = ", ".join(f"{key}={json.dumps(value)}" for key, value in whole.fallback.items())
            say(f"starting again with {keys}, because {error.cause}")
            pool.cancel()
            store.tidy()
            raise
        pool.stop()
        if store.tidy():
            say(f"the finished parts are kept in {store.home}: add --resume to go on from them")
        raise
    store.remove()
    return SplitSummary(
        frames=total,
        seconds=time.perf_counter() - started,
        device=", ".join(sorted({summary.device for summary in summaries})) or whole.device,
        routes=sorted({route for summary in summaries for route in summary.routes}),
        window=max((summary.window for summary in summaries), default=1),
        workers=pool.workers,
        parts=len(done) + len(parts),
        resumed=resumed,
    )


def _news(resumed: int, total: int, edited: list[str], changes: list[str]) -> str:
    if resumed:
        again = f", and others are made again, because this has changed: {', '.join(edited)}" if edited else ""
        return f"resuming: {resumed} of {total} frames are done{again}"
    if changes := edited or changes:
        return f"starting from the first frame, because this has changed: {', '.join(changes)}"
    return "starting from the first frame: there are no parts to resume (only --resume and workers keep them)"


def open_pool(
    workers: int | None, scheduler: str | None, say: Callable[[str], None]
) -> contextlib.AbstractContextManager[Pool]:
    if workers is None and scheduler is None:
        return contextlib.nullcontext(Pool())
    try:
        from .on_dask import connect, start
    except ImportError as error:
        raise MachineError(
            f"{'--workers' if workers else '--scheduler'} needs Dask, which cannot be imported: {error}",
            fix="Install the extra `cluster`: pip install '.[cluster]'",
        ) from None
    return start(workers) if workers else connect(scheduler or "", say)

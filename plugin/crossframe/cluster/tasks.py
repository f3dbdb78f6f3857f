"""The three things that a worker does: survey a render, render one part, and join the parts."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import NodeError, PipelineError
from ..graph.pipeline import Pipeline, Summary
from ..graph.plan import Plan
from .identity import differences, identify, imported_files
from .job import Job, require_splittable
from .store import Store


@dataclass(frozen=True)
class Survey:
    frames: range
    history: int
    store: Store
    device: str


@contextlib.contextmanager
def _planned(job: Job, frames: slice | range | None) -> Iterator[tuple[Pipeline, Plan]]:
    with job.open() as pipeline:
        plan = pipeline.plan(frames=frames)
        try:
            yield pipeline, plan
        finally:  # a worker outlives the render, and must not run today's modules after they are edited
            if files := set(map(str, imported_files(plan))):
                for name, module in list(sys.modules.items()):
                    if getattr(module, "__dict__", {}).get("__file__") in files:
                        del sys.modules[name]


def survey(job: Job) -> Survey:
    """Finds every fault that a plain render would find before its first frame."""
    with _planned(job, job.frames) as (pipeline, plan):
        frames = require_splittable(plan)
        pipeline.start(plan)
        outputs = [path for vertex in plan.vertices for path, _ in vertex.ctx.files_written]
        if folder := next((path for path in outputs if path.is_dir()), None):
            raise NodeError(f"cannot write {folder}: it is a folder")
        itself = job.cwd / Path(job.document.path or "pipeline").name
        store = Store.beside(outputs, itself, identify(job.document, plan, frames))
        return Survey(frames, plan.history or 0, store, pipeline.machine.name)


def render_part(job: Job, whole: Survey, frames: range) -> Summary:
    with whole.store.draft(frames) as draft, _planned(job, frames) as (pipeline, plan):
        for vertex in plan.vertices:
            vertex.ctx.part_file = functools.partial(draft.stage, vertex.name)
        run = pipeline.start(plan)
        _require_same(job, plan, whole)
        summary = pipeline.complete(run, lambda done, total: draft.require_wanted())
        if summary.frames != len(frames):
            raise NodeError(f"a source ended before frame {frames[summary.frames]}, short of the length that it gave")
        return summary


def join(job: Job, whole: Survey, ranges: Sequence[range]) -> None:
    """The parts stay as they are, so this too can be done again."""
    with _planned(job, whole.frames) as (pipeline, plan):
        run = pipeline.start(plan)
        _require_same(job, plan, whole)
        vertices = {vertex.name: vertex for vertex in plan.vertices}
        with run.current():
            for (name, path), parts in whole.store.files(ranges).items():
                with vertices[name].spec.blame():
                    try:
                        vertices[name].node.join(path, parts)
                    except (OSError, NotImplementedError) as error:
                        raise NodeError(f"cannot join the parts of {path}: {error}") from None
        plan.vertices[0].ctx.files.commit()


def _require_same(job: Job, plan: Plan, whole: Survey) -> None:
    if changed := differences(whole.store.identity, identify(job.document, plan, whole.frames)):
        raise PipelineError(
            f"this changed during the render, or is not the same on every worker: {', '.join(changed)}",
            fix="Leave the inputs alone until it ends. All workers need the same files, version and kind of device.",
        )

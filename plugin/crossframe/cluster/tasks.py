"""The three things that a worker does: survey a render, render one part, and join the parts."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from ..errors import CrossframeWarning, NodeError, PipelineError
from ..media.surveys import Findings, sharing
from ..pipeline.pipeline import Summary, start_run
from ..run.outputs import Outputs
from ..run.run import Run
from .identity import differences, edited, identify, is_code, part_encodings, sources_of_part, sources_used
from .job import Job, UnlikeEncoders, require_splittable
from .store import Store


@dataclass(frozen=True)
class Survey:
    frames: range
    history: int
    store: Store
    device: str
    findings: Findings
    encodings: dict[str, str]
    fallback: dict[str, Any]
    """What to set, as with `--set`, if a worker does not share the `encodings`."""
    fps: Fraction


def survey(job: Job) -> Survey:
    """Finds every fault that a plain render would find before its first frame."""
    findings: Findings = {}
    with sharing(findings), job.open() as pipeline:
        plan = pipeline.plan(frames=job.frames)
        frames = require_splittable(plan)
        run = pipeline.start(plan)
        outputs = [path for node in plan.graph for path, _ in node.description.files_written]
        itself = job.cwd / Path(job.document.path or "pipeline").name
        store = Store.beside(outputs, itself, identify(run, frames))
        encodings = part_encodings(run)
        keys = {name: getattr(run.instances[name].node, "fallback_keys", {}) for name in encodings}
        fallback = {f"{name}.{key}": value for name in keys for key, value in keys[name].items()}
        return Survey(
            frames, plan.history or 0, store, pipeline.machine.name, findings, encodings, fallback, plan.timeline.fps
        )


def render_part(job: Job, whole: Survey, frames: range) -> Summary:
    with whole.store.draft(frames) as draft, sharing(whole.findings), job.open() as pipeline:
        run = start_run(pipeline, pipeline.plan(frames=frames), files=Outputs(in_part=draft.stage))
        _require_as_surveyed(whole, run)
        at_first = sources_used(run)
        summary = pipeline.complete(run, lambda done, total: draft.require_wanted())
        if summary.frames != len(frames):
            raise NodeError(f"a source ended before frame {frames[summary.frames]}, short of the length that it gave")
        draft.sources = sources_of_part(at_first, sources_used(run))
        return summary


def join(job: Job, whole: Survey, ranges: Sequence[range]) -> None:
    """The parts stay as they are, so this too can be done again."""
    with sharing(whole.findings), job.open() as pipeline:
        run = pipeline.start(pipeline.plan(frames=whole.frames))
        _require_as_surveyed(whole, run)
        distinct = {tuple(sources.items()) for sources in whole.store.sources(ranges)}
        changed = sorted({path for sources in distinct for path in edited(dict(sources))})
        _require_same(list(filter(is_code, changed)))
        for path in changed:  # which is no fault if the node itself writes it
            cause = f"{path} changed during the render. If a node reads it, the frames may be of both versions."
            warnings.warn(cause, CrossframeWarning, stacklevel=1)
        run.join(whole.store.files(ranges))


def _require_as_surveyed(whole: Survey, run: Run) -> None:
    changed = differences(whole.store.identity, identify(run, whole.frames))
    unlike = {name: own for name, own in part_encodings(run).items() if own != whole.encodings.get(name)}
    if unlike and len(changed) == len(unlike):
        name, own = unlike.popitem()
        cause = f"one worker encodes with {whole.encodings.get(name)}, and another with {own}"
        raise UnlikeEncoders(cause, fix="Give every worker the same versions of the libraries.", node=name)
    _require_same(changed)


def _require_same(changed: Sequence[str]) -> None:
    if changed:
        raise PipelineError(
            f"this changed during the render, or is not the same on every worker: {', '.join(changed)}",
            fix="Leave the inputs alone until it ends. All workers need the same files, version and kind of device.",
        )

"""The plan: which nodes run, on which frames, in which stages, and how their frames cross."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..errors import CrossframeError, PipelineError, UsageError
from ..interop.machine import Machine
from .document import Document
from .graph import Sink, Value, Vertex, build_graph
from .outputs import why_unwritable
from .spec import Settings
from .stages import Stage, assign_levels, group, shared_windows
from .time import Timeline, agree
from .window import choose_window

Frames = slice | Iterable[int] | None
"""A slice or a range is cut to the pipeline's length. Other indices must all exist."""


@dataclass
class Plan:
    """Made for one run: its nodes hold state."""

    machine: Machine
    settings: Settings
    stages: list[Stage]
    dropped: list[Vertex]
    timeline: Timeline
    frames: Sequence[int] | None
    """The frames to keep. None: from `start` until a stream ends."""
    start: int
    history: int | None
    """How many earlier frames the graph needs. None: all."""
    window: int
    lockstep: bool
    """Each frame passes through every stage before the next one enters."""
    writing: bool

    @property
    def vertices(self) -> list[Vertex]:
        return [vertex for stage in self.stages for vertex in stage.vertices]

    @property
    def uses_gl(self) -> bool:
        return any(stage.is_gl for stage in self.stages) or bool(shared_values(self.stages))

    def schedule(self) -> Iterator[tuple[int, bool]]:
        """Each index to render, and whether it only warms up stateful nodes."""
        following = 0
        for index in itertools.count(self.start) if self.frames is None else self.frames:
            if index > following:
                first = following if self.history is None else max(following, index - self.history)
                yield from ((earlier, True) for earlier in range(first, index))
            yield index, False
            following = index + 1


def shared_values(stages: Sequence[Stage]) -> list[Value]:
    return [
        value
        for stage in stages
        for vertex in stage.vertices
        for value in vertex.outputs.values()
        if shared_windows(value)
    ]


def first_route(value: Value) -> str | None:
    return next((vertex.node.route for vertex in (value.producer, *value.readers) if vertex.node.route), None)


def make_plan(
    document: Document,
    settings: Settings,
    machine: Machine,
    *,
    sinks: Mapping[str, Sink],
    write: bool,
    frames: Frames = None,
    window: int | None = None,
) -> Plan:
    """Plan for the caller's `sinks`, and with `write` for the file's own outputs too."""
    order = build_graph(document, settings, machine, sinks)
    outputs = [vertex for vertex in order if vertex.writes]
    needed = _upstream(vertex for vertex in outputs if write or vertex.name in sinks)
    running = [vertex for vertex in order if vertex in needed]
    try:
        if not running:
            raise PipelineError(
                "the pipeline has no output", fix="Add a `write` node, or a `discard` to compute and drop."
            )
        timed = _upstream(outputs)  # looking at one node gives the same frames as a full render
        sources = {vertex.name: vertex.node.source for vertex in order if vertex in timed and vertex.node.source}
        timeline = agree(settings.fps, settings.frames, sources)
        start, kept = _select(frames, timeline)
    except CrossframeError as error:
        error.where = document.locate()
        raise
    if write and kept and not any(source.stream for source in sources.values()):
        for vertex in running:  # an animation that outgrows its range should not fail an hour into the render
            if vertex.spec.curves:
                vertex.spec.params_at(float(timeline.time(kept[-1])), kept[-1])
    for vertex in running:
        for value in vertex.inputs:
            value.readers.append(vertex)
        for path, _ in vertex.ctx.files_written if write else ():
            if str(path) != "-" and (reason := why_unwritable(path)):
                raise vertex.ctx.error(f"cannot write {path}: {reason}", "path")
    lockstep = assign_levels(running) or any(vertex.node.live for vertex in running)
    stages = group(running)
    routes = {machine.choose_route(first_route(value)) for value in shared_values(stages)}
    if machine.route:
        machine.choose_route()
    histories = [vertex.node.history if vertex.spec.history is None else vertex.spec.history for vertex in running]
    history = None if None in histories else sum(filter(None, histories))
    count = None if kept is None else len(kept) if history == 0 else kept[-1] + 1
    window = choose_window(
        stages, machine, 1 if lockstep else window or settings.window, count, bounces="bounce" in routes
    )
    dropped = [vertex for vertex in order if vertex not in needed]
    for vertex in order:
        ctx = vertex.ctx
        ctx.timeline, ctx.frames, ctx.writing = timeline, kept, write and vertex in needed
        ctx.outputs_read = [bool(value.readers) for value in vertex.outputs.values()]
        ctx.sole_reader = [len(value.readers) == 1 for value in vertex.inputs]
    return Plan(machine, settings, stages, dropped, timeline, kept, start, history, window, lockstep, write)


def _upstream(roots: Iterable[Vertex]) -> set[Vertex]:
    found, waiting = set(), list(roots)
    while waiting:
        if (vertex := waiting.pop()) not in found:
            found.add(vertex)
            waiting += [value.producer for value in vertex.inputs]
    return found


def _indices(numbers: Iterable[int], frames: Frames) -> list[int]:
    try:
        return [operator.index(number) for number in numbers]
    except TypeError:
        raise UsageError(
            f"`frames` cannot be {frames!r:.60}", fix="Give range(30, 60), a slice, or a list of indices."
        ) from None


def _select(frames: Frames, timeline: Timeline) -> tuple[int, Sequence[int] | None]:
    end = None if timeline.open_ended else timeline.frames
    kept: Sequence[int]
    if frames is None or isinstance(frames, slice | range):
        span = slice(None) if frames is None else frames
        start, step = _indices([span.start or 0, span.step or 1], frames)
        stop = None if span.stop is None else _indices([span.stop], frames)[0]
        if start < 0 or step < 1 or (stop is not None and stop < 0):
            raise PipelineError("frames count upwards from 0")
        if stop is None and timeline.frames is None:
            return start, None
        stop = (end or start + 1) if stop is None else stop
        kept = range(start, stop if end is None else min(stop, end), step)
        asked = f"the range {start}:{stop} holds no frame"
    else:
        kept = sorted(set(_indices(frames, frames)))
        outside = [index for index in kept if index < 0 or (end is not None and index >= end)]
        kept, asked = ([], f"there is no frame {outside[0]}") if outside else (kept, "no frame was asked for")
    if not kept or end == 0:
        raise PipelineError(
            asked + (f": the pipeline has {end} frame{'s' * (end != 1)}, from 0" if end is not None else "")
        )
    return kept[0], kept

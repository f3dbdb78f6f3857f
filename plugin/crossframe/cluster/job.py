"""A render as it is sent to a worker, and whether and how its frames can be split."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import PipelineError
from ..pipeline.pipeline import Pipeline, open_pipeline
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from ..plan.schedule import histories
from ..spec.document import Document
from ..spec.subgraphs import flatten

_IN_ONE_GO = "Render it without --workers or --scheduler."
_SHORTEST, _LONGEST = 10, 5000
"""Frames in a part. Each costs a set-up and a key frame, and is what a lost worker loses."""


@dataclass(frozen=True)
class Job:
    document: Document
    frames: slice | None = None
    device: str = "auto"
    route: str | None = None
    window: int | None = None
    cwd: Path = field(default_factory=Path.cwd)
    """Where paths from the command line start."""

    def open(self) -> Pipeline:
        return open_pipeline(self.document, device=self.device, route=self.route, window=self.window)


class Unsplittable(PipelineError):
    """The frames must be rendered in one go."""


class UnlikeEncoders(PipelineError):
    """A node encodes in another way on this worker than in the survey, so its parts could not be joined."""


def refuse_pipes(document: Document) -> None:
    """Refuse a file that uses a pipe. Call it before planning, which would consume the start of standard input."""
    for name, entry in flatten(document).entries.items():
        if entry.values.get("path") == "-":
            cause = "the render cannot be split, because it uses a pipe"
            raise Unsplittable(
                cause, fix=_IN_ONE_GO, where=entry.document.locate("nodes", entry.own_name, "path"), node=name
            )


def require_splittable(plan: Plan) -> range:
    """The plan's frames."""
    if plan.live:
        raise Unsplittable("the render cannot be split, because it is live", fix=_IN_ONE_GO)
    needs = histories(plan.graph)
    for node in plan.nodes:
        reason, fix = _obstacle(node), _IN_ONE_GO
        if not reason and needs[node.name] is None and not _is_in_short_part(plan, node):
            reason = "each of its frames depends on all the earlier ones"
            fix = "If the last N are enough, set `history: N` on this node."
        if reason:
            with node.spec.blame():
                raise Unsplittable(f"the render cannot be split, because {reason}", fix=fix)
    if not isinstance(plan.frames, range):
        raise Unsplittable("the render cannot be split, because only a stream's end tells its length", fix=_IN_ONE_GO)
    return plan.frames


def _is_in_short_part(plan: Plan, node: GraphNode) -> bool:
    """Whether replaying all of the node's own clock costs at most half as many frames as the pipeline has."""
    shown = plan.clocks[node.clock].shown
    return bool(shown) and 2 * shown[-1][1].frames.stop <= (plan.timeline.frames or 0)


def _obstacle(node: GraphNode) -> str | None:
    traits, outputs = node.traits, node.description.files_written
    if traits.stream:
        return "its frames come from a live stream, which can be read only once"
    if traits.live:
        return "it is live"
    if (traits.writes or outputs) and not traits.joins:
        return f"what `{node.spec.type_name}` writes cannot be joined from parts"
    if any(output.is_pipe for output in outputs):
        return "it writes to a pipe or a device"
    return traits.unsplittable


def divide(frames: range, done: Sequence[range], workers: int, history: int, length: int | None = None) -> list[range]:
    """Parts for those of `frames` that are not `done`, which is in order. None is longer than `length`."""
    edges = [frames.start, *(edge for part in done for edge in (part.start, part.stop)), frames.stop]
    gaps = [gap for gap in map(range, edges[::2], edges[1::2]) if gap]
    if length:
        return [gap[start : start + length] for gap in gaps for start in range(0, len(gap), length)]
    # The same number of parts for each worker; several, so that a slow one can be relieved and a kill loses little.
    share = math.ceil(sum(map(len, gaps)) / workers)
    shortest = max(_SHORTEST, 5 * history)
    rounds = max(1, min(share // shortest, max(4, 8 // workers)), math.ceil(share / max(_LONGEST, 2 * shortest)))
    return [part for gap in gaps for part in _evenly(gap, math.ceil(len(gap) * rounds / share))]


def _evenly(frames: range, count: int) -> Iterator[range]:
    edges = (len(frames) * number // count for number in range(count + 1))
    return (frames[start:stop] for start, stop in itertools.pairwise(edges))

"""`Schedule`: which frames a run renders, and which of those only warm up stateful nodes."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import PipelineError, UsageError
from ..node.time import Timeline
from ..node.units import seconds
from .clocks import Clock
from .graph import Graph, GraphNode
from .request import Frames


@dataclass(frozen=True)
class Schedule:
    frames: Sequence[int] | None
    """The frames to keep, in order. None: from `start` until a stream or the caller ends the run."""
    start: int = 0
    history: int | None = 0
    """How many frames to replay before one that is kept. None: all."""
    following: int = 0
    """The index after the last frame that was rendered. No frame before it is replayed."""

    def __iter__(self) -> Iterator[tuple[int, bool]]:
        """Each index to render, and whether it only warms up."""
        following = self.following
        for index in itertools.count(self.start) if self.frames is None else self.frames:
            if index > following:
                yield from ((earlier, True) for earlier in self._replay(following, index))
            yield index, False
            following = index + 1

    def __contains__(self, index: int) -> bool:
        """Whether the frame is kept."""
        if self.frames is None:
            return index >= self.start
        at = bisect.bisect_left(self.frames, index)
        return at < len(self.frames) and self.frames[at] == index

    def _replay(self, following: int, index: int) -> range:
        return range(following if self.history is None else max(following, index - self.history), index)

    @property
    def is_empty(self) -> bool:
        return self.frames is not None and not self.frames

    @property
    def replay(self) -> range:
        """The frames that warm up for the first that is kept."""
        return range(0) if self.is_empty else self._replay(self.following, self.start)

    def starting_at(self, index: int, following: int) -> Schedule:
        """This schedule without the frames before `index`."""
        frames = None if self.frames is None else self.frames[bisect.bisect_left(self.frames, index) :]
        start = max(index, self.start) if frames is None else frames[0] if frames else index
        return dataclasses.replace(self, frames=frames, start=start, following=following)

    def after(self, index: int) -> Schedule:
        """What is left once this frame has been rendered."""
        return self.starting_at(index + 1, index + 1)


def in_frames(frames: Frames, timeline: Timeline) -> Frames:
    """In a slice or a list, a time such as "2s" becomes the first frame that starts then or later."""
    with_end = dataclasses.replace(timeline, frames=timeline.frames and timeline.frames + 1)

    def index(given: Any) -> Any:
        time = seconds(given)
        return given if time is None else with_end.index_at(time, before=True) + 1 if time > 0 else math.floor(time)

    if isinstance(frames, slice):
        return slice(index(frames.start), index(frames.stop), frames.step)
    return list(map(index, frames)) if isinstance(frames, list) else frames


def select_frames(frames: Frames, timeline: Timeline, *, endless: bool = False) -> Schedule:
    end = None if timeline.open_ended else timeline.frames
    kept: Sequence[int]
    if frames is None or isinstance(frames, slice | range):
        span = slice(None) if frames is None else frames
        start, step = _indices([span.start or 0, span.step or 1], frames)
        stop = None if span.stop is None else _indices([span.stop], frames)[0]
        if start < 0 or step < 1 or (stop is not None and stop < 0):
            raise PipelineError("frames count upwards from 0")
        if stop is None and (timeline.frames is None or (endless and timeline.open_ended)):
            return Schedule(None if step == 1 else range(start, 2**31, step), start)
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
    return Schedule(kept, kept[0])


def _indices(numbers: Iterable[int], frames: Frames) -> list[int]:
    try:
        return [operator.index(number) for number in numbers]
    except TypeError:
        raise UsageError(
            f"`frames` cannot be {frames!r:.60}", fix="Give range(30, 60), a slice, or a list of indices."
        ) from None


def histories(graph: Graph) -> dict[str, int | None]:
    """How many earlier frames each node needs of its inputs. None: all.

    A delayed node needs all if it closes a loop. In a file that sets `history:` anywhere it always does: such a file's
    pictures depend on exactly which frames are replayed, and that must stay as it was in release 1e37e57.
    """
    cautious = _file_sets_history(graph)

    def own(node: GraphNode) -> int | None:
        if node.spec.history is not None:
            return node.spec.history
        if node.traits.delayed and (cautious or node.name in graph.upstream(node.reads)):
            return None
        return node.traits.history

    return {node.name: own(node) for node in graph}


def replays(graph: Graph) -> dict[int, int | None]:
    """How many frames each clock replays: the most along any path, or the sum if the file sets `history:`."""
    needs, adds_up = histories(graph), _file_sets_history(graph)
    found: dict[int, int] = {}
    along: dict[str, int] = {}
    for node in map(graph.__getitem__, graph.upstream(needs)):
        earlier = (along.get(name, 0) for name in node.reads if graph[name].clock == node.clock)
        own, so_far = needs[node.name] or 0, found.get(node.clock, 0)
        along[node.name] = own + max(earlier, default=0)
        found[node.clock] = so_far + own if adds_up else max(so_far, along[node.name])
    return {**found, **{graph[name].clock: None for name, need in needs.items() if need is None}}


def refuse_reversed_state(graph: Graph, clocks: Sequence[Clock]) -> None:
    for name in (name for name, need in histories(graph).items() if need is None):
        for mapper, inputs in clocks[graph[name].clock].shown:
            if inputs.order == "backwards":
                with graph[name].spec.blame():
                    raise PipelineError(
                        f"each of its frames depends on all the earlier ones, so '{mapper.name}' cannot reverse it",
                        fix="Write it to a file and reverse that. If the last N frames are enough, set `history: N`.",
                    )


def _file_sets_history(graph: Graph) -> bool:
    return any(node.spec.history is not None for node in graph)

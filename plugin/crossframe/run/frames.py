"""One frame on its way through the stages, and what each node sees of it.

Each node's changes to `frame.meta` are kept as that node's notes. A node reads the notes of those that come before it
whatever they are called, so neither the window nor a name can change what it sees.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from types import MappingProxyType, ModuleType
from typing import Any

import numpy as np

from ..errors import CrossframeWarning, PipelineError
from ..node.time import Frame, Origin
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from ..spec.nodes import NodeSpec
from .meta import NodeMeta, Note, apply


class FrameInFlight:
    """One frame of one clock. The defaults are those of a pipeline with one clock."""

    clock: Any = None
    """Its `RunningClock`. None in what stands for the pipeline's frame while other clocks catch up."""
    others: Sequence[FrameInFlight] = ()
    """For the pipeline's frame: those of the other clocks in its tick, in order."""
    reads: Mapping[int, Sequence[FrameInFlight]] = MappingProxyType({})
    """The frames that it reads of other clocks."""
    restart = False
    since = 0.0
    """In a live run: when it came, by `time.monotonic`."""

    def __init__(
        self,
        number: int,
        index: int,
        warmup: bool,
        time: Fraction | None = None,
        meta: Mapping[str, Any] | None = None,
        specs: Mapping[str, NodeSpec] | None = None,
        first: FrameInFlight | None = None,
    ) -> None:
        self.number = number
        """Counts the frames of its clock, so it never jumps as the index may."""
        self.index = index
        self.warmup = warmup
        self.time = time
        """The caller's or a live run's, in place of the timeline's."""
        self.meta = meta
        """The caller's, which every node sees."""
        self.specs = specs
        """The nodes whose parameters the caller had set when the frame came in."""
        self.first = first
        """The frame for which the constant nodes ran, unless it is this one."""
        self.notes: dict[str, list[Note]] = {}
        self.origins: dict[str, Origin | None] = {}
        self.values: dict[str, Callable[[], Any]] = {}
        """For each link that drives parameters, what waits for its download and gives its value."""
        self.results: dict[str, Any] = {}

    def shown(self, clock: int) -> FrameInFlight | None:
        """Of the frames that it reads of a clock, the one that stands for all: its own index, or else the first."""
        frames = self.reads.get(clock, ())
        same_time = (
            each for each in frames if each.index == self.index and each.clock.clock.top == self.clock.clock.top
        )
        return next(same_time, frames[0] if frames else None)

    def with_shown(self) -> Iterator[FrameInFlight]:
        yield self
        for frame in filter(None, map(self.shown, self.reads)):
            yield from frame.with_shown()


class Viewpoint:
    """One node's side of every frame: its timeline, the salt of its seeds, and whose meta it sees."""

    def __init__(self, plan: Plan, node: GraphNode, xp: ModuleType = np) -> None:
        self.node, self.xp = node, xp
        self.timeline, self.duration = plan.clocks[node.clock].timeline, plan.clocks[node.clock].duration
        parent, label = node.spec.parent, node.traits.seed_label
        name = f"{parent.own_name}.{label}" if parent and label else node.spec.own_name
        self.salt = f"{plan.settings.seed}:{name}"
        self._plan = plan

    @functools.cached_property
    def visible(self) -> dict[str, int]:
        """Whose notes the node reads, in order. A host sink and the caller get finished frames, so they read all.

        Among nodes of one rank, those upstream come last, in the order of the inputs; the others in the file's order.
        """
        graph, node = self._plan.graph, self.node
        upstream = graph.upstream([node.name], same_frame=True)
        in_file = [name for name in self._plan.flat.entries if name in graph]
        others = graph.upstream([*in_file, *(each.name for each in graph)], same_frame=True)
        order = {name: at for at, name in enumerate([*others, *upstream])}
        sees_all = not node.outputs and node.executor != "inline"
        seen = [each for each in graph if sees_all or each is node or _comes_first(each) or each.rank < node.rank]
        seen.sort(key=lambda it: (not _comes_first(it), it.rank, order[it.name]))
        return {each.name: at for at, each in enumerate(seen)}

    def meta(self, flight: FrameInFlight) -> dict[str, Any]:
        """The meta that this node sees. Its values are shared with the notes: copy them before they can be changed."""
        meta = dict(flight.meta or ())
        notes: dict[str, list[Note]] = {}
        for each in flight.with_shown() if flight.reads else (flight,):
            if each.first and each.first.notes:
                notes |= {name: made for name, made in each.first.notes.items() if self._plan.graph[name].is_constant}
            notes |= each.notes
        for name in sorted(notes.keys() & self.visible, key=self.visible.__getitem__) if notes else ():
            for note in notes[name]:
                apply(note, meta)
        return meta

    def origin(self, flight: FrameInFlight) -> Origin | None:
        """The node's own, or else that of its first input that is shown, and so on up to a source or a delay."""
        node, graph = self.node, self._plan.graph
        while not (found := (flight.first if flight.first and node.is_constant else flight).origins.get(node.name)):
            makers = (graph[link.node] for link in node.links if not node.traits.delayed)
            maker = next((each for each in makers if each.clock == node.clock or each.clock in flight.reads), None)
            if maker is None:
                break
            node, flight = maker, flight.shown(maker.clock) or flight
        return found

    def explain_missing(self, flight: FrameInFlight, key: Any) -> None:
        """Warn if a node that this one cannot see has set the key."""
        for name in flight.notes.keys() - self.visible:
            if any(key in note for note in flight.notes[name]):
                cause = f"it looks for frame.meta[{key!r}], but '{name}', which sets that, does not come before it"
                fix = f"Put it further down the graph than '{name}', or set the key in an earlier node."
                hint = PipelineError(cause, fix=fix, where=self.node.spec.locate(), node=self.node.name)
                warnings.warn(str(hint), CrossframeWarning, stacklevel=1)


def _comes_first(node: GraphNode) -> bool:
    """A host source or a stream has its frame, and its meta, before the frame enters the first stage."""
    return not node.inputs and (node.executor == "worker" or node.traits.stream)


class NodeFrame(Frame):
    """The `Frame` that a node gets. Its meta is made on first use; call `keep_meta` after the node if `has_meta`."""

    __slots__ = ("_flight", "_meta", "_viewpoint", "has_meta")

    def __init__(self, flight: FrameInFlight, viewpoint: Viewpoint) -> None:
        self.index, self.warmup, self.has_meta, self._rows = flight.index, flight.warmup, False, {}
        self._timeline, self._salt = viewpoint.timeline, viewpoint.salt
        self._flight, self._viewpoint = flight, viewpoint

    @property
    def time(self) -> Fraction:
        return super().time if self._flight.time is None else self._flight.time

    @property
    def seconds(self) -> float:
        return super().seconds if self._flight.time is None else float(self._flight.time)

    @property
    def xp(self) -> ModuleType:
        return self._viewpoint.xp

    @property
    def origin(self) -> Origin | None:
        return self._viewpoint.origin(self._flight)

    @origin.setter
    def origin(self, value: Origin | None) -> None:
        self._flight.origins[self._viewpoint.node.name] = value

    @property
    def meta(self) -> dict[str, Any]:
        if not self.has_meta:
            missed = functools.partial(self._viewpoint.explain_missing, self._flight)
            self._meta, self.has_meta = NodeMeta(self._viewpoint.meta(self._flight), missed), True
        return self._meta

    @meta.setter
    def meta(self, value: dict[str, Any]) -> None:
        if value is not (meta := self.meta):
            meta.clear()
            meta.update(value)

    def keep_meta(self) -> None:
        if note := self._meta.note():
            self._flight.notes.setdefault(self._viewpoint.node.name, []).append(note)

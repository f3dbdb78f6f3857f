"""One frame on its way through the stages, and what each node sees of it.

Each node's changes to `frame.meta` are kept as that node's notes. A node reads the notes of those that come before it
whatever they are called, so neither the window nor a name can change what it sees.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import CrossframeWarning, PipelineError
from ..node.time import Frame, Origin
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from ..spec.nodes import NodeSpec
from .meta import NodeMeta, Note, apply


class FrameInFlight:
    __slots__ = ("first", "index", "meta", "notes", "number", "origins", "results", "specs", "time", "values", "warmup")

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
        """Counts the frames of this run, so it never jumps as the index may."""
        self.index = index
        self.warmup = warmup
        self.time = time
        """The caller's, in place of the timeline's."""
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


class Viewpoint:
    """One node's side of every frame: its timeline, the salt of its seeds, and whose meta it sees."""

    def __init__(self, plan: Plan, node: GraphNode, xp: ModuleType = np) -> None:
        self.node, self.xp = node, xp
        self.timeline = plan.timeline
        parent, label = node.spec.parent, node.traits.seed_label
        name = f"{parent.name}.{label}" if parent and label else node.name
        self.salt = f"{plan.settings.seed}:{name}"
        self._plan = plan

    @functools.cached_property
    def visible(self) -> list[str]:
        """Whose notes the node reads, in order. A host sink and the caller get finished frames, so they read all.

        Among nodes of one rank, those upstream come last, in the order of the inputs; the others in the file's order.
        """
        graph, node = self._plan.graph, self.node
        upstream = graph.upstream([node.name], same_frame=True)
        in_file = [name for name in self._plan.settings.nodes if name in graph]
        others = graph.upstream([*in_file, *(each.name for each in graph)], same_frame=True)
        order = {name: at for at, name in enumerate([*others, *upstream])}
        sees_all = not node.outputs and node.executor != "inline"
        seen = [each for each in graph if sees_all or each is node or _comes_first(each) or each.rank < node.rank]
        return [each.name for each in sorted(seen, key=lambda it: (not _comes_first(it), it.rank, order[it.name]))]

    def meta(self, flight: FrameInFlight) -> dict[str, Any]:
        """The meta that this node sees. Its values are shared with the notes: copy them before they can be changed."""
        meta = dict(flight.meta or ())
        for name in self.visible if flight.notes or (flight.first and flight.first.notes) else ():
            for note in self._ran_for(name, flight).notes.get(name, ()):
                apply(note, meta)
        return meta

    def origin(self, flight: FrameInFlight) -> Origin | None:
        found = (self._ran_for(name, flight).origins.get(name) for name in self._first_inputs)
        return next(filter(None, found), None)

    @functools.cached_property
    def _first_inputs(self) -> list[str]:
        """The node, its first input's node, and so on up to a source or a delay."""
        nodes = [self.node]
        while nodes[-1].links and not nodes[-1].traits.delayed:
            nodes.append(self._plan.graph[nodes[-1].links[0].node])
        return [node.name for node in nodes]

    def _ran_for(self, name: str, flight: FrameInFlight) -> FrameInFlight:
        return flight.first if flight.first and self._plan.graph[name].is_constant else flight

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

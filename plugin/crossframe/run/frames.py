"""One frame on its way through the stages, and what each node sees of it.

Each node's changes to `frame.meta` are kept as that node's notes, and a node reads only those of the nodes upstream of
it. So neither the window nor the order in which unrelated nodes run can change what it sees.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from ..errors import CrossframeWarning, PipelineError
from ..node.time import Frame
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from ..spec.nodes import NodeSpec
from ..values import same, snapshot

_REMOVED = object()


class FrameInFlight:
    __slots__ = ("index", "meta", "notes", "number", "results", "specs", "time", "warmup")

    def __init__(
        self,
        number: int,
        index: int,
        warmup: bool,
        time: Fraction | None = None,
        meta: Mapping[str, Any] | None = None,
        specs: Mapping[str, NodeSpec] | None = None,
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
        self.notes: dict[str, dict[str, Any]] = {}
        self.results: dict[str, Any] = {}


class Viewpoint:
    """What is the same in all the frames that one node sees."""

    def __init__(self, plan: Plan, node: GraphNode) -> None:
        self.node = node
        self.timeline = plan.timeline
        self.salt = f"{plan.settings.seed}:{node.name}"
        self._plan = plan

    @functools.cached_property
    def visible(self) -> list[str]:
        """Whose notes the node reads; later ones win. A host sink and the caller get a frame once it is finished,
        so they read everyone's, and those from upstream last."""
        graph, node = self._plan.graph, self.node
        upstream = graph.upstream([node.name], same_frame=True)
        if node.outputs or node.executor == "inline":
            return upstream
        in_file = [name for name in self._plan.settings.nodes if name in graph]
        return [*graph.upstream([*in_file, *(each.name for each in graph)], same_frame=True), *upstream]

    def meta(self, flight: FrameInFlight) -> dict[str, Any]:
        """The meta that this node sees. Its values are shared with the notes: copy them before they can be changed."""
        meta = dict(flight.meta or ())
        for name in self.visible if flight.notes else ():
            for key, value in flight.notes.get(name, {}).items():
                if value is _REMOVED:
                    meta.pop(key, None)
                else:
                    meta[key] = value
        return meta


class NodeFrame(Frame):
    """The `Frame` that a node gets. Its meta is made on first use; call `keep_meta` after the node if `has_meta`."""

    __slots__ = ("_flight", "_given", "_meta", "_viewpoint", "has_meta")

    def __init__(self, flight: FrameInFlight, viewpoint: Viewpoint) -> None:
        self.index, self.warmup, self.has_meta = flight.index, flight.warmup, False
        self._timeline, self._salt = viewpoint.timeline, viewpoint.salt
        self._flight, self._viewpoint = flight, viewpoint

    @property
    def time(self) -> Fraction:
        return super().time if self._flight.time is None else self._flight.time

    @property
    def seconds(self) -> float:
        return super().seconds if self._flight.time is None else float(self._flight.time)

    @property
    def meta(self) -> dict[str, Any]:
        if not self.has_meta:
            self._given = self._viewpoint.meta(self._flight)
            self._meta, self.has_meta = snapshot(self._given), True
            unseen = self._flight.notes.keys() - self._viewpoint.visible
            if elsewhere := {key: name for name in unseen for key in self._flight.notes[name]}:
                self._meta = _MetaWithHints(self._meta.items(), elsewhere, self._viewpoint.node.spec)
        return self._meta

    @meta.setter
    def meta(self, value: dict[str, Any]) -> None:
        self._given = self._viewpoint.meta(self._flight)
        self._meta, self.has_meta = value, True

    def keep_meta(self) -> None:
        given, now, name = self._given, self._meta, self._viewpoint.node.name
        notes = {key: snapshot(value) for key, value in now.items() if not same(value, given.get(key, _REMOVED))}
        if notes := notes | dict.fromkeys(given.keys() - now.keys(), _REMOVED):
            self._flight.notes[name] = self._flight.notes.get(name, {}) | notes


class _MetaWithHints(dict[str, Any]):
    """Says why a key is missing, when a node that is not upstream has set it."""

    def __init__(self, items: Iterable[tuple[str, Any]], setters: Mapping[str, str], spec: NodeSpec) -> None:
        super().__init__(items)
        self._setters, self._spec = setters, spec

    def __contains__(self, key: object) -> bool:
        if not (found := super().__contains__(key)) and key in self._setters:
            setter = self._setters[key]  # type: ignore[index]
            cause = f"it looks for frame.meta[{key!r}], but '{setter}', which sets that, is not upstream of it"
            hint = PipelineError(
                cause, fix=f"Link it after '{setter}'.", where=self._spec.locate(), node=self._spec.name
            )
            warnings.warn(str(hint), CrossframeWarning, stacklevel=1)
        return found

    def __missing__(self, key: str) -> Any:
        self.__contains__(key)
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

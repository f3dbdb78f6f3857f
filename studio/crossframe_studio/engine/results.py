"""What the studio asks of a run: the outputs on show, and the other ends of the graph for their thumbnails."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crossframe.errors import CrossframeError, PipelineError, suggest
from crossframe.formats import Image
from crossframe.gl import Texture
from crossframe.interop.machine import Machine
from crossframe.links import SoundType
from crossframe.pipeline.caller import CallersFrames
from crossframe.plan.graph import Graph, GraphNode, Port
from crossframe.plan.plan import Plan
from crossframe.plan.request import Wanted
from crossframe.plan.timeline import timeline_of
from crossframe.preview.player import fitted
from crossframe.preview.views import CONVERT, showing
from crossframe.run.frames import FrameInFlight
from crossframe.spec.document import Document

from .pruning import Healthy


class Role(NamedTuple):
    view: int
    """0, or 1 for the other side of a wipe."""
    is_converted: bool
    link: str


class Results(CallersFrames):
    """Keeps the latest frame of each role. Results past the roles only have to run."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.roles: Sequence[Role] = ()
        self.wanted: Sequence[Wanted] = ()
        self.seconds = 0.0
        self.kept: dict[tuple[int, bool], tuple[str, Any]] = {}
        """By view, and whether it is converted for the screen: the link, and a texture or an array."""

    @contextlib.contextmanager
    def holding(self, *_: Any) -> Iterator[tuple[dict[str, Any], list[Any]]]:
        yield {}, [wanted.side for wanted in self.wanted]

    def take(self, position: int, frame: Any) -> None:
        if position < len(self.roles):
            view, is_converted, link = self.roles[position]
            earlier = self.kept.pop((view, is_converted), (None, None))[1]
            if isinstance(frame, Texture):
                value = fitted(earlier if isinstance(earlier, Texture) else None, frame.context, frame.image)
                value.copy_from(frame)
            else:
                _release(earlier)
                value = frame.copy()
            self.kept[view, is_converted] = link, value

    def deliver(self, plan: Plan, flights: Sequence[FrameInFlight]) -> None:
        for flight in flights:
            self.seconds = float(flight.time or 0)

    def drop_others(self) -> None:
        """Once a frame has passed."""
        for key in self.kept.keys() - {role[:2] for role in self.roles}:
            _release(self.kept.pop(key)[1])


def _release(value: Any) -> None:
    if isinstance(value, Texture):
        value.close()


def port_of(healthy: Healthy, link: str) -> Port:
    """A node that gives nothing stands for its first input."""
    name, _, label = (link := healthy.flat.names.resolve(link)).partition(".")
    if link in healthy.graph:
        name, label = link, ""
    offered = (healthy.graph[name].outputs or healthy.graph[name].inputs) if name in healthy.graph else ()
    ports = [port for port in offered if label in ("", port.label)]
    if not ports:
        raise PipelineError(f"there is no output '{link}' to show", fix=suggest(link, healthy.flat.entries, "nodes"))
    return ports[0]


def ask_for(document: Document, ports: Sequence[Port]) -> tuple[Document, list[Role], list[Wanted]]:
    """A picture may need a node that converts it for the screen. A sound is shown by its spectrum."""
    roles, wanted = [], []
    for view, port in enumerate(ports):
        link, helper = port.name, f"{CONVERT}{view}"
        if isinstance(port.type, SoundType):
            document = document.override({f"nodes.{helper}": {"type": "spectrum", "input": link}}, from_file=True)
            link = f"{helper}.bands"
        roles.append(Role(view, False, port.name))
        wanted.append(Wanted(link, "gl" if isinstance(port.type, Image) else "array"))
        if isinstance(port.type, Image):
            document, link = showing(document, link, port.type, helper)
            if link == helper:
                roles.append(Role(view, True, port.name))
                wanted.append(Wanted(link, "gl"))
    return document, roles, wanted


def as_end(node: GraphNode) -> Wanted:
    """On its own side, so that nothing crosses for it."""
    return Wanted(node.name, "gl" if node.traits.side == "gl" else "array")


def gives_frames(node: GraphNode) -> bool:
    return bool(node.spec.key and node.outputs) and not (
        node.spec.parent or isinstance(node.outputs[0].type, SoundType)
    )


def other_ends(healthy: Healthy, shown: Sequence[str]) -> list[Wanted]:
    """Those that can run beside the nodes on show, since they have the same rate and length, and no other stream."""
    graph, needed = healthy.graph, set(healthy.graph.upstream(shown))
    own = _pace(healthy, shown)
    read = {name for node in graph if node.outputs or node.is_download for name in node.reads}
    ends = [node for node in graph if gives_frames(node) and node.name not in read and node.name not in needed]
    fitting = (it for it in ends if own and _pace(healthy, [*shown, it.name]) == own == _pace(healthy, [it.name]))
    return [as_end(node) for node in fitting if not _has_stream(graph, set(graph.upstream([node.name])) - needed)]


def _pace(healthy: Healthy, roots: Sequence[str]) -> object:
    try:
        timeline = timeline_of(healthy.graph, healthy.flat, roots)[1]
    except CrossframeError:
        return None
    return timeline.fps, timeline.frames, timeline.open_ended, timeline.clock and timeline.clock.time_of


def _has_stream(graph: Graph, names: set[str]) -> bool:
    return any(graph[name].traits.stream for name in names)

"""`StudioPlayer`: the preview's player, for a graph that is half built, and whose values are being dragged."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError, NodeError, PipelineError
from crossframe.interop.machine import Machine
from crossframe.node.registry import type_with
from crossframe.pipeline.editable import EditableRun
from crossframe.pipeline.processor import Processor
from crossframe.plan.graph import GraphNode, Port
from crossframe.plan.request import Request
from crossframe.preview.live_player import LivePlayer
from crossframe.preview.views import Views
from crossframe.run.run import Run
from crossframe.spec.document import Document
from crossframe.spec.settings import read_settings
from crossframe.spec.yaml import Mark

from ..editing.lines import as_text
from ..links import entries
from ..outline import Outline
from .pruning import Healthy, owner, prune
from .results import Results, ask_for, other_ends, port_of
from .taps import Taps


def saved_text(path: Path) -> str | None:
    try:
        return as_text(path.read_bytes()) if path.is_file() else None
    except OSError:  # loading the pipeline says why
        return None


def with_stand_ins(document: Document) -> Document:
    """No program gives an `input` node its pictures here, so a test pattern does."""
    for name, entry in entries(document.data).items():
        if type_with("describe_given", entry) and not {"shape", "dtype"} & entry.keys() and "." not in name:
            keys = {key: entry[key] for key in ("size", "format", "colorspace") if key in entry}
            document = document.override({f"nodes.{name}": {"type": "test_pattern", **keys}}, from_file=True)
    return document


class _Run(EditableRun):
    def has_state(self, node: GraphNode) -> bool:
        """A class that needs no earlier frame is kept, since it may hold a model."""
        return super().has_state(node) and (node.spec.history != 0 or node.traits.delayed)


class StudioPlayer(LivePlayer):
    """No fault is raised. One in what is on show stops the picture; any other node that fails is left out."""

    def __init__(self, path: Path, machine: Machine, taps: Taps, loaded: Callable[[], None]) -> None:
        self._path, self.taps, self._loaded = path, taps, loaded
        self.results = Results(machine)
        self.asked: Sequence[str] = ()
        """The links to show. With none, what the pipeline writes."""
        self.ports: Sequence[Port] = ()
        self.healthy: Healthy | None = None
        self.outline: Outline | None = None
        self.errors: list[CrossframeError] = []
        self._failed: list[CrossframeError] = []
        """Of the nodes that could be described, and failed later."""
        self._skipped: list[CrossframeError] = []
        self._beyond: int | None = None
        """Where the playhead was, while what is on show ends before that."""
        self._needed: set[str] = set()
        self._dragged: dict[str, Any] = {}
        self._default = ""
        super().__init__(lambda: Document.load(path), machine)

    def _begin(self, node: str | None) -> None:
        self._document, self.view = Document({}, self._path, Mark(), self._path.parent), ""
        self.playhead.playing = False
        self._new_processor()
        self._begin_anew()

    def _new_processor(self) -> None:
        self._editable = _Run(self._document, Request(), self._machine, caller=self.results, observer=self.taps)
        self._processor = Processor(self._editable, self.results)

    @property
    def run(self) -> Run:
        return self._editable.run

    @property
    def is_loading(self) -> bool:
        return self._edited and not self.error

    @property
    def seconds(self) -> float:
        """A live frame has a time of its own."""
        return self.results.seconds if self.is_live else self.playhead.seconds

    def watch(self, links: Sequence[str]) -> None:
        if list(links) != list(self.asked):
            self.asked = links
            self._begin_anew()

    def replan(self) -> None:
        self._begin_anew()

    def redraw(self) -> None:
        self._stale = True

    def skip(self, node: str) -> None:
        """Leave a node out until a file is saved."""
        self._skipped = [NodeError("it stopped the engine, and is left out", fix="Any edit brings it back.", node=node)]
        self._begin_anew()

    def poll(self) -> bool:
        if is_saved := super().poll():
            self._skipped = []
        return is_saved

    def seek(self, index: int) -> None:
        self._beyond = None
        super().seek(index)

    def play(self, playing: bool) -> None:
        self._beyond = None
        super().play(playing)

    def _begin_anew(self) -> None:
        super()._begin_anew()
        self._failed = []

    def drag(self, key: str, value: Any) -> None:
        """Override a value until `release`. A number reaches its running node with no new plan."""
        self._dragged[key] = value
        if self._edited or not self.run.loaded:
            return self._begin_anew()
        plan = self.run.plan
        try:
            self._processor.set({key: value})
        except CrossframeError as error:
            return self._fail(error)
        if self.run.plan is not plan:
            self._take_up_plan()
        self._stale |= not self.is_stream

    def release(self, *, is_saved: bool) -> None:
        """The values stay as they were dragged until the file is read again."""
        if self._dragged and not is_saved:
            self._begin_anew()
        self._dragged = {}

    def _go_to(self, index: int) -> None:
        """A simulation that is playing goes on under a drag, and does not start again for each value."""
        if not (self._dragged and self.playhead.playing and index == self._processor.index):
            super()._go_to(index)

    def _reread(self) -> None:
        self.healthy, self.errors, self._needed = None, [*self._skipped, *self._failed], set()
        try:
            super()._reread()
        finally:
            self._loaded()

    def _edit(self, document: Document) -> None:
        self.outline = Outline(self._path, saved_text)
        names = {scope + node["name"] for scope, graph in self.outline.graphs.items() for node in graph["nodes"]}
        self._dragged = {key: it for key, it in self._dragged.items() if key.partition(".")[0] in {*names, "vars"}}
        if document.data.get("nodes") in (None, {}):
            read_settings(document.override({"nodes": {"any": {}}}, from_file=True))
            raise NothingToShow("there are no nodes")
        document = with_stand_ins(document.override(self._dragged, from_file=True))
        self.healthy = healthy = prune(document, self.outline, self.run.instances, self.errors)
        if healthy is None:
            raise self.errors[-1]
        ports = [self._port(healthy, link) for link in self.asked or [""]]
        shown = [port.node for port in ports]
        self._needed = set(healthy.graph.upstream(shown))
        document, roles, wanted = ask_for(healthy.document.override({"fuse": False}, from_file=True), ports)
        wanted += other_ends(healthy, shown) if self.taps.takes_thumbnails else []
        self._editable.update(document, Request(tuple(wanted), endless=True, lockstep=True))
        self.results.roles, self.results.wanted, self.ports = roles, wanted, ports
        self.view = ports[0].name
        self.playhead.index = index = self._beyond or self.playhead.index
        self._take_up_plan()
        self._beyond = index if self.playhead.index < index and not self.playhead.playing else None

    def _port(self, healthy: Healthy, link: str) -> Port:
        """A link that has gone gives way to the default."""
        left_out = healthy.document.left_out
        link = link or self._default * bool(left_out)
        with contextlib.suppress(PipelineError):
            if link.partition(".")[0] in left_out or healthy.flat.names.resolve(link).partition(".")[0] in left_out:
                raise NothingToShow(f"'{link}' cannot run")
            return port_of(healthy, link)
        try:
            self._default = Views(healthy.graph, healthy.flat).default
        except PipelineError:  # there is no picture
            others = (healthy.graph[name] for name in reversed(healthy.flat.entries))
            self._default = next((it.name for it in others if it.inputs or it.outputs), "")
        if not self._default:
            raise NothingToShow("no node can run")
        return port_of(healthy, self._default)

    def _follow(self, below: Path | None = None) -> None:
        """A node that is left out cannot say which files it reads."""
        super()._follow(self._document.folder if self.errors else below)

    def work(self) -> None:
        before = self.run.frames
        super().work()
        if self.run.frames != before:
            self.results.drop_others()

    def _fail(self, error: CrossframeError) -> None:
        name = owner(error)
        is_aside = self.healthy and name in self.healthy.flat.entries and name not in self._needed
        is_new = name not in map(owner, self._failed)
        super()._fail(error)
        if is_aside and is_new and self._needed:
            self._failed.append(error)
            self.error = None
        elif error not in self.errors and not isinstance(error, NothingToShow):
            self.errors.append(error)


class NothingToShow(CrossframeError):
    """It stops the picture, and other errors say why."""

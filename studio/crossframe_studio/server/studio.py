"""`Studio`: all that the pages share: the files, the engine and the jobs. It takes their commands."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call

from crossframe.errors import CrossframeError

from ..catalog import catalog
from ..editing import starters
from ..editing.files import Files
from ..editing.graph_edits import GraphText
from ..messages import Message, Refusal
from ..outline import Outline, is_code
from .board import Board, Outbox
from .editor import Editor
from .engine_process import EngineProcess
from .jobs import Jobs
from .signatures import FOR_ENGINE

_POLL = 0.1


class Studio:
    def __init__(self, file: Path, device: str, route: str | None, scratch: Path) -> None:
        self.file, self.files, self.board = file.absolute(), Files(file), Board()
        arguments: list[object] = [self.file, device, route or ""]
        self.engine = EngineProcess(arguments, scratch / "node", self._hear)
        self.jobs = Jobs(arguments, scratch / "report.html", self.files, self._post_job)
        self._editor = Editor(self.files, self._file_of, self._try_wire)
        self._outline: Outline | None = None
        self._named_by_engine: set[Path] = set()
        self._opened: set[Path] = set()
        """The files whose texts the pages get."""
        self._code: list[Path] | None = None
        self._editing = asyncio.Lock()
        self._budget = 0

    async def run(self) -> None:
        """Until it is cancelled."""
        self.engine.start()
        try:
            self.board.post("catalog", {**catalog(), "starters": starters.summaries()})
            self._post_files()
            while True:
                if not self._editing.locked() and self.files.look():
                    self._post_files()
                self._mind_engine()
                await asyncio.sleep(_POLL)
        finally:
            self.engine.stop()
            await self.jobs.stop()

    def leave(self, outbox: Outbox) -> None:
        """A page may go in the middle of a drag. With none left, nothing plays."""
        self.board.outboxes.discard(outbox)
        self.engine.send("release", {"is_saved": False})
        if not self.board.outboxes:
            self.engine.send("play", {"playing": False})

    def confirm(self, outbox: Outbox) -> None:
        """The slowest page sets the size of the pictures."""
        outbox.confirm()
        budget = min((each.budget for each in self.board.outboxes), default=outbox.budget)
        if not 0.8 * self._budget <= budget <= 1.25 * self._budget:
            self._budget = budget
            self.engine.send("pace", {"budget": budget})

    def tell_engine(self, command: str, arguments: Mapping[str, Any]) -> bool:
        """False for any other command. Those for the engine need no reply, and keep their order."""
        if command in FOR_ENGINE:
            self.engine.send(command, FOR_ENGINE[command].model_validate(arguments).model_dump())
        return command in FOR_ENGINE

    async def do(self, command: str, arguments: Mapping[str, Any]) -> tuple[Any, bytes]:
        """The reply, which has `refusal` if the command was not carried out."""
        try:
            if method := getattr(self._editor, f"do_{command}", None):
                return await self._edit(method, arguments), b""
            if method := getattr(self, f"do_{command}", None):
                reply = await _call(method, arguments)
                return (reply.value, reply.data) if isinstance(reply, Message) else (reply, b"")
            raise Refusal(f"There is no command '{command}'.")
        except (Refusal, CrossframeError, ValidationError) as refusal:
            return {"refusal": str(refusal)}, b""

    async def _edit(self, method: Any, arguments: Mapping[str, Any]) -> Any:
        async with self._editing:
            if self.files.look():
                self._post_files()
            before = dict(self.files.known)
            try:
                return await _call(method, arguments)
            finally:
                is_saved = any(content != before.get(path, content) for path, content in self.files.known.items())
                if method.__name__ == "do_set":
                    self.engine.send("release", {"is_saved": is_saved})
                self._post_files()

    def do_render(self) -> None:
        self.jobs.start("render")

    def do_test(self, accept: str | None = None) -> None:
        self.jobs.start("test", accept)

    def do_cancel(self) -> None:
        self.jobs.cancel()

    def do_restart(self, without: str | None = None) -> None:
        self.engine.start(without)
        self._mind_engine()

    def do_open(self, file: str) -> None:
        self._post_text(path := self.files.find(file))
        self._opened.add(path)

    def do_list(self, graph: str = "") -> dict[str, Any]:
        """The folder's files, as this graph's file would name them."""
        start = self._file_of(graph).parent if graph else self.files.folder
        return {"files": [os.path.relpath(self.files.folder / name, start) for name in self.files.listing()]}

    async def do_listen(self, first: int, count: int) -> Message | None:
        return await self.engine.ask("listen", {"first": first, "count": max(count, 1)})

    async def do_extremes(self) -> Message | None:
        return await self.engine.ask("extremes", {})

    def _file_of(self, graph: str) -> Path:
        if graph and not (self._outline and graph in self._outline.graphs):
            raise Refusal(f"There is no sub-graph '{graph[:-1]}' any more.")
        return self._outline.graphs[graph]["file"] if graph and self._outline else self.files.pipeline

    async def _try_wire(self, file: Path, text: str, link: str, node: str) -> str | None:
        reply = await self.engine.ask("trial", {"file": file, "text": text, "link": link, "node": node})
        return reply and reply.value["refusal"]

    def _hear(self, message: Message) -> None:
        name_of = self.files.name_of
        if message.topic == "named":
            self._named_by_engine = set(map(Path, message.value))
            return self._name_files()
        for place in (
            (it for problem in message.value for it in problem["places"]) if message.topic == "problems" else ()
        ):
            place["file"] = name_of(place["file"])
        for node in message.value["nodes"].values() if message.topic == "facts" else ():
            node["reads"] = list(map(name_of, node["reads"]))
        self.board.post(*message)

    def _name_files(self) -> None:
        self.files.named = self._named_by_engine | (self._outline.files if self._outline else set())

    def _mind_engine(self) -> None:
        """An engine that is away cannot see a change, or say which code it reads."""
        self.board.post("engine", state := self.engine.state)
        if state["state"] not in ("busy", "crashed"):
            self._code = None
            return
        if self._code is None:
            self._code = [self.files.folder / name for name in self.files.listing() if is_code(name)]
        self.engine.start_if_mended([*self._code, *self.files.known])

    def _post_job(self, state: Any) -> None:
        self.board.post("job", state)
        self._post_history()

    def _post_files(self) -> None:
        """While the YAML cannot be read, the page keeps the graph as it last was."""
        files, unreadable = self.files, None
        try:
            self._outline = Outline(self.file, files.text)
        except (CrossframeError, Refusal) as error:
            unreadable = str(getattr(error, "cause", error))
        self._name_files()
        is_new = not unreadable and GraphText(files.text(files.pipeline) or "").data is None
        about = {"file": files.name_of(files.pipeline), "folder": files.folder, "isNew": is_new}
        self.board.post("pipeline", {**about, "unreadable": unreadable})
        if self._outline:
            self.board.post("graphs", self._outline.for_page(files.name_of))
        for path in self._opened:
            self._post_text(path)
        self._post_history()

    def _post_text(self, path: Path) -> None:
        self.board.post(f"file:{self.files.name_of(path)}", {"text": self.files.text(path)})

    def _post_history(self) -> None:
        undo, redo = (changes[-1].label if changes else None for changes in (self.files.done, self.files.undone))
        self.board.post("history", {"undo": undo, "redo": redo})


async def _call(method: Any, arguments: Mapping[str, Any]) -> Any:
    """The arguments are checked against the method's annotations."""
    result = validate_call(method)(**arguments)
    return await result if inspect.isawaitable(result) else result

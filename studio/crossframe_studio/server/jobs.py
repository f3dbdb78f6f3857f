"""`Jobs`: a render or a test run, one at a time, in a process of its own."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crossframe.plan.files import real_path
from crossframe.testing.baselines import folder_for

from ..editing.files import Change, Files, read
from ..messages import Refusal
from .children import Child

_GRACE = 10.0
"""Seconds for a cancelled job to clear up."""


class Jobs:
    def __init__(self, arguments: list[Any], report: Path, files: Files, post: Callable[[Any], None]) -> None:
        self.report = report
        self._arguments, self._files, self._post = arguments, files, post
        self._task: asyncio.Task[None] | None = None
        self._cancelled = asyncio.Event()
        self._count = 0

    def start(self, kind: str, accept: str | None = None) -> None:
        if self._task and not self._task.done():
            raise Refusal("A render or a test is running. Wait for it, or cancel it.")
        self._count += 1
        self._cancelled.clear()
        self._post(state := {"kind": kind, "number": self._count, "state": "running"})
        self._task = asyncio.create_task(self._run(state, accept))

    def cancel(self) -> None:
        self._cancelled.set()

    async def stop(self) -> None:
        self.cancel()
        if self._task:
            await self._task

    async def _run(self, state: dict[str, Any], accept: str | None) -> None:
        before = {} if accept is None else self._baselines(accept)
        named = [] if accept is None else [accept]
        child = await Child.start("job", state["kind"], *self._arguments, self.report, *named)
        stopper = asyncio.create_task(self._stop_when_cancelled(child))
        async for message in child.messages():
            state |= message.value
            if message.topic == "progress":
                self._post(state)
        ending = await child.ending()
        stopper.cancel()
        if state["state"] == "running":
            state |= {"state": "cancelled"} if self._cancelled.is_set() else {"state": "failed", "error": ending}
        if accept is not None:
            self._note_accepted(accept, before)
        for output in state.get("outputs", ()):
            self._files.written.add(real_path(output["file"]))
            output["file"] = self._files.name_of(output["file"])
        self._post(state)

    async def _stop_when_cancelled(self, child: Child) -> None:
        await self._cancelled.wait()
        child.send("cancel", None)
        await asyncio.sleep(_GRACE)
        child.kill()

    def _baselines(self, test: str) -> dict[Path, bytes | None]:
        with contextlib.suppress(OSError):
            found = map(real_path, folder_for(Path(self._arguments[0]), test).rglob("*"))
            return {path: read(path) for path in found if path.is_file()}
        return {}

    def _note_accepted(self, test: str, before: dict[Path, bytes | None]) -> None:
        after = self._baselines(test)
        if paths := [path for path in {*before, *after} if before.get(path) != after.get(path)]:
            old, new = ({path: contents.get(path) for path in paths} for contents in (before, after))
            self._files.note(Change(f"accepting '{test}'", old, new))

"""`EngineProcess`: the server's end of the engine. It tells when that is busy or gone, and starts it again."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from crossframe.node.files import stamp
from crossframe.preview.watch import CLOCK_STEP

from ..messages import Message
from .children import Child

_BUSY, _STUCK = 2.0, 10.0
"""Seconds of silence after which the page is told, and after which an edit starts the engine again."""
_KEPT = ("view", "look", "options", "pace", "seek")
"""The commands that a new engine is given again."""


class EngineProcess:
    def __init__(self, arguments: list[object], mark: Path, heard: Callable[[Message], None]) -> None:
        self._arguments, self._mark, self._heard = arguments, mark, heard
        self._child: Child | None = None
        self._task: asyncio.Task[None] | None = None
        self._kept: dict[str, Any] = {}
        self._asked: dict[str, asyncio.Future[Message]] = {}
        self._numbers = itertools.count()
        self._last_heard: float | None = None
        self._ending: str | None = None
        self._seen_until = 0
        """It knows of the files that were saved before this, by `time.time_ns`."""

    def start(self, without: str | None = None) -> None:
        self.stop()
        self._mark.write_bytes(bytes(256))
        self._last_heard = self._ending = None
        self._seen_until = time.time_ns()
        self._task = asyncio.create_task(self._run(without))

    def stop(self) -> None:
        if self._child and not self._ending:
            self._child.kill()
        if self._task:
            self._task.cancel()
        self._child = self._task = None

    async def _run(self, without: str | None) -> None:
        self._child = child = await Child.start("engine", *self._arguments, self._mark)
        for topic, value in (self._kept | ({"skip": {"node": without}} if without else {})).items():
            child.send(topic, value)
        child.send("go", None)
        fatal = None
        async for message in child.messages():
            self._last_heard = time.monotonic()
            if message.topic == "fatal":
                fatal = message.value
            elif message.topic.startswith("reply:"):
                if (future := self._asked.get(message.topic.removeprefix("reply:"))) and not future.done():
                    future.set_result(message)
            elif message.topic == "alive":
                self._seen_until = max(self._seen_until, message.value)
            else:
                if message.topic == "player":
                    self._kept["seek"] = {"index": message.value["index"]}
                self._heard(message)
        self._ending = fatal or await child.ending()

    def send(self, topic: str, value: Any) -> None:
        """While the engine is stuck, only what a new one would need is kept."""
        if topic in _KEPT:
            self._kept[topic] = value
        if self._child and not (self._silence > _BUSY and topic in ("drag", "mouse", "pixels")):
            self._child.send(topic, value)

    async def ask(self, topic: str, value: dict[str, Any]) -> Message | None:
        """None if no answer comes in time."""
        if self._ending or self._silence > _STUCK or not self._child:
            return None
        asker = str(next(self._numbers))
        self._asked[asker] = future = asyncio.get_running_loop().create_future()
        self.send(topic, {**value, "asker": asker})
        try:
            return await asyncio.wait_for(future, _STUCK)
        except TimeoutError:
            return None
        finally:
            del self._asked[asker]

    def start_if_mended(self, files: Iterable[Path]) -> None:
        """A change may be the cure. Outside any frame it may be loading a model, which only new Python interrupts."""
        if self._child and self._child.has_ended and not self._ending:
            self._child.kill()  # a process that it has forked would keep its pipe open
        if self._ending or self._silence > _STUCK:
            # A file that is moved into place was written earlier. Its second time says when it came.
            since, now = self._seen_until - CLOCK_STEP, time.time_ns()
            changed = {it.suffix for it in files if any(since < when <= now for when in (stamp(it) or ())[:2])}
            if changed and (self._ending or self._node or ".py" in changed):
                self.start()

    @property
    def _silence(self) -> float:
        return 0.0 if self._last_heard is None else time.monotonic() - self._last_heard

    @property
    def _node(self) -> str:
        return self._mark.read_bytes().rstrip(b"\0").decode(errors="replace")

    @property
    def state(self) -> dict[str, Any]:
        if self._ending:
            return {"state": "crashed", "why": self._ending, "node": self._node}
        if self._silence > _BUSY:
            return {"state": "busy", "seconds": int(self._silence), "node": self._node}
        return {"state": "ready" if self._last_heard else "starting"}

"""Starting the engine and the jobs, and reading what they send."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import AsyncIterator
from typing import Any

from ..messages import LENGTHS, Message


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @classmethod
    async def start(cls, module: str, *arguments: object) -> Child:
        """-P keeps the user's folder from hiding our modules. Ctrl-C in the terminal reaches only the server."""
        command = [sys.executable, "-P", "-m", f"crossframe_studio.{module}", *map(str, arguments)]
        pipe = asyncio.subprocess.PIPE
        return cls(await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, start_new_session=True))

    def send(self, topic: str, value: Any) -> None:
        """It never waits."""
        if self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(Message(topic, value).pack())

    async def messages(self) -> AsyncIterator[Message]:
        stream = self._process.stdout
        assert stream
        with contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                head, data = LENGTHS.unpack(await stream.readexactly(LENGTHS.size))
                yield Message.unpack(await stream.readexactly(head), await stream.readexactly(data))

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    def kill(self) -> None:
        """With the processes that it has started."""
        with contextlib.suppress(ProcessLookupError):
            self._process.kill() if sys.platform == "win32" else os.killpg(self._process.pid, signal.SIGKILL)

    async def ending(self) -> str:
        """Wait for it, and say how it ended."""
        code = await self._process.wait()
        return f"it was ended by a signal: {signal.strsignal(-code)}" if code < 0 else f"it exited with code {code}"

"""`Threads`: a pool that can be given up. Python's own waits at exit for a thread that is stuck in a full pipe."""

from __future__ import annotations

import atexit
import functools
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

PATIENCE = 2.0
"""Seconds to wait for a thread that may be stuck."""
_SPELL = 0.25
"""Waits are this short, because a Ctrl-C that one of the drivers' threads receives does not wake another."""


def outcome(future: Future[Any]) -> Any:
    while not future.done():
        wait([future], _SPELL)
    return future.result()


class Threads:
    def __init__(self, count: int, name: str, begin: Callable[[], None] | None = None) -> None:
        self._count, self._name, self._begin = count, name, begin
        self._threads: list[threading.Thread] = []
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._stopping = False
        self._at_exit = functools.partial(self.stop, PATIENCE)
        atexit.register(self._at_exit)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._tasks.put((future, functools.partial(function, *arguments)))
        if len(self._threads) < self._count:
            thread = threading.Thread(target=self._work, name=f"{self._name}_{len(self._threads)}", daemon=True)
            thread.start()
            self._threads.append(thread)
        return future

    def _work(self) -> None:
        begin = self._begin
        while task := self._tasks.get():
            future, function = task
            if not self._stopping and future.set_running_or_notify_cancel():
                try:
                    begin = begin and begin()
                    future.set_result(function())
                except BaseException as error:
                    future.set_exception(error)

    def stop(self, patience: float | None = None) -> bool:
        """Drop the tasks that have not begun, and wait for the others. False if one outlasts `patience`."""
        atexit.unregister(self._at_exit)
        self._stopping, started = True, time.monotonic()
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            while thread.is_alive():
                if patience is not None and time.monotonic() > started + patience:
                    return False
                thread.join(_SPELL)
        return True

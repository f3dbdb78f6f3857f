"""Holding Ctrl-C back while something must not stop halfway."""

from __future__ import annotations

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SAME_MOMENT = 0.2
"""Seconds. `timeout` signals both a process and its group, which is no second request."""


@contextlib.contextmanager
def uninterrupted(*, once: bool = False) -> Iterator[list[int]]:
    """A signal to stop that comes within the block takes effect after it. Only the main thread gets any.

    The list has those that have come. With `once`, a second one takes effect at once.
    """
    came: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield came
        return

    first = math.inf

    def note(number: int, frame: object) -> None:
        nonlocal first
        came.append(number)
        first = min(first, time.monotonic())
        if once and time.monotonic() > first + _SAME_MOMENT:
            stack.close()

    with contextlib.ExitStack() as stack:
        stack.callback(lambda: signal.raise_signal(came[0]) if came else None)
        for number in _STOPPING:
            # None is a handler that Python could not put back.
            if (before := signal.getsignal(number)) not in (None, signal.SIG_IGN):
                stack.callback(signal.signal, number, before)
                signal.signal(number, note)
        yield came

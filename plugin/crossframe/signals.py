"""Holding Ctrl-C back while something must not stop halfway."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator

_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal to stop that comes within the block takes effect after it. Only the main thread gets any."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    came: list[int] = []
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: signal.raise_signal(came[0]) if came else None)
        for number in _STOPPING:
            if (before := signal.getsignal(number)) is not None:  # None is a handler that Python could not put back
                stack.callback(signal.signal, number, before)
                signal.signal(number, lambda number, frame: came.append(number))
        yield

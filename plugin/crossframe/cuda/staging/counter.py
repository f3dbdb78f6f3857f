"""`Counter`: 32 bits in host memory, which order copies against a producer or consumer outside CUDA."""

from __future__ import annotations

import operator
import threading
import time
from collections.abc import Callable

from ...errors import UsageError
from .pins import HostArray

_RANGE = 1 << 32
_SPIN_SECONDS = 2e-4


def poll(ready: Callable[[], bool], timeout: float | None) -> bool:
    """Wait for what gives no notice. The pauses grow with the wait, up to a millisecond."""
    started = time.monotonic()
    while not ready():
        waited = time.monotonic() - started
        if timeout is not None and waited >= timeout:
            return False
        time.sleep(0 if waited < _SPIN_SECONDS else min(waited / 16, 1e-3))
    return True


def wrapped(value: int) -> int:
    try:
        return operator.index(value) % _RANGE
    except TypeError:
        raise UsageError(f"a counter's value is a whole number, not {value!r}") from None


def _at_least(value: int, wanted: int) -> bool:
    return (value - wanted) % _RANGE < _RANGE // 2


class Counter:
    """A 32-bit counter in host memory that copies can wait for and set. `Staging.counter` makes it.

    It goes up and wraps round: a value counts as reached for the next 2**31 steps.
    """

    def __init__(self, word: HostArray, closed: threading.Event) -> None:
        self.address: int = word.ctypes.data
        """Where a device or C code reads and writes it."""
        self._word = word
        self._closed = closed
        self._device_address = 0
        self._awaited: int | None = None

    @property
    def value(self) -> int:
        value = int(self._word[0])
        self._check()  # after the read, so that a value which `close` forced is never reported
        return value

    def signal(self, value: int) -> None:
        """Set the counter to `value`."""
        self._check()
        self._word[0] = wrapped(value)

    def wait(self, value: int, timeout: float | None = None) -> bool:
        """Block until the counter has reached `value`. False if `timeout` seconds pass first."""
        wanted = wrapped(value)
        return poll(lambda: _at_least(self.value, wanted), timeout)

    def _check(self) -> None:
        if self._closed.is_set():
            raise UsageError("this counter's staging is closed", fix="Use it inside the staging's `with` block.")

    def _reached(self, value: int) -> bool:
        return _at_least(int(self._word[0]), value)

    def _expect(self, value: int) -> None:
        """A copy is about to wait for this value."""
        if self._awaited is None or not self._holds_copies() or _at_least(value, self._awaited):
            self._awaited = value

    def _holds_copies(self) -> bool:
        return self._awaited is not None and not self._reached(self._awaited)

    def _let_copies_go(self) -> None:
        if self._holds_copies():
            self._word[0] = self._awaited


Signal = tuple[Counter, int]

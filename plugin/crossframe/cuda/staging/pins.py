"""Page-locking host memory. The driver locks a byte only once, so ranges that lie within a locked one share it."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...errors import DriverError, UsageError
from ..driver import call, driver, release

HostArray: TypeAlias = np.ndarray[Any, Any]
_LOCK = threading.Lock()
_PINS: list[Pin] = []


@dataclass(eq=False)
class Pin:
    memory: HostArray
    """Kept alive: the GPU would go on using the old pages if their address were given to something else."""
    start: int
    end: int
    users: int = 1

    def close(self) -> None:
        with _LOCK:
            self.users -= 1
            if self.users:
                return
            _PINS.remove(self)
        release("cuMemHostUnregister", self.start)


def pin(memory: HostArray) -> Pin | None:
    """Lock an array's pages, with a context current. None if its owner has done so. Raises `DriverError`."""
    start, end = np.lib.array_utils.byte_bounds(memory)
    with _LOCK:
        for other in _PINS:
            if other.start <= start and end <= other.end:
                other.users += 1
                return other
            if other.start < end and start < other.end:
                raise UsageError(
                    "the buffer overlaps memory that is already bound", fix="Bind the whole first, then its parts."
                )
        if _is_pinned(start) and _is_pinned(end - 1):
            return None
        cu = driver()
        call("cuMemHostRegister", start, end - start, cu.CU_MEMHOSTREGISTER_PORTABLE | cu.CU_MEMHOSTREGISTER_DEVICEMAP)
        _PINS.append(Pin(memory, start, end))
        return _PINS[-1]


def _is_pinned(address: int) -> bool:
    try:
        call("cuMemHostGetFlags", address)
    except DriverError:
        return False
    return True

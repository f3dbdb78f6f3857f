"""`DeviceRing`: the slots of a worker whose threads work on the GPU, so that nothing is copied to or from the host."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ..device import Device
from .ring import slot_stride


class DeviceRing:
    """Has the steps of a `StagingRing`, but `host` and `arrays` are the same device memory.

    A thread must have finished its GPU work on a slot before it calls `upload`, or gives the slot back.
    """

    def __init__(self, device: Device, nbytes: int, count: int) -> None:
        self._stream = device.stream
        with device.current():
            self.arrays: list[Array] = [row[:nbytes] for row in device.xp.empty((count, slot_stride(nbytes)), np.uint8)]
            self._used = [device.xp.cuda.Event(block=True, disable_timing=True) for _ in range(count)]
            for index in range(count):  # the stream may still be using what the pool has given
                self.end(index)
        self.host = self.arrays

    def upload(self, index: int) -> None:
        """The slot is already on the GPU."""

    def begin(self, index: int) -> None:
        """The slot's thread has finished, so the stream has nothing to wait for."""

    def end(self, index: int) -> None:
        """The device's stream has been given its last use of the slot."""
        self._used[index].record(self._stream)

    download = end

    def wait(self, index: int) -> None:
        """Block until a thread may use the slot."""
        if not self._used[index].done:  # asking keeps the GIL, which is slow to get back
            self._used[index].synchronize()

    def close(self) -> None:
        self.arrays, self.host = [], []

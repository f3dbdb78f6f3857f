"""`StagingRing`: the engine's own use of staging, for `bounce` and for host nodes."""

from __future__ import annotations

import contextlib
import mmap

import numpy as np

from ...arrays import Array
from ...errors import DriverError
from ..device import Device
from .buffers import HostBuffer
from .context import Staging
from .pins import HostArray, pin

SLOT_ALIGNMENT = 512


def slot_stride(nbytes: int) -> int:
    """The bytes from one slot of a `StagingRing` to the next, for slots of `nbytes`."""
    return -(-nbytes // SLOT_ALIGNMENT) * SLOT_ALIGNMENT


class StagingRing:
    """A ring of `count` slots of `nbytes`, each in host memory and again on the GPU.

    With no GPU the two are the same memory. A slot's steps happen in the order in which they are asked for. Different
    slots may be used from different threads.
    """

    def __init__(self, device: Device | None, nbytes: int, count: int, memory: HostArray | None = None) -> None:
        stride = slot_stride(nbytes)
        if memory is None:
            memory = np.frombuffer(mmap.mmap(-1, stride * count), np.uint8)
        self.host = [memory[index * stride :][:nbytes] for index in range(count)]
        """Each slot's host memory, as uint8."""
        self.arrays: list[Array] = self.host
        """Each slot's memory on the GPU, as uint8."""
        self._staging: Staging | None = None
        self._undo = contextlib.ExitStack()
        if device is None:
            return
        with contextlib.ExitStack() as undo, device.current():
            # The slots share one pin and are not bound, since GL's memory need not start on a page.
            with contextlib.suppress(DriverError):  # copies from pageable memory are slower, but as right
                if pinned := pin(memory):
                    undo.callback(pinned.close)
            staging = self._staging = undo.enter_context(Staging(device))
            self.arrays = [row[:nbytes] for row in device.xp.empty((count, stride), np.uint8)]
            self._stream = device.stream
            self._hosts = [HostBuffer(staging, slot) for slot in self.host]
            self._gpus = [staging.wrap(slot) for slot in self.arrays]
            self._undo = undo.pop_all()

    def upload(self, index: int) -> None:
        """Start copying a slot to the GPU."""
        if self._staging:
            self._staging.copy(self._hosts[index], self._gpus[index])

    def download(self, index: int) -> None:
        """Start copying a slot to the host, once the device's stream has done its work so far."""
        if self._staging:
            self.end(index)
            self._staging.copy(self._gpus[index], self._hosts[index])

    def begin(self, index: int) -> None:
        """The device's stream is about to use the slot."""
        if self._staging:
            self._staging.begin(self._gpus[index], stream=self._stream)

    def end(self, index: int) -> None:
        """The device's stream has been given its last use of the slot."""
        if self._staging:
            self._staging.end(self._gpus[index], stream=self._stream)

    def end_all(self) -> None:
        """Call `end` for every slot."""
        if self._staging:
            self._staging.end(*self._gpus, stream=self._stream)

    def wait(self, index: int) -> None:
        """Block until the host may use the slot."""
        if self._staging:
            self._staging.wait(self._hosts[index])

    def close(self) -> None:
        """Finish the copies, and release the memory."""
        self._undo.close()
        self.arrays, self._gpus = [], []

"""The producer's rings of buffers, one buffer for each slot: on the GPU, or in shared host memory."""

from __future__ import annotations

import mmap
import os
from contextlib import ExitStack

import numpy as np

from .. import memfd
from ..arrays import Array
from ..cuda import Allocation, Device
from ..cuda.staging import Staging
from ..formats import Image
from ..interop.channel import as_frame


class GpuRing:
    def __init__(self, device: Device, image: Image, slots: int) -> None:
        self._device = device
        with ExitStack() as undo, device.current():
            self._allocations = [undo.enter_context(Allocation(device, image.nbytes)) for _ in range(slots)]
            self._frames = [as_frame(allocation.bytes, image) for allocation in self._allocations]
            for allocation in self._allocations:
                allocation.bytes.fill(0)  # the receiver can read all of it, and new memory holds what was there before
            device.stream.synchronize()
            self._undo = undo.pop_all()
        self.size = self._allocations[0].nbytes

    def export(self, slot: int, memory: str) -> int:
        allocation = self._allocations[slot]
        with self._device.current():
            return allocation.export_dmabuf() if memory == "dmabuf" else allocation.export_fd()

    def fill(self, slot: int, frame: Array) -> None:
        """Returns once the whole frame is there. The device is current."""
        self._frames[slot][...] = frame
        self._device.stream.synchronize()

    def close(self) -> None:
        with self._device.current():
            self._undo.close()


class HostRing:
    def __init__(self, device: Device | None, image: Image, slots: int) -> None:
        self.size = -(-image.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
        self._fds: list[int] = []
        self._frames: list[Array] = []
        with ExitStack() as undo:
            undo.callback(self._frames.clear)
            for _ in range(slots):
                fd = memfd.create()
                undo.callback(os.close, fd)
                os.ftruncate(fd, self.size)
                memfd.seal_size(fd)  # if either side could shrink it, the other would die of SIGBUS
                self._fds.append(fd)
                self._frames.append(map_frame(fd, image))
            self._staging = undo.enter_context(Staging(device)) if device else None
            self._bound = [self._staging.bind(frame) for frame in self._frames] if self._staging else []
            self._undo = undo.pop_all()

    def export(self, slot: int, memory: str) -> int:
        return os.dup(self._fds[slot])

    def fill(self, slot: int, frame: Array) -> None:
        if self._staging:
            self._staging.copy(self._staging.wrap(frame), self._bound[slot])
            self._staging.wait(self._bound[slot])
        else:
            self._frames[slot][...] = frame

    def close(self) -> None:
        self._undo.close()


def map_frame(fd: int, image: Image) -> Array:
    """The mapping lasts as long as the array, or any view of it."""
    return as_frame(np.frombuffer(mmap.mmap(fd, image.nbytes), np.uint8), image)

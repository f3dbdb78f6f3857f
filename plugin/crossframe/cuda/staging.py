"""Pinned staging: copies between host and GPU on streams of their own, so that they overlap other work."""

from __future__ import annotations

import mmap
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import DriverError
from .device import Device
from .driver import call, release

HostBytes = np.ndarray[Any, np.dtype[np.uint8]]
SLOT_ALIGNMENT = 512


def slot_stride(nbytes: int) -> int:
    return -(-nbytes // SLOT_ALIGNMENT) * SLOT_ALIGNMENT


class StagingRing:
    """`count` slots of `nbytes`, each in host memory and again on the GPU. With no GPU the two are the same memory.

    A slot's steps happen in the order in which they are asked for. Different slots may be used from different threads.
    """

    def __init__(self, device: Device | None, nbytes: int, count: int, memory: HostBytes | None = None) -> None:
        stride = slot_stride(nbytes)
        if memory is None:
            memory = np.frombuffer(mmap.mmap(-1, stride * count), np.uint8)
        self.host = [memory[index * stride :][:nbytes] for index in range(count)]
        self.arrays: list[Array] = self.host
        self._device = device
        self._undo = ExitStack()
        if device is None:
            return
        with ExitStack() as undo:
            try:
                call("cuMemHostRegister", memory.ctypes.data, memory.nbytes, 0)
                undo.callback(release, "cuMemHostUnregister", memory.ctypes.data)
            except DriverError:
                pass  # copies from pageable memory are slower, but as right
            self._gpu = device.xp.empty((count, stride), np.uint8)
            self.arrays = [row[:nbytes] for row in self._gpu]
            self._copies = device.xp.cuda.Stream(non_blocking=True)
            self._done = [device.xp.cuda.Event(block=True, disable_timing=True) for _ in range(count)]
            self.end_all()  # the pool may have handed out memory that is still in use
            undo.callback(release, "cuStreamSynchronize", self._copies.ptr)
            self._undo = undo.pop_all()

    def upload(self, index: int) -> None:
        """Start copying a slot to the GPU."""
        if self._device:
            host = self.host[index]
            self._copies.wait_event(self._done[index])
            call("cuMemcpyHtoDAsync", self.arrays[index].data.ptr, host.ctypes.data, host.nbytes, self._copies.ptr)
            self._done[index].record(self._copies)

    def download(self, index: int) -> None:
        """Start copying a slot to the host, once the device's stream has done its work so far."""
        if self._device:
            host = self.host[index]
            self.end(index)
            self._copies.wait_event(self._done[index])
            call("cuMemcpyDtoHAsync", host.ctypes.data, self.arrays[index].data.ptr, host.nbytes, self._copies.ptr)
            self._done[index].record(self._copies)

    def begin(self, index: int) -> None:
        """The device's stream is about to use the slot."""
        if self._device:
            self._device.stream.wait_event(self._done[index])

    def end(self, index: int) -> None:
        """The device's stream has been given its last use of the slot."""
        if self._device:
            self._done[index].record(self._device.stream)

    def end_all(self) -> None:
        """Like `end` for every slot, as far as later copies are concerned."""
        if self._device:
            self._copies.wait_event(self._device.stream.record())

    def wait(self, index: int) -> None:
        """Block until the host may use the slot."""
        if self._device:
            self._done[index].synchronize()

    def wait_for_copies(self) -> None:
        if self._device:
            self._copies.synchronize()

    def close(self) -> None:
        self._undo.close()
        self.arrays = []
        self._gpu = None

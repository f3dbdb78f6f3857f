"""Where copies run: one queue for each direction. They are CUDA streams, or threads where there is no GPU.

A mark is a place in a stream or queue, with `done` and `synchronize`, as a CuPy event has.
"""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import UsageError
from ..device import Device
from ..driver import call, driver, release
from .buffers import GpuBuffer, HostBuffer
from .counter import Signal, poll


class Copy(NamedTuple):
    host: HostBuffer
    gpu: GpuBuffer
    upload: bool
    band: range
    after: Signal | None
    then: Signal | None


class GpuQueues:
    """Entering it makes the device's context current, and leaves CuPy's current stream alone."""

    def __init__(self, device: Device) -> None:
        self._cuda = device.xp.cuda
        self._ordinal = device.ordinal
        self._context = device._context
        with device.current():
            self._streams = [self._cuda.Stream(non_blocking=True) for _ in range(2)]

    def __enter__(self) -> None:
        call("cuCtxPushCurrent", self._context)

    def __exit__(self, *exception: object) -> None:
        release("cuCtxPopCurrent")

    def of_copies(self, upload: bool) -> int:
        return self._streams[upload].ptr

    def of_caller(self, stream: Any) -> int:
        if stream is None:
            stream = self._cuda.get_current_stream(self._ordinal)
        handle = getattr(stream, "ptr", None)
        if handle is None:
            handle = getattr(stream, "cuda_stream", getattr(stream, "handle", stream))
        if not hasattr(handle, "__int__") or isinstance(handle, float):
            raise UsageError(f"{stream!r} is no stream", fix="Give a CuPy or torch stream, or a CUstream's handle.")
        return int(handle)

    def mark(self, stream: int) -> Any:
        event = self._cuda.Event(block=True, disable_timing=True)
        self._cuda.runtime.eventRecord(event.ptr, stream)
        return event

    def follow(self, stream: int, marks: Iterable[Any]) -> None:
        for event in marks:
            self._cuda.runtime.streamWaitEvent(stream, event.ptr)

    def submit(self, copy: Copy, marks: Sequence[Any]) -> Any:
        stream = self.of_copies(copy.upload)
        self.follow(stream, marks)
        if copy.after:
            call("cuStreamWaitValue32", stream, copy.after[0]._device_address, copy.after[1], 0)
        _start_copy(copy, stream)
        if copy.then:
            call("cuStreamWriteValue32", stream, copy.then[0]._device_address, copy.then[1], 0)
        return self.mark(stream)

    def idle(self) -> bool:
        try:
            return all(stream.done for stream in self._streams)
        except RuntimeError:  # after a kernel's fault nothing runs any more
            return True

    def close(self) -> None:
        self._streams.clear()


def _start_copy(copy: Copy, stream: int) -> None:
    host, gpu, band = copy.host, copy.gpu, copy.band
    address = host.address + band.start * host.stride
    pointer = 0 if gpu._cuda_array else gpu.array.data.ptr + band.start * gpu.stride
    if pointer and host.stride == gpu.stride == host.line_bytes:
        if copy.upload:
            call("cuMemcpyHtoDAsync", pointer, address, len(band) * host.line_bytes, stream)
        else:
            call("cuMemcpyDtoHAsync", address, pointer, len(band) * host.line_bytes, stream)
        return
    # A 3D copy of depth 1, because `cuMemcpy2DAsync` may refuse pitches that CUDA did not choose.
    kinds, lines = driver().CUmemorytype, driver().CUDA_MEMCPY3D()
    lines.WidthInBytes, lines.Height, lines.Depth = host.line_bytes, len(band), 1
    near = {"MemoryType": kinds.CU_MEMORYTYPE_HOST, "Host": address, "Pitch": host.stride, "Height": len(band)}
    far = (
        {"MemoryType": kinds.CU_MEMORYTYPE_DEVICE, "Device": pointer, "Pitch": gpu.stride, "Height": len(band)}
        if pointer
        else {"MemoryType": kinds.CU_MEMORYTYPE_ARRAY, "Array": gpu._cuda_array, "Y": band.start}
    )
    for end, fields in zip(("src", "dst"), (near, far) if copy.upload else (far, near), strict=True):
        for name, value in fields.items():
            setattr(lines, end + name, value)
    call("cuMemcpy3DAsync", lines, stream)


class _HostMark(threading.Event):
    done = property(threading.Event.is_set)
    synchronize = threading.Event.wait


class HostQueues:
    """`GpuQueues` with no GPU: threads copy between NumPy arrays, and the caller's "stream" is its own thread."""

    def __init__(self) -> None:
        self._queues: list[queue.Queue[Any]] = [queue.Queue(), queue.Queue()]
        # Daemons, because one may be waiting for a counter when the program ends.
        self._threads = [
            threading.Thread(target=_work, args=[jobs], name="crossframe-staging", daemon=True) for jobs in self._queues
        ]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> None: ...

    def __exit__(self, *exception: object) -> None: ...

    def of_copies(self, upload: bool) -> int:
        return 1 + upload

    def of_caller(self, stream: Any) -> int:
        return 0

    def mark(self, stream: int) -> Any:
        mark = _HostMark()
        mark.set()
        return mark

    def follow(self, stream: int, marks: Iterable[Any]) -> None:
        for mark in marks:
            mark.synchronize()

    def submit(self, copy: Copy, marks: Sequence[Any]) -> Any:
        mark = _HostMark()
        self._queues[copy.upload].put((copy, marks, mark))
        return mark

    def idle(self) -> bool:
        return not any(jobs.unfinished_tasks for jobs in self._queues)

    def close(self) -> None:
        for jobs, thread in zip(self._queues, self._threads, strict=True):
            jobs.put(None)
            thread.join()


def _work(jobs: queue.Queue[Any]) -> None:
    for copy, marks, mark in iter(jobs.get, None):
        try:
            for earlier in marks:
                earlier.synchronize()
            _copy_on_host(copy)
        finally:
            del copy  # it holds the caller's memory, which may be unbound as soon as the mark is set
            mark.set()
            jobs.task_done()


def _copy_on_host(copy: Copy) -> None:
    if after := copy.after:
        poll(lambda: after[0]._reached(after[1]), None)
    host, gpu = (
        side.array.reshape(side.lines, -1).view(np.uint8)[copy.band.start : copy.band.stop]
        for side in (copy.host, copy.gpu)
    )
    np.copyto(*((gpu, host) if copy.upload else (host, gpu)))
    if copy.then:
        copy.then[0]._word[0] = copy.then[1]

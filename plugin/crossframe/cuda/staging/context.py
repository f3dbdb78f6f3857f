"""`Staging`: the caller's host buffers, pinned, and ordered copies between them and the GPU."""

from __future__ import annotations

import atexit
import contextlib
import mmap
import threading
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, Self

import numpy as np

from ...errors import DriverError, FallbackWarning, MachineError, UsageError
from ..choose import open_device
from ..device import Device
from ..driver import call
from .buffers import GpuBuffer, HostBuffer
from .counter import Counter, Signal, poll, wrapped
from .memory import ALIGNMENT, device_array, gpu_buffer, host_array, strided
from .pins import HostArray, Pin, pin
from .queues import Copy, GpuQueues, HostQueues

_CLOSE_SECONDS = 10


class Staging:
    """Copies between pinned host memory and the GPU on streams of its own, so that copies overlap other work.

    `device` is as for a pipeline. With no CUDA, NumPy arrays are the GPU side and threads copy. Each buffer's copies
    and uses happen in the order in which they are asked for. Any thread may call.
    """

    alignment = ALIGNMENT
    """The `Alignment` that host memory must have."""

    def __init__(self, device: str | int | Device = "auto") -> None:
        self._closed = threading.Event()
        self._lock = threading.RLock()
        self._hosts: set[HostBuffer] = set()
        self._counters: list[Counter] = []
        self._pins: list[Pin] = []
        with contextlib.ExitStack() as undo:
            self._device = device if isinstance(device, Device) else open_device(device)
            if self._device and self._device is not device:
                undo.callback(self._device.close)
            self._queues = GpuQueues(self._device) if self._device else HostQueues()
            undo.callback(self._queues.close)
            self._undo = undo.pop_all()

    @property
    def xp(self) -> ModuleType:
        """The module of the GPU side's arrays: `cupy`, or `numpy` with no GPU."""
        return self._device.xp if self._device else np

    @property
    def device(self) -> str:
        """The CUDA device's name, or `cpu`."""
        return self._device.name if self._device else "cpu"

    def bind(self, memory: Any) -> HostBuffer:
        """Pin the caller's own memory: a NumPy array, whose first axis counts lines, or any buffer, as one line."""
        self._check()
        fix = "Take the memory from mmap, posix_memalign or `staging.allocate`."
        buffer = HostBuffer(self, host_array(memory, "buffer", self.alignment.address, fix))
        if self._device:
            try:
                with self._queues:
                    buffer._pin, buffer.pinned = pin(buffer.array), True
            except DriverError as error:
                warnings.warn(FallbackWarning(f"copying from pageable memory, because {error}"), stacklevel=2)
        self._hosts.add(buffer)
        return buffer

    def allocate(self, shape: int | Sequence[int], dtype: Any = "uint8", *, stride: int | None = None) -> HostBuffer:
        """Allocate host memory, set it to zeros, and bind it."""
        shape, dtype, strides, extent = strided(shape, dtype, stride)
        return self.bind(np.ndarray(shape, dtype, _pages(extent), strides=strides))

    def unbind(self, buffer: HostBuffer) -> None:
        """Wait for the buffer's copies, and give its memory back to its owner."""
        self._check(buffer, kind=HostBuffer)
        if any(counter._holds_copies() for counter in self._counters):
            raise UsageError(
                "a copy is still waiting for a counter, and unpinning waits for every copy",
                fix="Signal the counter first, or close the staging.",
            )
        self.wait(buffer)
        with self._queues:
            self._forget(buffer)

    def _forget(self, buffer: HostBuffer) -> None:
        self._hosts.discard(buffer)
        if buffer._pin:
            buffer._pin.close()
        buffer._staging = buffer._pin = buffer.array = None

    def counter(self, memory: Any = None, offset: int = 0) -> Counter:
        """A new counter at 0, or the uint32 that lies `offset` bytes into the caller's `memory`."""
        self._check()
        array = host_array(_pages(4) if memory is None else memory, "counter's memory", 1, "")
        if not array.flags.c_contiguous or not 0 <= offset <= array.nbytes - 4:
            raise UsageError(f"a counter at offset {offset} does not fit in {array.nbytes} contiguous bytes")
        word = array.reshape(-1).view(np.uint8)[offset : offset + 4]
        word = host_array(word, "counter", self.alignment.counter, "Change its offset.").view(np.uint32)
        counter = Counter(word, self._closed)
        if self._device:
            with self._queues:
                self._pins += filter(None, [pin(word)])
                counter._device_address = int(call("cuMemHostGetDevicePointer", counter.address, 0))
        if not self._counters:
            atexit.register(self._let_copies_go)  # freeing CuPy's memory at exit would wait for every copy
        self._counters.append(counter)
        return counter

    def wrap(self, memory: Any) -> GpuBuffer:
        """The GPU side: a CuPy array or torch tensor, a CUDA array, or a texture or buffer that a `Bridge` shares.

        Copies come after the work that the current stream has been given so far.
        """
        self._check()
        with self._queues:
            buffer = gpu_buffer(self, self._device, memory)
        self.end(buffer)
        return buffer

    def wrap_pointer(
        self, pointer: int, shape: int | Sequence[int], dtype: Any = "uint8", *, stride: int | None = None
    ) -> GpuBuffer:
        """Like `wrap`, for device memory that the caller keeps alive."""
        self._check()
        if not self._device:
            raise MachineError("a device pointer needs a GPU", fix="Use `wrap`, which takes NumPy arrays here.")
        with self._queues:
            return self.wrap(device_array(self._device, int(pointer), shape, dtype, stride))

    def copy(
        self,
        source: HostBuffer | GpuBuffer,
        target: HostBuffer | GpuBuffer,
        *,
        lines: range | None = None,
        after: Signal | None = None,
        then: Signal | None = None,
    ) -> None:
        """Start copying all lines, or a band of them, either way.

        With `after=(counter, n)` the copy waits until the counter reaches n; `then=(counter, n)` sets one afterwards.
        """
        host, gpu = (source, target) if isinstance(source, HostBuffer) else (target, source)
        self._check(host, kind=HostBuffer)
        self._check(gpu, kind=GpuBuffer)
        assert isinstance(host, HostBuffer) and isinstance(gpu, GpuBuffer)
        copy = Copy(host, gpu, host is source, _band(host, gpu, lines), self._signal(after), self._signal(then))
        if copy.after and self._device and not host.pinned:
            raise MachineError(
                "CUDA reads pageable memory at once, so only a pinned buffer can wait for a counter",
                fix="Call `counter.wait` before the copy.",
            )
        gpu._before_copy(copy.band, upload=copy.upload)
        with self._lock, self._queues:
            self._check()
            queue = self._queues.of_copies(copy.upload)
            if copy.after:
                copy.after[0]._expect(copy.after[1])
            mark = self._queues.submit(copy, _marks((host, gpu), but=queue))
            host._marks, gpu._marks = {queue: mark}, {queue: mark}

    def begin(self, *buffers: GpuBuffer, stream: Any = None) -> None:
        """Later work on `stream` (by default CuPy's current one), or in GL for a texture, sees the copies so far."""
        self._check(*buffers, kind=GpuBuffer)
        with self._queues:
            handle = self._queues.of_caller(stream)
            self._queues.follow(handle, _marks(buffers, but=handle))
        for buffer in buffers:
            buffer._begun()

    def end(self, *buffers: GpuBuffer, stream: Any = None) -> None:
        """Later copies come after the work that `stream`, or GL for a texture, has been given so far."""
        self._check(*buffers, kind=GpuBuffer)
        with self._lock, self._queues:
            handle = self._queues.of_caller(stream)
            mark = self._queues.mark(handle)
            for buffer in buffers:
                buffer._marks = {**buffer._marks, handle: mark}
                buffer._ended()

    @contextlib.contextmanager
    def use(self, *buffers: GpuBuffer, stream: Any = None) -> Iterator[None]:
        """Call `begin` before the block, and `end` after it."""
        self.begin(*buffers, stream=stream)
        try:
            yield
        finally:
            if not self._closed.is_set():
                self.end(*buffers, stream=stream)

    def wait(self, *buffers: HostBuffer, timeout: float | None = None) -> bool:
        """Block until the host may use these buffers, or by default all. False if `timeout` seconds pass first."""
        self._check(*buffers, kind=HostBuffer)
        marks = _marks(buffers or list(self._hosts))
        if timeout is not None:
            done = poll(lambda: all(mark.done for mark in marks), timeout)
        else:
            for mark in marks:
                mark.synchronize()
            done = True
        self._check()
        return done

    def _signal(self, signal: Signal | None) -> Signal | None:
        if signal is None:
            return None
        if not isinstance(signal, tuple | list) or len(signal) != 2 or not any(signal[0] is c for c in self._counters):
            raise UsageError(
                f"{signal!r} is no signal", fix="Give a pair: one of this staging's counters, and a value."
            )
        return signal[0], wrapped(signal[1])

    def _check(self, *buffers: Any, kind: type[HostBuffer | GpuBuffer] = HostBuffer) -> None:
        if self._closed.is_set():
            raise UsageError("this staging is closed", fix="Use it inside its `with` block, or open a new one.")
        for buffer in buffers:
            if not isinstance(buffer, kind):
                maker = "`bind` or `allocate`" if kind is HostBuffer else "`wrap`"
                raise UsageError(f"expected a {kind.__name__}, got {type(buffer).__name__}", fix=f"{maker} makes one.")
            if buffer._staging is not self:
                raise UsageError("the buffer is unbound, or belongs to another staging", fix="Bind or wrap it here.")

    def _let_copies_go(self) -> None:
        self._closed.set()
        for counter in self._counters:
            counter._let_copies_go()

    def _drained(self) -> bool:
        self._let_copies_go()  # again and again, since a producer may still be writing lower values
        return self._queues.idle()

    def close(self) -> None:
        """Finish all copies and unbind all buffers. A counter that a copy still waits for is set to that value."""
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
        atexit.unregister(self._let_copies_go)
        with self._undo, self._queues:
            if not poll(self._drained, _CLOSE_SECONDS if self._counters else None):
                raise DriverError(
                    f"copies were still waiting after {_CLOSE_SECONDS} s, so their buffers stay pinned",
                    fix="A stream that was given to `end` is stuck on something of its own.",
                )
            for buffer in list(self._hosts):
                self._forget(buffer)
            while self._pins:
                self._pins.pop().close()
            for counter in self._counters:
                counter._word = counter._word.copy()  # so that the caller can unmap its memory

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _pages(nbytes: int) -> HostArray:
    try:
        return np.frombuffer(mmap.mmap(-1, nbytes), np.uint8)
    except (OSError, OverflowError) as error:
        raise MachineError(f"cannot allocate {nbytes} bytes of host memory: {error}") from None


def _marks(buffers: Sequence[HostBuffer | GpuBuffer], but: int | None = None) -> list[Any]:
    return list({id(mark): mark for one in buffers for at, mark in one._marks.items() if at != but}.values())


def _band(host: HostBuffer, gpu: GpuBuffer, lines: range | None) -> range:
    if (host.lines, host.line_bytes) != (gpu.lines, gpu.line_bytes):
        raise UsageError(
            f"the host buffer has {host.lines} lines of {host.line_bytes} bytes, "
            f"but the GPU's has {gpu.lines} of {gpu.line_bytes}",
            fix="Give both the same shape. Only their strides may differ.",
        )
    if lines is None:
        return range(host.lines)
    if not isinstance(lines, range) or lines.step != 1 or not 0 <= lines.start < lines.stop <= host.lines:
        raise UsageError(f"{lines!r} is no band of {host.lines} lines", fix=f"Give a part of range({host.lines}).")
    return lines

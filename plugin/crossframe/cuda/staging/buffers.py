"""The two ends of a copy: lines of bytes in host memory, and on the GPU."""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from .pins import HostArray, Pin


class BufferOwner(Protocol):
    """What a buffer needs of its `Staging`."""

    @property
    def xp(self) -> ModuleType: ...
    @property
    def device(self) -> str: ...
    def begin(self, *buffers: GpuBuffer) -> None: ...
    def end(self, *buffers: GpuBuffer) -> None: ...


def lines_of(shape: tuple[int, ...], itemsize: int) -> tuple[int, int]:
    """How many lines, of how many bytes. The first axis counts lines, unless it is the only one."""
    if not shape or min(shape) < 1:
        raise UsageError(f"a buffer cannot have the shape {shape}", fix="Give at least one line of at least one byte.")
    lines = shape[0] if len(shape) > 1 else 1
    return lines, math.prod(shape) // lines * itemsize


def layout_of(array: Array) -> tuple[int, int, int]:
    """An array's lines, their length and their stride."""
    lines, line_bytes = lines_of(array.shape, array.itemsize)
    stride = array.strides[0] if lines > 1 else line_bytes
    if not (array[0] if array.ndim > 1 else array).flags.c_contiguous or stride < line_bytes:
        raise UsageError(
            f"an array of shape {array.shape} with strides {array.strides} is not made of lines",
            fix="Each line must be contiguous, and follow the one before; only the gap between them is free.",
        )
    return lines, line_bytes, stride


class _Buffer:
    def __init__(self, staging: BufferOwner, array: Array, lines: int, line_bytes: int, stride: int) -> None:
        self.array = array
        self.lines = lines
        self.line_bytes = line_bytes
        self.stride = stride
        self._staging: BufferOwner | None = staging
        self._marks: dict[object, Any] = {}
        """For each stream that has used the buffer since the last copy began: where it did so last."""


class HostBuffer(_Buffer):
    """The host end of a copy, from `Staging.bind` or `Staging.allocate`.

    `array` is the memory, as NumPy. It has `lines` lines of `line_bytes`, whose starts are `stride` bytes apart.
    """

    def __init__(self, staging: BufferOwner, array: HostArray) -> None:
        super().__init__(staging, array, *layout_of(array))
        self.address: int = array.ctypes.data
        """Where the memory starts."""
        self.pinned = False
        """Whether CUDA has pinned the memory."""
        self._pin: Pin | None = None


class GpuBuffer(_Buffer):
    """The GPU end of a copy, from `Staging.wrap` or `Staging.wrap_pointer`.

    `array` is the memory, or None for a CUDA array. `lines`, `line_bytes` and `stride` are as in `HostBuffer`.
    """

    _cuda_array = 0

    def _before_copy(self, band: range, *, upload: bool) -> None: ...

    def _begun(self) -> None: ...

    def _ended(self) -> None: ...


class CudaArrayBuffer(GpuBuffer):
    def __init__(self, staging: BufferOwner, owner: Any, handle: int, lines: int, line_bytes: int) -> None:
        super().__init__(staging, None, lines, line_bytes, line_bytes)
        self._owner = owner
        self._cuda_array = handle

    def _before_copy(self, band: range, *, upload: bool) -> None:
        if getattr(self._owner, "array", self._cuda_array) != self._cuda_array:
            raise UsageError("this surface is no longer mapped", fix="Wrap and copy inside its `map_surface` block.")


class TextureBuffer(GpuBuffer):
    """Copies go to a twin of the GL object, so that any number of bands cost one map, and one context switch."""

    def __init__(self, staging: BufferOwner, shared: Any) -> None:
        twin = staging.xp.empty(shared.shape, shared.dtype)
        super().__init__(staging, twin, *layout_of(twin))
        self._shared = shared
        self._uploaded = np.zeros(self.lines, bool)
        self._stale = True

    def _before_copy(self, band: range, *, upload: bool) -> None:
        assert self._staging
        if upload:
            self._uploaded[band.start : band.stop] = True
        elif self._stale:
            self._staging.begin(self)
            with self._shared.map("read") as array:
                self._lines(self.array)[...] = self._lines(array)
            self._staging.end(self)
            self._stale = False

    def _begun(self) -> None:
        if self._uploaded.any():
            edges = np.flatnonzero(np.diff(self._uploaded, prepend=False, append=False))
            with self._shared.map("write" if self._uploaded.all() else "read-write") as array:
                for first, end in edges.reshape(-1, 2).tolist():
                    self._lines(array)[first:end] = self._lines(self.array)[first:end]
            self._uploaded[:] = False

    def _ended(self) -> None:
        self._stale = True

    def _lines(self, array: Array) -> Array:
        """A bridge on another device than the staging gives the other kind of array."""
        if type(array) is not type(self.array):
            raise UsageError("the bridge and the staging use different devices", fix="Give both the same `device`.")
        return array if array.ndim > 1 else array[None]

"""Checking what a caller offers as host or GPU memory."""

from __future__ import annotations

import mmap
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, as_array, namespace
from ...errors import DriverError, UsageError
from ..device import Device
from ..driver import call
from ..surface import Surface
from .buffers import BufferOwner, CudaArrayBuffer, GpuBuffer, TextureBuffer, layout_of, lines_of
from .pins import HostArray


class Alignment(NamedTuple):
    """What host buffers and counters must be aligned to, in bytes."""

    address: int
    """A bound buffer must start at a multiple of this."""
    stride: int
    """Any stride works. If you pad lines, pad them to a multiple of this."""
    counter: int
    """A counter must lie at a multiple of this."""


ALIGNMENT = Alignment(address=mmap.PAGESIZE, stride=64, counter=4)


def host_array(memory: Any, what: str, alignment: int, fix: str) -> HostArray:
    try:
        array = memory if isinstance(memory, np.ndarray) else np.asarray(memoryview(memory))
    except (TypeError, ValueError):
        raise UsageError(
            f"a {type(memory).__name__} is no host memory", fix="Give a NumPy array, an mmap or another buffer."
        ) from None
    if not array.flags.writeable or array.dtype.hasobject:
        raise UsageError(f"the {what} is read-only, or holds Python objects", fix="CUDA pins only writable bytes.")
    if excess := array.ctypes.data % alignment:
        raise UsageError(f"the {what} is misaligned: it starts {excess} bytes past a multiple of {alignment}", fix=fix)
    return array


def strided(shape: Any, dtype: Any, stride: int | None) -> tuple[tuple[int, ...], np.dtype[Any], tuple[int, ...], int]:
    """The shape, type, strides and extent in bytes of lines that lie `stride` apart."""
    try:
        packed = np.lib.stride_tricks.as_strided(np.empty(0, dtype), shape if np.ndim(shape) else [shape])
    except (TypeError, ValueError) as error:
        raise UsageError(f"bad shape or dtype: {error}", fix='Write, for example, (1080, 1920, 4), "uint8".') from None
    lines, line_bytes = lines_of(packed.shape, packed.itemsize)
    stride = line_bytes if stride is None else stride
    if not isinstance(stride, int | np.integer) or stride < line_bytes or stride % packed.itemsize:
        raise UsageError(
            f"{stride} is no stride for lines of {line_bytes} bytes",
            fix=f"It must be at least that, and a multiple of {packed.itemsize}.",
        )
    strides = (stride, *packed.strides[1:]) if packed.ndim > 1 else packed.strides
    return packed.shape, packed.dtype, strides, (lines - 1) * stride + line_bytes


def device_array(device: Device, pointer: int, shape: Any, dtype: Any, stride: int | None) -> Array:
    shape, dtype, strides, extent = strided(shape, dtype, stride)
    try:
        for address in (pointer, pointer + extent - 1):
            call("cuMemGetAddressRange", address)
    except (DriverError, OverflowError):
        raise UsageError(
            f"the {extent} bytes from {pointer:#x} are not device memory", fix="Check the pointer, shape and stride."
        ) from None
    return device.xp.ndarray(shape, dtype, device.view(pointer, extent).data, strides)


def gpu_buffer(staging: BufferOwner, device: Device | None, memory: Any) -> GpuBuffer:
    if hasattr(memory, "map") and hasattr(memory, "shape"):
        return TextureBuffer(staging, memory)
    if device and isinstance(memory, Surface):
        return CudaArrayBuffer(staging, memory, memory.array, *lines_of(memory.shape, memory.dtype.itemsize))
    if device and isinstance(memory, device.xp.cuda.texture.CUDAarray):
        if memory.depth:
            raise UsageError("a 3D CUDA array is not made of lines", fix="Wrap a 2D one.")
        pixel_bytes = sum(memory.desc.get_channel_format()[channel] for channel in "xyzw") // 8
        return CudaArrayBuffer(staging, memory, memory.ptr, memory.height or 1, memory.width * pixel_bytes)
    array = as_array(memory)
    if namespace(array) is not staging.xp or (device and array.device.id != device.ordinal):
        raise UsageError(
            f"the array is not on this staging's device, {staging.device}",
            fix="Make it with `staging.xp`. Host memory goes to `bind`.",
        )
    if not device and not array.flags.writeable:
        raise UsageError("the array is read-only", fix="Wrap a copy.")
    return GpuBuffer(staging, array, *layout_of(array))

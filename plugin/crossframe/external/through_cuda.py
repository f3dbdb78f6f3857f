"""Importing into CUDA: buffers are viewed where they lie, and images are tiled arrays that copies untile."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ..arrays import Array
from ..cuda import Device
from ..cuda.driver import call, driver, release
from ..cuda.surface import Surface
from .handles import OPAQUE_FD, Handle
from .layout import BufferLayout, ImageLayout

MEMORY_KINDS = {
    OPAQUE_FD: "OPAQUE_FD",
    "opaque-win32": "OPAQUE_WIN32",
    "d3d12-resource": "D3D12_RESOURCE",
    "d3d12-heap": "D3D12_HEAP",
}


@contextlib.contextmanager
def callers_stream(device: Device) -> Iterator[Any]:
    """Make the device current, but leave the caller's CuPy stream so."""
    stream = device.xp.cuda.get_current_stream(device.ordinal)
    with device.current(), stream:
        yield stream


def import_handle(function: str, descriptor: Any, handle: Handle) -> Any:
    with handle.for_import() as value:
        if handle.kind == OPAQUE_FD:
            descriptor.handle.fd = value
        else:
            descriptor.handle.win32.handle = value
        return call(function, descriptor)


class CudaImport:
    def __init__(self, device: Device, handle: Handle, size: int, dedicated: bool) -> None:
        cu = driver()
        descriptor = cu.CUDA_EXTERNAL_MEMORY_HANDLE_DESC()
        descriptor.type = getattr(
            cu.CUexternalMemoryHandleType, f"CU_EXTERNAL_MEMORY_HANDLE_TYPE_{MEMORY_KINDS[handle.kind]}"
        )
        descriptor.size = size
        descriptor.flags = cu.CUDA_EXTERNAL_MEMORY_DEDICATED if dedicated else 0
        self._device = device
        self._size = size
        self._pointer = 0
        with device.current():
            self._memory = import_handle("cuImportExternalMemory", descriptor, handle)

    def image(self, layout: ImageLayout) -> CudaImage:
        cu, dtype = driver(), layout.format.dtype
        element = {"e": "HALF", "f": "FLOAT"}.get(dtype.char) or (
            f"{'UNSIGNED' if dtype.kind == 'u' else 'SIGNED'}_INT{8 * dtype.itemsize}"
        )
        descriptor = cu.CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC()
        descriptor.offset = layout.offset
        descriptor.numLevels = layout.levels
        array = descriptor.arrayDesc
        array.Width, array.Height, array.Depth = layout.width, layout.height, 0
        array.Format = getattr(cu.CUarray_format, f"CU_AD_FORMAT_{element}")
        array.NumChannels = layout.format.channels
        # Never CUDA_ARRAY3D_DEPTH_TEXTURE, which the driver refuses: depth is one ordinary channel.
        array.Flags = cu.CUDA_ARRAY3D_SURFACE_LDST | (cu.CUDA_ARRAY3D_COLOR_ATTACHMENT if layout.render_target else 0)
        with self._device.current(), ExitStack() as undo:
            mipmap = call("cuExternalMemoryGetMappedMipmappedArray", self._memory, descriptor)
            undo.callback(release, "cuMipmappedArrayDestroy", mipmap)
            level = call("cuMipmappedArrayGetLevel", mipmap, layout.level)
            return CudaImage(self._device, layout, level, undo.pop_all())

    def buffer(self, layout: BufferLayout) -> CudaBuffer:
        """All buffers share one mapping: CUDA keeps no order between two mappings of the same bytes."""
        with self._device.current():
            if not self._pointer:
                descriptor = driver().CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
                descriptor.size = self._size
                self._pointer = int(call("cuExternalMemoryGetMappedBuffer", self._memory, descriptor))
            return CudaBuffer(self._device, self._pointer + layout.offset, layout)

    def close(self) -> None:
        with self._device.current():
            if self._pointer:
                release("cuCtxSynchronize")
                release("cuMemFree", self._pointer)
            release("cuDestroyExternalMemory", self._memory)


class CudaImage:
    """Copies go on CuPy's current stream."""

    def __init__(self, device: Device, layout: ImageLayout, array: Any, undo: ExitStack) -> None:
        self.surface = Surface(
            device, array, *layout.size_of(layout.level), layout.format.dtype, layout.format.channels
        )
        self._device = device
        self._undo = undo

    def new_array(self) -> Array:
        return self._device.xp.empty(self.surface.shape, self.surface.dtype)

    def read(self, array: Array) -> None:
        self.surface.copy_to(array)

    def write(self, array: Array) -> None:
        self.surface.copy_from(array)

    def close(self) -> None:
        with self._device.current():
            release("cuCtxSynchronize")
            self.surface.close()
            self._undo.close()


class CudaBuffer:
    """The array is the memory itself, so there is nothing to copy."""

    def __init__(self, device: Device, pointer: int, layout: BufferLayout) -> None:
        self._device = device
        self._pointer = pointer
        self._layout = layout

    def new_array(self) -> Array:
        return (
            self._device.view(self._pointer, self._layout.nbytes).view(self._layout.dtype).reshape(self._layout.shape)
        )

    def read(self, array: Array) -> None: ...

    def write(self, array: Array) -> None: ...

    def close(self) -> None: ...

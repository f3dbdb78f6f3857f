"""The images and buffers that lie in imported memory, and lending them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..arrays import Array
from ..cuda import Device
from ..cuda.surface import Surface
from ..errors import MachineError, UsageError
from ..interop.mapping import Access, Mappable, any_stream, claimed, guarded, reads_and_writes
from .layout import BufferLayout, ImageLayout
from .through_cuda import CudaImage, callers_stream


class Storage(Protocol):
    """One image or buffer as a driver holds it. Its arrays are the bytes as stored, in row order."""

    def new_array(self) -> Array: ...
    def read(self, array: Array) -> None: ...
    def write(self, array: Array) -> None: ...
    def close(self) -> None: ...


class Resource(Mappable):
    def __init__(self, device: Device | None, storage: Storage, layout: ImageLayout | BufferLayout) -> None:
        super().__init__(str(layout))
        self.shape = layout.shape
        """The shape of the array that `map` lends."""
        self.dtype = layout.dtype
        """The type of that array."""
        self._device = device
        self._storage = storage
        self._layout = layout

    def map(self, access: Access = "read-write") -> AbstractContextManager[Array]:
        """Lend the contents as an array for a `with` block. See `ExternalMemory.map`."""
        return lend_arrays([self], [access])

    def _reorder(self, array: Array) -> None:
        """Change between the stored order of channels and the array's."""

    def _release(self) -> None:
        self._storage.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._layout}>"


class ExternalBuffer(Resource):
    """A buffer in external memory, from `ExternalMemory.buffer`. On CUDA its array is the memory itself."""


class ExternalImage(Resource):
    """An image in external memory, from `ExternalMemory.image`. Its array is a copy: top row first, and never BGRA."""

    def __init__(self, device: Device | None, storage: Storage, layout: ImageLayout) -> None:
        super().__init__(device, storage, layout)
        self.size = layout.size_of(layout.level)
        """Width and height."""
        self.format = layout.format
        """The image's `ExternalFormat`."""

    def map_surface(self) -> AbstractContextManager[Surface]:
        """Lend the image itself to CUDA kernels, with no copy, and so with its channels as stored."""
        return lend_surfaces([self])

    def _reorder(self, array: Array) -> None:
        if self.format.is_bgra:
            red = array[..., 2].copy()
            array[..., 2] = array[..., 0]
            array[..., 0] = red


@contextlib.contextmanager
def lend_arrays(resources: Sequence[Resource], access: Sequence[Access]) -> Iterator[Any]:
    """Nothing is copied back if the block raises."""
    modes, device = [reads_and_writes(mode) for mode in access], resources[0]._device
    with claimed(resources), callers_stream(device) if device else contextlib.nullcontext():
        arrays = [resource._storage.new_array() for resource in resources]
        for resource, array, (reads, _) in zip(resources, arrays, modes, strict=True):
            if reads:
                resource._storage.read(array)
                resource._reorder(array)
        with any_stream(device), guarded(arrays, [writes for _, writes in modes]) as lent:
            yield lent[0] if len(lent) == 1 else tuple(lent)
        for resource, array, (_, writes) in zip(resources, arrays, modes, strict=True):
            if writes:
                resource._reorder(array)
                resource._storage.write(array)


@contextlib.contextmanager
def lend_surfaces(images: Sequence[Resource]) -> Iterator[Any]:
    device = images[0]._device
    with claimed(images):
        if device is None:
            raise MachineError("surfaces need CUDA", fix="Use `map`, which gives NumPy here.")
        surfaces = [image._storage.surface for image in images if isinstance(image._storage, CudaImage)]
        if len(surfaces) < len(images):
            raise UsageError("a buffer cannot be a surface", fix="Use `map`, which makes no copy of a buffer.")
        with callers_stream(device), any_stream(device):
            yield surfaces[0] if len(surfaces) == 1 else tuple(surfaces)

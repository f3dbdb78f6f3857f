"""`Surface`: a 2D CUDA array that someone else owns, as kernel arguments and as the source or target of copies."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..arrays import Array
from ..errors import DriverError, UsageError, suggest
from .device import Device
from .driver import call, driver, release

_PIXELS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned int", 8: "uint2", 16: "uint4"}
_FILTERS = {"nearest": "cudaFilterModePoint", "linear": "cudaFilterModeLinear"}


class Surface:
    """An image's own memory as `map_surface` lends it: a 2D CUDA array, for kernels and for copies.

    It has `width` by `height` pixels, each with 1, 2 or 4 `channels` of `dtype`. Use it with the device current.
    `surface` and flipped copies need an array that was made, registered or imported for surface load and store.
    """

    def __init__(self, device: Device, array: Any, width: int, height: int, dtype: Any, channels: int) -> None:
        self.array = int(array)
        """The `CUarray`, as an integer."""
        self.width = width
        self.height = height
        self.dtype = np.dtype(dtype)
        self.channels = channels
        self._device = device
        self._pixel_bytes = channels * self.dtype.itemsize
        self._objects: dict[object, Any] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array that holds a copy of the surface."""
        return (self.height, self.width) if self.channels == 1 else (self.height, self.width, self.channels)

    @property
    def surface(self) -> Any:
        """A `cupy.cuda.texture.SurfaceObject`, for a kernel's `cudaSurfaceObject_t`."""
        return self._object("SurfaceObject")

    @property
    def texture(self) -> Any:
        """A `cupy.cuda.texture.TextureObject`, for a `cudaTextureObject_t`, that gives the stored values."""
        return self.sampler()

    def sampler(self, filter: Literal["nearest", "linear"] = "nearest", *, as_float: bool = False) -> Any:
        """A texture object, clamped and addressed in pixels. With `as_float`, integers read as 0 to 1."""
        if filter not in _FILTERS:
            raise UsageError(f"there is no filter {filter!r}", fix=suggest(str(filter), _FILTERS, "filters"))
        integers = self.dtype.kind != "f"
        if integers and self.dtype.itemsize == 4 and (as_float or filter == "linear"):
            raise UsageError("CUDA neither scales nor blends 32-bit integers", fix="Use `texture` as it is.")
        if integers and filter == "linear" and not as_float:
            raise UsageError("CUDA blends integers only as floats", fix="Add as_float=True.")
        runtime = self._device.xp.cuda.runtime
        reading = runtime.cudaReadModeNormalizedFloat if integers and as_float else runtime.cudaReadModeElementType
        return self._object("TextureObject", getattr(runtime, _FILTERS[filter]), reading)

    def _object(self, kind: str, *sampling: int) -> Any:
        key = (kind, *sampling)
        if key not in self._objects:
            if not self.array:
                raise UsageError("this surface is no longer mapped", fix="Use it inside its `map_surface` block.")
            cuda = self._device.xp.cuda
            # CuPy cannot wrap a foreign array, so it describes an empty one and the handle is filled in afterwards.
            empty = cuda.texture.CUDAarray.__new__(cuda.texture.CUDAarray)
            descriptors = [cuda.texture.ResourceDescriptor(cuda.runtime.cudaResourceTypeArray, cuArr=empty)]
            driver().CUDA_RESOURCE_DESC(_ptr=descriptors[0].ptr).res.array.hArray = self.array
            if sampling:
                descriptors.append(cuda.texture.TextureDescriptor((cuda.runtime.cudaAddressModeClamp,) * 2, *sampling))
            try:
                self._objects[key] = getattr(cuda.texture, kind)(*descriptors)
            except cuda.runtime.CUDARuntimeError as error:
                raise DriverError(f"making a {kind} failed with {error}", code=error.status) from None
        return self._objects[key]

    def copy_to(self, linear: Array, *, flip: bool = False) -> None:
        """Fill a contiguous CuPy array of `shape`, on the current stream. `flip` reverses the rows."""
        self._copy(linear, flip, "read_flipped", image_end="src", linear_end="dst")

    def copy_from(self, linear: Array, *, flip: bool = False) -> None:
        """The reverse of `copy_to`."""
        self._copy(linear, flip, "write_flipped", image_end="dst", linear_end="src")

    def _copy(self, linear: Array, flip: bool, kernel: str, *, image_end: str, linear_end: str) -> None:
        row_bytes = self.width * self._pixel_bytes
        if linear.nbytes != row_bytes * self.height or not linear.flags.c_contiguous:
            raise UsageError(f"the copy needs a contiguous {self.dtype} array of shape {self.shape}")
        if flip:
            blocks = (-(-self.width // 32), -(-self.height // 8))
            arguments = (self.surface, linear, np.int32(self.width), np.int32(self.height))
            _kernel(kernel, self._pixel_bytes)(blocks, (32, 8), arguments)
            return
        # A 3D copy of depth 1, because `cuMemcpy2DAsync` may refuse pitches that CUDA did not choose.
        cu = driver()
        copy = cu.CUDA_MEMCPY3D()
        copy.WidthInBytes, copy.Height, copy.Depth = row_bytes, self.height, 1
        for name, value in {
            f"{image_end}MemoryType": cu.CUmemorytype.CU_MEMORYTYPE_ARRAY,
            f"{image_end}Array": self.array,
            f"{linear_end}MemoryType": cu.CUmemorytype.CU_MEMORYTYPE_DEVICE,
            f"{linear_end}Device": linear.data.ptr,
            f"{linear_end}Pitch": row_bytes,
            f"{linear_end}Height": self.height,
        }.items():
            setattr(copy, name, value)
        call("cuMemcpy3DAsync", copy, self._device.xp.cuda.get_current_stream().ptr)

    def close(self) -> None:
        """Drop the surface and texture objects, once no kernel can be using them. The array stays its owner's."""
        if self._objects:
            release("cuCtxSynchronize")
        self._objects.clear()
        self.array = 0


@functools.cache
def _kernel(name: str, pixel_bytes: int) -> Any:
    import cupy

    code = Path(__file__).with_suffix(".cu").read_text(encoding="utf-8")
    return cupy.RawKernel(f"#define PIXEL {_PIXELS[pixel_bytes]}\n{code}", name)

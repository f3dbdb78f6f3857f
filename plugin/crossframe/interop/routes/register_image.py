"""`register-image`: GL textures that CUDA maps as opaque arrays, so each frame costs one copy on the device."""

from __future__ import annotations

from typing import Any

from ...cuda.driver import call, driver
from ...gl import GL, Texture
from ..channel import Channel
from ..copier import Copier


class RegisteredImageChannel(Channel):
    route = "register-image"
    copies = True

    def _open(self) -> None:
        self._device = self.machine.paired_device()
        for _ in range(self.count):
            self._memory.append(self._own(Texture(self.machine.gl, self.image)).name)
            self._register("cuGraphicsGLRegisterImage", self._memory[-1], GL.GL_TEXTURE_2D)
        self._copier = Copier(self.machine.gl, self.image, fold=self.image.width)
        self._view(self._device.xp.empty(self.stride * self.count, "uint8"))

    def fetch(self, index: int) -> None:
        self._copy(index, image="src", linear="dst")

    def publish(self, index: int) -> None:
        self._copy(index, image="dst", linear="src")

    def _copy(self, index: int, *, image: str, linear: str) -> None:
        """A 3D copy of depth 1, because `cuMemcpy2DAsync` may refuse pitches that CUDA did not choose."""
        cu = driver()
        row_bytes = self.image.width * self.image.format.pixel_bytes
        copy: Any = cu.CUDA_MEMCPY3D()
        copy.WidthInBytes, copy.Height, copy.Depth = row_bytes, self.image.height, 1
        for name, value in {
            f"{image}MemoryType": cu.CUmemorytype.CU_MEMORYTYPE_ARRAY,
            f"{image}Array": call("cuGraphicsSubResourceGetMappedArray", self.resources[index], 0, 0),
            f"{linear}MemoryType": cu.CUmemorytype.CU_MEMORYTYPE_DEVICE,
            f"{linear}Device": self.arrays[index].data.ptr,
            f"{linear}Pitch": row_bytes,
            f"{linear}Height": self.image.height,
        }.items():
            setattr(copy, name, value)
        call("cuMemcpy3DAsync", copy, self._device.stream.ptr)

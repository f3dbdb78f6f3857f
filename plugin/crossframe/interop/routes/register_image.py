"""`register-image`: GL textures that CUDA maps as opaque arrays, so each frame costs one copy on the device."""

from __future__ import annotations

from ...cuda.driver import call
from ...cuda.surface import Surface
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
        self._surface(index).copy_to(self.arrays[index])

    def publish(self, index: int) -> None:
        self._surface(index).copy_from(self.arrays[index])

    def _surface(self, index: int) -> Surface:
        array = call("cuGraphicsSubResourceGetMappedArray", self.resources[index], 0, 0)
        return Surface(self._device, array, *self.image.size, self.image.format.dtype, self.image.format.channels)

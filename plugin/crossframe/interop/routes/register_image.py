"""`register-image`: GL textures that CUDA maps as opaque arrays, so each frame costs one copy on the device."""

from __future__ import annotations

from ...cuda.driver import call
from ...cuda.surface import Surface
from ...gl import GL, Texture
from ..channel import Channel, as_frame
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
        memory = self._device.xp.empty(self.stride * self.count, "uint8")
        self._view(memory)
        self._pictures = [as_frame(row, self.image) for row in memory.reshape(self.count, -1)]
        self._undo.callback(self._pictures.clear)

    def fetch(self, index: int) -> None:
        self._surface(index).copy_to(self._pictures[index])

    def publish(self, index: int) -> None:
        self._surface(index).copy_from(self._pictures[index])

    def _surface(self, index: int) -> Surface:
        array = call("cuGraphicsSubResourceGetMappedArray", self.resources[index], 0, 0)
        return Surface(self._device, array, *self.image.size, self.image.format.dtype, self.image.format.channels)

"""Carriers that register the caller's own object with CUDA, so that GL copies nothing."""

from __future__ import annotations

from typing import Any

from ..arrays import Array
from ..cuda.driver import call, driver, release
from ..cuda.surface import Surface
from ..formats import Image
from ..gl import GL
from ..gl.foreign import ForeignBuffer, ForeignImage
from ..gl.labels import Mark
from .carriers import Foreign
from .channel import Channel, register
from .machine import Machine


def can_be_surface(image: ForeignImage) -> bool:
    """CUDA counts levels wrongly, or not at all, in views and in textures whose levels were given one by one."""
    if not image.layout.registers or image.extent.samples:
        return False
    if image.target == GL.GL_RENDERBUFFER:
        return True
    targets = GL.GL_TEXTURE_2D, GL.GL_TEXTURE_RECTANGLE, GL.GL_TEXTURE_2D_ARRAY, GL.GL_TEXTURE_CUBE_MAP
    offsets = GL.GL_TEXTURE_BASE_LEVEL, GL.GL_TEXTURE_VIEW_MIN_LEVEL, GL.GL_TEXTURE_VIEW_MIN_LAYER
    return (
        image.target in targets
        and not any(map(image.parameter, offsets))
        and (not image.level or bool(image.parameter(GL.GL_TEXTURE_IMMUTABLE_FORMAT)))
    )


class Registration(Channel):
    """A caller's whole object, registered once for all its users. As a channel it holds no frames of its own."""

    def __init__(self, machine: Machine, foreign: Foreign) -> None:
        self.foreign = foreign
        self.route = "register-buffer" if isinstance(foreign, ForeignBuffer) else "register-image"  # type: ignore[misc]
        self.users: list[_InPlace] = []
        super().__init__(machine, Image(1, 1), 0)

    def _open(self) -> None:
        self.device = self.machine.paired_device()
        self._mark = self._own(Mark(self.foreign.kind, self.foreign.name))
        self._undo.callback(self._unregister)
        self.refresh()

    def refresh(self) -> None:
        """A registration stays with a deleted object, even once GL has given its name to a new one."""
        if self.resources and self._mark.is_intact():
            return
        self._unregister()
        if isinstance(self.foreign, ForeignBuffer):
            self.resources.append(register("cuGraphicsGLRegisterBuffer", self.foreign.name, 0))
        else:
            flags = driver().CUgraphicsRegisterFlags.CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST
            self.resources.append(register("cuGraphicsGLRegisterImage", self.foreign.name, self.foreign.target, flags))
        self._mark.renew()

    def _unregister(self) -> None:
        for user in self.users:
            user.forget()
        if self.resources:
            release("cuGraphicsUnregisterResource", self.resources.pop())


class _InPlace:
    def __init__(self, channel: Registration) -> None:
        self.channel = channel
        channel.users.append(self)

    def send(self, reads: bool) -> None:
        self.channel.refresh()

    def depart(self) -> None: ...

    def receive(self) -> None: ...

    def forget(self) -> None:
        """Drop what was made from the mapped memory."""

    def close(self) -> None:
        self.forget()
        self.channel.users.remove(self)
        if not self.channel.users:
            self.channel.close()


class BufferInPlace(_InPlace):
    """The array views the buffer's own memory."""

    def __init__(self, channel: Registration, foreign: ForeignBuffer, shape: tuple[int, ...], dtype: Any) -> None:
        super().__init__(channel)
        self._foreign, self._shape, self._dtype = foreign, shape, dtype
        self._pointer = 0

    def arrive(self, reads: bool) -> Array:
        pointer = int(call("cuGraphicsResourceGetMappedPointer", self.channel.resources[0])[0])
        if pointer != self._pointer:  # it may change on every map
            self._pointer = pointer
            memory = self.channel.device.view(pointer + self._foreign.offset, self._foreign.nbytes)
            self._array = memory.view(self._dtype).reshape(self._shape)
        return self._array


class SurfaceInPlace(_InPlace):
    """Gives the image's own CUDA array."""

    def __init__(self, channel: Registration, foreign: ForeignImage) -> None:
        super().__init__(channel)
        self._foreign = foreign
        self._surface: Surface | None = None

    def arrive(self, reads: bool) -> Any:
        image = self._foreign
        array = call("cuGraphicsSubResourceGetMappedArray", self.channel.resources[0], image.layer, image.level)
        if self._surface is None or self._surface.array != int(array):
            self.forget()
            layout = image.layout
            self._surface = Surface(
                self.channel.device, array, image.width, image.height, layout.dtype, layout.channels
            )
        return self._surface

    def forget(self) -> None:
        if self._surface:
            self._surface.close()

"""How the bytes of a caller's GL object reach an array: copied through a channel, or registered where they lie."""

from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..cuda.driver import call, driver, release
from ..cuda.surface import Surface
from ..errors import MachineError
from ..formats import FORMATS, Image
from ..gl import GL, Buffer
from ..gl.foreign import ForeignBuffer, ForeignImage
from .channel import Channel, register
from .machine import Machine
from .routes.bounce import BounceChannel

Foreign = ForeignImage | ForeignBuffer
_PIPE_ROW = Image(1024, 1, FORMATS["rgba32f"])
"""A channel holds frames, so plain bytes travel as rows of the widest pixel."""


class Carrier(Protocol):
    """`send` and `receive` run in GL's turn; `arrive` and `depart` in the arrays' turn, with `channel` handed over."""

    @property
    def channel(self) -> Channel: ...

    def send(self) -> None: ...

    def arrive(self, reads: bool) -> Any: ...

    def depart(self) -> None: ...

    def receive(self) -> None: ...

    def close(self) -> None: ...


class Piped:
    """GL copies into a channel's buffer. The array is a copy of that in memory of its own, and so outlives anything."""

    def __init__(self, machine: Machine, foreign: Foreign, shape: tuple[int, ...], dtype: Any, *, flip: bool) -> None:
        self._foreign = foreign
        self._array = machine.xp.empty(shape, dtype)
        rows = shape[0] if flip else 1
        self._word = np.dtype(f"u{math.gcd(foreign.nbytes // rows, 8)}")
        self._rows = self._array.reshape(-1).view(self._word).reshape(rows, -1)[:: -1 if flip else 1]
        frame = _PIPE_ROW.replace(height=-(-foreign.nbytes // _PIPE_ROW.nbytes))
        self.channel, buffer = _buffer_channel(machine, frame)
        self._buffer = buffer.name
        self._frame: Array = None

    def send(self) -> None:
        self._foreign.copy_to(self._buffer)

    def arrive(self, reads: bool) -> Array:
        if self._frame is not self.channel.arrays[0]:
            self._frame = self.channel.arrays[0]
            self._shared = self._frame.reshape(-1).view(self._word)[: self._rows.size].reshape(self._rows.shape)
        if reads:
            self.channel.fetch(0)
            self._rows[...] = self._shared
        return self._array

    def depart(self) -> None:
        self._shared[...] = self._rows
        self.channel.publish(0)

    def receive(self) -> None:
        self._foreign.copy_from(self._buffer)

    def close(self) -> None:
        self._array = self._rows = self._frame = self._shared = None
        self.channel.close()


class _WholeBounce(BounceChannel):
    """`bounce` for GL commands that reach the buffer without `store` and `load`, which would order them."""

    def _use_buffer(self, buffer: Buffer) -> None:
        self.buffer = buffer

    def arrays_begin(self) -> None:
        GL.glFinish()
        super().arrays_begin()

    def arrays_end(self) -> None:
        self._ring.wait(0)


def _buffer_channel(machine: Machine, image: Image) -> tuple[Channel, Buffer]:
    if machine.choose_route() != "bounce":
        channel = machine.channel(image, 1)
        if channel.slots:
            return channel, channel.slots[0].buffer
        channel.close()
        if machine.route:
            raise MachineError(
                f"the route '{machine.route}' takes only images in formats that CUDA registers",
                fix="Use the route `auto`.",
            )
    bounce = _WholeBounce(machine, image, 1)
    return bounce, bounce.buffer


class Registration(Channel):
    """A caller's whole object, registered with CUDA once for all its users. It holds no frames of its own."""

    def __init__(self, machine: Machine, foreign: Foreign) -> None:
        self.foreign = foreign
        self.users = 0
        self.route = direct_route(foreign)  # type: ignore[misc]
        super().__init__(machine, _PIPE_ROW, 0)

    def _open(self) -> None:
        self.device = self.machine.paired_device()
        if isinstance(self.foreign, ForeignBuffer):
            self._register("cuGraphicsGLRegisterBuffer", self.foreign.name)
        else:
            flags = driver().CUgraphicsRegisterFlags.CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST
            self.resources.append(register("cuGraphicsGLRegisterImage", self.foreign.name, self.foreign.target, flags))
            self._undo.callback(release, "cuGraphicsUnregisterResource", self.resources[0])


def direct_route(foreign: Foreign) -> str:
    return "register-buffer" if isinstance(foreign, ForeignBuffer) else "register-image"


def can_register(foreign: Foreign) -> bool:
    return isinstance(foreign, ForeignBuffer) or (foreign.layout.registers and not foreign.extent.samples)


class _InPlace:
    def __init__(self, channel: Registration) -> None:
        self.channel = channel
        channel.users += 1

    def send(self) -> None: ...

    def depart(self) -> None: ...

    def receive(self) -> None: ...

    def close(self) -> None:
        self.channel.users -= 1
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
            self._drop_surface()
            layout = image.layout
            self._surface = Surface(
                self.channel.device, array, image.width, image.height, layout.dtype, layout.channels
            )
        return self._surface

    def _drop_surface(self) -> None:
        if self._surface:
            self._surface.close()

    def close(self) -> None:
        self._drop_surface()
        super().close()


class ImageInPlace(SurfaceInPlace):
    """The array is a copy of the image's own CUDA array."""

    def __init__(self, channel: Registration, foreign: ForeignImage, shape: tuple[int, ...], *, flip: bool) -> None:
        self._array = channel.device.xp.empty(shape, foreign.layout.dtype)
        self._flip = flip
        super().__init__(channel, foreign)

    def arrive(self, reads: bool) -> Array:
        self._mapped: Surface = super().arrive(reads)
        if reads:
            self._mapped.copy_to(self._array, flip=self._flip)
        return self._array

    def depart(self) -> None:
        self._mapped.copy_from(self._array, flip=self._flip)

"""How the bytes of a caller's GL object reach an array, and the two ways that copy them through a channel."""

from __future__ import annotations

import math
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..errors import MachineError
from ..formats import FORMATS, Image
from ..gl import GL, Buffer
from ..gl.foreign import ForeignBuffer, ForeignImage
from .binding import bits_of
from .channel import Channel
from .machine import Machine
from .routes.bounce import BounceChannel

Foreign = ForeignImage | ForeignBuffer
_BYTE_ROW = Image(1024, 1, FORMATS["rgba32f"])
"""A channel holds frames, so plain bytes travel as rows of the widest pixel."""


class Carrier(Protocol):
    """`send` and `receive` run in GL's turn; `arrive` and `depart` in the arrays' turn, with `channel` handed over."""

    @property
    def channel(self) -> Channel: ...

    def send(self, reads: bool) -> None: ...

    def arrive(self, reads: bool) -> Any: ...

    def depart(self) -> None: ...

    def receive(self) -> None: ...

    def close(self) -> None: ...


class _Copied:
    """The array is a copy of the channel's memory, and so outlives anything. `flip` reverses the rows on the way."""

    channel: Channel

    def __init__(self, machine: Machine, shape: tuple[int, ...], dtype: Any, *, flip: bool) -> None:
        self._array = machine.xp.empty(shape, dtype)
        rows = shape[0] if flip else 1
        self._word = np.dtype(f"u{math.gcd(self._array.nbytes // rows, 8)}")
        self._rows = self._array.reshape(-1).view(self._word).reshape(rows, -1)[:: -1 if flip else 1]
        self._frame: Array = None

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

    def close(self) -> None:
        self._array = self._rows = self._frame = self._shared = None
        self.channel.close()


class ByShader(_Copied):
    """The channel's own pass copies a bindable texture, whose bits ride in a frame format of the same size.

    That is as fast as registering the texture, which would make the caller's next `glTexImage2D` fail.
    """

    def __init__(self, machine: Machine, foreign: ForeignImage, shape: tuple[int, ...], *, top_first: bool) -> None:
        super().__init__(machine, shape, foreign.layout.dtype, flip=not top_first)
        self._foreign: Any = foreign  # it has what a channel needs of a `Texture`: the name
        self.channel = machine.channel(bits_of(foreign), 1)

    def send(self, reads: bool) -> None:
        if reads:
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)  # the caller's shaders may have stored into it
            with self._foreign.complete():
                self.channel.store(0, self._foreign)

    def receive(self) -> None:
        with self._foreign.complete():
            self.channel.load(0, self._foreign)


class ByTransfer(_Copied):
    """GL's own transfers copy any image or buffer into a channel's buffer."""

    def __init__(self, machine: Machine, foreign: Foreign, shape: tuple[int, ...], dtype: Any, *, flip: bool) -> None:
        super().__init__(machine, shape, dtype, flip=flip)
        self._foreign = foreign
        frame = _BYTE_ROW.replace(height=-(-foreign.nbytes // _BYTE_ROW.nbytes))
        self.channel, self._buffer = _buffer_channel(machine, frame)
        self._near = self._buffer
        if self.channel.route != "bounce" and isinstance(foreign, ForeignImage):
            # NVIDIA converts some formats on the CPU, from a cached copy of the buffer that misses CUDA's writes.
            with ExitStack() as undo:
                undo.callback(self.channel.close)
                self._near = Buffer(machine.gl, foreign.nbytes)
                undo.pop_all()

    def send(self, reads: bool) -> None:
        if reads:
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)  # the caller's shaders may have stored into it
            self._foreign.copy_to(self._near.name)
            self._relay(self._near, self._buffer)

    def receive(self) -> None:
        self._relay(self._buffer, self._near)
        self._foreign.copy_from(self._near.name)

    def _relay(self, source: Buffer, target: Buffer) -> None:
        if source is not target:
            GL.glCopyNamedBufferSubData(source.name, target.name, 0, 0, self._foreign.nbytes)

    def close(self) -> None:
        super().close()
        self._near.close()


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
                f"the route '{machine.route}' takes only level 0 of 2D textures with 1, 2 or 4 plain channels",
                fix="Use the route `auto`.",
            )
    bounce = _WholeBounce(machine, image, 1)
    return bounce, bounce.buffer

"""Textures, buffers, and slots: frames that lie inside a buffer."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np

from ..errors import UsageError
from ..formats import Format, Image
from .api import GL, check_gl, create, delete, ints
from .context import Context, GLObject
from .program import GLSL, shared_compute

BITS = {1: "r8ui", 2: "r16ui", 4: "r32ui", 8: "rg32ui", 16: "rgba32ui"}
"""For each pixel size, the image format that moves its bits unchanged."""


def internal_format(name: str) -> int:
    """GL's internal format for a format's name, such as `GL_RGBA16F` for `rgba16f`."""
    return getattr(GL, f"GL_{name.upper()}")


def copy_images(first: tuple[int, int], second: tuple[int, int], image: Image) -> None:
    """Run the compute program in use over `image`, with two textures, each a name and a format, as images 0 and 1."""
    for unit, (name, format) in enumerate((first, second)):
        GL.glBindImageTexture(unit, name, 0, False, 0, GL.GL_READ_WRITE, format)
    GL.glDispatchCompute(-(-image.width // 32), -(-image.height // 8), 1)
    GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def transfer_format(format: Format) -> tuple[int, int]:
    """The `format` and `type` arguments with which GL copies these pixels unchanged."""
    types = {"B": GL.GL_UNSIGNED_BYTE, "H": GL.GL_UNSIGNED_SHORT, "e": GL.GL_HALF_FLOAT, "f": GL.GL_FLOAT}
    return GL.GL_RGBA if format.channels == 4 else GL.GL_RED, types[format.dtype.char]


def _require_alike(source: Image, target: Image) -> None:
    """GL would copy a corner, or take the bits for another format's."""
    if source.size != target.size or source.format.name != target.format.name:
        raise UsageError(f"`copy_from` needs the same size and format, and cannot copy {source} into {target}")


class TextureName(GLObject):
    """A texture of any `target` with no storage yet. Give it some with `glTextureStorage*`."""

    def __init__(self, context: Context, target: int) -> None:
        super().__init__(context, create(GL.glCreateTextures, target), functools.partial(delete, GL.glDeleteTextures))


class Texture(TextureName):
    """A 2D texture that holds one picture, bottom row first. One channel samples as `(v, v, v, 1)`."""

    def __init__(self, context: Context, image: Image, *, levels: int = 1) -> None:
        super().__init__(context, GL.GL_TEXTURE_2D)
        self.image = image
        """The `Image` that gives its size and format."""
        with self._building():
            GL.glTextureStorage2D(self.name, levels, internal_format(image.format.name), image.width, image.height)
            GL.glTextureParameteri(self.name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            if image.format.channels == 1:
                swizzle = ints(GL.GL_RED, GL.GL_RED, GL.GL_RED, GL.GL_ONE)
                GL.glTextureParameteriv(self.name, GL.GL_TEXTURE_SWIZZLE_RGBA, swizzle)
            check_gl(f"making a {image.width}x{image.height} {image.format} texture")

    def write(self, frame: np.ndarray[Any, Any]) -> None:
        """Upload a NumPy frame, top row first, in the texture's own format. For set-up, not for every frame."""
        rows = np.ascontiguousarray(frame.reshape(self.image.shape)[::-1], self.image.format.dtype)
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        GL.glTextureSubImage2D(self.name, 0, 0, 0, *self.image.size, *transfer_format(self.image.format), rows.ctypes)

    def read(self) -> np.ndarray[Any, Any]:
        """Download the frame, top row first. This waits for GL."""
        rows = np.empty(self.image.shape, self.image.format.dtype)
        GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
        GL.glGetTextureImage(self.name, 0, *transfer_format(self.image.format), rows.nbytes, rows.ctypes)
        return rows[::-1].copy()

    def clear(self) -> None:
        """Set every channel of level 0 to zero."""
        GL.glClearTexImage(self.name, 0, *transfer_format(self.image.format), None)

    def copy_from(self, other: Texture) -> None:
        """Copy level 0 of a texture of the same size and format. This may change the program in use."""
        _require_alike(other.image, self.image)
        if not self.context.prefers_compute:
            level = (GL.GL_TEXTURE_2D, 0, 0, 0, 0)
            GL.glCopyImageSubData(other.name, *level, self.name, *level, *self.image.size, 1)
            return
        bits = BITS[self.image.format.pixel_bytes]  # GL's own copy goes through the rasteriser, which is slow here
        GL.glUseProgram(shared_compute(self.context, f"#define BITS {bits}", GLSL / "copy_texture.comp").name)
        copy_images((other.name, internal_format(bits)), (self.name, internal_format(bits)), self.image)


class Buffer(GLObject):
    """A GL buffer of `nbytes`, filled with `data` if that is given.

    `flags` are those of `glNamedBufferStorage`. With `flags=None` the buffer has no storage yet, so that foreign memory
    can be attached.
    """

    def __init__(self, context: Context, nbytes: int, *, flags: int | None = 0, data: bytes | None = None) -> None:
        super().__init__(context, create(GL.glCreateBuffers), functools.partial(delete, GL.glDeleteBuffers))
        self.nbytes = nbytes
        if flags is not None:
            with self._building():
                GL.glNamedBufferStorage(self.name, nbytes, data, flags)
                check_gl(f"making a buffer of {nbytes} bytes")


class MappedBuffer(Buffer):
    """A buffer in host memory that stays mapped. `bytes` views it, and must not be touched after `close`."""

    def __init__(self, context: Context, nbytes: int) -> None:
        access = GL.GL_MAP_READ_BIT | GL.GL_MAP_WRITE_BIT | GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_COHERENT_BIT
        super().__init__(context, nbytes, flags=access | GL.GL_CLIENT_STORAGE_BIT)
        with self._building():
            address = GL.glMapNamedBufferRange(self.name, 0, nbytes, access)
            check_gl("glMapNamedBufferRange")
            self.bytes = np.ctypeslib.as_array((ctypes.c_ubyte * nbytes).from_address(address))


class Slot(TextureName):
    """One picture in the memory that GL and arrays share, packed and top row first. Shaders see a buffer texture.

    A GL node gets a slot in place of a texture only if its `takes_slot` or `gives_slot` says so. The picture that
    `image` describes lies `offset` bytes into `buffer`.
    """

    def __init__(self, buffer: Buffer, offset: int, image: Image) -> None:
        super().__init__(buffer.context, GL.GL_TEXTURE_BUFFER)
        self.buffer = buffer
        self.offset = offset
        self.image = image
        with self._building():
            GL.glTextureBufferRange(self.name, internal_format(image.format.name), buffer.name, offset, image.nbytes)
            check_gl("glTextureBufferRange")

    def copy_from(self, other: Slot) -> None:
        """Copy a slot of the same size and format."""
        _require_alike(other.image, self.image)
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glCopyNamedBufferSubData(other.buffer.name, self.buffer.name, other.offset, self.offset, self.image.nbytes)

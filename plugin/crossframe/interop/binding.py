"""Which of a caller's textures the copy pass can take as they are. It is far quicker than GL's own copies."""

from __future__ import annotations

import numpy as np

from ..formats import FORMATS, Image
from ..gl import GL, Buffer, Context, Slot
from ..gl.foreign import ForeignImage
from ..gl.layouts import bindable_formats
from ..gl.objects import TextureName
from .copier import Copier


def bits_of(foreign: ForeignImage, size: tuple[int, int] | None = None) -> Image:
    """A frame that can carry the image's bits, whatever they mean."""
    pixel_bytes = foreign.layout.channels * foreign.layout.dtype.itemsize
    format = next(format for format in FORMATS.values() if format.pixel_bytes == pixel_bytes)
    return Image(*(size or (foreign.width, foreign.height)), format)


def is_bindable(context: Context, foreign: ForeignImage) -> bool:
    """Call it with the context current, and bind the texture inside its `complete()`."""
    if foreign.target != GL.GL_TEXTURE_2D or foreign.level:
        return False
    format = foreign.extent.internal_format
    if format in bindable_formats():
        return True
    return foreign.layout.registers and context.shared(("bindable", format), lambda: _try_format(context, foreign))


def _try_format(context: Context, like: ForeignImage) -> bool:
    """GL promises nothing for unsized and sRGB formats, but some drivers bind them, so only pixels can tell."""
    image = bits_of(like, (4, 1))
    there = np.arange(1, image.nbytes + 1, dtype=np.uint8)
    arrived, returned = np.zeros_like(there), np.zeros_like(there)
    with (
        TextureName(context, GL.GL_TEXTURE_2D) as texture,
        Buffer(context, 256) as buffer,
        Slot(buffer, 0, image) as slot,
    ):
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture.name)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        layout = like.layout.arguments
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, like.extent.internal_format, *image.size, 0, *layout, there.ctypes)
        copier = Copier(context, image)
        copier.store(texture, slot.name)  # type: ignore[arg-type]
        GL.glGetNamedBufferSubData(buffer.name, 0, arrived.nbytes, arrived.ctypes)
        GL.glClearTexImage(texture.name, 0, *layout, None)
        copier.load(texture, slot.name)  # type: ignore[arg-type]
        GL.glGetTextureImage(texture.name, 0, *layout, returned.nbytes, returned.ctypes)
    return not GL.glGetError() and np.array_equal(arrived, there) and np.array_equal(returned, there)

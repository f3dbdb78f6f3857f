"""Importing with no CUDA: GL memory objects, copied to and from NumPy."""

from __future__ import annotations

import functools
from contextlib import ExitStack

import numpy as np

from ..arrays import Array
from ..errors import DriverError, MachineError
from ..gl import GL, Buffer, Context
from ..gl.api import check_gl, create, delete, ints, query
from ..gl.context import GLObject
from ..gl.layouts import Layout
from ..gl.objects import TextureName, internal_format
from .formats import ExternalFormat
from .handles import OPAQUE_FD, Handle
from .layout import BufferLayout, ImageLayout

_LLVMPIPE_BUFFER_PADDING = 48


def _gl_formats(format: ExternalFormat) -> tuple[int, int, int]:
    """The internal format, and the format and type that copy it unchanged. sRGB and BGRA are just bytes here."""
    dtype = format.dtype
    channels = "DEPTH_COMPONENT" if format.is_depth else "RGBA"[: format.channels]
    suffix = "F" if dtype.kind == "f" else "" if not format.is_integer else "UI" if dtype.kind == "u" else "I"
    transfer = ("RED" if channels == "R" else channels) + "_INTEGER" * format.is_integer
    name = f"{channels}{8 * dtype.itemsize}{suffix}"
    return internal_format(name), *Layout(name, transfer, dtype).arguments


class GlImport:
    def __init__(self, context: Context, handle: Handle, size: int, dedicated: bool) -> None:
        if handle.kind != OPAQUE_FD:
            raise MachineError(f"'{handle.kind}' handles need CUDA", fix="`crossframe doctor` says why it is off.")
        if "GL_EXT_memory_object_fd" not in context.extensions:
            raise MachineError(f"there is no CUDA, and {context.renderer} has no GL_EXT_memory_object_fd")
        self._context = context
        self._size = size
        self._is_llvmpipe = "llvmpipe" in context.renderer
        with context.current():
            release = functools.partial(delete, GL.glDeleteMemoryObjectsEXT)
            self._memory = GLObject(context, create(GL.glCreateMemoryObjectsEXT), release)
            GL.glMemoryObjectParameterivEXT(self._memory.name, GL.GL_DEDICATED_MEMORY_OBJECT_EXT, ints(dedicated))
            with handle.for_import() as fd:
                GL.glImportMemoryFdEXT(self._memory.name, size, GL.GL_HANDLE_TYPE_OPAQUE_FD_EXT, fd)
                check_gl("glImportMemoryFdEXT")

    def image(self, layout: ImageLayout) -> GlImage:
        if layout.offset and self._is_llvmpipe:  # it takes the offset, and reads from 0 all the same
            raise MachineError("llvmpipe cannot import an image at an offset", fix="Give the image its own allocation.")
        with self._context.current(), ExitStack() as undo:
            texture = undo.enter_context(TextureName(self._context, GL.GL_TEXTURE_2D))
            storage = layout.levels, _gl_formats(layout.format)[0], layout.width, layout.height
            GL.glTextureStorageMem2DEXT(texture.name, *storage, self._memory.name, layout.offset)
            check_gl("glTextureStorageMem2DEXT")
            if not query(GL.glGetTextureParameteriv, texture.name, GL.GL_TEXTURE_IMMUTABLE_FORMAT):
                raise DriverError("glTextureStorageMem2DEXT gave no storage")  # Mesa reports no error
            undo.pop_all()
        return GlImage(texture, layout)

    def buffer(self, layout: BufferLayout) -> GlBuffer:
        end = layout.offset + layout.nbytes
        with self._context.current(), ExitStack() as undo:
            buffer = undo.enter_context(Buffer(self._context, end, flags=None))
            GL.glNamedBufferStorageMemEXT(buffer.name, end, self._memory.name, 0)
            try:
                check_gl("glNamedBufferStorageMemEXT")
            except DriverError:
                if self._is_llvmpipe and end + _LLVMPIPE_BUFFER_PADDING > self._size:
                    raise MachineError(
                        f"llvmpipe cannot import the last {_LLVMPIPE_BUFFER_PADDING} bytes of an allocation",
                        fix="Allocate that much more than the buffer needs, and give the buffer's `shape`.",
                    ) from None
                raise
            undo.pop_all()
        return GlBuffer(buffer, layout)

    def close(self) -> None:
        self._memory.close()


class GlImage:
    """GL calls the first row in memory the bottom one, so arrays come out top row first with no flip."""

    def __init__(self, texture: TextureName, layout: ImageLayout) -> None:
        self._texture = texture
        self._layout = layout
        self._transfer = _gl_formats(layout.format)[1:]

    def new_array(self) -> Array:
        return np.empty(self._layout.shape, self._layout.format.dtype)

    def read(self, array: Array) -> None:
        with self._texture.context.current():
            GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
            GL.glGetTextureImage(self._texture.name, self._layout.level, *self._transfer, array.nbytes, array.ctypes)
            check_gl("reading an imported image")

    def write(self, array: Array) -> None:
        level = self._layout.level
        with self._texture.context.current():
            GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
            area = 0, 0, *self._layout.size_of(level)
            GL.glTextureSubImage2D(self._texture.name, level, *area, *self._transfer, array.ctypes)
            GL.glFinish()
            check_gl("writing an imported image")

    def close(self) -> None:
        self._texture.close()


class GlBuffer:
    def __init__(self, buffer: Buffer, layout: BufferLayout) -> None:
        self._buffer = buffer
        self._layout = layout

    def new_array(self) -> Array:
        return np.empty(self._layout.shape, self._layout.dtype)

    def read(self, array: Array) -> None:
        with self._buffer.context.current():
            GL.glGetNamedBufferSubData(self._buffer.name, self._layout.offset, array.nbytes, array.ctypes)
            check_gl("reading an imported buffer")

    def write(self, array: Array) -> None:
        """Imported storage takes no upload, only a copy from another buffer."""
        context = self._buffer.context
        with context.current(), Buffer(context, array.nbytes, data=array.ctypes) as source:
            GL.glCopyNamedBufferSubData(source.name, self._buffer.name, 0, self._layout.offset, array.nbytes)
            GL.glFinish()
            check_gl("writing an imported buffer")

    def close(self) -> None:
        self._buffer.close()

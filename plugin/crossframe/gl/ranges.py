"""`BufferRange`: an array as GL nodes get it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UsageError
from ..links import ArrayType
from .api import GL
from .objects import Buffer


@dataclass(frozen=True)
class BufferRange:
    """An array as a GL node gets it: a range of a buffer, packed in C order.

    After writing to it in a shader, call `glMemoryBarrier`.
    """

    buffer: Buffer
    offset: int
    """Where the array starts in the buffer, in bytes."""
    type: ArrayType
    rows: int
    """How many rows this frame has. In a ragged input, the rows after those are zeros."""

    @classmethod
    def of(cls, buffer: Buffer, type: ArrayType, offset: int = 0) -> BufferRange:
        """Make a range with all its rows. The buffer needs room for `type.nbytes`, rounded up to a multiple of 4."""
        return cls(buffer, offset, type, type.shape[0] if type.shape else 1)

    def with_rows(self, rows: int) -> BufferRange:
        """The same range with another number of rows."""
        return dataclasses.replace(self, rows=rows)

    def bind(self, index: int) -> None:
        """Bind the range to the shader storage block with this `binding`."""
        nbytes = -(-self.type.nbytes // 4) * 4
        GL.glBindBufferRange(GL.GL_SHADER_STORAGE_BUFFER, index, self.buffer.name, self.offset, nbytes)

    def clear(self, first_row: int = 0) -> None:
        """Set the rows from this one on to zeros."""
        start = first_row and first_row * (self.type.nbytes // self.type.shape[0])
        nbytes = -(-self.type.nbytes // 4) * 4 - start
        format, element = (GL.GL_R8UI, GL.GL_UNSIGNED_BYTE) if start % 4 else (GL.GL_R32UI, GL.GL_UNSIGNED_INT)
        arguments = format, self.offset + start, nbytes, GL.GL_RED_INTEGER, element, None
        GL.glClearNamedBufferSubData(self.buffer.name, *arguments)

    def copy_from(self, other: BufferRange) -> None:
        """Copy a range of the same type."""
        if other.type.nbytes != self.type.nbytes:
            raise UsageError(f"`copy_from` needs the same type, and cannot copy {other.type} into {self.type}")
        GL.glCopyNamedBufferSubData(other.buffer.name, self.buffer.name, other.offset, self.offset, self.type.nbytes)

    def read(self) -> np.ndarray[Any, Any]:
        """Download this frame's rows. This waits for GL."""
        array = np.empty(self.type.shape, self.type.dtype)
        GL.glGetNamedBufferSubData(self.buffer.name, self.offset, array.nbytes, array.ctypes)
        return array[: self.rows] if self.type.ragged else array

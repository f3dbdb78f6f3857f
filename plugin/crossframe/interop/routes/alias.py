"""`alias`: CUDA VMM memory, exported as an opaque fd and imported as a GL buffer."""

from __future__ import annotations

import functools
import os

from ...cuda import Allocation
from ...errors import DriverError, MachineError
from ...gl import GL, Buffer
from ...gl.api import check_gl, create, delete
from ...gl.context import GLObject
from ..channel import Channel


class AliasChannel(Channel):
    route = "alias"
    aliased = True

    def _open(self) -> None:
        context = self.machine.gl
        device = self.machine.paired_device()
        if "GL_EXT_memory_object_fd" not in context.extensions:
            raise MachineError(f"{context.renderer} has no GL_EXT_memory_object_fd")
        self.allocation = self._own(Allocation(device, self.stride * self.count))
        self._undo.callback(GL.glFinish)
        release = functools.partial(delete, GL.glDeleteMemoryObjectsEXT)
        memory = self._own(GLObject(context, create(GL.glCreateMemoryObjectsEXT), release))
        _import(memory, self.allocation)
        buffer = self._own(Buffer(context, self.allocation.nbytes, flags=None))
        GL.glNamedBufferStorageMemEXT(buffer.name, buffer.nbytes, memory.name, 0)
        check_gl("glNamedBufferStorageMemEXT")
        self._use_buffer(buffer)
        self._view(self.allocation.bytes)


def _import(memory: GLObject, allocation: Allocation) -> None:
    fd = allocation.export_fd()
    try:
        GL.glImportMemoryFdEXT(memory.name, allocation.nbytes, GL.GL_HANDLE_TYPE_OPAQUE_FD_EXT, fd)
        check_gl("glImportMemoryFdEXT")
    except DriverError:
        os.close(fd)  # GL takes the fd only if the import succeeds
        raise

"""`register-buffer`: a GL buffer that CUDA maps and CuPy views, with no copy."""

from __future__ import annotations

from ...cuda.driver import call
from ...gl import Buffer
from ..channel import Channel


class RegisteredBufferChannel(Channel):
    route = "register-buffer"

    def _open(self) -> None:
        self._device = self.machine.paired_device()
        buffer = self._own(Buffer(self.machine.gl, self.stride * self.count))
        self._use_buffer(buffer)
        self._register("cuGraphicsGLRegisterBuffer", buffer.name)
        self._pointer = 0

    def arrays_begin(self) -> None:
        pointer, nbytes = call("cuGraphicsResourceGetMappedPointer", self.resources[0])
        if int(pointer) != self._pointer:  # it may change on every map
            self._pointer = int(pointer)
            self._view(self._device.view(self._pointer, nbytes))

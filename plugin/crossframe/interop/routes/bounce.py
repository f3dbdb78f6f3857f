"""`bounce`: a GL buffer that stays mapped in host memory. NumPy views it; CUDA copies it through pinned staging.

With a GPU each frame passes the bus four times, twice each way. Frames are therefore ordered one by one, not by the
window: while GL writes one to the host, CUDA takes up the one before, and both directions of the bus are busy.
"""

from __future__ import annotations

from ...cuda.staging import StagingRing
from ...errors import DriverError
from ...gl import GL, Texture
from ...gl.objects import MappedBuffer
from ..channel import Channel, as_frame

_FOREVER = 2**63


class BounceChannel(Channel):
    route = "bounce"
    copies = True

    def _open(self) -> None:
        buffer = self._own(MappedBuffer(self.machine.gl, self.stride * self.count))
        self._use_buffer(buffer)
        self._ring = self._own(StagingRing(self.machine.cuda, self.image.nbytes, self.count, buffer.bytes))
        self.arrays[:] = [as_frame(slot, self.type) for slot in self._ring.arrays]
        self._fences: dict[int, int] = {}
        self._undo.callback(self._drop_fences)
        if self.machine.cuda:
            self.slots = []  # a shader that worked in host memory would pass the bus for every fetch

    def store(self, index: int, texture: Texture) -> None:
        self._ring.wait(index)
        super().store(index, texture)
        self._fence(index)

    def load(self, index: int, texture: Texture) -> None:
        self._ring.wait(index)
        super().load(index, texture)
        self._fence(index)

    def arrays_begin(self) -> None:
        if self.machine.cuda:
            self._ring.end_all()
        else:
            GL.glFinish()

    def fetch(self, index: int) -> None:
        self._wait_for_gl(index)
        self._ring.upload(index)
        self._ring.begin(index)

    def publish(self, index: int) -> None:
        self._wait_for_gl(index)
        self._ring.download(index)

    def _fence(self, index: int) -> None:
        if self.machine.cuda:
            GL.glDeleteSync(self._fences.get(index))
            self._fences[index] = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
            GL.glFlush()

    def _wait_for_gl(self, index: int) -> None:
        if index in self._fences:
            self.machine.gl.reclaim()
            if GL.glClientWaitSync(self._fences[index], 0, _FOREVER) == GL.GL_WAIT_FAILED:
                raise DriverError("glClientWaitSync failed")

    def _drop_fences(self) -> None:
        while self._fences:
            GL.glDeleteSync(self._fences.popitem()[1])

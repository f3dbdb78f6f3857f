"""`bounce`: a GL buffer that stays mapped in host memory. NumPy views it; CUDA copies it through pinned staging."""

from __future__ import annotations

from ...cuda.staging import StagingRing
from ...gl import GL
from ...gl.objects import MappedBuffer
from ..channel import Channel, as_frame


class BounceChannel(Channel):
    route = "bounce"
    copies = True

    def _open(self) -> None:
        buffer = self._own(MappedBuffer(self.machine.gl, self.stride * self.count))
        self._use_buffer(buffer)
        self._ring = self._own(StagingRing(self.machine.cuda, self.image.nbytes, self.count, buffer.bytes))
        self.arrays[:] = [as_frame(slot, self.image) for slot in self._ring.arrays]

    def arrays_begin(self) -> None:
        GL.glFinish()
        self._ring.end_all()

    def fetch(self, index: int) -> None:
        self._ring.upload(index)
        self._ring.begin(index)

    def publish(self, index: int) -> None:
        self._ring.download(index)

    def arrays_end(self) -> None:
        self._ring.wait_for_copies()

"""`VideoReader`: the cheapest way from a video to frames."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from ..arrays import Array
from ..errors import FallbackWarning
from . import nvdec
from .files import PIPE, unreadable
from .reader import ClipReader
from .video import Video
from .yuv import FromPlanes, Planes

if TYPE_CHECKING:
    from ..cuda import Device


class VideoReader(ClipReader):
    """With a GPU, YUV is converted there: from NVDEC, or else from the host, which sends only the planes."""

    clip: Video

    def __init__(self, clip: Video, cuda: Device | None, is_data: bool, hardware: bool | str) -> None:
        super().__init__(clip, cuda, is_data)
        self.audio, self.is_pipe = clip.audio, clip.path == PIPE
        self.interrupt = clip.interrupt
        picture = clip.picture
        self._planes = Planes(picture.layout, picture.size, picture.color, picture.orientation)
        self._nvdec: nvdec.Nvdec | None = None
        on_gpu = cuda is not None and clip.is_plain and self._planes.is_supported
        try:
            if hardware is True or (hardware and on_gpu and nvdec.is_faster(clip)):
                if cuda is None:
                    raise nvdec.Refused("there is no NVIDIA GPU in use")
                if self.is_pipe or not on_gpu:
                    raise nvdec.Refused("it is resized, has an odd size, or is not compressed YUV")
                cuda.bind()
                self._nvdec, self.side = nvdec.Nvdec(clip, self._planes, cuda.ordinal), "array"
        except nvdec.Refused as reason:
            if hardware is True:
                warnings.warn(f"{clip.path.name} is decoded on the CPU, not NVDEC: {reason}", FallbackWarning, 1)
        if on_gpu and not self._nvdec:
            self.packing = FromPlanes(self._planes)

    def read(self, index: int, target: Array) -> None:
        if self._nvdec:
            self._nvdec.read(index, target)
        elif self.packing:
            frame = self.clip.decoded(index)
            if frame.format.name.replace("yuvj", "yuv") != self._planes.layout.name.replace("yuvj", "yuv"):
                cause = f"its pixel format changes to {frame.format.name} at frame {index}"
                raise unreadable(self.clip.path, cause, "Set `fit: stretch` to convert each frame by itself.")
            self._planes.fill(target, frame)
        else:
            super().read(index, target)

    def close(self) -> None:
        if self._nvdec:
            self._nvdec.close()
        super().close()

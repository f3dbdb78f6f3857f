"""`VideoReader`: the cheapest way from a video to frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array, store
from ..files import PIPE
from ..pixels import Pixels
from ..reader import ClipReader
from ..yuv import FromPlanes
from .device_video import DeviceVideo, Refused, warn_of_refusal
from .video import Video

if TYPE_CHECKING:
    from ...cuda import Device


class VideoReader(ClipReader):
    """With a GPU, YUV is converted there. The planes are decoded into its memory, or else sent from the host."""

    clip: Video

    def __init__(self, clip: Video, cuda: Device | None, is_data: bool, hardware: bool | str) -> None:
        super().__init__(clip, cuda, is_data)
        self.audio, self.is_pipe = clip.audio, clip.path == PIPE
        self.interrupt = clip.interrupt
        self._planes = clip.planes
        self._on_device: DeviceVideo | None = None
        on_gpu = cuda is not None and clip.is_plain and self._planes.is_supported
        try:
            if cuda is None:
                raise Refused("there is no NVIDIA GPU in use")
            if self.is_pipe or not on_gpu:
                raise Refused("it is resized, has an odd size or crop, or is not compressed YUV")
            if clip.deinterlace:
                raise Refused("it is deinterlaced")
            video = DeviceVideo(clip, self._planes, cuda, hardware)
            if video.teams:
                self._on_device, self.side, self.busy = video, "array", video.busy
        except Refused as reason:
            if hardware is True:
                warn_of_refusal(clip.path.name, reason)
        if on_gpu and not self._on_device:
            self.packing = FromPlanes(self._planes)

    def expect(self, indices: range, loop: bool, sure: int = 0, *, backwards: bool = False) -> None:
        if self._on_device:
            self._on_device.expect(indices, loop, sure, backwards=backwards)
        elif backwards and not self.is_pipe:
            self.clip.backwards = indices

    def read(self, index: int, target: Array) -> None:
        if self._on_device:
            if not self._on_device.read(index, target):
                store(target, self._converted(index))
        elif self.packing:
            frame = self.clip.decoded(index)
            if color := self.clip.plain_color(frame):
                self.packing.fill(target, frame, color, self.clip.picture.crop)
            else:
                self.packing.set_aside(target, self._converted(index))
        else:
            super().read(index, target)

    def _converted(self, index: int) -> Pixels:
        """A frame that is unlike the first in more than the GPU's conversion can follow."""
        super().read(index, pixels := np.empty(self.clip.image.shape, self.clip.image.dtype))
        return pixels

    def close(self) -> None:
        if self._on_device:
            self._on_device.close()
        super().close()

"""Decoding on NVDEC, straight into a frame on the GPU."""

from __future__ import annotations

import collections
from typing import Any

import av
from av.codec.hwaccel import HWAccel

from ..arrays import Array
from ..errors import PipelineError
from .files import cpu_count, unreadable
from .video import Video
from .yuv import FromPlanes, Planes

_SURFACES = {"yuv420p": "nv12", "yuvj420p": "nv12", "yuv420p10le": "p010le"}


class Refused(Exception):
    """Why NVDEC cannot decode this file."""


def is_faster(video: Video) -> bool:
    """One NVDEC stream is worth about six CPU cores, and small pictures do not repay its cost for each frame."""
    return cpu_count() < 6 and video.image.width * video.image.height >= 1280 * 720


class Nvdec:
    """Use it only where the primary CUDA context is current: FFmpeg takes that one, and cannot make its own."""

    def __init__(self, video: Video, planes: Planes, device: int) -> None:
        """Decodes a frame on trial, and raises `Refused` if that fails."""
        if planes.layout.name not in _SURFACES:
            raise Refused(f"its pixel format is {planes.layout.name}")
        import cupy

        self._video, self._cuda, self._surface = video, cupy.cuda, _SURFACES[planes.layout.name]
        self._in_use: collections.deque[tuple[Any, Any]] = collections.deque()
        options: dict[str, object] = {"current_ctx": "1", "primary_ctx": "0"}
        video.hwaccel = HWAccel("cuda", device, allow_software_fallback=False, options=options, is_hw_owned=True)
        try:
            self._decoded(0)
        except (PipelineError, av.FFmpegError, RuntimeError) as error:
            video.hwaccel = None
            raise Refused("the card or its driver refused the stream") from error
        finally:
            video.close()
        self._packing = FromPlanes(planes, interleaved=True)

    def read(self, index: int, target: Array) -> None:
        """Decode a frame, and convert it into `target` on the current stream."""
        frame, stream = self._decoded(index), self._cuda.get_current_stream()
        luma, chroma = frame.planes
        size = self._packing.planes.dtype.itemsize
        # FFmpeg fills the planes on the null stream, and reuses them as soon as the frame is dropped.
        stream.wait_event(self._cuda.Stream.null.record())
        pointers = luma.buffer_ptr, chroma.buffer_ptr, chroma.buffer_ptr + size, 0
        self._packing.unpack(pointers, (luma.line_size // size, chroma.line_size // size), target)
        self._in_use.append((stream.record(), frame))
        while self._in_use and self._in_use[0][0].done:
            self._in_use.popleft()

    def close(self) -> None:
        while self._in_use:
            self._in_use[0][0].synchronize()
            self._in_use.popleft()

    def _decoded(self, index: int) -> Any:
        frame = self._video.decoded(index)
        if frame.format.name != "cuda" or frame.sw_format.name != self._surface:
            raise unreadable(self._video.path, f"NVDEC does not take frame {index}", "Set `hardware: false`.")
        return frame

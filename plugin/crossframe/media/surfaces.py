"""Frames in device memory as FFmpeg has them: what NVDEC gives, and what NVENC takes."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable
from typing import Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.frame import CudaContext

from ..arrays import Array
from ..formats import Image
from .pixels import Pixels
from .yuv import Planes, ToPlanes

SURFACES = {"yuv420p": "nv12", "yuvj420p": "nv12", "yuv420p10le": "p010le"}
"""The pixel formats that the hardware is given, and how it lays each out."""
_ROW_SAMPLES = 256
_NO_WAIT = -1
"""DLPack's stream number for data that is known to be ready."""


def in_our_context(ordinal: int) -> HWAccel:
    """FFmpeg then takes the thread's CUDA context. In one of its own, its work would take turns with ours."""
    options: dict[str, object] = {"current_ctx": "1", "primary_ctx": "0"}
    return HWAccel("cuda", ordinal, allow_software_fallback=False, options=options, is_hw_owned=True)


class ToSurface(ToPlanes):
    """A writer's `Packing` that leaves the planes on the device. Only their number goes to the host.

    Each frame has memory of its own, which the encoder keeps for as long as it needs it.
    """

    def __init__(self, planes: Planes, have: Image, want: Image, ordinal: int) -> None:
        super().__init__(planes, have, want, interleaved=True)
        self.nbytes = 8
        self._context = CudaContext(ordinal, primary_ctx=False, current_ctx=True)
        self._numbers = itertools.count()
        self._made: deque[tuple[int, Array]] = deque()

    def convert(self, source: Array, target: Array) -> None:
        width, height = self.planes.size
        pitch = -(-width // _ROW_SAMPLES) * _ROW_SAMPLES
        surface = self._cupy.empty((height * 3 // 2, pitch), self.planes.dtype)
        chroma = surface.data.ptr + height * surface.strides[0]
        self._pack(source, (surface.data.ptr, chroma, chroma + surface.itemsize, 0), (pitch, pitch))
        self._made.append((number := next(self._numbers), surface))
        target.view(np.int64).fill(number)

    def frame(self, data: Pixels, copy: bool) -> av.VideoFrame:
        number, surface = self._made.popleft()
        while number != data.view(np.int64)[0]:  # an edit drops the frames that are in flight
            number, surface = self._made.popleft()
        width, height = self.planes.size
        planes, format = (surface[:height, :width], surface[height:, :width]), SURFACES[self.planes.layout.name]
        return av.VideoFrame.from_dlpack(planes, format, stream=_NO_WAIT, cuda_context=self._context)


def pattern_comes_through(packing: Any, make_encoder: Callable[[], Any], codec: str) -> bool:
    """Whether ramps that an encoder is given by a `ToSurface` decode as those ramps."""
    import cupy

    (width, height), format = packing.planes.size, packing.planes.layout.format
    across, down = cupy.meshgrid(cupy.linspace(0, 1, width), cupy.linspace(0, 1, height))
    ramps = cupy.stack([across, down, 1 - across, cupy.ones_like(down)], -1) * format.full_scale
    packing.convert(ramps.astype(format.dtype), number := cupy.empty(packing.nbytes, np.uint8))
    try:
        frame, encoder = packing.frame(number.get(), copy=False), make_encoder()
        encoder.open()
        decoder: Any = av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r")
        packets = [*encoder.encode(frame), *encoder.encode(None), None]
        (decoded,) = (each for packet in packets for each in decoder.decode(packet))
        frame.colorspace, frame.color_range = decoded.colorspace, decoded.color_range
        given, got = (each.to_ndarray(format="yuv420p").astype(np.int16) for each in (frame, decoded))
    except (av.FFmpegError, RuntimeError, ValueError):
        return False
    return bool(np.abs(given - got).mean() < 3)

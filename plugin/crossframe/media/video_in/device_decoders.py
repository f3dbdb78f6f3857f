"""Decoders whose frames end up in device memory, as YUV planes: NVDEC, and the CPU with an upload."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...errors import PipelineError
from ..color import Color
from ..convert import Margins
from ..files import failing_as, unreadable
from ..surfaces import SURFACES, in_our_context
from ..yuv import Planes
from .decoder import Decoder
from .video import Video

if TYPE_CHECKING:
    from ...cuda import Device


class DeviceFrame(NamedTuple):
    """Planes as `FromPlanes.unpack` takes them. Their memory is used again as soon as `owner` is dropped."""

    pointers: Sequence[int]
    pitches: Sequence[int]
    interleaved: bool
    color: Color
    filled: Any
    """An event to wait for, or None."""
    owner: Any


def on_surface(frame: Any, planes: Planes, color: Color, crop: Margins, device: Device) -> DeviceFrame:
    """A frame that NVDEC has just decoded."""
    (luma, chroma), size, cuda = frame.planes, planes.dtype.itemsize, device.xp.cuda
    left, _, top, _ = crop  # even numbers, and U and V alternate in a row
    blue = chroma.buffer_ptr + top // 2 * chroma.line_size + left * size
    pointers = luma.buffer_ptr + top * luma.line_size + left * size, blue, blue + size, 0
    filled = cuda.Stream.null.record(cuda.Event(disable_timing=True))  # FFmpeg fills the planes on that stream
    return DeviceFrame(pointers, (luma.line_size // size, chroma.line_size // size), True, color, filled, frame)


class Uploader:
    """Takes frames that the CPU has decoded to the device, from one thread at a time."""

    def __init__(self, planes: Planes, device: Device) -> None:
        cuda, nbytes, self._planes = device.xp.cuda, planes.offsets[-1], planes
        self._pinned = np.frombuffer(cuda.alloc_pinned_memory(nbytes), np.uint8, nbytes)
        self._stream, self._pool = cuda.Stream(non_blocking=True), cuda.MemoryPool()

    def upload(self, frame: Any, color: Color, crop: Margins) -> DeviceFrame:
        planes, pinned = self._planes, self._pinned
        planes.fill(pinned, frame, crop)
        memory = self._pool.malloc(pinned.nbytes)
        memory.copy_from_host_async(pinned.ctypes.data, pinned.nbytes, self._stream)
        self._stream.synchronize()
        return DeviceFrame(planes.pointers(memory.ptr), planes.pitches, False, color, None, memory)


class _OnDevice:
    on_cpu: bool

    def __init__(self, video: Video, planes: Planes, device: Device, alone: bool) -> None:
        """A decoder that works `alone` does not rely on key frames to start from."""
        self._video, self._planes, self._device, self._alone = video, planes, device, alone
        self._decoder: Decoder | None = None

    def start(self) -> None:
        """NVDEC is set up for a stream when it sees the first picture."""
        next(self.frames(range(1)))

    def frames(self, indices: range) -> Iterator[DeviceFrame | None]:
        """None stands for a frame with another pixel format, transfer function or primaries than the first."""
        video = self._video
        with failing_as(PipelineError, video.path):
            if self._decoder is None:
                self._device.bind()
                self._decoder = self._open()
            frames = map(self._decoder.frame, indices) if self._alone else self._decoder.frames_apart(indices)
            for index, frame in zip(indices, frames, strict=True):
                video.watch_aspect(self._decoder, index)
                yield self._on_device(video.require_size(frame, index), index)

    def _open(self) -> Decoder:
        raise NotImplementedError

    def _on_device(self, frame: Any, index: int) -> DeviceFrame | None:
        raise NotImplementedError

    def close(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder = None


class Nvdec(_OnDevice):
    on_cpu = False

    def _open(self) -> Decoder:
        return Decoder(self._video.path, self._video.index, in_our_context(self._device.ordinal))

    def _on_device(self, frame: Any, index: int) -> DeviceFrame | None:
        if frame.format.name != "cuda" or frame.sw_format.name != SURFACES[self._planes.layout.name]:
            raise unreadable(self._video.path, f"NVDEC does not take frame {index}", "Set `hardware: false`.")
        if not (color := self._video.plain_color(frame, is_surface=True)):
            return None
        return on_surface(frame, self._planes, color, self._video.picture.crop, self._device)


class Uploading(_OnDevice):
    on_cpu = True

    def _open(self) -> Decoder:
        self._uploader: Uploader | None = Uploader(self._planes, self._device)
        return Decoder(self._video.path, self._video.index)

    def _on_device(self, frame: Any, index: int) -> DeviceFrame | None:
        assert self._uploader
        color = self._video.plain_color(frame)
        return self._uploader.upload(frame, color, self._video.picture.crop) if color else None

    def close(self) -> None:
        super().close()
        self._uploader = None


@functools.cache
def nvdec_engines(ordinal: int) -> int:
    """How many the current device has. `ordinal` is that device's."""
    try:
        library = ctypes.CDLL("nvcuvid.dll" if os.name == "nt" else "libnvcuvid.so.1")
    except OSError:
        return 0
    # CUVIDDECODECAPS, which cuda-bindings lacks. It asks about H.264 in 4:2:0, and byte 25 is nNumNVDECs.
    caps = (ctypes.c_uint32 * 22)(4, 1)
    failed = library.cuvidGetDecoderCaps(caps)
    supported, engines = bytes(caps)[24:26]
    return 0 if failed else max(supported, engines)

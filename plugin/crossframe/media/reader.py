"""`ClipReader`: the cheapest way from each kind of clip to a frame, on each kind of machine."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..arrays import Array
from ..errors import FallbackWarning
from .audio import AudioTrack
from .files import PIPE, image_threads, unreadable
from .stills import Stills

if TYPE_CHECKING:
    from ..cuda import Device
    from .video import Video


class ClipReader:
    """What a source node needs of a clip from `open_clip`. `side`, `packing` and `threads` are for the node to take."""

    side: Literal["host", "array"] = "host"
    packing: Any = None
    threads = 1
    audio: AudioTrack | None = None
    interrupt: Callable[[], None] | None = None
    is_pipe = is_still = False

    def __init__(self, clip: Stills | Video, device: Device | None, is_data: bool) -> None:
        self.clip, self._device, self._is_data = clip, device, is_data

    @staticmethod
    def of(
        clip: Stills | Video, device: Device | None, *, hardware: bool | str = "auto", is_data: bool = False
    ) -> ClipReader:
        """`device` is `ctx.machine.cuda`. `hardware` asks for NVDEC. Data is scaled with no regard to alpha."""
        if isinstance(clip, Stills):
            return (_SequenceReader if clip.is_sequence else _StillReader)(clip, device, is_data)
        return _VideoReader(clip, device, is_data, hardware)

    @property
    def files(self) -> Sequence[Path]:
        return self.clip.files if isinstance(self.clip, Stills) else [] if self.is_pipe else [self.clip.path]

    def details(self, first: int) -> dict[str, Any]:
        return {}

    def read(self, index: int, target: Array) -> None:
        self.clip.read(index, target, is_data=self._is_data)

    def origin(self, index: int) -> tuple[Path, int, tuple[float, float], tuple[float, float]]:
        """The fields of an `Origin`, once the frame has been read."""
        index = 0 if self.is_still else index
        path = self.clip.files[index] if isinstance(self.clip, Stills) else self.clip.path
        return path, index, *self.clip.placing(index)

    def close(self) -> None:
        self.clip.close()


class _SequenceReader(ClipReader):
    clip: Stills
    threads = image_threads()

    def details(self, first: int) -> dict[str, Any]:
        return {} if self.clip.first_number is None else {"first": self.clip.first_number + first}


class _StillReader(ClipReader):
    """Decoded once, and kept where the arrays are."""

    side = "array"
    is_still = True
    _picture: Array = None

    def read(self, index: int, target: Array) -> None:
        if self._picture is None:
            picture = np.empty(target.shape, target.dtype)
            super().read(0, picture)
            self._picture = self._device.xp.asarray(picture) if self._device else picture
        target[...] = self._picture

    def close(self) -> None:
        self._picture = None


class _VideoReader(ClipReader):
    """With a GPU, YUV is converted there: from NVDEC, or else from the host, which sends only the planes."""

    clip: Video

    def __init__(self, clip: Video, cuda: Device | None, is_data: bool, hardware: bool | str) -> None:
        from . import nvdec
        from .yuv import FromPlanes, Planes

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

"""`ClipReader`: the cheapest way from each kind of clip to a frame, on each kind of machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..arrays import Array
from .audio import AudioTrack
from .files import image_threads
from .image.stills import Stills

if TYPE_CHECKING:
    from ..cuda import Device
    from .gpu_jpeg.device_stills import DeviceStills
    from .video_in.video import Video


class ClipReader:
    """What a source node needs of a clip from `open_clip`. `side`, `packing` and `threads` are for the node to take."""

    side: Literal["host", "array"] = "host"
    packing: Any = None
    threads = 1
    audio: AudioTrack | None = None
    interrupt: Callable[[], None] | None = None
    busy: Callable[[], float] | None = None
    is_pipe = is_still = False

    def __init__(self, clip: Stills | Video, device: Device | None, is_data: bool) -> None:
        self.clip, self._device, self._is_data = clip, device, is_data

    @property
    def files(self) -> Sequence[Path]:
        return self.clip.files if isinstance(self.clip, Stills) else [] if self.is_pipe else [self.clip.path]

    def details(self, first: int) -> dict[str, Any]:
        return {}

    def expect(self, indices: range, loop: bool, sure: int = 0, *, backwards: bool = False) -> None:
        """Say which frames are likely to be read, and whether they go round. Any other can still be read.

        `sure` is how many reads are certain to come. With `backwards`, many will come in falling order.
        """

    def read(self, index: int, target: Array) -> None:
        self.clip.read(index, target, is_data=self._is_data)

    def origin(self, index: int) -> tuple[Path, int, tuple[float, float], tuple[float, float]]:
        """The fields of an `Origin`, once the frame has been read."""
        index = 0 if self.is_still else index
        path = self.clip.files[self.clip.file_number(index)] if isinstance(self.clip, Stills) else self.clip.path
        return path, index, *self.clip.placing(index)

    def close(self) -> None:
        self.clip.close()


class _ImageReader(ClipReader):
    clip: Stills
    _on_device: DeviceStills | None = None

    def __init__(self, clip: Stills, device: Device | None, is_data: bool, hardware: bool | str) -> None:
        super().__init__(clip, device, is_data)
        if hardware is True:
            from .gpu_jpeg.device_stills import DeviceStills

            self._on_device = DeviceStills.if_possible(clip, device, is_data)
        if self._on_device:
            self.side, self.threads, self.busy = "array", 1, self._on_device.busy

    def read(self, index: int, target: Array) -> None:
        if self._on_device:
            self._on_device.read(index, target)
        else:
            super().read(index, target)

    def close(self) -> None:
        if self._on_device:
            self._on_device.close()


class SequenceReader(_ImageReader):
    threads = image_threads()

    def details(self, first: int) -> dict[str, Any]:
        return {} if self.clip.first_number is None else {"first": self.clip.first_number + first}

    def expect(self, indices: range, loop: bool, sure: int = 0, *, backwards: bool = False) -> None:
        if self._on_device:
            self._on_device.expect(range(0) if backwards else indices, loop)


class AnimationReader(_ImageReader):
    """Each frame is drawn on the one before, so they are read by one thread."""


class StillReader(_ImageReader):
    """Decoded once, and kept where the arrays are. If it is sure to be read, a thread begins on it at once."""

    side = "array"
    is_still = True
    _picture: Array = None
    _decoding: Future[Array] | None = None

    def expect(self, indices: range, loop: bool, sure: int = 0, *, backwards: bool = False) -> None:
        if sure and not (self._on_device or self._decoding) and self._picture is None:
            thread = ThreadPoolExecutor(1, "crossframe-still")
            self._decoding = thread.submit(self._decode, np, self.clip.image)
            thread.shutdown(wait=False)

    def _decode(self, xp: Any, like: Any) -> Array:
        picture = xp.empty(like.shape, like.dtype)
        super().read(0, picture)
        super().close()
        return picture

    def read(self, index: int, target: Array) -> None:
        if self._picture is None:
            xp = self._device.xp if self._device else np
            early, self._decoding = self._decoding.result() if self._decoding else None, None
            fits = early is not None and (early.shape, early.dtype) == (target.shape, target.dtype)
            self._picture = xp.asarray(early if fits else self._decode(xp if self._on_device else np, target))
        target[...] = self._picture

    def close(self) -> None:
        if self._decoding:
            wait([self._decoding])
        self._picture = self._decoding = None
        super().close()

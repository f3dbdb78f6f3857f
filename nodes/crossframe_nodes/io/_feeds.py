"""How a clip's frames get into the graph: the cheapest way for each kind of file and machine."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crossframe import Array, FallbackWarning, NodeContext, Wire
from crossframe.media import AudioTrack
from crossframe.media.files import PIPE, cpu_count, unreadable
from crossframe.media.stills import Stills

if TYPE_CHECKING:
    from crossframe.media.video import Video


def image_threads() -> int:
    """How many image files to work on at once."""
    return min(cpu_count(), 16)


class Feed:
    """Frames made on the host, in the node's format."""

    side: Literal["host", "array"] = "host"
    wire: Wire | None = None
    threads = 1
    audio: AudioTrack | None = None
    interrupt: Callable[[], None] | None = None
    is_pipe = is_still = False

    def __init__(self, clip: Stills | Video, ctx: NodeContext) -> None:
        self.clip, self._ctx = clip, ctx

    def details(self, first: int) -> dict[str, Any]:
        return {}

    def read(self, index: int, target: Array) -> None:
        self.clip.read(index, target, is_data=self._ctx.colorspace == "data")

    def close(self) -> None:
        self.clip.close()


class SequenceFeed(Feed):
    clip: Stills

    def __init__(self, clip: Stills, ctx: NodeContext) -> None:
        super().__init__(clip, ctx)
        self.threads = image_threads()

    def details(self, first: int) -> dict[str, Any]:
        return {} if self.clip.first_number is None else {"first": self.clip.first_number + first}


class StillFeed(Feed):
    """Decoded once, and kept where the arrays are."""

    side = "array"
    is_still = True

    def __init__(self, clip: Stills, ctx: NodeContext) -> None:
        super().__init__(clip, ctx)
        self._picture: Array = None

    def read(self, index: int, target: Array) -> None:
        if self._picture is None:
            picture = np.empty(target.shape, target.dtype)
            super().read(0, picture)
            self._picture = self._ctx.xp.asarray(picture)
        target[...] = self._picture

    def close(self) -> None:
        self._picture = None


class VideoFeed(Feed):
    """With a GPU, YUV is converted there: from NVDEC, or else from the host, which sends only the planes."""

    clip: Video

    def __init__(self, clip: Video, ctx: NodeContext, hardware: bool | str) -> None:
        from crossframe.media import nvdec
        from crossframe.media.yuv import Planes, UnpackWire

        super().__init__(clip, ctx)
        self.audio, self.is_pipe = clip.audio, clip.path == PIPE
        self.interrupt = clip.interrupt
        picture, cuda = clip.picture, ctx.machine.cuda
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
            self.wire = UnpackWire(self._planes)

    def read(self, index: int, target: Array) -> None:
        if self._nvdec:
            self._nvdec.read(index, target)
        elif self.wire:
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


def feed_for(clip: Stills | Video, ctx: NodeContext, hardware: bool | str) -> Feed:
    if isinstance(clip, Stills):
        ctx.reads(clip.files)
        return SequenceFeed(clip, ctx) if clip.is_sequence else StillFeed(clip, ctx)
    ctx.reads([] if clip.path == PIPE else [clip.path])
    return VideoFeed(clip, ctx, hardware)

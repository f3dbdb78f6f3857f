"""What `read` gives for a stream, a camera, a screen or a microphone."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crossframe import Image, NodeContext, PipelineError, SoundType, Source
from crossframe.media import Address

from .._sounds import refuse_picture_keys
from .._values import whole_size
from .._warnings import warn
from ._read_params import ReadParams

if TYPE_CHECKING:
    from crossframe.media import LiveReader

_FOR_FILES = ("start", "duration", "loop", "layer")


@contextlib.contextmanager
def blaming_path(ctx: NodeContext, copy: object = "", address: object = "") -> Iterator[None]:
    """An error about the `copy` of a file names its `address`."""
    try:
        yield
    except PipelineError as error:
        raise ctx.error(error.cause.replace(str(copy), str(address)), "path", fix=error.fix) from None


class LiveInput:
    """A stream is connected to at once, so that a pipeline's streams all wait for their key frames together."""

    def __init__(self, address: Address, params: ReadParams) -> None:
        from crossframe.media import LiveReader

        self._address, self._params, self._is_described = address, params, False
        reconnect = params.reconnect and address.kind != "pipe"
        self.reader: LiveReader = LiveReader(address, reconnect=reconnect, timeout=params.timeout)
        if address.kind in ("rtsp", "rtmp", "udp"):
            self.reader.connect(params.options)

    def download(self, ctx: NodeContext) -> Any:
        """A copy, with a `path` and a `version`, if the address is that of a file. Otherwise None."""
        with blaming_path(ctx):
            return None if self._is_described else self.reader.download(whole_size(ctx) is not None)

    def describe(self, ctx: NodeContext) -> tuple[Image | SoundType, Source]:
        reader, params = ctx.own(self.reader), self._params
        for key in (key for key in _FOR_FILES if getattr(params, key)):
            fix = "To stop after a time, set `frames: 10s` at the top of the file." * (key == "duration")
            raise ctx.error(f"`{key}` is for files, and {self._address} is live", key, fix=fix or "Remove it.")
        if not self._is_described:
            with blaming_path(ctx):
                self._open(whole_size(ctx))
            if params.fps and reader.fps and abs(reader.fps / params.fps - 1) > 0.01 and not params.deinterlace:
                fix = "For another rate, set `fps:` at the top of the file."
                warn(ctx.error(f"{self._address} gives {float(reader.fps):.4g} frames a second", "fps", fix=fix))
        sound = {"audio": reader.feed.sound} if reader.feed.sound else {}
        source = Source(reader.fps, stream=True, details=sound, live=reader.feed)
        if not reader.pictures:
            refuse_picture_keys(ctx)
            return SoundType(sound["audio"]), source
        reader.pictures.set_size(ctx.size_for)
        return ctx.output(reader.pictures.image.replace(tags={**reader.pictures.image.tags, **sound})), source

    def _open(self, size: tuple[int, int] | None) -> None:
        params, kind, asked = self._params, self._address.kind, {}
        if params.fps and kind in ("camera", "screen"):
            asked["framerate"] = str(params.fps)
        if size and kind == "camera":
            asked["video_size"] = "{}x{}".format(*size)
        self.reader.connect(asked | params.options)
        keys = {key: getattr(params, key) for key in ("fit", "deinterlace", "matrix", "range", "field_order")}
        self.reader.describe(size=size, fps=params.fps, **keys)
        self._is_described = True

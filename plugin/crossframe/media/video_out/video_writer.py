"""Writing a video file, or Y4M to standard output."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av

from ...errors import NodeError
from ..convert import Packer, PalettePacker
from ..ffmpeg import filter_chain
from ..files import PIPE, failing_as
from ..pixels import Pixels
from ..sound.sound import Sound
from .audio_writer import AudioCopier, AudioEncoder, add_audio
from .container_tags import HEADER_BYTES, ContainerTags
from .encoding import Encoding
from .hdr10 import with_hdr10
from .muxer_options import video_options
from .video_codecs import Y4M

_GIF_TICK, _SHORTEST_GIF_DELAY = Fraction(1, 100), 2
"""Viewers show a frame with a shorter delay for a tenth of a second."""


class _TaggingStream:
    """An output that cannot be changed afterwards. The muxer's first write, its whole header, gets the tags."""

    def __init__(self, file: BinaryIO, tags: ContainerTags) -> None:
        self._file = file
        self._tags: ContainerTags | None = tags

    def write(self, data: bytes) -> int:
        self._file.write(self._tags.added_to(data) if self._tags else data)
        self._file.flush()
        self._tags = None
        return len(data)


class Muxer:
    """An output container that keeps the sound level with the video packets that it is given."""

    _file: BinaryIO | None = None
    _live = False

    def __init__(self, path: Path, container: str, tags: ContainerTags | None, live: bool = False) -> None:
        options, self._live = video_options(path, container, live), live
        # PyAV keeps Python's lock while it opens and closes a file, so Ctrl-C could not end a wait for a named pipe.
        if path.is_fifo():
            self._file = path.open("wb", buffering=0)
        elif tags and container == Y4M:
            self._file = os.fdopen(1, "wb", closefd=False) if path == PIPE else path.open("wb")
        target: Any = self._file or ("pipe:1" if path == PIPE else f"file:{path}")
        if self._file and tags:
            target, tags = _TaggingStream(self._file, tags), None
        self._path, self._tags = path, tags
        self.output: Any = av.open(target, "w", container, container_options=options)
        self._audio: AudioCopier | AudioEncoder | None = None

    def add_audio(self, track: Sound, start: Fraction, end: Fraction | None) -> None:
        """Add the sound, after the video stream. `start` and `end` are the video's, in the track's time."""
        self._audio = add_audio(self.output, track, start, end, self._live)

    def mux(self, packet: Any) -> None:
        time = packet.dts * packet.time_base if self._audio and packet.dts else Fraction(0)
        self.output.mux_one(packet)
        if self._audio and time > 0:
            self._audio.advance(time)

    def finish(self, length: Fraction) -> None:
        if self._audio:
            self._audio.finish(length)
        self.output.close()
        if self._tags and self._path.is_file():
            with self._path.open("r+b") as file:
                start = self._tags.added_to(file.read(HEADER_BYTES))
                file.seek(0)
                file.write(start)

    def close(self) -> None:
        """Release the file, after `finish` or in its place."""
        if self._audio:
            self._audio.close()
        for each in filter(None, (self.output, self._file)):
            with contextlib.suppress(av.FFmpegError, OSError, NodeError):
                each.close()


class VideoWriter:
    """Writes a video file, or Y4M to standard output. Call `write` for each frame, then `finish`, and always `close`.

    `start` is the time of the first frame, which becomes the file's time 0. `end` is when the last frame will end, if
    that is known. `tick` is the unit of the time stamps, for frames that do not come at the steady rate `fps`. All are
    in seconds.
    """

    left_out = 0
    """How many frames came too soon after another for a GIF to show them."""

    def __init__(
        self,
        path: Path,
        encoding: Encoding,
        fps: Fraction,
        *,
        tick: Fraction | None = None,
        start: Fraction = Fraction(0),
        end: Fraction | None = None,
        audio: Sound | None = None,
    ) -> None:
        self._path, self._encoding, self._start, self._end = path, encoding, start, start
        self._is_gif = encoding.codec == "gif"
        self._tick, self._shortest = (_GIF_TICK, _SHORTEST_GIF_DELAY) if self._is_gif else (tick or 1 / fps, 1)
        self._durations: dict[int, int] = {}
        self._next_stamp = self._count = 0
        self._pack: Callable[[Pixels], av.VideoFrame] | None = None
        self._fields: Any = None
        tags = ContainerTags(encoding.container, encoding.size, encoding.pixel_aspect, encoding.color)
        needs_tags = tags.are_needed and self._can_tag()
        with failing_as(NodeError, path):
            self._muxer = self._open_muxer(tags if needs_tags else None)
        try:
            with failing_as(NodeError, path):
                output = self._muxer.output
                self._stream = output.add_stream(encoding.encoder, fps, hwaccel=encoding.hwaccel, time_base=self._tick)
                encoding.configure(self._stream.codec_context, fps, self._tick)
                if encoding.codec == "hevc" and encoding.container in ("mp4", "mov"):
                    self._stream.codec_context.codec_tag = "hvc1"  # the only one that Apple's players take
                if needs_tags:
                    self._stream.metadata.update(tags.room)
                if audio:
                    self._muxer.add_audio(audio, start, end)
                output.start_encoding()
        except BaseException:
            self.close()
            raise

    def _open_muxer(self, tags: ContainerTags | None) -> Muxer:
        return Muxer(self._path, self._encoding.container, tags)

    def _can_tag(self) -> bool:
        return self._encoding.container in ("mp4", "mov", "matroska", "webm", Y4M)

    def write(self, array: Pixels, start: Fraction, end: Fraction) -> None:
        """Add a frame that is shown from `start` to `end`. The array is in host memory, in `encoding.layout.format`."""
        encoding, size, fields = self._encoding, self._encoding.size, bool(self._encoding.field_order)
        if self._pack is None:
            self._pack = PalettePacker(size) if self._is_gif else Packer(encoding.layout, encoding.color, size, fields)
        self.write_packed(self._pack(array), start, end)

    def write_packed(self, frame: av.VideoFrame, start: Fraction, end: Fraction) -> None:
        """Add a PyAV frame that is already in the encoder's pixel format."""
        stamp = max(round((start - self._start) / self._tick), self._next_stamp)
        self._end, last = end, (end - self._start) / self._tick
        if self._is_gif and stamp >= last and stamp == self._next_stamp:
            self.left_out += 1
            return
        self._next_stamp = stamp + self._shortest
        frame = self._as_fields(frame) if self._encoding.field_order else frame
        frame.duration = self._durations[stamp] = max(round(last) - stamp, self._shortest)
        frame.pts, frame.time_base = stamp, self._tick
        self._count += 1
        self._encoding.tag(frame)
        self._encode(frame)

    def _as_fields(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Mark a frame as interlaced, which PyAV can do only with a filter."""
        if self._fields is None:
            self._fields = filter_chain(
                frame, [("setfield", "tff" if self._encoding.field_order == "tt" else "bff")], 1
            )
        self._fields.vpush(frame)
        return self._fields.vpull()

    def finish(self) -> None:
        """Flush the encoder, write the rest of the sound, and complete the file."""
        self._encode(None)
        with failing_as(NodeError, self._path):
            self._muxer.finish(self._end - self._start)

    def close(self) -> None:
        """Release the encoder and the file, after `finish` or in its place."""
        self._muxer.close()
        self._stream = self._pack = self._fields = None

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with failing_as(NodeError, self._path):
            for packet in self._stream.encode(frame):
                if frame is None and self._count < 3:  # x265 leaves this unset in so short a file
                    packet.dts = packet.pts
                packet.duration = self._durations.pop(packet.pts, packet.duration)
                self._muxer.mux(with_hdr10(packet, self._encoding.codec, self._encoding.color))

"""Writing a video file, or Y4M to standard output."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av

from ..errors import NodeError
from .audio import AudioTrack
from .audio_writer import AudioCopier, AudioEncoder, add_audio
from .convert import Packer, PalettePacker
from .encoding import Y4M, Encoding
from .files import PIPE, failing_as
from .pixels import Pixels


class Muxer:
    """An output container that keeps the sound level with the video packets that it is given."""

    _fifo: BinaryIO | None = None

    def __init__(self, path: Path, container: str) -> None:
        options = {"strict": "unofficial"} if container == Y4M else {}  # for more than 8 bits
        if container in ("mp4", "mov"):
            # The edit list is counted in this unit, and the default of a millisecond would shift the sound.
            options = {"movflags": "+faststart", "movie_timescale": "90000"}
        # PyAV keeps Python's lock while it opens and closes a file, so Ctrl-C could not end a wait for a named pipe.
        self._fifo = path.open("wb", buffering=0) if path.is_fifo() else None
        target = self._fifo or ("pipe:1" if path == PIPE else f"file:{path}")
        self.output: Any = av.open(target, "w", container, container_options=options)
        self._audio: AudioCopier | AudioEncoder | None = None

    def add_audio(self, track: AudioTrack, start: Fraction, end: Fraction | None) -> None:
        """Add the sound, after the video stream. `start` and `end` are the video's, in the track's time."""
        self._audio = add_audio(self.output, track, start, end)

    def mux(self, packet: Any) -> None:
        time = packet.dts * packet.time_base if self._audio and packet.dts else Fraction(0)
        self.output.mux_one(packet)
        if self._audio and time > 0:
            self._audio.advance(time)

    def finish(self, length: Fraction) -> None:
        if self._audio:
            self._audio.finish(length)
        self.output.close()

    def close(self) -> None:
        """Release the file, after `finish` or in its place."""
        if self._audio:
            self._audio.close()
        with contextlib.suppress(av.FFmpegError, OSError), self._fifo or contextlib.nullcontext():
            self.output.close()


class VideoWriter:
    """The file's time 0 is `start`, the time of the first frame; `end` is where the last will end, if known.

    `tick` is the unit of the time stamps, for frames that do not come at the steady rate `fps`.
    """

    _muxer_kind = Muxer

    def __init__(
        self,
        path: Path,
        encoding: Encoding,
        fps: Fraction,
        *,
        tick: Fraction | None = None,
        start: Fraction = Fraction(0),
        end: Fraction | None = None,
        audio: AudioTrack | None = None,
    ) -> None:
        self._path, self._encoding, self._start, self._end = path, encoding, start, start
        self._tick = Fraction(1, 100) if encoding.codec == "gif" else tick or 1 / fps
        self._durations: dict[int, int] = {}
        self._next_stamp = self._count = 0
        self._pack: Callable[[Pixels], av.VideoFrame] | None = None
        self._muxer = self._muxer_kind(path, encoding.container)
        try:
            with failing_as(NodeError, path):
                output = self._muxer.output
                self._stream = output.add_stream(encoding.encoder, fps, hwaccel=encoding.hwaccel, time_base=self._tick)
                encoding.configure(self._stream.codec_context, fps, self._tick)
                if encoding.codec == "hevc" and encoding.container != "matroska":
                    self._stream.codec_context.codec_tag = "hvc1"  # the only one that Apple's players take
                if audio:
                    self._muxer.add_audio(audio, start, end)
                output.start_encoding()
        except BaseException:
            self.close()
            raise

    def write(self, array: Pixels, start: Fraction, end: Fraction) -> None:
        """Add a frame in `encoding.layout.format`, shown from `start` to `end`."""
        encoding = self._encoding
        if self._pack is None:
            is_gif = encoding.codec == "gif"
            self._pack = (
                PalettePacker(encoding.size) if is_gif else Packer(encoding.layout, encoding.color, encoding.size)
            )
        self.write_packed(self._pack(array), start, end)

    def write_packed(self, frame: av.VideoFrame, start: Fraction, end: Fraction) -> None:
        """Add a frame that is already in the encoder's pixel format."""
        stamp = max(round((start - self._start) / self._tick), self._next_stamp)
        self._next_stamp, self._end = stamp + 1, end
        frame.duration = self._durations[stamp] = max(round((end - self._start) / self._tick) - stamp, 1)
        frame.pts, frame.time_base = stamp, self._tick
        self._count += 1
        self._encoding.tag(frame)
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)
        with failing_as(NodeError, self._path):
            self._muxer.finish(self._end - self._start)

    def close(self) -> None:
        self._muxer.close()
        self._stream = self._pack = None

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with failing_as(NodeError, self._path):
            for packet in self._stream.encode(frame):
                if frame is None and self._count < 3:  # x265 leaves this unset in so short a file
                    packet.dts = packet.pts
                packet.duration = self._durations.pop(packet.pts, packet.duration)
                self._muxer.mux(packet)

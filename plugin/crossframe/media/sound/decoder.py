"""Decoding a file's sound, and finding its format and its true length."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import PipelineError
from ..files import failing_as, require_content, unreadable
from .layouts import SoundFormat, channel_names, usual_layout
from .stream import Samples

PRE_ROLL = Fraction(1, 5)
"""How much a decoder must hear before its output is right."""
_RESYNC = 2
"""Seconds within which MPEG's demuxers find whole, rightly stamped packets again after a seek."""
_MOST_PIECES = 32
"""More packets in a row than this that do not decode are no cut end."""
_WITHOUT_INDEX = ("mp3", "aac")
"""Formats in which a seek reads the file up to that place, unless the same container has been there before."""


def open_audio(path: Path) -> tuple[Any, Any]:
    """PyAV's container, and its main stream of sound."""
    from ..ffmpeg import open_input

    require_content(path)
    container = open_input(path)
    stream = container.streams.best("audio")
    if stream is None or not stream.codec_context or not stream.codec_context.sample_rate:
        fix = "A `write` node with `audio: false` does without it." if container.streams.audio else None
        container.close()
        raise unreadable(path, "it has no sound that can be decoded", fix)
    return container, stream


def probe(path: Path) -> tuple[SoundFormat, Fraction]:
    """The format of a file's sound, and the time stamp at which it starts."""
    require_content(path)
    status = path.stat()
    return _probe(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(4096)
def _probe(path: Path, version: object) -> tuple[SoundFormat, Fraction]:
    container, stream = open_audio(path)
    with container:
        codec = stream.codec_context
        layout = usual_layout(codec.layout)
        is_deep = bool(codec.codec.lossless and codec.format and codec.format.bits > 16)
        return SoundFormat(codec.sample_rate, layout, is_deep), (stream.start_time or 0) * stream.time_base


def extent(path: Path) -> tuple[Fraction, Fraction]:
    """The time stamp of the first sample, and how long the sound lasts. Headers only guess that, or are wrong."""
    from ..ffmpeg import packets_of

    format, start = probe(path)
    container, stream = open_audio(path)
    with container, failing_as(PipelineError, path):
        tick, rate = stream.time_base, format.rate
        packets = (packet for packet in packets_of(stream) if packet.size and packet.pts is not None)
        last, length = max(((packet.pts, packet.duration or 0) for packet in packets), default=(0, 0))
        is_mp4 = "mp4" in container.format.name
    with contextlib.closing(Decoder(path, start, rate, format.layout)) as decoder, failing_as(PipelineError, path):
        first = next(decoder.chunks(0), (0, None))[0]
        # Stamps that are coarser than a sample cannot say where the last packet lies, so all must be counted.
        near_end = round((last * tick - start - 1) * rate) if tick * rate <= 1 else 0
        end = max((at + len(chunk) for at, chunk in decoder.chunks(near_end)), default=0)
    if is_mp4 and length:  # a decoder gives the padding of the last packet too
        end = min(end, round(((last + length) * tick - start) * rate))
    first = max(first, 0)
    return start + Fraction(first, rate), Fraction(max(end - first, 0), rate)


class Decoder:
    """A file's samples, counted from its time stamp `zero`. Cheapest when the ranges move forward.

    What it gives depends a little on where it last had to seek. Decoders of one file may share a list of `spares`, in
    which they leave the containers that are worth keeping. Its owner closes those.
    """

    def __init__(
        self,
        path: Path,
        zero: Fraction,
        rate: int,
        layout: str,
        dtype: Any = np.float32,
        spares: list[Any] | None = None,
    ) -> None:
        self._path, self._zero, self._rate, self._layout, self._dtype = path, zero, rate, layout, np.dtype(dtype)
        self._container: Any = None
        self._spares = spares
        self._chunks: Iterator[tuple[int, Samples]] | None = None
        self._held: list[tuple[int, Samples]] = []
        self._held_from = 0

    def close(self) -> None:
        self._chunks, self._held = None, []
        if self._container and self._spares is not None and self._container.format.name in _WITHOUT_INDEX:
            self._spares.append(self._container)
        elif self._container:
            self._container.close()
        self._container = None

    def fill(self, target: Samples, first: int) -> None:
        """Put the samples from `first` on into an array of zeros."""
        with failing_as(PipelineError, self._path):
            self._fill(target, first)

    def _fill(self, target: Samples, first: int) -> None:
        end = first + len(target)
        heard = self._held[-1][0] if self._held else self._held_from
        if self._chunks is None or not self._held_from <= first <= heard + 5 * self._rate:
            self._chunks, self._held = self.chunks(first), []
        self._held_from = first
        self._held = [(at, chunk) for at, chunk in self._held if at + len(chunk) > first]
        while (not self._held or self._held[-1][0] + len(self._held[-1][1]) < end) and (
            more := next(self._chunks, None)
        ):
            self._held.append(more)
        for at, chunk in self._held:
            low, high = max(at, first), min(at + len(chunk), end)
            if low < high:
                target[low - first : high - first] = chunk[low - at : high - at]

    def _seek(self, time: Fraction) -> tuple[Any, Iterator[Any], Any]:
        """The stream, its packets from a little before `time`, and a codec context that has decoded nothing yet."""
        import av

        from ..ffmpeg import packets_of

        if self._container:  # not every format can seek back to its very first packet
            self._container.close()
        may_reuse = self._spares is not None and time > 1
        self._container = self._spares.pop() if may_reuse and self._spares else open_audio(self._path)[0]
        stream = self._container.streams.best("audio")
        seek_audio(self._container, stream, time)
        if not may_reuse or self._container.format.name not in _WITHOUT_INDEX:
            return stream, packets_of(stream), stream.codec_context
        # Where a seek lands depends on what the container has read, and the first packet that is decoded must not.
        stamp = (time - PRE_ROLL) / stream.time_base
        packets = itertools.dropwhile(lambda packet: packet.size and (packet.pts or 0) < stamp, packets_of(stream))
        return stream, packets, av.CodecContext.create(stream.codec_context.name, "r")

    def chunks(self, first: int) -> Iterator[tuple[int, Samples]]:
        """Chunks with their places. They join end to end, unless the time stamps show a real gap."""
        import av

        stream, packets, codec = self._seek(self._zero + Fraction(first, self._rate))
        channels = len(channel_names(self._layout))
        # Floats say when to look closer: arithmetic with fractions for each frame would take as long as decoding it.
        step, zero = float(stream.time_base * self._rate), float(self._zero * self._rate)
        resampler, kind, place = None, None, None
        for frame in _whole_frames(packets, codec):
            if place is None or (
                frame.pts is not None and abs(round(frame.pts * step - zero) - place) > self._rate // 50
            ):
                place = 0 if frame.pts is None else round((frame.pts * stream.time_base - self._zero) * self._rate)
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                # Its threads would do no work, and would last until the garbage collector came by.
                format = "flt" if self._dtype == np.float32 else "dbl"
                is_ready = kind == ("fltp", self._layout, self._rate)
                resampler = None if is_ready else av.AudioResampler(format, self._layout, self._rate, threads=1)
            for part in resampler.resample(frame) if resampler else (frame,):
                yield place, part.to_ndarray().reshape(-1, channels) if resampler else _planes(part)
                place += part.samples
        for part in resampler.resample(None) if resampler else ():
            yield place or 0, part.to_ndarray().reshape(-1, channels)


def _planes(frame: Any) -> Samples:
    return np.array([np.frombuffer(plane, np.float32, frame.samples) for plane in frame.planes]).T


def _whole_frames(packets: Iterator[Any], codec: Any) -> Iterator[Any]:
    """Decoded sound. A recording may begin and end inside a packet, so damage is what lies between good ones."""
    import av

    has_begun, failure, failures = False, None, 0
    for packet in packets:
        try:
            frames = codec.decode(packet)
        except av.FFmpegError as error:
            frames, failure, failures = [], error, failures + 1
        is_good = bool(frames and packet.size)
        if failure and ((is_good and has_begun) or failures > _MOST_PIECES):
            time = float((packet.pts or 0) * packet.time_base)
            raise OSError(failure.errno, f"its sound is damaged near {time:.1f} s ({failure.strerror})")
        if is_good:
            has_begun, failure, failures = True, None, 0
        yield from frames


def seek_audio(container: Any, stream: Any, time: Fraction) -> None:
    """In a file that was just opened, go to a little before `time`."""
    from ..ffmpeg import packets_of

    stamp = int((time - PRE_ROLL) / stream.time_base)
    # In these a seek lands inside a frame of sound, and the pieces that follow are given the times of whole frames.
    early = int(_RESYNC / stream.time_base) if container.format.name in ("mpeg", "mpegts") else 0
    if stamp - early > (stream.start_time or 0):
        container.seek(stamp - early, stream=stream)
        for packet in packets_of(stream) if early else ():
            if packet.pts is not None and packet.pts + (packet.duration or 0) >= stamp:
                break

"""A clip's sound as float samples."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import PipelineError
from .files import PathLike, failing_as, require_content, unreadable

Samples = np.ndarray[Any, np.dtype[Any]]
Seconds = Fraction | float
PRE_ROLL = Fraction(1, 5)
"""How much a decoder must hear before its output is right."""


@dataclass(frozen=True)
class AudioTrack:
    """The sound that goes with a source, in the pipeline's time."""

    path: Path
    start: Fraction | None = None
    """The file's own time stamp, in seconds, at time 0. None: wherever its sound starts."""
    length: Fraction | None = None
    loop: bool = False
    """After `length` the sound starts again, where otherwise it would end."""

    def cut(self, offset: Fraction, length: Fraction, loop: bool) -> AudioTrack:
        return dataclasses.replace(self, start=(self.start or 0) + offset, length=length, loop=loop)


def open_audio(track: AudioTrack) -> tuple[Any, Any, Fraction]:
    """PyAV's container and stream, and the file's time at time 0."""
    from .ffmpeg import open_input

    require_content(track.path)
    container = open_input(track.path)
    stream = container.streams.best("audio")
    if stream is None or not stream.codec_context or not stream.codec_context.sample_rate:
        container.close()
        raise unreadable(track.path, "it has no sound that can be decoded")
    return container, stream, (stream.start_time or 0) * stream.time_base if track.start is None else track.start


class AudioReader:
    """Samples for any range of time, silent where there is no sound. Cheapest when the ranges move forward."""

    def __init__(
        self, track: AudioTrack | PathLike, rate: int | None = None, layout: str | None = None, dtype: Any = np.float32
    ) -> None:
        """`rate` and `layout` (`mono`, `stereo`, ...) are the file's own unless given. `dtype` may be float64."""
        import av

        self.track = track if isinstance(track, AudioTrack) else AudioTrack(Path(track))
        self._container, self._stream, zero = open_audio(self.track)
        own = self._stream.codec_context.layout
        self.rate: int = rate or self._stream.codec_context.sample_rate
        # A layout with no names for its channels is taken as the usual one for that many.
        self.layout: str = layout or (f"{own.nb_channels}c" if own.name.endswith("channels") else own.name)
        self.channels: int = av.AudioLayout(self.layout).nb_channels
        self._zero = zero
        self._chunks: Iterator[tuple[int, Samples]] | None = None
        self._held: list[tuple[int, Samples]] = []
        self._held_from = 0
        self._is_used = False
        self._dtype = np.dtype(dtype)

    def read(self, start: Seconds, duration: Seconds) -> Samples:
        """An array of (samples, channels), in which full scale is 1."""
        first = round(start * self.rate)
        return self.samples(first, round((start + duration) * self.rate) - first)

    def samples(self, first: int, count: int) -> Samples:
        """Read `count` samples, from sample number `first` on."""
        result = np.zeros((count, self.channels), self._dtype)
        period = self.track.length * self.rate if self.track.length else None
        position, end = max(first, 0), first + count
        while position < end:
            lap = int((position + Fraction(1, 2)) // period) if period else 0
            if lap and not self.track.loop:
                break
            begin, stop = (round(lap * period), min(end, round((lap + 1) * period))) if period else (0, end)
            stop = max(stop, position + 1)
            with failing_as(PipelineError, self.track.path):
                self._fill(result[position - first : stop - first], position - begin)
            position = stop
        return result

    def close(self) -> None:
        self._chunks = None
        self._container.close()

    def _fill(self, target: Samples, first: int) -> None:
        end = first + len(target)
        heard = self._held[-1][0] if self._held else self._held_from
        if self._chunks is None or not self._held_from <= first <= heard + 5 * self.rate:
            self._chunks, self._held = self._decode(first), []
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

    def _decode(self, first: int) -> Iterator[tuple[int, Samples]]:
        """Chunks with their places. They join end to end, unless the time stamps show a real gap."""
        import av

        if self._is_used:  # not every format can seek back to its very first packet
            self._container.close()
            self._container, self._stream, _ = open_audio(self.track)
        self._is_used = True
        seek_audio(self._container, self._stream, self._zero + Fraction(first, self.rate))
        resampler, kind, place = None, None, None
        for frame in self._container.decode(self._stream):
            stamped = (
                None if frame.pts is None else round((frame.pts * self._stream.time_base - self._zero) * self.rate)
            )
            if place is None or (stamped is not None and abs(stamped - place) > self.rate // 50):
                place = stamped or 0
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("flt" if self._dtype == np.float32 else "dbl", self.layout, self.rate)
            assert resampler
            for part in resampler.resample(frame):
                yield place, part.to_ndarray().reshape(-1, self.channels)
                place += part.samples
        for part in resampler.resample(None) if resampler else ():
            yield place or 0, part.to_ndarray().reshape(-1, self.channels)


def seek_audio(container: Any, stream: Any, time: Fraction) -> None:
    """In a file that was just opened, go to a little before `time`."""
    stamp = int((time - PRE_ROLL) / stream.time_base)
    if stamp > (stream.start_time or 0):
        container.seek(stamp, stream=stream)


def read_audio(
    track: AudioTrack | PathLike, start: Seconds, duration: Seconds, rate: int | None = None
) -> tuple[Samples, int]:
    """Float32 (samples, channels) for a range in seconds, and their rate. For many ranges keep an `AudioReader`."""
    reader = AudioReader(track, rate)
    try:
        return reader.read(start, duration), reader.rate
    finally:
        reader.close()

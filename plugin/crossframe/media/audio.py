"""Any sound as float samples."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .files import PathLike
from .sound.decoder import Decoder
from .sound.layouts import channel_names
from .sound.sound import Sound
from .sound.stream import Cue, Samples, Stream
from .sound.track import AudioTrack as AudioTrack

Seconds = Fraction | float
_LONGEST_KEPT = 10
"""A loop of up to this many seconds is decoded once."""


class AudioReader:
    """Gives the samples of a `Sound` or a file for any range of time, with silence where there is no sound.

    Reading is cheapest when the ranges move forward. Call `close` at the end.
    """

    _waits = False

    def __init__(
        self,
        track: Sound | PathLike,
        rate: int | None = None,
        layout: str | None = None,
        dtype: Any = np.float32,
        *,
        repeatable: bool = False,
    ) -> None:
        """`rate` and `layout` (`mono`, `stereo`, ...) are the sound's own unless given. `dtype` may be float64.

        The samples that a decoder gives depend a little on where it started. With `repeatable`, a file's samples never
        depend on what was read before. An edited sound is always read in that way.
        """
        self.track = sound = track if isinstance(track, Sound) else AudioTrack(Path(track))
        own = sound._format()
        self.rate: int = rate or own.rate
        """Samples a second."""
        self.layout: str = layout or own.layout
        """FFmpeg's name for the layout of the channels."""
        self.channels: int = len(channel_names(self.layout))
        """The number of channels."""
        self._dtype = np.dtype(dtype)
        self._stream = (
            _Direct(sound, self.rate, self.layout, self._dtype)
            if isinstance(sound, AudioTrack) and not repeatable
            else sound._open_as(Cue(self.rate, waits=self._waits), self.layout)
        )

    def read(self, start: Seconds, duration: Seconds) -> Samples:
        """Read `duration` seconds from `start`, as an array of (samples, channels) in which full scale is 1."""
        first = round(start * self.rate)
        return self.samples(first, round((start + duration) * self.rate) - first)

    def samples(self, first: int, count: int) -> Samples:
        """Read `count` samples, from sample number `first` on."""
        return self._stream.samples(first, count).astype(self._dtype, copy=False)

    def close(self) -> None:
        """Close the sound's files."""
        self._stream.close()


class WaitingReader(AudioReader):
    """It raises `NotYet` for samples of a live sound that have yet to come."""

    _waits = True


class _Direct(Stream):
    """A track through one decoder, which seeks only when it must."""

    def __init__(self, track: AudioTrack, rate: int, layout: str, dtype: Any) -> None:
        super().__init__(len(channel_names(layout)))
        self._track, self._cue, self.dtype = track, Cue(rate), dtype
        self._decoder = Decoder(track.path, track._zero(), rate, layout, dtype)
        self._lap: Samples | None = None

    def fill(self, target: Samples, first: int) -> None:
        track = self._track
        for begins, low, high in track._laps(self._cue, first, first + len(target)):
            piece, skip = target[low - first : high - first], low - self._cue.sample(begins)
            if track.loop and track.length and track.length <= _LONGEST_KEPT:
                piece[...] = self._whole_lap(track.length)[skip : skip + len(piece)]
            else:
                self._decoder.fill(piece, skip)

    def _whole_lap(self, length: Fraction) -> Samples:
        if self._lap is None:
            lap = np.zeros((self._cue.sample(length) + 2, self.channels), self.dtype)  # laps are rounded at both ends
            self._decoder.fill(lap, 0)
            self._lap = lap
        return self._lap

    def close(self) -> None:
        self._lap = None
        self._decoder.close()


def read_audio(
    track: Sound | PathLike, start: Seconds, duration: Seconds, rate: int | None = None
) -> tuple[Samples, int]:
    """Read `duration` seconds of a sound or a file from `start`. Returns float32 (samples, channels), and their rate.

    To read many ranges, keep an `AudioReader`.
    """
    reader = AudioReader(track, rate)
    try:
        return reader.read(start, duration), reader.rate
    finally:
        reader.close()

"""`LiveSound`: the last seconds of what a live source has played."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any, SupportsIndex

import av
import numpy as np

from ..sound.layouts import SoundFormat
from ..sound.sound import LeftBehind, Sound
from ..sound.stream import Cue, NotYet, Samples, Stream, pieces
from .stamps import Stamps

RATE = 48_000
_KEPT = 20 * RATE
_SEAMLESS = RATE // 20
"""A stamp that is off by fewer samples is taken to follow the last, since stamps are rounded and they jitter."""
_OVERDUE = 0.75
"""Seconds after which sound that has not come counts as silence. MPEG-TS may send it a third of a second late."""


class LiveSound(Sound):
    """Samples are added in the source's time, and read in the pipeline's."""

    def __init__(self, layout: str, stamps: Stamps) -> None:
        self.zero: Fraction | None = None
        """The source's time at the pipeline's time 0."""
        self.has_ended = self.is_opened = False
        self._own, self._stamps = SoundFormat(RATE, layout), stamps
        self._ring = np.zeros((_KEPT, self._own.channels), np.float32)
        self._end, self._lock = 0, threading.Lock()
        self._resampler: tuple[object, Any] = None, None

    @property
    def duration(self) -> None:
        return None

    def _format(self) -> SoundFormat:
        return self._own

    def _open(self, cue: Cue) -> Stream:
        self.is_opened = True
        return _LiveStream(self, cue)

    def mastered(self, duration: Fraction | None, loudness: float | None, warn: Callable[[str], None]) -> Sound:
        """It stays untouched, as a file's track does. A limiter would have to wait for more of it."""
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return LeftBehind, (None,)

    def add(self, frame: Any, start: Fraction) -> None:
        """Put in one of PyAV's frames."""
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._resampler[0]:
            self._resampler = kind, av.AudioResampler("flt", self._own.layout, RATE, threads=1)
        frame.pts, first = None, round(start * RATE)
        for each in self._resampler[1].resample(frame):
            samples = np.nan_to_num(each.to_ndarray().reshape(-1, self._own.channels), posinf=0, neginf=0)
            with self._lock:
                first = self._end if abs(first - self._end) < _SEAMLESS else first
                gap = min(max(first - self._end, 0), _KEPT)
                block = np.concatenate([np.zeros((gap, self._own.channels), np.float32), samples])
                for _, skip, piece in pieces(block, first - gap, _KEPT) if len(block) else ():
                    self._ring[skip : skip + len(piece)] = piece
                first = self._end = first + len(samples)

    def samples(self, first: int, count: int, waits: bool) -> Samples:
        """In the pipeline's time. What is still to come is `NotYet` for a caller that `waits`, or else the latest."""
        result = np.zeros((count, self._own.channels), np.float32)
        if self.zero is None:
            return result
        first += round(self.zero * RATE)
        with self._lock:
            end, now = self._end, self._stamps.at(time.monotonic())
            if first + count > end and not self.has_ended:
                if waits and now < (first + count) / RATE + _OVERDUE:
                    raise NotYet
                first = end - count if not waits and now < end / RATE + _OVERDUE else first
            low, high = max(first, end - _KEPT), min(first + count, end)
            for _, skip, piece in pieces(result[low - first : high - first], low, _KEPT) if low < high else ():
                piece[...] = self._ring[skip : skip + len(piece)]
        return result


class _LiveStream(Stream):
    def __init__(self, sound: LiveSound, cue: Cue) -> None:
        super().__init__(sound._format().channels)
        self._sound, self._cue = sound, cue

    def fill(self, target: Samples, first: int) -> None:
        cue, first = self._cue, first - self._cue.sample(Fraction(0))
        if cue.rate == RATE:
            target[...] = self._sound.samples(first, len(target), cue.waits)
            return
        places = (first + np.arange(len(target))) * (RATE / cue.rate)
        low = int(np.floor(places[0]))
        around = self._sound.samples(low, int(places[-1]) - low + 2, cue.waits)
        for channel, values in enumerate(around.T):
            target[:, channel] = np.interp(places - low, np.arange(len(values)), values)

"""The plain edits: a trim, a mix, and changes of volume."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from .layouts import SoundFormat, channel_names, widest
from .recipe import Curve, Recipe
from .stream import CLICKLESS, FAR, Cue, Filter, Samples, Stream, earliest, fade

_KNOTS_A_SECOND = 200
"""How often a curve is evaluated. The gain runs straight from each knot to the next."""


@dataclass(frozen=True)
class Edit(Recipe):
    """A sound that is made from one other, and by default has its length and format."""

    sound: Recipe

    @property
    def duration(self) -> Fraction | None:
        return self.sound.duration

    def _format(self) -> SoundFormat:
        return self.sound._format()

    def _cut_edges(self) -> tuple[bool, bool]:
        return self.sound._cut_edges()


def cut_edges(sound: Recipe, start: Fraction, length: Fraction | None) -> tuple[bool, bool]:
    """`Recipe._cut_edges` for a stretch of a sound."""
    begin, end = sound._cut_edges()
    is_shorter = length is not None and (sound.duration is None or start + length < sound.duration)
    return start > 0 or (begin and start == 0), end or is_shorter


def soften(samples: Samples, first: int, cue: Cue, begin: Fraction | None, end: Fraction | None) -> None:
    """Fade in after one time and out before another, just enough not to click."""
    for edge, way in ((begin, 1), (end, -1)):
        if edge is not None:
            fade(samples, first, cue.sample(edge), cue.sample(edge + way * CLICKLESS))


class _Softened(Filter):
    def __init__(self, source: Stream, cue: Cue, begin: Fraction | None, end: Fraction | None) -> None:
        super().__init__(source, source.begin, source.end)
        self._edges = cue, begin, end

    def fill(self, target: Samples, first: int) -> None:
        super().fill(target, first)
        soften(target, first, *self._edges)


@dataclass(frozen=True)
class Trimmed(Edit):
    start: Fraction
    length: Fraction | None

    @property
    def duration(self) -> Fraction | None:
        return self.length

    def _open(self, cue: Cue) -> Stream:
        source = self.sound._open(cue.inner(-self.start))
        if self.start < 0:
            begin, end = self.sound._cut_edges()
            source = _Softened(source, cue, -self.start if begin else None, self.length if end else None)
        return Filter(source, cue.sample(Fraction(0)), cue.sample(self.length))

    def _cut_edges(self) -> tuple[bool, bool]:
        return cut_edges(self.sound, self.start, self.length) if self.start >= 0 else (False, False)

    def _file_time(self, time: Fraction) -> tuple[Path, Fraction] | None:
        return self.sound._file_time(self.start + time)


@dataclass(frozen=True)
class Until(Edit):
    end: Fraction

    def _open(self, cue: Cue) -> Stream:
        return self.sound._open(cue._replace(until=earliest(cue.until, cue.at + self.end)))


@dataclass(frozen=True)
class Mixed(Recipe):
    sounds: tuple[Recipe, ...]

    @property
    def duration(self) -> Fraction | None:
        known = [duration for sound in self.sounds if (duration := sound.duration) is not None]
        return max(known) if len(known) == len(self.sounds) else None

    def _format(self) -> SoundFormat:
        return widest(sound._format() for sound in self.sounds)

    def _open(self, cue: Cue) -> Stream:
        layout = self._format().layout
        ends = (it.duration if it.duration != self.duration and it._cut_edges()[1] else None for it in self.sounds)
        pairs = zip(self.sounds, ends, strict=True)
        return _Sum([_Softened(sound._open_as(cue, layout), cue, None, end) for sound, end in pairs])


class _Sum(Stream):
    def __init__(self, sources: list[Stream]) -> None:
        super().__init__(sources[0].channels)
        self._sources = sources

    def fill(self, target: Samples, first: int) -> None:
        for source in self._sources:
            target += source.samples(first, len(target))

    def close(self) -> None:
        for source in self._sources:
            source.close()


@dataclass(frozen=True)
class Shaped(Edit):
    volume: float | Curve
    pan: float | Curve
    fade_in: Fraction
    fade_out: Fraction

    def _format(self) -> SoundFormat:
        format = self.sound._format()
        return format._replace(layout="stereo") if self.pan and format.channels == 1 else format

    def _open(self, cue: Cue) -> Stream:
        return _Gain(self, cue)


class _Gain(Filter):
    def __init__(self, shaped: Shaped, cue: Cue) -> None:
        layout, zero = shaped._format().layout, Fraction(0)
        super().__init__(shaped.sound._open_as(cue, layout), cue.sample(zero), cue.sample(shaped.duration))
        self._shaped, self._rate = shaped, cue.rate
        self._sides = [_side(name) for name in channel_names(layout)]
        self._fades = [(self.begin, cue.sample(shaped.fade_in))]
        end = earliest(shaped.duration, None if cue.until is None else cue.until - cue.at)
        if end is not None:
            self._fades.append((cue.sample(end), cue.sample(end - shaped.fade_out)))
        self.end = min(self.end, cue.sample(end) if shaped.fade_out else FAR)

    def fill(self, target: Samples, first: int) -> None:
        super().fill(target, first)
        target *= self._values(self._shaped.volume, first, len(target))[:, None]
        if self._shaped.pan:
            pan = self._values(self._shaped.pan, first, len(target))
            for channel, side in enumerate(self._sides):
                target[:, channel] *= np.sin((1 + side * pan).clip(0, 1) * (np.pi / 2))
        for silent, full in self._fades:
            fade(target, first, silent, full)

    def _values(self, curve: float | Curve, first: int, count: int) -> Samples:
        """One value for each sample, or one for all."""
        if not callable(curve):
            return np.array([curve])
        step, first = max(self._rate // _KNOTS_A_SECOND, 1), first - self.begin
        knots = range(first // step * step, first + count + step, step)
        return np.interp(np.arange(first, first + count), knots, [curve(knot / self._rate) for knot in knots])


def _side(channel: str) -> int:
    """-1 for a channel on the left, 1 for one on the right, and 0 for the centre and the bass."""
    return {"L": -1, "R": 1}.get(channel.removesuffix("C")[-1:], 0)

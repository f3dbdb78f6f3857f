"""Sounds one after another, with crossfades where they overlap and no click where they are cut."""

from __future__ import annotations

import bisect
import itertools
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from .layouts import SoundFormat, widest
from .recipe import Recipe
from .stream import CLICKLESS, Cue, Recent, Samples, Stream, earliest, fade

_MOST_OPEN = 4


class _Span(NamedTuple):
    """When a part is on, whether or not it has sound for that long."""

    sound: Recipe | None
    at: Fraction
    end: Fraction | None


class _Heard(NamedTuple):
    """A part that has sound. Each fade is its silent sample, its full one, and whether it is of equal power."""

    sound: Recipe
    cue: Cue
    begin: int
    end: int
    fades: list[tuple[int, int, bool]]


@dataclass(frozen=True)
class Joined(Recipe):
    parts: tuple[tuple[Recipe | None, Fraction, Fraction | None], ...]
    length: Fraction | None

    @property
    def duration(self) -> Fraction | None:
        return self._spans[-1].end if self.length is None else self.length

    @cached_property
    def _spans(self) -> list[_Span]:
        spans = []
        for (sound, at, length), following in zip(self.parts, [*(p[1] for p in self.parts[1:]), None], strict=True):
            end = following if length is None else at + length
            is_cut = end is not None and following is not None and following < end < following + CLICKLESS
            spans.append(_Span(sound, at, following if is_cut else end))
        return spans

    def _format(self) -> SoundFormat:
        return widest(sound._format() for sound, _, _ in self.parts if sound)

    def _open(self, cue: Cue) -> Stream:
        spans = self._spans
        around = zip([None, *spans], spans, [*spans[1:], None], strict=False)
        heard = [self._heard(cue, span.sound, before, span, after) for before, span, after in around if span.sound]
        return _Parts(heard, self._format(), cue, self.duration)

    def _heard(self, cue: Cue, sound: Recipe, before: _Span | None, span: _Span, after: _Span | None) -> _Heard:
        at, end, fades = span.at, earliest(span.end, _own_end(span), self.duration), []
        if before and before.end is not None and before.end > at:
            fades.append((at, before.end, True))
        elif at > 0 and not _goes_on(before, span, cue):
            fades.append((at, at + CLICKLESS, False))
        crossfades = False
        if after and span.end is not None and span.end > after.at:
            fades.append((span.end, after.at, True))
            crossfades = end == span.end
        if end is not None and end != self.duration and not crossfades and not _goes_on(span, after, cue):
            fades.append((end, end - CLICKLESS, False))
        in_samples = [(cue.sample(silent), cue.sample(full), equal_power) for silent, full, equal_power in fades]
        return _Heard(sound, cue.inner(at), cue.sample(at), cue.sample(end), in_samples)


def _own_end(span: _Span) -> Fraction | None:
    return None if not span.sound or span.sound.duration is None else span.at + span.sound.duration


def _goes_on(a: _Span | None, b: _Span | None, cue: Cue) -> bool:
    """Whether `b` plays the same file from the very sample at which `a` leaves it."""
    if not (a and b and a.sound and b.sound) or a.end != b.at or earliest(a.end, _own_end(a)) != a.end:
        return False
    half = Fraction(1, 2 * cue.rate)
    last, first = a.sound._file_time(b.at - a.at - half), b.sound._file_time(half)
    if not last or not first or last[0] != first[0]:
        return False
    return cue.sample(b.at - half - last[1]) == cue.sample(b.at + half - first[1])


class _Parts(Stream):
    def __init__(self, parts: list[_Heard], format: SoundFormat, cue: Cue, duration: Fraction | None) -> None:
        super().__init__(format.channels, cue.sample(Fraction(0)), cue.sample(duration))
        self._parts, self._near = parts, cue.rate
        self._begins = [part.begin for part in parts]
        self._latest_ends = list(itertools.accumulate((part.end for part in parts), max))
        self._open = Recent(lambda number: parts[number].sound._open_as(parts[number].cue, format.layout), _MOST_OPEN)

    def fill(self, target: Samples, first: int) -> None:
        end = first + len(target)
        for number in self._within(first, end):
            part = self._parts[number]
            low, high = max(first, part.begin), min(end, part.end)
            if low < high:
                samples = self._open.get(number).samples(low, high - low)
                for silent, full, equal_power in part.fades:
                    fade(samples, low, silent, full, equal_power=equal_power)
                target[low - first : high - first] += samples
        self._open.close(but=self._within(first - self._near, end + self._near).__contains__)

    def _within(self, first: int, end: int) -> range:
        return range(bisect.bisect_right(self._latest_ends, first), bisect.bisect_left(self._begins, end))

    def close(self) -> None:
        self._open.close()

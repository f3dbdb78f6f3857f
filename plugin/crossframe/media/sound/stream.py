"""`Stream`: an opened sound, which gives any range of its samples. `Cue` says where in time it lies."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

Samples = np.ndarray[Any, np.dtype[Any]]
"""(samples, channels), in which full scale is 1."""
FAR = 2**62
"""A sample number that is never reached."""
CLICKLESS = Fraction(1, 250)
"""Seconds of a fade that is too short to hear and long enough to hide a cut."""
LIVE_BLOCK = 1024
"""Samples. A block of a live sound cannot be given until all of it has come."""


class NotYet(Exception):
    """Some of the samples are of a live sound, and will come soon. They can be asked for again."""


class Cue(NamedTuple):
    """How a sound is to be played. Times stay exact through every edit, so each is rounded to a sample only once."""

    rate: int
    at: Fraction = Fraction(0)
    """Where the sound's time 0 lies, in the stream's seconds."""
    until: Fraction | None = None
    """When the render ends, in the stream's seconds. A fade out ends no later."""
    waits: bool = False
    """The reader can take `NotYet`. Any other gets the latest of a live sound in place of what has yet to come."""

    def sample(self, time: Fraction | None) -> int:
        """The stream's sample at one of the sound's own times. None is never."""
        return FAR if time is None else math.floor((self.at + time) * self.rate + Fraction(1, 2))

    def inner(self, at: Fraction) -> Cue:
        """For a sound within this one, whose time 0 is at `at`."""
        return self._replace(at=self.at + at)


def earliest(*times: Fraction | None) -> Fraction | None:
    return min((time for time in times if time is not None), default=None)


class Stream:
    """Silent outside the samples from `begin` to `end`. What it gives never depends on what was read before."""

    dtype: Any = np.float32

    def __init__(self, channels: int, begin: int = -FAR, end: int = FAR) -> None:
        self.channels, self.begin, self.end = channels, begin, end

    def samples(self, first: int, count: int) -> Samples:
        """An array that is the caller's own."""
        result = np.zeros((count, self.channels), self.dtype)
        low, high = max(first, self.begin), min(first + count, self.end)
        if low < high:
            self.fill(result[low - first : high - first], low)
        return result

    def fill(self, target: Samples, first: int) -> None:
        """Put the samples from `first` on, all between `begin` and `end`, into an array of zeros."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class Filter(Stream):
    """A stream that is made from one other. By itself it only silences what lies outside its range."""

    def __init__(self, source: Stream, begin: int = -FAR, end: int = FAR) -> None:
        super().__init__(source.channels, begin, end)
        self.source = source

    def fill(self, target: Samples, first: int) -> None:
        target[...] = self.source.samples(first, len(target))

    def close(self) -> None:
        self.source.close()


def pieces(target: Samples, first: int, size: int) -> list[tuple[int, int, Samples]]:
    """Split `target` along a grid of blocks: each block's number, where in it the piece starts, and the piece."""
    numbers = range(first // size, (first + len(target) - 1) // size + 1)
    return [(n, max(first - n * size, 0), target[max(n * size - first, 0) : (n + 1) * size - first]) for n in numbers]


def fade(samples: Samples, first: int, silent: int, full: int, *, equal_power: bool = False) -> None:
    """Fade in from the sample `silent` to `full`, or out if `full` comes first. `samples` start at `first`."""
    low, high = (first, min(first + len(samples), full)) if silent < full else (max(first, full), first + len(samples))
    if silent != full and low < high:
        gain = ((np.arange(low - silent, high - silent) + 0.5) / (full - silent)).clip(0, 1)
        samples[low - first : high - first] *= (np.sin(gain * (np.pi / 2)) if equal_power else gain)[:, None]


def blend(a: Samples, b: Samples) -> Samples:
    """From `a` to `b` over their length. Where they are equal, so is the result, exactly."""
    return a + _rise(*a.shape) * (b - a)


@functools.lru_cache(16)
def _rise(count: int, channels: int) -> Samples:
    weight = np.sin((np.arange(count) + 0.5) * (np.pi / 2 / count)) ** 2
    return weight.astype(np.float32)[:, None].repeat(channels, axis=1)


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)


class Recent(Generic[C]):
    """The few numbered things that were used last. The others are closed, and made again if they are wanted."""

    def __init__(self, make: Callable[[int], C], most: int) -> None:
        self._make, self._most = make, most
        self._kept: dict[int, C] = {}

    def get(self, number: int) -> C:
        self._kept[number] = found = self._kept.pop(number) if number in self._kept else self._make(number)
        if len(self._kept) > self._most:
            self._kept.pop(next(iter(self._kept))).close()
        return found

    def close(self, but: Callable[[int], bool] = lambda number: False) -> None:
        for number in [number for number in self._kept if not but(number)]:
            self._kept.pop(number).close()

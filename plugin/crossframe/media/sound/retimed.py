"""A change of speed that keeps the pitch, by WSOLA: short grains of the input, each placed to fit the one before."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .edits import Edit
from .recipe import Curve
from .stream import CLICKLESS, Cue, Filter, Samples, blend, fade, pieces

_HOP = 0.016
"""Seconds from the middle of one grain to that of the next. A grain is twice as long."""
_REACH = 0.010
"""Seconds by which a grain may leave its ideal place."""
_STEP = 0.0005
"""Seconds over which a slope is measured."""
_STANDSTILL = 1 / 128
"""A slower speed is silent."""


@dataclass(frozen=True)
class Retimed(Edit):
    source_time: Curve
    length: Fraction | None

    @property
    def duration(self) -> Fraction | None:
        return self.length

    def _open(self, cue: Cue) -> Filter:
        return _Grains(self, cue)


class _Grain(NamedTuple):
    middle: int
    """In the input's samples."""
    direction: int
    """1 forwards, -1 backwards and 0 for silence."""
    is_exact: bool = False
    """The speed is 1 or -1, so the grain is at its ideal place."""


class _Grains(Filter):
    def __init__(self, retimed: Retimed, cue: Cue) -> None:
        own = Cue(cue.rate, waits=cue.waits)
        super().__init__(retimed.sound._open(own), cue.sample(Fraction(0)), cue.sample(retimed.length))
        self._source_time, self._rate = retimed.source_time, cue.rate
        self._hop, self._reach = math.ceil(_HOP * cue.rate), round(_REACH * cue.rate)
        self._last_time = math.inf if retimed.length is None else float(retimed.length) - 3 * _STEP
        self._source_end, self._edge = own.sample(retimed.sound.duration), own.sample(CLICKLESS)
        self._chain: list[_Grain] = []
        """Each grain depends on the one before, so they are always chosen from the first on."""

    def fill(self, target: Samples, first: int) -> None:
        hop, following = self._hop, None
        for number, skip, piece in pieces(target, first - self.begin, hop):
            current = self._samples_of(number) if following is None else following
            following = self._samples_of(number + 1)
            piece[...] = blend(current[hop:], following[:hop])[skip : skip + len(piece)]

    def _samples_of(self, number: int) -> Samples:
        while len(self._chain) <= number:
            self._chain.append(self._next_grain())
        grain = self._chain[number]
        if not grain.direction:
            return np.zeros((2 * self._hop, self.channels), np.float32)
        first = grain.middle - self._hop
        samples = self.source.samples(first, 2 * self._hop)
        if not grain.is_exact:  # the input's ends may fall in the middle of the output
            fade(samples, first, 0, self._edge)
            fade(samples, first, self._source_end, self._source_end - self._edge)
        return samples[:: grain.direction]

    def _next_grain(self) -> _Grain:
        time, slope = self._mapped(len(self._chain) * self._hop / self._rate)
        if not (math.isfinite(time) and abs(slope) >= _STANDSTILL):
            return _Grain(0, 0)
        # A place halfway between two samples must go the same way for each grain, whatever its rounding error.
        ideal, direction = math.floor(time * self._rate + 0.5001), 1 if slope > 0 else -1
        if abs(abs(slope) - 1) < 1e-6:
            return _Grain(ideal, direction, is_exact=True)
        if not self._chain or self._chain[-1].direction != direction:
            return _Grain(ideal, direction)
        return _Grain(self._most_like(self._chain[-1].middle + direction * self._hop, ideal), direction)

    def _mapped(self, time: float) -> tuple[float, float]:
        """The input's time and the speed. The map is asked only for times within the sound, and may jump."""
        inside = max(min(time, self._last_time), _STEP)
        times = [self._source_time(inside + step * _STEP) for step in (-1, 0, 1, 2)]
        slope = sorted(b - a for a, b in itertools.pairwise(times))[1] / _STEP
        return times[1] + slope * (time - inside), slope

    def _most_like(self, natural: int, ideal: int) -> int:
        """The place near `ideal` whose sound is most like that at `natural`, where the last grain would go on."""
        hop, reach = self._hop, self._reach
        wanted = self.source.samples(natural - hop, 2 * hop).T
        if not wanted.any():
            return ideal
        if abs(natural - ideal) <= reach:
            return natural
        around = self.source.samples(ideal - hop - reach, 2 * (hop + reach)).T.copy()
        size = -(-around.shape[1] // 512) * 512
        product = (np.fft.rfft(around, size) * np.fft.rfft(wanted, size).conj()).sum(axis=0)
        likeness = np.fft.irfft(product, size)[: 2 * reach + 1]
        energy = np.r_[0, np.square(around, dtype=np.float64).sum(axis=0).cumsum()]
        scores = likeness / np.sqrt(energy[2 * hop :] - energy[: -2 * hop] + 1e-4 * energy[-1] + 1e-30)
        return ideal - reach + int(scores.argmax()) if scores.max() > 0 else ideal

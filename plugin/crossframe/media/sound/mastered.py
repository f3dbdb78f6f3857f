"""A sound made ready for a file: one gain for its loudness, and a limiter for its peaks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from .edits import Edit
from .loudness import measure
from .stream import LIVE_BLOCK, Cue, Filter, Samples, Stream, earliest, pieces

_CEILING = 10 ** (-1 / 20)
"""With a loudness, peaks stay 1 dB below full scale, which leaves an encoder some room."""
_LOOK_AHEAD = 0.02
"""Seconds over which the gain falls before a peak, and rises after it."""
_MOST_MISSED = 0.5
"""In LU."""
_TOO_LOUD = "the sound passes full scale, so its peaks are limited. Lower a `sound` node's `volume`, or set `loudness`."


@dataclass(frozen=True)
class Mastered(Edit):
    length: Fraction | None
    """That of the file, which may go on after the sound has ended."""
    loudness: float | None
    warn: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.loudness is not None and self.sound.duration is None:
            raise ValueError("the loudness of an endless sound cannot be measured")

    def _open(self, cue: Cue) -> Stream:
        return self._open_as(cue, self._format().layout)

    def _open_as(self, cue: Cue, layout: str) -> Stream:
        """The layout changes first, since that changes both loudness and peaks."""
        source = self.sound._open_as(cue, layout)
        if self.loudness is None:
            return _Limiter(source, cue, 1.0, 1.0, lambda: self.warn(_TOO_LOUD))
        try:
            return self._at_loudness(source, cue, layout, self.loudness)
        except BaseException:
            source.close()
            raise

    def _at_loudness(self, source: Stream, cue: Cue, layout: str, target: float) -> Stream:
        assert self.duration is not None
        span = cue.sample(Fraction(0)), cue.sample(earliest(self.length, self.duration + 1))
        found, peak = measure(source, cue.rate, layout, *span)
        if found is None and peak:
            self.warn("the sound is too quiet or too short to measure, so `loudness` leaves it as it is.")
        gain = 1.0 if found is None else 10 ** ((target - found) / 20)
        limiter = _Limiter(source, cue, gain, _CEILING)
        if found is not None and peak * gain > _CEILING:
            reached, _ = measure(limiter, cue.rate, layout, *span)
            if reached is not None and reached < target - _MOST_MISSED:
                cause = f"the sound reaches {reached:.1f} LUFS, not {target:g}, since its peaks had to be limited"
                self.warn(f"{cause}. Set a lower `loudness`.")
        return limiter


class _Limiter(Filter):
    """The gain at a sample follows from the samples around it alone, and is worked out on a fixed grid of blocks."""

    def __init__(
        self, source: Stream, cue: Cue, gain: float, ceiling: float, on_limit: Callable[[], None] | None = None
    ) -> None:
        super().__init__(source)
        self._rate, self._gain, self._ceiling, self._on_limit = cue.rate, gain, ceiling, on_limit
        self._size = LIVE_BLOCK if cue.waits else cue.rate
        self._block = functools.lru_cache(2)(self._limited)

    def fill(self, target: Samples, first: int) -> None:
        for number, skip, piece in pieces(target, first, self._size):
            piece[...] = self._block(number)[skip : skip + len(piece)]

    def _limited(self, number: int) -> Samples:
        quarter = max(round(_LOOK_AHEAD * self._rate / 4), 1)
        margin = 4 * quarter
        samples = self.source.samples(number * self._size - margin, self._size + 2 * margin)
        samples *= self._gain
        if (peak := np.abs(samples).max()) > self._ceiling:
            from scipy.ndimage import minimum_filter1d, uniform_filter1d

            if self._on_limit and peak > 1.001 * self._ceiling:
                self._on_limit()
            gain = self._ceiling / np.abs(samples).max(axis=1).astype(np.float64).clip(self._ceiling)
            # The smoothing reaches no further than the minimum does, so no peak gets more gain than it may have.
            gain = minimum_filter1d(gain, 4 * quarter + 1)
            samples *= uniform_filter1d(uniform_filter1d(gain, 2 * quarter + 1), 2 * quarter + 1)[:, None]
            samples.clip(-self._ceiling, self._ceiling, out=samples)
        return samples[margin:-margin]

    def close(self) -> None:
        self._block.cache_clear()
        super().close()

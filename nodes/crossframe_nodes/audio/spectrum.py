"""`spectrum`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat, PlainValidator, WithJsonSchema

from crossframe import Array, ArrayType, Frame, Node, NodeContext, Params, Source

from .._position import IN_SECONDS
from .._sounds import NO_SOUND, refuse_picture_keys

_MOST_BANDS = 1024
_LOWEST, _HIGHEST = 40, 16_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = Fraction(85, 1000), Fraction(1)
"""Seconds. The shortest still tells frequencies apart that differ by 25 Hz."""
_RELEASES_HEARD = 7
"""After this many times `release`, a value has fallen below a thousandth, and is forgotten."""
Bands = tuple[tuple[float, float], ...]


def _bands(value: Any) -> Bands:
    if str(value).isdecimal() and 1 <= int(value) <= _MOST_BANDS:
        return tuple(pairwise(np.geomspace(_LOWEST, _HIGHEST, int(value) + 1).tolist()))
    try:
        bands = tuple((float(low), float(high)) for low, high in (band for band in value if not isinstance(band, str)))
    except (TypeError, ValueError):
        bands = ()
    if not 1 <= len(bands) <= _MOST_BANDS or len(bands) != len(value):
        raise ValueError(f"expected a count from 1 to {_MOST_BANDS}, or a list in Hz such as [[30, 120], [2000, 8000]]")
    for low, high in bands:
        if not 0 <= low < high < math.inf:
            raise ValueError(f"a band goes from a lower frequency to a higher one, unlike [{low:g}, {high:g}]")
    return bands


class SpectrumParams(Params):
    bands: Annotated[Bands, PlainValidator(_bands), WithJsonSchema({"type": ["integer", "array"]})] = (
        (20, 250),
        (250, 4000),
        (4000, 20_000),
    )
    """A list of [low, high] in Hz, or a count of bands from 40 Hz to 16 kHz that each span the same ratio."""
    release: Annotated[FiniteFloat, Field(ge=0, le=10), IN_SECONDS] = 0.0
    """Values rise at once, and take this many seconds to fall to 37%."""


class Spectrum(Node[SpectrumParams], type="spectrum"):
    """Measure a sound's level and frequency bands at each frame.

    The input is a sound, or a picture that has one. The outputs are `level` and `bands`, and a sine wave measures as
    its amplitude.

    Example:
        nodes:
          song:  {type: read, path: song.wav}
          beat:  {type: spectrum, input: song, bands: [[30, 120]], release: 0.2}
          disc:  {type: shape, shape: ellipse, height: 40%}
          pulse: {type: transform, input: disc, scale: {expr: "1 + beat.bands[0]"}}
    """

    side = "host"
    takes_sound = True
    listens_to = (0,)

    def describe(self, ctx: NodeContext) -> dict[str, ArrayType]:
        refuse_picture_keys(ctx)
        self._sound = sound = ctx.inputs[0].tags.get("audio")
        if not sound:
            raise ctx.link_error(0, "has no sound", fix=NO_SOUND)
        self.source = Source(details={"audio": sound})
        tags = {"audio": sound}
        return {"level": ArrayType((), tags=tags), "bands": ArrayType((len(self.params.bands),), tags=tags)}

    def setup(self, ctx: NodeContext) -> None:
        from crossframe.media import AudioReader

        self._timeline = timeline = ctx.timeline
        self._reader = reader = ctx.own(AudioReader(self._sound.until(timeline.duration), repeatable=True))
        size = max(round(min(max(1 / timeline.fps, _SHORTEST_WINDOW), _LONGEST_WINDOW) * reader.rate), 4)
        self._window = np.hanning(size + 1)[:-1]
        self._edges = np.array(self.params.bands).T * size / reader.rate + 0.5
        """Where each band begins and ends, in bins. A bin is shared among the bands that it overlaps."""
        self._earlier = math.ceil(_RELEASES_HEARD * self.params.release * timeline.fps)
        self._measured = functools.lru_cache(2 * self._earlier + 2)(self._measure)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Array]) -> None:
        shift = float(frame.time - self._timeline.time(frame.index))  # a caller may choose a frame's time
        indices = range(max(frame.index - self._earlier, 0), frame.index + 1)
        rows = np.array([self._measured(index, shift) for index in indices])
        ages, values = rows[-1, 0] - rows[:, :1], rows[:, 1:]
        values = (values * np.exp(-ages / (self.params.release or 1))).max(axis=0)
        outputs[0][...], outputs[1][...] = values[0], values[1:]

    def _measure(self, index: int, shift: float) -> Array:
        """A frame's time, its level and its bands. Each is that of the channel in which it is highest."""
        reader, window, size = self._reader, self._window, len(self._window)
        start, end = (self._timeline.time(each) + Fraction(shift) for each in (index, index + 1))
        first, stop = round(start * reader.rate), round(end * reader.rate)
        own = reader.samples(first, max(stop - first, 1))
        level = 2 * np.square(own, dtype=np.float64).mean(axis=0).max()
        around = reader.samples((first + stop - size) // 2, size).T
        power = np.abs(np.fft.rfft(around * window)) ** 2 * (4 / (size * np.square(window).sum()))
        below = [np.interp(self._edges, np.arange(len(row) + 1), np.r_[0, row.cumsum()]) for row in power]
        bands = np.max([high - low for low, high in below], axis=0).clip(0)
        return np.r_[float(start), np.sqrt(level), np.sqrt(bands)]

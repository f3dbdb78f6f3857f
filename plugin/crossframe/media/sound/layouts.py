"""Rates and channel layouts, and going from one layout to another."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .stream import Filter, Samples, Stream


class SoundFormat(NamedTuple):
    rate: int
    layout: str
    is_deep: bool = False
    """A source holds more than 16 bits without loss."""

    @property
    def channels(self) -> int:
        return len(channel_names(self.layout))


@functools.cache
def channel_names(layout: str) -> tuple[str, ...]:
    """FFmpeg's names, such as FL and FR."""
    import av

    return tuple(channel.name for channel in av.AudioLayout(layout).channels)


def usual_layout(layout: Any) -> str:
    """The name of one of PyAV's layouts. One with no names for its channels is taken as the usual one for that many."""
    return f"{layout.nb_channels}c" if layout.name.endswith("channels") else layout.name


def widest(formats: Iterable[SoundFormat]) -> SoundFormat:
    """The format that loses nothing of any of these."""
    rates, layouts, depths = zip(*formats, strict=True)
    return SoundFormat(max(rates), max(layouts, key=lambda layout: len(channel_names(layout))), any(depths))


def remixed(stream: Stream, have: str, want: str) -> Stream:
    return stream if channel_names(have) == channel_names(want) else _Remix(stream, _weights(have, want))


@functools.cache
def _weights(have: str, want: str) -> Samples:
    """A row for each channel of `have`. Mono goes to left and right as it is, and the rest as FFmpeg mixes it."""
    import av

    ours, theirs = channel_names(have), channel_names(want)
    if len(ours) == 1 and {"FL", "FR"} <= set(theirs):
        return np.array([[name in ("FL", "FR") for name in theirs]], np.float32)
    frame = av.AudioFrame.from_ndarray(np.eye(len(ours), dtype=np.float32).reshape(1, -1), "flt", have)
    frame.sample_rate = 48_000
    try:
        (mixed,) = av.AudioResampler("flt", want, threads=1).resample(frame)
    except av.FFmpegError:  # it has no rule for a lopsided layout
        return np.eye(len(ours), len(theirs), dtype=np.float32)
    return mixed.to_ndarray().reshape(len(ours), len(theirs))


class _Remix(Filter):
    def __init__(self, source: Stream, weights: Samples) -> None:
        super().__init__(source, source.begin, source.end)
        self.channels, self._weights = weights.shape[1], weights

    def fill(self, target: Samples, first: int) -> None:
        samples = self.source.samples(first, len(target))
        # A matrix product would round differently for ranges of different lengths.
        for ours, theirs in np.argwhere(self._weights):
            target[:, theirs] += self._weights[ours, theirs] * samples[:, ours]

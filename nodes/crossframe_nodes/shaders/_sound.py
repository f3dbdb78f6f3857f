"""A sound as the pictures that shaders expect."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crossframe import FORMATS, CrossframeWarning, Frame, Image, NodeContext
from crossframe.gl import Texture

from ._feeds import Feed

if TYPE_CHECKING:
    from crossframe.media import AudioReader, Sound

Rows = np.ndarray[Any, Any]
Layout = Literal["wave", "spectrum", "shadertoy"]
RATE = 44100
_WINDOW = 2048


class SoundFeed(Feed):
    """The sound up to the end of each frame. Rows count from the bottom.

    `wave`: a row for each of two channels, centred on 0.5. `spectrum`: the same rows, in which a full-scale sine is 1.
    `shadertoy`: mono; the lower half of the spectrum from -100 to -30 dB, and above it the wave.
    """

    def __init__(self, ctx: NodeContext, sound: Sound | None, layout: Layout, width: int = 512) -> None:
        from crossframe.media import AudioReader

        self.image = Image(width, 2, FORMATS["r32f"], "data")
        self._layout, self._timeline = layout, ctx.timeline
        self._texture = ctx.own(Texture(ctx.gl, self.image))
        self._reader: AudioReader | None = None
        self._made_for: Frame | None = None
        if sound is None:
            warnings.warn(
                f"node '{ctx.name}': the shader listens to sound, and its inputs have none: it hears silence",
                CrossframeWarning,
                stacklevel=1,
            )
        else:
            self._reader = ctx.own(AudioReader(sound.until(ctx.timeline.duration), RATE, repeatable=True))

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Texture:
        if frame is not self._made_for:
            self._made_for = frame
            length = self._timeline.time(frame.index + 1) - self._timeline.time(frame.index)
            self._texture.write(self._rows(frame.time, frame.time + length)[::-1])
        return self._texture

    def _rows(self, start: Fraction, end: Fraction) -> Rows:
        width = self.image.width
        if self._layout == "wave":
            return 0.5 + 0.5 * _peaks(self._hear(end, max(round((end - start) * RATE), 1)), width)
        samples = self._hear(end, _WINDOW)
        if self._layout == "spectrum":
            window = np.hanning(_WINDOW)
            return _peaks(np.abs(np.fft.rfft(samples * window))[:, :-1] * (2 / window.sum()), width)
        mono = samples.mean(axis=0)
        magnitudes = np.abs(np.fft.rfft(mono * np.blackman(_WINDOW)))[:width] / _WINDOW
        decibels = 20 * np.log10(np.maximum(magnitudes, 1e-9))
        return np.stack([(decibels + 100) / 70, 0.5 + 0.5 * mono[-width:]]).clip(0, 1)

    def _hear(self, end: Fraction, count: int) -> Rows:
        """The last samples before `end`, as a left and a right row."""
        if self._reader is None:
            return np.zeros((2, count), np.float32)
        samples = self._reader.samples(round(end * RATE) - count, count)
        return samples.T[[0, min(1, self._reader.channels - 1)]]


def _peaks(rows: Rows, width: int) -> Rows:
    """Each of `width` columns takes the value farthest from 0 in its share of a row."""
    starts = np.arange(width) * rows.shape[1] // width
    high, low = np.maximum.reduceat(rows, starts, axis=1), np.minimum.reduceat(rows, starts, axis=1)
    return np.where(high >= -low, high, low)

"""Integrated loudness, as ITU-R BS.1770 defines it."""

from __future__ import annotations

import math

import numpy as np

from .layouts import channel_names
from .stream import Stream

_SURROUND = ("BL", "BR", "BC", "SL", "SR", "SDL", "SDR", "TBL", "TBC", "TBR")
_OFFSET = -0.691
"""What makes a sine of 997 Hz read as its own level."""
_SILENCE = 10 ** ((-70 - _OFFSET) / 10)


def measure(stream: Stream, rate: int, layout: str, first: int, end: int) -> tuple[float | None, float]:
    """The loudness in LUFS of the samples from `first` to `end`, or None for silence, and their highest peak."""
    from scipy.signal import sosfilt

    weights = [0 if name.startswith("LFE") else 1.41 if name in _SURROUND else 1 for name in channel_names(layout)]
    sections, state = _k_weighting(rate), np.zeros((2, stream.channels, 2))
    step, peak, tenths = max(round(rate / 10), 1), 0.0, []
    for position in range(first, end, 10 * step):
        samples = stream.samples(position, min(10 * step, end - position))
        peak = max(peak, float(np.abs(samples).max()))
        # The constant is filtered out. It keeps the state from dying away into denormal numbers, which are slow.
        filtered, state = sosfilt(sections, samples.T.astype(np.float64) + 1e-20, zi=state)
        power = np.einsum("c,cn,cn->n", weights, filtered, filtered)
        tenths.extend(power[: len(power) // step * step].reshape(-1, step).mean(axis=1))
    if not tenths:
        return None, peak
    blocks = np.lib.stride_tricks.sliding_window_view(tenths, min(4, len(tenths))).mean(axis=1)
    blocks = blocks[blocks > _SILENCE]
    if not len(blocks):
        return None, peak
    return _OFFSET + 10 * math.log10(blocks[blocks > blocks.mean() / 10].mean()), peak


def _k_weighting(rate: int) -> list[list[float]]:
    """The standard's shelf and high pass, as second-order sections for any rate."""

    def poles(frequency: float, quality: float) -> tuple[float, float, list[float]]:
        k = math.tan(math.pi * min(frequency / rate, 0.49))
        scale = 1 + k / quality + k * k
        return k, scale, [1, 2 * (k * k - 1) / scale, (1 - k / quality + k * k) / scale]

    quality, high = 0.7071752369554196, 10 ** (3.999843853973347 / 20)
    k, scale, shelf_poles = poles(1681.974450955533, quality)
    band = high**0.4996667741545416 * k / quality
    shelf_zeros = [(high + band + k * k) / scale, 2 * (k * k - high) / scale, (high - band + k * k) / scale]
    return [[*shelf_zeros, *shelf_poles], [1, -2, 1, *poles(38.13547087602444, 0.5003270373238773)[2]]]

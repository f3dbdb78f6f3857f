"""Convolution through the FFT, with the kernel's spectrum kept from frame to frame."""

from __future__ import annotations

from collections.abc import Sequence

from crossframe import Array, namespace


def padded_shape(like: Array, shape: Sequence[int]) -> tuple[int, ...]:
    """The smallest shape, at least this one, that the FFT of `like`'s library is quick at."""
    return tuple(namespace(like, scipy="fft").next_fast_len(side, real=True) for side in shape)


def convolve(planes: Array, spectrum: Array, shape: tuple[int, ...]) -> Array:
    """The circular convolution of (channels, height, width), filled up with zeros to `shape`."""
    fft = namespace(planes, scipy="fft")
    product = fft.rfft2(planes, shape)
    product *= spectrum
    return fft.irfft2(product, shape, overwrite_x=True)

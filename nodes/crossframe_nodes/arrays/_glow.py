"""The glow of `bloom`: its three Gaussians, and two ways of adding it on a GPU."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from crossframe import Array, namespace

from ._fft import convolve, padded_shape
from ._kernels import Kernels

_WIDTHS = (1, 1 / 2, 1 / 4)
_REACH = 4
"""In standard deviations of the widest Gaussian."""
_NARROW_REACH = 6
"""Of each Gaussian, in its own standard deviations. Further out, the widest outweighs it 100,000 times."""
_MAX_TILED_RADIUS = 128
"""Up to here, tiles are quicker than the FFT."""
_TILE = 16
_WARPS = 4


def _gaussians(radius: float) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Offsets along one axis, and each Gaussian's weights for them."""
    reach = math.ceil(_REACH * radius)
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * np.square(offsets / np.maximum(np.multiply(_WIDTHS, radius), 1e-3)[:, None]))
    return offsets, weights / weights.sum(axis=1, keepdims=True)


class Spectrum:
    """The mean of the Gaussians, for a frame like this one that is filled up with zeros to `shape`."""

    def __init__(self, like: Array, radius: float) -> None:
        xp, sides, (offsets, weights) = namespace(like), like.shape[:2], _gaussians(radius)
        self.shape = padded_shape(like, [side + min(int(offsets[-1]), side - 1) for side in sides])

        def along(side: int, padded: int) -> Array:
            """The spectra are real, since a Gaussian is even."""
            kernels, inside = np.zeros((len(_WIDTHS), padded)), abs(offsets) < side
            kernels[:, offsets[inside]] = weights[:, inside]
            return xp.asarray(np.fft.fft(kernels).real.astype(np.float32))

        rows, columns = map(along, sides, self.shape)
        self._values = (rows[:, :, None] * columns[:, None, : self.shape[1] // 2 + 1]).mean(axis=0)

    def convolve(self, planes: Array) -> Array:
        return convolve(planes, self._values, self.shape)


class FourierGlow:
    """Convolves by FFT, in float32. Its cost hardly depends on the radius."""

    def __init__(self, kernels: Kernels, source: Array, radius: float) -> None:
        self._kernels, self._spectrum = kernels, Spectrum(source, radius)
        self._planes = namespace(source).zeros((3 if source.ndim == 3 else 1, *self._spectrum.shape), np.float32)

    def add(self, source: Array, target: Array, threshold: np.float32, strength: np.float32) -> None:
        kernels, padded = self._kernels, tuple(map(np.int32, self._spectrum.shape))
        size, shape = (kernels.pixels, kernels.size[0]), kernels.each_pixel()
        kernels.get("bloom_fft.cu", "highlights")(*shape, (source, *size, self._planes, *padded, threshold))
        glow = namespace(source).ascontiguousarray(self._spectrum.convolve(self._planes))
        kernels.get("bloom_fft.cu", "add_glow")(*shape, (source, target, *size, glow, *padded, strength))


class TiledGlow:
    """Convolves along the rows and then down the columns, at full resolution, on the tensor cores. See `bloom.cu`."""

    def __init__(self, kernels: Kernels, source: Array) -> None:
        self._xp, self._size = namespace(source), kernels.size
        self._spread, self._highlights, self._rows, self._columns = (
            kernels.get("bloom.cu", name, WARPS=_WARPS) for name in ("spread", "highlights", "rows", "columns")
        )
        self._along_rows = kernels.tiles(_TILE * _WARPS, _TILE), (32, _WARPS)
        self._down_columns = kernels.tiles(_TILE, _TILE * _WARPS)[::-1], (32, _WARPS)
        shape = (*kernels.tiles(_TILE, _TILE), 3 if source.ndim == 3 else 1, _TILE, _TILE)
        self._bright = self._xp.empty(shape, np.float16)
        self._blurred = self._xp.empty((len(_WIDTHS), *shape), np.float16)

    @staticmethod
    def suits(source: Array, target: Array, radius: float) -> bool:
        """Four roundings to a half float move the glow by at most 0.2%, which deeper formats would show."""
        shallow = {source.dtype.name, target.dtype.name} <= {"uint8", "float16"}
        return shallow and radius <= _MAX_TILED_RADIUS and int(source.device.compute_capability) >= 80

    def set_radius(self, radius: float) -> None:
        xp, (offsets, weights) = self._xp, _gaussians(radius)
        reaches = [math.ceil(min(_NARROW_REACH * width * radius, offsets[-1]) / _TILE) for width in _WIDTHS]
        grid = 2 * reaches[0] + 1, len(_WIDTHS)
        tiles = xp.empty((*grid, _TILE, _TILE), np.float16)
        self._spread(grid, (32,), (xp.asarray(weights, np.float32), np.int32(offsets[-1]), tiles))
        self._gaussians = tiles, *map(np.int32, reaches)

    def add(self, source: Array, target: Array, threshold: np.float32, strength: np.float32) -> None:
        self._highlights(*self._along_rows, (source, self._bright, *self._size, threshold))
        self._rows(*self._along_rows, (self._bright, self._blurred, *self._size, *self._gaussians))
        self._columns(*self._down_columns, (self._blurred, source, target, *self._size, *self._gaussians, strength))

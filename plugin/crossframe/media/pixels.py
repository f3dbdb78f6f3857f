"""Changes to whole frames that files call for: their orientation, and whether alpha is needed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import store
from ..recoding import recode as recode
from ..transfer import srgb_decode as srgb_decode
from ..transfer import srgb_encode as srgb_encode

Pixels = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Orientation:
    """What makes stored pixels upright: first swap the axes, then mirror."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, code: int) -> Orientation:
        return cls(code in (5, 6, 7, 8), code in (2, 3, 6, 7), code in (3, 4, 7, 8))

    @classmethod
    def from_matrix(cls, a: int, b: int, c: int, d: int) -> Orientation:
        """A display matrix shows the stored point (x, y) at (ax + cy, bx + dy). Rounds to a right angle."""
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transpose else (width, height)

    def apply(self, array: Pixels) -> Pixels:
        """An upright view."""
        return (array.swapaxes(0, 1) if self.transpose else array)[:: 1 - 2 * self.flip_y, :: 1 - 2 * self.flip_x]


def put(target: Pixels, value: Pixels) -> None:
    """`store`, but a turned view of the same format moves whole pixels, which is several times faster."""
    if value.dtype == target.dtype and value.shape == target.shape and value.ndim == 3:
        whole = {4: np.uint32, 8: np.uint64, 16: np.complex128}[4 * value.itemsize]
        if value.strides[2] == value.itemsize:
            target.view(whole)[...] = value.view(whole)
            return
    store(target, value)


def is_opaque(array: Pixels) -> bool:
    """Whether a frame in host memory has no transparent pixel. A float alpha of 0.999 or more counts as opaque."""
    if array.ndim == 2:
        return True
    if array.dtype.kind == "f":
        return not (array[..., 3] < 0.999).any()
    # Alpha is the top of a little-endian pixel, so the least pixel has the least alpha.
    least = int(np.ascontiguousarray(array).view(f"<u{4 * array.itemsize}").min())
    return bool(least >> 24 * array.itemsize == np.iinfo(array.dtype).max)

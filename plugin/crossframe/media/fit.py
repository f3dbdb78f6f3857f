"""Bringing a picture to another size."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from ..arrays import to_float
from ..formats import Image
from ..recoding import unpremultiply
from .pixels import Pixels, put

FitMode = Literal["contain", "cover", "stretch"]
Placing = tuple[tuple[float, float], tuple[float, float]]
"""A scale and an offset, each for x and y."""
WantedSize = tuple[int, int] | Callable[[Image], tuple[int, int] | None] | None
"""A size, or what chooses one for the file's own upright picture, as `NodeContext.size_for` does."""


@dataclass(frozen=True)
class Fit:
    """How a picture is brought into a frame: its middle is cropped, scaled, and centred in the frame."""

    crop: tuple[int, int]
    """The size of the part of the picture that is kept."""
    scaled: tuple[int, int]
    """The size to which that part is scaled."""

    @classmethod
    def of(cls, source: Image, size: tuple[int, int], mode: FitMode | None) -> Fit:
        """The fit of `source` into a frame of `size`. `mode` is `contain`, `cover`, or else stretches the picture."""
        wider = Fraction(source.width * size[1], source.height * size[0]) * source.tags.get("pixel_aspect", 1)

        def narrowed(size: tuple[int, int], by: Fraction) -> tuple[int, int]:
            return (max(1, round(size[0] / by)), size[1]) if by > 1 else (size[0], max(1, round(size[1] * by)))

        return cls(
            narrowed(source.size, wider) if mode == "cover" else source.size,
            narrowed(size, 1 / wider) if mode == "contain" else size,
        )

    def mapping(self, have: tuple[int, int], want: tuple[int, int]) -> Placing:
        """The scale and the offset that take a point in a picture of size `have` into a frame of size `want`.

        The point lands at `point * scale + offset`.
        """
        scale = self.scaled[0] / self.crop[0], self.scaled[1] / self.crop[1]
        x, y = ((want[i] - self.scaled[i]) // 2 - (have[i] - self.crop[i]) // 2 * scale[i] for i in (0, 1))
        return scale, (x, y)


def chosen(size: WantedSize, image: Image) -> tuple[int, int] | None:
    return size(image) if callable(size) else size


def fitted(image: Image, size: tuple[int, int] | None, mode: FitMode | None) -> Image:
    """What a reader gives for `size` and `fit`. Its pixels are square unless the picture is left as it is."""
    if mode is None and size in (None, image.size):
        return image
    width, height = size or (max(1, round(image.width * image.tags.get("pixel_aspect", 1))), image.height)
    tags = {name: value for name, value in image.tags.items() if name != "pixel_aspect"}
    return image.replace(width=width, height=height, tags=tags)


def middle(array: Pixels, size: tuple[int, int]) -> Pixels:
    top, left = (array.shape[0] - size[1]) // 2, (array.shape[1] - size[0]) // 2
    return array[top : top + size[1], left : left + size[0]]


def place(target: Pixels, picture: Pixels, transparent: bool) -> None:
    """Put the picture in the middle, with black or transparent bars round it."""
    if picture.shape[:2] != target.shape[:2]:
        put(target, np.zeros(target.shape if transparent else target.shape[:2], target.dtype))
    put(middle(target, (picture.shape[1], picture.shape[0])), picture)


def resize(array: Pixels, image: Image, size: tuple[int, int]) -> Pixels:
    """Scale a frame in host memory to `size`. The result is float32, or the array itself if it has that size already.

    The filter is bilinear, and is widened to cover every pixel when shrinking. Colours are weighted by alpha, unless
    `image` says that they are premultiplied or are data.
    """
    height, width = array.shape[:2]
    if (width, height) == size:
        return array
    values = to_float(array)
    straight = array.ndim == 3 and not image.premultiplied and image.colorspace != "data"
    if straight:
        values[..., :3] *= values[..., 3:]
    for count in (size[1], size[0]):
        scaled = _weights(len(values), count) @ values.reshape(len(values), -1)
        values = scaled.reshape(count, *values.shape[1:]).swapaxes(0, 1)
    if straight:
        unpremultiply(values)
    return values


@functools.lru_cache(16)
def _weights(have: int, want: int) -> Any:
    from scipy import sparse

    reach = max(have / want, 1)
    centres = (np.arange(want)[:, None] + 0.5) * have / want - 0.5
    taps = np.floor(centres - reach) + np.arange(1, int(2 * reach) + 2)
    weights = np.maximum(1 - np.abs(taps - centres) / reach, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    rows, used = np.indices(taps.shape)[0], weights > 0
    columns = taps.clip(0, have - 1).astype(int)
    return sparse.csr_array((weights[used].astype(np.float32), (rows[used], columns[used])), shape=(want, have))

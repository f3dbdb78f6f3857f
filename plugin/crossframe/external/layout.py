"""Where an image or a buffer lies in its memory. Everything is checked here, before a driver sees it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UsageError
from ..limits import MAX_FRAME_SIDE
from .formats import ExternalFormat, external_format
from .handles import whole_number


@dataclass(frozen=True)
class ImageLayout:
    width: int
    height: int
    format: ExternalFormat
    levels: int
    level: int
    offset: int
    render_target: bool

    @classmethod
    def checked(
        cls, width: int, height: int, format: str | ExternalFormat, levels: int, level: int, offset: int, target: bool
    ) -> ImageLayout:
        width, height = (
            whole_number(width, "the width", 1, MAX_FRAME_SIDE),
            whole_number(height, "the height", 1, MAX_FRAME_SIDE),
        )
        most = max(width, height).bit_length()
        if levels == 0:
            raise UsageError(
                "an image cannot have zero mip levels: the driver would divide by zero",
                fix=f"With no mipmaps it has 1. In Direct3D, MipLevels = 0 asks for the full chain, which is {most}.",
            )
        levels = whole_number(levels, f"the number of mip levels of a {width}x{height} image", 1, most)
        level = whole_number(level, "the mip level", 0, levels - 1)
        known = external_format(format)
        return cls(
            width, height, known, levels, level, whole_number(offset, "the offset", 0), target and not known.is_depth
        )

    def size_of(self, level: int) -> tuple[int, int]:
        return max(self.width >> level, 1), max(self.height >> level, 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.format.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.format.shape(*self.size_of(self.level))

    @property
    def nbytes(self) -> int:
        """The least that the image can take: tiles pad it."""
        pixels = sum(math.prod(self.size_of(level)) for level in range(self.levels))
        return pixels * self.format.channels * self.format.dtype.itemsize

    def __str__(self) -> str:
        mips = f" with {self.levels} mip levels" if self.levels > 1 else ""
        return f"the {self.width}x{self.height} {self.format} image{mips}"


@dataclass(frozen=True)
class BufferLayout:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int

    @classmethod
    def checked(cls, dtype: Any, shape: int | Sequence[int], offset: int, size: int) -> BufferLayout:
        try:
            element = np.dtype(dtype)
        except TypeError:
            element = np.dtype(object)
        if element.kind not in "biufc" or not element.isnative:
            raise UsageError(
                f"{dtype!r} is no number type",
                fix="Give a NumPy type such as float32. An image is tiled: it needs `image`, not `buffer`.",
            )
        offset = whole_number(offset, "the offset", 0, size - 1)
        if offset % element.itemsize:
            raise UsageError(f"the offset {offset} is not a multiple of {element}'s {element.itemsize} bytes")
        sides = list(shape) if isinstance(shape, tuple | list) else [shape]
        free = sides.index(-1) if -1 in sides else None
        lengths = [1 if axis == free else whole_number(side, "each length", 1) for axis, side in enumerate(sides)]
        if free is not None:
            lengths[free] = max((size - offset) // (math.prod(lengths) * element.itemsize), 1)
        return cls(element, tuple(lengths), offset)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __str__(self) -> str:
        return f"the {self.dtype} buffer of shape {self.shape}"

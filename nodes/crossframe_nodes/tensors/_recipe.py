"""What `tensor` computes, as plain numbers that GLSL, CUDA C and NumPy all follow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crossframe import Image

from .._values import centred, has_alpha, is_straight

if TYPE_CHECKING:
    from crossframe.media import Fit

LEAST_ALPHA = 2.0**-20
"""What a transparent pixel's colour weighs: nothing beside one that shows, yet it is kept where none does."""


@dataclass(frozen=True)
class Axis:
    """`have` pixels of the input from `source` on become `want` pixels of the output from `target` on.

    The filter is a triangle that widens when it shrinks, as Pillow's bilinear one does. Positions are whole numbers,
    in which a pixel of the input is `2 * want` wide and one of the output `2 * have`.
    """

    source: int
    have: int
    target: int
    want: int
    nearest: bool

    @property
    def reach(self) -> int:
        """Half the triangle's base."""
        return self.want + 1 if self.nearest else 2 * max(self.have, self.want)

    @property
    def taps(self) -> int:
        """The most pixels that one of the output reads."""
        return 1 if self.nearest else min(-(-self.reach // self.want), self.have)

    def matrix(self) -> Any:
        """The weights, as a sparse (want, have) array whose rows sum to 1."""
        from scipy import sparse

        rows = np.arange(self.want)[:, None].repeat(self.taps, 1)
        centres = (2 * rows + 1) * self.have
        columns = np.maximum(centres - self.reach + self.want + self.nearest, 0) // (2 * self.want) + range(self.taps)
        weights = np.maximum(self.reach - abs((2 * columns + 1) * self.want - centres), 0) * (columns < self.have)
        shares, used = (weights / weights.sum(1, keepdims=True)).astype(np.float32), weights > 0
        return sparse.csr_array((shares[used], (rows[used], columns[used])), shape=(self.want, self.have))


@dataclass(frozen=True)
class Recipe:
    source: Image
    size: tuple[int, int]
    fit: Fit
    x: Axis
    y: Axis
    layout: str
    dtype: str
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def of(
        cls, source: Image, size: tuple[int, int], fit: Literal["stretch", "contain", "cover"], **keys: Any
    ) -> Recipe:
        from crossframe.media import Fit

        fitted = Fit.of(source, size, fit)
        sides = centred(fitted.crop, source.size), fitted.crop, centred(fitted.scaled, size), fitted.scaled
        x, y = (
            Axis(start, have, target, want, nearest=source.exact or have == want)
            for start, have, target, want in zip(*sides, strict=True)
        )
        return cls(source, size, fitted, x, y, **keys)

    @property
    def shape(self) -> tuple[int, int, int]:
        width, height = self.size
        return (3, height, width) if self.layout == "chw" else (height, width, 3)

    @property
    def weighs_by_alpha(self) -> bool:
        return is_straight(self.source) and self.x.taps * self.y.taps > 1

    @property
    def unpremultiplies(self) -> bool:
        return has_alpha(self.source) and self.source.premultiplied

    def defines(self) -> str:
        """The head of `tensor.comp` and `tensor.cu`."""
        width, height = self.size
        values: dict[str, object] = {
            "WIDTH": width,
            "HEIGHT": height,
            "SOURCE_WIDTH": self.source.width,
            "CHANNELS": self.source.format.channels,
            "FULL_SCALE": f"{self.source.format.full_scale}.0f",
            "WEIGHS_BY_ALPHA": int(self.weighs_by_alpha),
            "UNPREMULTIPLIES": int(self.unpremultiplies),
            "LEAST_ALPHA": f"{LEAST_ALPHA:e}f",
            "PIXEL_STEP": 1 if self.layout == "chw" else 3,
            "CHANNEL_STEP": width * height if self.layout == "chw" else 1,
            "BYTES": np.dtype(self.dtype).itemsize,
            "MEAN": ", ".join(f"{value:.9e}f" for value in self.mean),
            "STD": ", ".join(f"{value:.9e}f" for value in self.std),
        }
        for name, axis in (("X", self.x), ("Y", self.y)):
            keys = ("source", "have", "target", "want", "nearest", "reach", "taps")
            values |= {f"{name}_{key.upper()}": int(getattr(axis, key)) for key in keys}
        return "".join(f"#define {name} {value}\n" for name, value in values.items())

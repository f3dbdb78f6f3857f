"""The frame formats, and `Image`, which describes every frame of one node output."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .colorimetry import Colorimetry, Curve, Primaries
from .colour import OWN_SPACES, colorimetry_of

FormatName = Literal["rgba8", "rgba16", "rgba16f", "rgba32f", "r8", "r16", "r16f", "r32f"]
"""The type of a parameter that names a pixel format."""


@dataclass(frozen=True)
class Format:
    """How one pixel is stored. Take one from `FORMATS` or `format_for`."""

    name: str
    """As in `rgba8`. The name is also the GLSL image qualifier, and GL's internal format in lower case."""
    channels: int
    """1 or 4."""
    dtype: np.dtype[Any]
    """The type of one channel."""

    @property
    def is_float(self) -> bool:
        """Whether the channels are floats."""
        return self.dtype.kind == "f"

    @property
    def full_scale(self) -> int:
        """The stored value that means 1.0."""
        return 1 if self.is_float else 256**self.dtype.itemsize - 1

    @property
    def pixel_bytes(self) -> int:
        """The bytes that one pixel takes."""
        return self.channels * self.dtype.itemsize

    def with_channels(self, channels: int) -> Format:
        """The format of the same depth with 1 or 4 channels."""
        return format_for(self.dtype, channels)

    def __str__(self) -> str:
        return self.name


FORMATS: dict[str, Format] = {
    prefix + depth: Format(prefix + depth, channels, np.dtype(dtype))
    for prefix, channels in (("rgba", 4), ("r", 1))
    for depth, dtype in (("8", "uint8"), ("16", "uint16"), ("16f", "float16"), ("32f", "float32"))
}
"""Every `Format` by its name, as in `FORMATS["rgba16f"]`."""
_BY_LAYOUT = {(format.dtype, format.channels): format for format in FORMATS.values()}


def format_for(dtype: Any, channels: int) -> Format:
    """The `Format` with this type of channel and number of channels. Raises `KeyError` if there is none."""
    return _BY_LAYOUT[np.dtype(dtype), channels]


@dataclass(frozen=True)
class Image:
    """The type of a picture on a link: its size, its format and the meaning of its values. It holds no pixels."""

    width: int
    height: int
    format: Format = FORMATS["rgba8"]
    colorspace: str = "srgb"
    """`srgb`, `linear`, `rec2100-pq`, `rec2100-hlg`, `data`, or a name from the OpenColorIO configuration."""
    premultiplied: bool = False
    """Whether the colour has been multiplied by alpha."""
    exact: bool = False
    """Whether the values are labels, such as object ids, which samplers must never blend."""
    tags: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Facts that nodes hand downstream with the picture, such as a video's colour tags or pixel aspect."""
    primaries: Primaries | None = None
    """The picture's primaries where they differ from its colour space's, as in a Display P3 photo or an ACES EXR."""
    curve: Curve | None = None
    """The transfer curve of an `srgb` picture whose file names a different one, as Adobe RGB does."""

    @property
    def colorimetry(self) -> Colorimetry | None:
        """What light the values stand for. None for data, and for OpenColorIO spaces such as a camera's log."""
        own = colorimetry_of(self.colorspace)
        if own and (self.curve or self.primaries):
            return Colorimetry(self.curve or own.transfer, self.primaries or own.primaries)
        return own

    def with_colorimetry(self, colorimetry: Colorimetry) -> Image:
        """The image with its `colorspace`, `primaries` and `curve` set to say this. No value is converted."""
        transfer, primaries = colorimetry.transfer, colorimetry.primaries
        curve = transfer if isinstance(transfer, Curve) else None
        spaces = ((name, own) for name, own in OWN_SPACES.items() if own)
        name, own = next(each for each in spaces if each[1].transfer == ("srgb" if curve else transfer))
        return self.replace(colorspace=name, primaries=None if primaries == own.primaries else primaries, curve=curve)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.width, self.height

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one frame as an array, top row first."""
        return (self.height, self.width, 4) if self.format.channels == 4 else (self.height, self.width)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of one channel."""
        return self.format.dtype

    @property
    def nbytes(self) -> int:
        """The bytes that one frame takes."""
        return self.width * self.height * self.format.pixel_bytes

    def replace(self, **changes: Any) -> Image:
        """A copy with some fields changed.

        Changing `colorspace` drops `curve`, and also `primaries` unless the change is between `srgb` and `linear`.
        """
        if (colorspace := changes.get("colorspace", self.colorspace)) != self.colorspace:
            kept = self.primaries if {colorspace, self.colorspace} == {"srgb", "linear"} else None
            changes = {"primaries": kept, "curve": None, **changes}
        return dataclasses.replace(self, **changes)

    def __str__(self) -> str:
        detail = f" ({self.colorimetry})" if self.primaries or self.curve else ""
        return f"{self.width}x{self.height} {self.format} {self.colorspace}{detail}"

"""`ImageFile`: what the reader of each kind of image makes of a file's header."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...colorimetry import PRIMARIES, REC709, Colorimetry, Curve
from ...errors import PipelineError
from ...formats import Format, Image
from ..files import require_size, unreadable
from ..pixels import Orientation, Pixels
from . import icc
from .exif import Exif

SEVERAL = "holds several pictures, and only the first is read"
_ADOBE_RGB = Colorimetry(Curve(2.2), PRIMARIES["adobergb"])
_WIDEST_PIXEL = 60
_ROUNDING = 0.015


@dataclass(frozen=True)
class ImageFile:
    image: Image
    """Upright."""
    decode: Callable[[], Pixels]
    """Gives the pixels in the image's format, but not yet turned."""
    orientation: Orientation
    remarks: tuple[str, ...] = ()
    """What is not read as the file means it. Each follows the file's name in a warning."""
    rounding: Fraction | int = 1
    """A drawing's true shape over that of `image`, whose sides are whole pixels."""


@dataclass
class Metadata:
    """What a header says besides the size and format of its pixels."""

    exif: Exif = field(default_factory=Exif)
    orientation: Orientation | None = None
    """Where it is not EXIF's."""
    profile: bytes = b""
    colorimetry: Colorimetry | None = None
    """Where the header itself names it. It comes before the profile."""
    pixel_aspect: float = 1
    """Width over height, as stored."""
    remarks: list[str] = field(default_factory=list)

    def describe(self, path: Path, stored: Image, alpha: bool, decode: Callable[[], Pixels]) -> ImageFile:
        """`stored` has the colour space that this kind of file has if it says nothing."""
        require_size(path, *stored.size)
        orientation = self.orientation or Orientation.from_exif(self.exif.orientation or 1)
        tags: dict[str, Any] = {"alpha": alpha}
        is_sane = 1 / _WIDEST_PIXEL <= self.pixel_aspect <= _WIDEST_PIXEL
        if is_sane and (aspect := Fraction(self.pixel_aspect).limit_denominator(1000)) != 1:
            tags["pixel_aspect"] = 1 / aspect if orientation.transpose else aspect
        if self.exif.lasting:
            tags["exif"] = self.exif.lasting
        if icc.space_of(self.profile) in (icc.RGB, icc.GREY):
            tags["icc"] = self.profile
        width, height = orientation.size(*stored.size)
        image = stored.replace(width=width, height=height, tags=tags)
        if stored.colorspace != "data" and (colorimetry := self._colorimetry(stored.format)):
            image = image.with_colorimetry(colorimetry)
        return ImageFile(image, decode, orientation, tuple(self.remarks))

    def _colorimetry(self, format: Format) -> Colorimetry | None:
        found = self.colorimetry
        if not found and self.profile:
            try:
                found = icc.colorimetry_in(self.profile)
            except icc.UnknownProfile as cause:
                fix = "For its true colours, convert it to sRGB in an image editor."
                self.remarks.append(f"has a colour profile that is not applied, since it {cause}. {fix}")
        elif not found and self.exif.is_adobe_rgb:
            found = _ADOBE_RGB
        if not found:
            return None
        is_light = format.is_float and isinstance(found.transfer, Curve) and found.transfer.gamma == 1
        return Colorimetry("linear" if is_light else found.transfer, found.primaries if format.channels > 1 else REC709)


def scanned_aspect(aspect: float) -> float:
    """For the ratio of two resolutions in dots an inch. Those of square pixels may be rounded apart, as 72 by 71."""
    return 1 if abs(aspect - 1) < _ROUNDING else aspect


def damaged(path: Path, detail: str) -> PipelineError:
    return unreadable(path, f"it is damaged or cut short ({first_line(detail)})")


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def require_no_layer(path: Path, layer: str | None) -> None:
    if layer:
        raise unreadable(path, f"it has no layer '{layer}'", "Only EXR files have layers.")

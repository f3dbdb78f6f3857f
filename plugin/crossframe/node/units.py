"""Values that depend on a node's picture or rate: `50%` for pixels, `2s` for frames, and `360x` for a size."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationInfo
from pydantic_core import core_schema

from ..formats import Image
from ..limits import MAX_FRAME_SIDE

_NUMBER = r"(?:\d{1,9}(?:\.\d{0,18})?|\.\d{1,18})"
_PER_CENT = re.compile(rf"\s*([-+]?{_NUMBER})\s*%\s*")
_SECONDS = re.compile(rf"\s*([-+]?{_NUMBER})\s*s\s*")
_SIDE = rf"\s*(\d{{1,9}}|{_NUMBER}\s*%)?\s*"
_SIZE = re.compile(rf"{_SIDE}[xX\u00d7]{_SIDE}")


class Extent(NamedTuple):
    """What a node's keys are measured against."""

    width: int
    height: int
    fps: Fraction
    duration: float | None = None
    """Of its input, in seconds."""


_ONE = Extent(1, 1, Fraction(1))


@dataclass(frozen=True)
class Length:
    """So many pixels and so many per cent, as between a keyframe of each kind."""

    pixels: float
    per_cent: float

    def __repr__(self) -> str:
        return f"'{self.per_cent:g}%'"


def per_cent(value: Any) -> Fraction | None:
    match = _PER_CENT.fullmatch(value) if isinstance(value, str) else None
    return Fraction(match[1]) if match else None


def seconds(value: Any) -> Fraction | None:
    """The number in a text such as `2s`."""
    match = _SECONDS.fullmatch(value) if isinstance(value, str) else None
    return Fraction(match[1]) if match else None


def nearest_whole(number: Fraction | float) -> int:
    return math.floor(number + Fraction(1, 2))


@dataclass(frozen=True)
class Measured:
    """Marks a parameter in pixels that may be given in per cent, or one in frames that may be given in seconds.

    Put it last in the annotation, after any limits: `Annotated[int, Field(ge=0), Measured("width")]`. The node always
    gets pixels or frames, rounded if the type is `int`.
    """

    against: Literal["width", "height", "frames"]
    """What the value is measured against: the picture's width or height for `50%`, or the frame rate for `2s`."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        def convert(value: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
            folder: Any = info.context
            if not isinstance(value, str | Length) or not hasattr(folder, "extent"):
                return check(value)
            extent = folder.extent or _ONE
            whole = extent.fps if self.against == "frames" else getattr(extent, self.against)
            if (number := _in_units(value, self.against == "frames", whole, source is int)) is None:
                return check(value)
            folder.measured = True
            return check(number) if folder.extent else 1  # a stand-in, until the node is read again with its picture

        return core_schema.with_info_wrap_validator_function(convert, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        unit, sign = ("seconds", "s") if self.against == "frames" else ("per cent", "%")
        return {"anyOf": [handler(schema), {"type": "string", "format": unit, "pattern": f"{sign}$"}]}


@functools.lru_cache(1024)
def _in_units(value: str | Length, is_time: bool, whole: int | Fraction, is_whole: bool) -> float | None:
    """None for a value that has no such unit. An animated node's other keys come here again for every frame."""
    if isinstance(value, Length):
        number: Fraction | float | None = None if is_time else value.pixels + value.per_cent * whole / 100
    else:
        amount = seconds(value) if is_time else per_cent(value)
        number = None if amount is None else amount * whole / (1 if is_time else 100)
    return None if number is None else nearest_whole(number) if is_whole else float(number)


@dataclass(frozen=True)
class RelativeSize:
    """A size that depends on a picture. A side is in pixels, a share of that side, or None to follow the other."""

    width: int | Fraction | None
    height: int | Fraction | None

    @property
    def has_share(self) -> bool:
        return isinstance(self.width, Fraction) or isinstance(self.height, Fraction)

    def of(self, picture: Image, frame: Image | None = None) -> tuple[int, int]:
        """`picture` gives the shape. Shares are of `frame`, by default of the picture."""
        wide = picture.width * Fraction(picture.tags.get("pixel_aspect", 1))
        wholes: tuple[int | Fraction, int] = frame.size if frame else (wide, picture.height)
        width, height = (
            _whole_side(side * whole) if isinstance(side, Fraction) else side
            for side, whole in zip((self.width, self.height), wholes, strict=True)
        )
        shape = wide / picture.height
        return width or _whole_side((height or 1) * shape), height or _whole_side((width or 1) / shape)


SizeKey = tuple[int, int] | RelativeSize


def size_for(size: SizeKey | None, picture: Image, frame: Image | None = None) -> tuple[int, int] | None:
    return size.of(picture, frame) if isinstance(size, RelativeSize) else size


def _whole_side(exact: Fraction) -> int:
    """Between two whole numbers it is the even one, since most video cannot have an odd side."""
    below = math.floor(exact)
    return below if below == exact else max(below + below % 2, 1)


def _side(text: str | None) -> int | Fraction | None:
    return None if text is None else int(text) if text.isdecimal() else Fraction(per_cent(text) or 0, 100)


def read_size(value: Any) -> SizeKey:
    """`1280x720`, `360x`, `x360`, `50%` or `20%x`, or a list of two sides."""
    text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    match = _SIZE.fullmatch(text if per_cent(text) is None else f"{text}x{text}")
    if not match or not any(match.groups()):
        raise ValueError("expected a size such as 1280x720")
    width, height = map(_side, match.groups())
    if not all(side is None or 0 < side <= MAX_FRAME_SIDE for side in (width, height)):
        raise ValueError(f"each side must be from 1 to {MAX_FRAME_SIDE} pixels")
    return (width, height) if isinstance(width, int) and isinstance(height, int) else RelativeSize(width, height)

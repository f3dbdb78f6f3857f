"""Positions and lengths in pixels or per cent, and placing a thing by `anchor` and `margin`."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationInfo

from crossframe import Measured, Params

from ._values import Number

OF_WIDTH, OF_HEIGHT = Measured("width"), Measured("height")
"""An x or a width is measured against the width. All else, such as a radius or a font's size, against the height."""

_LENGTH = TypeAdapter[float](Annotated[Number, OF_HEIGHT], config=ConfigDict(defer_build=True))
_Whole = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]


def _both(value: Any) -> Any:
    pair = value if isinstance(value, list | tuple) else (value, value)
    if len(pair) != 2:
        raise ValueError("expected a number, or [x, y]")
    return pair


def _of_height(value: Any, info: ValidationInfo) -> Any:
    return value if isinstance(value, list | tuple) else _LENGTH.validate_python(value, context=info.context)


def _share(value: Any) -> Any:
    if hasattr(value, "per_cent"):  # from keyframes, some of which may be plain numbers
        return value.pixels + value.per_cent / 100
    with contextlib.suppress(ValueError):
        return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value
    return value


_NUMBER_OR_PER_CENT = Annotated[float, OF_HEIGHT]
_ONE_OR_TWO = BeforeValidator(_both, json_schema_input_type=_NUMBER_OR_PER_CENT | list[Any])

Share = Annotated[Number, BeforeValidator(_share, json_schema_input_type=_NUMBER_OR_PER_CENT)]
"""A part of a whole, for which `50%` is 0.5."""
Shares = Annotated[tuple[Share, Share], _ONE_OR_TWO]
Offset = Annotated[tuple[Annotated[Number, OF_WIDTH], Annotated[Number, OF_HEIGHT]], _ONE_OR_TWO]
"""[x, y], or one value for both."""
Spread = Annotated[Offset, BeforeValidator(_of_height, json_schema_input_type=_NUMBER_OR_PER_CENT | list[Any])]
"""[x, y], or one length that is the same both ways."""
Point = tuple[Annotated[_Whole, OF_WIDTH], Annotated[_Whole, OF_HEIGHT]]
"""[x, y] in whole pixels."""
_Near = Annotated[FiniteFloat, Field(ge=-1_000_000, le=1_000_000)]
Vertex = tuple[Annotated[_Near, OF_WIDTH], Annotated[_Near, OF_HEIGHT]]
"""[x, y] of a polygon's corner, near enough for a shader's floats to place its edges."""
PLACING_KEYS = ("position", "anchor", "margin")
Anchor = Literal["top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom", "bottom-right"]


class Anchored(Params):
    anchor: Anchor | None = None
    """The corner or side of the frame to align with. With `position`, it names the point of the placed rectangle that
    goes to that position."""
    margin: Offset = (0, 0)
    """The distance from the sides that `anchor` names: one length, or [x, y]."""


def shares(anchor: Anchor) -> tuple[float, float]:
    """How far across and down a rectangle the anchor is, from 0 to 1."""
    across = 0 if "left" in anchor else 1 if "right" in anchor else 0.5
    return across, 0 if "top" in anchor else 1 if "bottom" in anchor else 0.5


def top_left(
    params: Anchored, position: Sequence[float] | None, inner: Sequence[float], outer: Sequence[float]
) -> tuple[float, float]:
    """Where a thing of the size `inner` begins in a frame. With no anchor that is `position`, or else it is centred."""
    anchor = shares(params.anchor or ("top-left" if position else "center"))
    x, y = (
        (position[at] if position else share * outer[at]) - share * inner[at] + (1 - 2 * share) * params.margin[at]
        for at, share in enumerate(anchor)
    )
    return x, y


def whole_top_left(
    params: Anchored, position: Sequence[float] | None, inner: Sequence[int], outer: Sequence[int]
) -> tuple[int, int]:
    """`top_left` at the nearest pixel. Half a pixel goes up and to the left."""
    x, y = (math.ceil(exact - 0.5) for exact in top_left(params, position, inner, outer))
    return x, y

"""`Position`: a place or a length in a clip, as people type it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, WithJsonSchema


@dataclass(frozen=True)
class Amount:
    value: Fraction
    in_frames: bool = False


def _parse(value: Any) -> Amount:
    if isinstance(value, Amount):
        return value
    text = f"{value:.9f}" if isinstance(value, float) else str(value).replace(" ", "")
    if match := re.fullmatch(r"(\d{1,12})f(rames?)?", text):
        return Amount(Fraction(match[1]), in_frames=True)
    if match := re.fullmatch(
        r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{0,12}\.?\d{1,18}(?:[eE]-?\d)?|\d{1,12}/[1-9]\d{0,11})s?", text
    ):
        return Amount(3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + Fraction(match[3]))
    raise ValueError("expected seconds (2.5 or 1:02.5), or frames (48f)")


Position = Annotated[Amount, PlainValidator(_parse), WithJsonSchema({"type": ["number", "string"]})]


def _without_unit(value: Any) -> Any:
    return value.strip().removesuffix("s") if isinstance(value, str) else value


IN_SECONDS = BeforeValidator(_without_unit, json_schema_input_type=float | str)
"""For a number of seconds, which may then be written `2s`."""

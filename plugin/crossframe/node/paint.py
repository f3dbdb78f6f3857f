"""`Colour`: a colour as people write it."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from ..errors import suggest

_LARGEST = 1e9
_NAMED = {
    "black": "#000",
    "white": "#fff",
    "grey": "#808080",
    "gray": "#808080",
    "red": "#f00",
    "green": "#0f0",
    "blue": "#00f",
    "cyan": "#0ff",
    "magenta": "#f0f",
    "yellow": "#ff0",
    "transparent": "#0000",
}
_EXPECTED = 'expected a colour such as "#ff8000", [1, 0.5, 0] or [1, 0.5, 0, 0.8]'


def named_colour(text: str) -> tuple[float, ...] | None:
    """RGBA for a hex code or a name."""
    text = _NAMED.get(text.lower(), text)
    if not re.fullmatch(r"#([0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})", text):
        return None
    digits = text[1:] if len(text) > 5 else "".join(digit * 2 for digit in text[1:])
    return (*(byte / 255 for byte in bytes.fromhex(digits)), 1.0)[:4]


def read_colour(value: Any) -> tuple[float, ...]:
    if isinstance(value, str):
        if colour := named_colour(value):
            return colour
        raise ValueError(f"{_EXPECTED}. {suggest(value, _NAMED)}")
    try:
        numbers = tuple(map(float, value if isinstance(value, list | tuple) else [value] * 3))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) not in (3, 4) or not all(abs(number) <= _LARGEST for number in numbers):
        raise ValueError(_EXPECTED)
    return (*numbers, 1.0)[:4]


Colour = Annotated[
    tuple[float, ...],
    PlainValidator(read_colour),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array"}, {"type": "number"}], "control": "colour"}),
]
"""A parameter type for a colour. The node gets red, green, blue and straight alpha as four floats.

A file may give a hex code, a name such as `red`, one grey level, or a list of three or four numbers.
"""

"""What a subtitle file says, whatever its format, and the checks on its times."""

from __future__ import annotations

import re
from typing import NamedTuple

from crossframe import Location, PipelineError

from ._block import Rgba
from ._keys import LONGEST_TEXT

_TIME = re.compile(r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,3}))?")


class Style(NamedTuple):
    """Lengths are in the frame's pixels, and colours in sRGB. None leaves the choice to the node."""

    font: str | None = None
    line_height: float | None = None
    """ASS gives a font's size from its ascent to its descent."""
    bold: bool = False
    italic: bool = False
    underline: bool = False
    strike: bool = False
    color: Rgba | None = None
    outline: float | None = None
    outline_color: Rgba | None = None
    shadow: float | None = None
    shadow_color: Rgba | None = None
    boxed: bool = False
    """A box takes the outline's place, width and colour."""
    alignment: int = 2
    """As on a number pad: 1 is the bottom left."""
    margins: tuple[float, float, float] | None = None
    """Left, right and vertical."""
    position: tuple[float, float] | None = None


class Cue(NamedTuple):
    start: int
    end: int
    """Both in milliseconds."""
    where: Location
    spans: tuple[tuple[str, Style], ...]
    style: Style
    """For what holds for the whole cue, such as its place and its outline."""
    layer: int = 0


def read_times(start: str, end: str, where: Location, example: str) -> tuple[int, int]:
    """In milliseconds. `example` is a time as this format spells it."""
    first, last = (_milliseconds(time.strip(), where, example) for time in (start, end))
    if last < first:
        cause = f"the cue ends at {end.strip()}, before it starts at {start.strip()}"
        raise PipelineError(cause, where=where, fix="Correct one of the two times.")
    return first, last


def _milliseconds(time: str, where: Location, example: str) -> int:
    if not (match := _TIME.fullmatch(time)):
        fix = f"Write it as {example}, with minutes and seconds below 60."
        raise PipelineError(f"'{time[:40]}' is no time", where=where, fix=fix)
    hours, minutes, seconds, fraction = match.groups("0")
    return ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(fraction.ljust(3, "0"))


def check_length(text: str, where: Location) -> str:
    if len(text) > LONGEST_TEXT:
        cause = f"the cue has {len(text):,} characters, and the limit is {LONGEST_TEXT:,}"
        raise PipelineError(cause, where=where, fix="Split it into several cues.")
    return text

"""`TimeMap`: which frames of its inputs a node shows at each moment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from .time import Timeline


@dataclass(frozen=True)
class MappedInputs:
    """Inputs that run on a clock of their own, with all that is upstream of them."""

    positions: Sequence[int]
    timeline: Timeline
    """What `ctx.input_timeline` gave for them."""
    frames: range
    """Those of their frames that may be wanted."""
    start: Fraction = Fraction(0)
    end: Fraction | None = None
    """`start` and `end` say when they are shown, in the node's own time. None is for ever."""
    at_once: int = 1
    """The most frames that are wanted at one moment."""
    order: Literal["forwards", "jumps back", "backwards"] = "forwards"
    """`backwards` if any stretch runs so."""


@dataclass(frozen=True, eq=False)
class TimeMap:
    inputs: Sequence[MappedInputs]
    frames_at: Callable[[Fraction], Mapping[int, Sequence[int]]]
    """For a time of the node's own: the wanted frames of each of `inputs` that is shown, by its place in that list.

    It must depend on nothing but the time. The engine asks it ahead of the frames.
    """

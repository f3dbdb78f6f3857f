"""`TimeMap`: which frames of its inputs a node shows at each moment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from .time import Timeline


@dataclass(frozen=True)
class MappedInputs:
    """Inputs of a `TimeMap` that run on one clock of their own, together with all that is upstream of them."""

    positions: Sequence[int]
    """Where these inputs stand in `ctx.inputs`."""
    timeline: Timeline
    """The inputs' timeline, as `ctx.input_timeline` gives it."""
    frames: range
    """The range of the inputs' frames that the node may ask for."""
    start: Fraction = Fraction(0)
    """When the node begins to show these inputs, in seconds of the node's own time."""
    end: Fraction | None = None
    """When the node stops showing them. None means never."""
    at_once: int = 1
    """The most frames of each input that the node asks for at one moment."""
    order: Literal["forwards", "jumps back", "backwards"] = "forwards"
    """The order in which the node asks for frames. It is `backwards` if any stretch runs backwards."""


@dataclass(frozen=True, eq=False)
class TimeMap:
    """Says which frames of its inputs a node shows at each moment. The node sets it as `time_map` in `describe`."""

    inputs: Sequence[MappedInputs]
    """The groups of inputs that are mapped. Each group runs on its own clock."""
    frames_at: Callable[[Fraction], Mapping[int, Sequence[int]]]
    """A function from the node's own time to the indices of the frames that the node wants then.

    The result has a key for each group that is shown: the group's position in `inputs`. The function must depend on
    nothing but the time, because the engine calls it ahead of the frames.
    """

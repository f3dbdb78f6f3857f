"""Showing a link from some time on, at its own speed."""

from __future__ import annotations

from fractions import Fraction

from crossframe import MappedInputs, NodeContext, Timeline

from ._position import Amount

ENDLESS = 2**31
"""More frames than any timeline has."""


def seconds(ctx: NodeContext, amount: Amount) -> Fraction:
    """A time of the node's own. Frames count at the pipeline's rate."""
    return amount.value / ctx.input_timeline().fps if amount.in_frames else amount.value


def own_rate(timeline: Timeline) -> Fraction | None:
    """None for stills and generators, which take whatever rate they are given."""
    return timeline.fps if any(source.fps for source in timeline.sources.values()) else None


def is_stream(timeline: Timeline) -> bool:
    return any(source.stream for source in timeline.sources.values())


def placed(positions: list[int], timeline: Timeline, start: Fraction) -> MappedInputs:
    length = timeline.duration
    frames = range(timeline.frames or 0 if length else ENDLESS)
    return MappedInputs(positions, timeline, frames, start, length and start + length)

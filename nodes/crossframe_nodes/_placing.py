"""Showing a link from some time on, at its own speed."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from crossframe import MappedInputs, NodeContext, Timeline

from ._position import Amount

ENDLESS = 2**31
"""More frames than any timeline has."""
AT_OWN_RATE = "audio_at_own_rate"


def seconds(ctx: NodeContext, amount: Amount) -> Fraction:
    """A time of the node's own. Frames count at the pipeline's rate."""
    return amount.value / ctx.input_timeline().fps if amount.in_frames else amount.value


def own_rate(timeline: Timeline) -> Fraction | None:
    """None for stills and generators, which take whatever rate they are given."""
    return timeline.fps if any(source.fps for source in timeline.sources.values()) else None


def is_stream(timeline: Timeline) -> bool:
    return any(source.stream for source in timeline.sources.values())


def placed(positions: list[int], timeline: Timeline, start: Fraction, until: Fraction | None = None) -> MappedInputs:
    """From `start` to its own end, or to `until` if that comes first."""
    end = min(filter(None, (timeline.duration and start + timeline.duration, until)), default=None)
    frames = range(timeline.index_at(end - start, before=True) + 1 if end else ENDLESS)
    return MappedInputs(positions, timeline, frames, start, end)


def sound_of(kind: Any, timeline: Timeline) -> Any:
    """What a mapped input sounds like: as for `write`, its own sound, or else that of any of its sources."""
    offers = [source.details for source in timeline.sources.values() if "audio" in source.details]
    sound = kind.tags.get("audio") or next((offer["audio"] for offer in offers), None)
    return next((offer.get(AT_OWN_RATE, sound) for offer in offers if offer["audio"] is sound), sound)


def sound_details(ctx: NodeContext, rate: Fraction | None, make: Callable[[Fraction], Any]) -> dict[str, Any]:
    """A time node's `Source.details`. `make` gives its sound, in step with its pictures as a rate shows them.

    That is the pipeline's rate, unless another time node puts this one on a clock of its own.
    """
    shown_at = ctx.input_timeline().fps
    if (sound := make(shown_at)) is None:
        return {}
    return {"audio": sound, AT_OWN_RATE: sound if rate in (None, shown_at) else make(rate or shown_at)}

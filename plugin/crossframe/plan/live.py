"""Whether a run keeps real time, and if so what leads it and what ends it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..node.time import Timeline, agree
from .graph import Graph


class Live(NamedTuple):
    leader: str | None
    """The source whose frames set the pace. None for the wall clock."""
    sources: Sequence[str]
    """The live sources that are seen or heard, in the file's order."""
    frames: int | None
    """How many frames are rendered, if `frames` gives a count."""
    end: Fraction | None
    """The time at which a file, or `frames` in seconds, ends the run. Dropped frames bring it no later."""


def go_live(
    whole: Graph, in_file: Sequence[str], roots: Sequence[str], timeline: Timeline, frames: object, is_asked: bool
) -> tuple[Timeline, Live | None]:
    """The timeline of a run that has a live source, or that `is_asked` to be live. Any other stays as it is.

    `frames` is the file's key: a count, seconds as a `Fraction`, or None.
    """
    needed = {name: whole[name].traits.source for name in whole.upstream(roots)}
    order = {name: at for at, name in enumerate(in_file)}
    names = sorted((name for name, it in needed.items() if it and it.live), key=lambda it: order[it.partition(".")[0]])
    if not (names or is_asked):
        return timeline, None
    first = next((name for name in names if name in timeline.sources and timeline.sources[name].fps), None)
    leader = first if first and timeline.sources[first].fps == timeline.fps else None
    count = frames if isinstance(frames, int) else None
    by_files = agree(timeline.fps, None, timeline.sources).duration if count else timeline.duration
    if by_files and count and count >= by_files * timeline.fps:
        count = None
    timeline = dataclasses.replace(
        timeline, frames=None if timeline.open_ended else timeline.frames, clock=None, open_ended=False, live=True
    )
    return timeline, Live(leader, names, count, by_files)

"""From the pipeline's frames to ticks. In a tick each clock runs one frame, holds its last, or is idle.

Indices are pulled and pixels are pushed: all of this is worked out before any frame of the tick is rendered.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from .clocks import Clock

_CATCH_UP = 16
"""A stateful clock runs through a gap of this many frames, even if it needs fewer: starting afresh takes time too."""


class Beat(NamedTuple):
    """One frame of one clock."""

    clock: int
    frame: int
    warmup: bool
    restart: bool
    """The clock's stateful nodes start afresh."""
    reads: Mapping[int, Sequence[int]]
    """The frames that it reads of other clocks. They are among those clocks' latest."""


class Place(NamedTuple):
    """Where a clock is."""

    following: int = 0
    latest: tuple[int | None, ...] = ()
    """The frames that can still be read. None is one that only warmed up."""


class Tick(NamedTuple):
    beats: Sequence[Beat]
    """In the order in which they run. In a tick that only catches up, there is none of clock 0."""
    leads_to: int
    """The pipeline's frame that it is for."""
    places: Mapping[int, Place]
    """Of each clock that is not idle, after the tick."""


class Ticks:
    """The ticks for some of the pipeline's frames, each with whether it only warms up, from these places on.

    `time` replaces the timeline's for the frames that are kept.
    """

    def __init__(
        self,
        clocks: Sequence[Clock],
        frames: Iterable[tuple[int, bool]],
        places: Mapping[int, Place],
        time: Fraction | None = None,
    ) -> None:
        self._clocks, self._frames, self._places, self._time = clocks, frames, dict(places), time

    def __iter__(self) -> Iterator[Tick]:
        for index, warmup in self._frames:
            beats: dict[int, Beat] = {}
            for beat in self._run(self._clocks[0], index, warmup, time=None if warmup else self._time):
                if beat.clock in beats:
                    yield Tick(list(beats.values()), index, dict(self._places))
                    beats = {}
                beats[beat.clock] = beat
                self._move(beat)
            yield Tick(list(beats.values()), index, dict(self._places))

    def _move(self, beat: Beat) -> None:
        clocks, places = self._clocks, self._places
        clock, latest = clocks[beat.clock], places.get(beat.clock, Place()).latest
        places[beat.clock] = Place(beat.frame + 1, (*latest, None if beat.warmup else beat.frame)[-clock.reach :])
        depth = len(clock.lineage)
        for number in list(places) if clock.maps else ():
            path = (*clocks[number].lineage, number)[depth:]
            if path[1:] and path[0] == beat.clock and path[1] not in beat.reads and not clocks[number].is_stream:
                del places[number]

    def _run(
        self, clock: Clock, index: int, warmup: bool, restart: bool = False, time: Fraction | None = None
    ) -> Iterator[Beat]:
        """The beats that one frame needs, and then its own."""
        timeline = clock.timeline
        reads: dict[int, Sequence[int]] = {}
        for mapped in clock.maps:
            wanted = mapped.time_map.frames_at(timeline.time(index) if time is None else time)
            reads |= {mapped.clocks[at]: frames for at, frames in wanted.items()}
        for number, offsets in clock.neighbours.items():
            last = index + offsets[-1] if timeline.open_ended or timeline.frames is None else timeline.frames - 1
            reads[number] = [max(min(index + offset, last), 0) for offset in offsets]
        for number, frames in reads.items():
            other, place = self._clocks[number], self._places.get(number, Place())
            if other.is_stream:  # after an edit of the pipeline, only its last frame can be had again
                frames = reads[number] = [at if at in place.latest else max(at, place.following - 1) for at in frames]
            if any(frame not in place.latest for frame in frames):
                yield from self._bring(other, sorted(set(frames)))
        yield Beat(clock.number, index, warmup, restart, reads)

    def _bring(self, clock: Clock, frames: list[int]) -> Iterator[Beat]:
        """Run a clock until these frames are all among its latest."""

        def lacks(frame: int) -> bool:
            return frame not in self._places.get(clock.number, Place()).latest

        if clock.backwards and clock.history == 0 and frames[0] + 1 < self._places.get(clock.number, Place()).following:
            frames.reverse()
        for frame in filter(lacks, frames):
            yield from self._reach(clock, frame)
        for frame in frames if any(map(lacks, frames)) else ():  # a new one has pushed out one that was there
            yield from self._reach(clock, frame)

    def _reach(self, clock: Clock, index: int) -> Iterator[Beat]:
        """Stateful nodes see consecutive frames: they catch up, or start afresh and replay what they need."""
        place, first, restart = self._places.get(clock.number), index, False
        if clock.is_stream:
            first = min(place.following if place else 0, index)
        elif clock.history != 0:
            earliest = 0 if clock.history is None else max(index - clock.history, 0)
            restart = place is None or not min(earliest, index - _CATCH_UP) <= place.following <= index
            first = earliest if restart or place is None else place.following
        for frame in range(first, index + 1):
            yield from self._run(clock, frame, frame < index, restart and frame == first)

"""Frames and time: what sources offer, the timeline that they agree on, and one frame's place in it."""

from __future__ import annotations

import bisect
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..errors import PipelineError
from ..realtime import LiveSource
from ..time_slack import time_slack

DEFAULT_FPS = Fraction(30)
ENDLESS = 2**31
"""More frames than any timeline has."""


@dataclass(frozen=True)
class Source:
    """The rate and length of the frames that a source node brings in. The node sets it as its `source`.

    A still picture is `Source()`, which has no rate and no end.
    """

    fps: Fraction | None = None
    """Frames a second. None if the source has no rate of its own, and simply gives one picture for each frame."""
    frames: int | None = None
    """How many frames the source has. None if it is endless, if it is a `stream`, or if it gives a `duration`."""
    time_of: Callable[[int], Fraction] | None = None
    """For a variable rate: when frame `i` starts, in seconds from 0. `time_of(frames)` is when the last frame ends."""
    stream: bool = False
    """True if the length is unknown until the node raises `EndOfStream`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further facts, by name.

    Writers read `audio`, which is the source's sound, and `first`, the number of a sequence's first file. For a source
    that is not a file, `--resume` reads `version` to tell whether the frames have changed.
    """
    interrupt: Callable[[], None] | None = None
    """For a host source whose `process` may wait for ever: a function that makes `process` return or raise.

    The engine calls it from another thread when the run closes.
    """
    busy: Callable[[], float] | None = None
    """For an array source with threads of its own: a function that gives the seconds they have worked, on average."""
    duration: Fraction | None = None
    """In place of `frames`, for a source that can give a picture for any time: its length in seconds."""
    live: LiveSource | None = None
    """For a GL or array `stream` whose frames come in real time, read or not. It makes the run live."""

    def frames_at(self, fps: Fraction) -> int | None:
        """For how many frames the source lasts at the rate `fps`. None if it has no known end."""
        if self.duration is not None:
            return math.ceil(self.duration * fps)
        if self.frames is None or (self.fps in (None, fps) and self.time_of is None):
            return self.frames
        assert self.fps is not None
        return math.ceil((self.time_of(self.frames) if self.time_of else self.frames / self.fps) * fps)


@dataclass(frozen=True)
class Timeline:
    """The rate and length of a full render, and the time of each of its frames."""

    fps: Fraction
    """Frames a second. With a variable rate this is the nominal rate, and `time` gives the true times."""
    frames: int | None
    """The number of frames. None if only a stream's end can tell, or if a live run has no end."""
    clock: Source | None = None
    """The source whose own frame times the pipeline keeps. None if `fps` was given, or no source has a rate."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    """The sources that set the rate and the length, by the names of their nodes."""
    open_ended: bool = False
    """True if nothing sets a length. `frames` is then 1 by default, and any range may be asked for."""
    other_sources: Mapping[str, Source] = field(default_factory=dict, compare=False)
    """The sources whose frames this timeline does not show. They set no rate or length."""
    duration: Fraction | None = None
    """The exact length in seconds, which may end inside the last frame. None if nothing sets one."""
    live: bool = False
    """True if the run keeps real time. Late frames are dropped, so `frame.time` may be later than `time(index)`."""

    def time(self, index: int) -> Fraction:
        """When a frame starts, in seconds. `time(index + 1)` is when it ends."""
        if self.clock and self.clock.time_of:
            return self.clock.time_of(index)
        return index / self.fps

    def index_at(self, time: Fraction, *, before: bool = False) -> int:
        """The index of the frame that is shown at a time, or with `before` just before that time.

        A time outside the timeline gives the first or the last frame.
        """
        count = ENDLESS if self.open_ended or self.frames is None else self.frames
        if self.clock and self.clock.time_of:
            slack = time_slack(self.fps)
            index = bisect.bisect_right(range(count), time - slack if before else time + slack, key=self.time) - 1
        else:
            index = math.ceil(time * self.fps) - 1 if before else math.floor(time * self.fps)
        return max(min(index, count - 1), 0)


def source_lengths(timeline: Timeline) -> dict[str, int]:
    """For how many of the timeline's frames each source lasts, of those that have an end."""
    endless = Timeline(timeline.fps, None, timeline.clock)

    def length(source: Source) -> int | None:
        if source.duration is not None:
            return endless.index_at(source.duration, before=True) + 1
        return source.frames if timeline.clock else source.frames_at(timeline.fps)

    lengths = {name: length(source) for name, source in timeline.sources.items()}
    return {name: length for name, length in lengths.items() if length is not None}


def agree(
    fps: Fraction | None,
    frames: int | None,
    sources: Mapping[str, Source],
    heard: Fraction | None = None,
    in_file: Iterable[str] = (),
) -> Timeline:
    """Settle one timeline for these sources. The shortest source ends it.

    The rate is `fps`, or else that of the first live source, in the order of the names `in_file`. Failing both, the
    sources must share one rate. `heard` is the length of the longest sound, which counts only if nothing else sets one.
    """
    clock = None
    in_order = (sources[name] for name in (*in_file, *sources) if name in sources)
    fps = fps or next((source.fps for source in in_order if source.live and source.fps), None)
    if fps is None:
        rated = {name: source for name, source in sorted(sources.items()) if source.fps}
        if len({source.fps for source in rated.values()}) > 1:
            rates = ", ".join(f"'{name}' is {source.fps}" for name, source in rated.items())
            raise PipelineError(f"the sources' frame rates differ: {rates}", fix="Set `fps:` at the top of the file.")
        clock = next(iter(rated.values()), None)
        fps = clock.fps if clock and clock.fps else DEFAULT_FPS
    endless = Timeline(fps, None, clock, sources)
    count = min((length for length in (frames, *source_lengths(endless).values()) if length is not None), default=None)
    if count is not None:
        ends = [endless.time(count), *filter(None, (source.duration for source in sources.values()))]
        return Timeline(fps, count, clock, sources, duration=min(ends))
    if any(source.stream for source in sources.values()):
        return endless
    if heard:
        return Timeline(fps, endless.index_at(heard, before=True) + 1, clock, sources, duration=heard)
    return Timeline(fps, 1, clock, sources, open_ended=True)


@dataclass(frozen=True)
class Upstream:
    """What settles a link's own timeline: the sources and the sounds above it, as far as any time map."""

    sources: Mapping[str, Source] = field(default_factory=dict)
    heard: Fraction | None = None

    @classmethod
    def joined(cls, parts: Sequence[Upstream]) -> Upstream:
        if len(parts) == 1:
            return parts[0]
        sources = {name: source for part in parts for name, source in part.sources.items()}
        return cls(sources, max((part.heard for part in parts if part.heard), default=None))

    def timeline(self, fps: Fraction | None, default: Fraction) -> Timeline:
        """At the sources' own rate. `fps` serves where they disagree, and `default` where none has one."""
        rates = {source.fps for source in self.sources.values() if source.fps}
        return agree(default if not rates else fps if len(rates) > 1 else None, None, self.sources, self.heard)


class InputTimes(NamedTuple):
    """All that `ctx.input_timeline` needs."""

    upstream: Sequence[Upstream] = ()
    fps: Fraction | None = None
    default: Fraction = DEFAULT_FPS


@dataclass(frozen=True)
class Origin:
    """The file that a frame's picture came from.

    A point in that file's picture is at `point * scale + offset` in the frame that the source node gives.
    """

    path: Path
    """The video, or the one image of a sequence."""
    index: int
    """The frame's number in the video or the sequence, from 0."""
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)


class Frame:
    """One frame as a node sees it in `process`: its index, time, seed and meta. The pixels are passed beside it."""

    __slots__ = ("_rows", "_salt", "_timeline", "index", "meta", "origin", "warmup")

    def __init__(self, index: int, meta: dict[str, Any], warmup: bool, timeline: Timeline, salt: str) -> None:
        self.index = index
        """The frame's number on the node's timeline, from 0."""
        self.meta = meta
        """A dict that travels with the frame. A node sees the keys that the nodes before it have set."""
        self.warmup = warmup
        """True if the frame is rendered only to bring stateful nodes up to date. It must then leave no output."""
        self.origin: Origin | None = None
        """The file that the picture came from. A source sets it, and any other node sees its first input's."""
        self._timeline = timeline
        self._salt = salt
        self._rows: dict[int, int] = {}

    @property
    def xp(self) -> ModuleType:
        """`cupy` or `numpy`, whichever the node's arrays are."""
        return np

    def set_rows(self, output: int, rows: int) -> None:
        """Say how many rows of the ragged output at position `output` are filled. The engine zeroes the other rows."""
        self._rows[output] = int(rows)

    @property
    def time(self) -> Fraction:
        """When the frame starts, in seconds, as an exact fraction."""
        return self._timeline.time(self.index)

    @property
    def seconds(self) -> float:
        """`time` as a float, for arithmetic with arrays."""
        timeline = self._timeline
        if timeline.clock and timeline.clock.time_of:
            return float(self.time)
        return self.index * timeline.fps.denominator / timeline.fps.numerator

    @property
    def seed(self) -> int:
        """A 32-bit random seed, made from the pipeline's `seed`, the node's name and the frame's index."""
        return self.seed_at(self.index)

    def seed_at(self, index: int) -> int:
        """The `seed` of the frame with this index. Use `seed_at(0)` for what must not change from frame to frame."""
        digest = hashlib.blake2s(f"{self._salt}:{index}".encode(), digest_size=4).digest()
        return int.from_bytes(digest, "little")

    def __repr__(self) -> str:
        return f"Frame(index={self.index}, time={self.time})"

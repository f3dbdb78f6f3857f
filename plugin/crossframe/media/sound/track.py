"""`AudioTrack`: the sound of a file."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from ...errors import PipelineError
from ..files import PIPE, PathLike, require_content, unreadable
from .blocks import Blocks
from .decoder import extent, probe
from .edits import cut_edges, soften
from .layouts import SoundFormat
from .sound import Sound
from .stream import FAR, Cue, Samples, Stream


@dataclass(frozen=True)
class AudioTrack(Sound):
    """The sound of a video or a sound file, as a `Sound`."""

    path: Path
    start: Fraction | None = None
    """The file's own time stamp, in seconds, that is heard at time 0. None means wherever its sound starts."""
    length: Fraction | None = None
    """How many seconds of the file are used. None means all."""
    loop: bool = False
    """True if the sound starts again after `length`."""
    _edges: tuple[bool, bool] = dataclasses.field(default=(False, False), compare=False, repr=False)

    @classmethod
    def of_sound_file(cls, path: PathLike) -> AudioTrack | None:
        """The whole of a file that holds sound and no video, with its exact length. None for any other file."""
        from ..ffmpeg import open_input

        path = Path(path)
        if path == PIPE or not path.is_file():
            return None
        try:
            require_content(path)
            container = open_input(path)
        except PipelineError:
            return None
        with container:
            pictures = (stream.disposition for stream in container.streams.video)
            if not container.streams.audio or not all(flags & type(flags).attached_pic for flags in pictures):
                return None
        start, length = extent(path)
        if not length:
            raise unreadable(path, "its sound has no samples")
        return cls(path, start, length)

    def cut(self, offset: Fraction, length: Fraction, loop: bool) -> AudioTrack:
        """The `length` seconds from `offset`, as a track that repeats them if `loop` is true."""
        edges = cut_edges(self, offset, length)
        return dataclasses.replace(self, start=(self.start or 0) + offset, length=length, loop=loop, _edges=edges)

    def _cut_edges(self) -> tuple[bool, bool]:
        return self._edges

    @property
    def duration(self) -> Fraction | None:
        """The length in seconds. None if the track loops or has no `length`."""
        return None if self.loop else self.length or None

    def trimmed(self, start: Fraction, duration: Fraction | None = None) -> Sound:
        """As `Sound.trimmed`. A stretch inside a track with no loop stays a track, whose packets can be copied."""
        edit = super().trimmed(start, duration)
        if edit is self or self.loop or start < 0 or edit.duration == 0 or (start and self.start is None):
            return edit
        at = None if self.start is None else self.start + start
        return AudioTrack(self.path, at, edit.duration, _edges=edit._cut_edges())

    def mastered(self, duration: Fraction | None, loudness: float | None, warn: Callable[[str], None]) -> Sound:
        """As `Sound.mastered`, but without a `loudness` the track is returned as it is."""
        return self if loudness is None else super().mastered(duration, loudness, warn)

    def _zero(self) -> Fraction:
        """The file's time stamp at time 0."""
        return probe(self.path)[1] if self.start is None else self.start

    def _laps(self, cue: Cue, first: int, end: int) -> Iterator[tuple[Fraction, int, int]]:
        """For each time round that has samples from `first` to `end`: when it begins, and which samples those are."""
        position, length = max(first, cue.sample(Fraction(0))), self.length or None
        end = min(end, cue.sample(self.duration))
        while position < end:
            lap = -((cue.at - Fraction(2 * position + 1, 2 * cue.rate)) // length) - 1 if length else 0
            begins = lap * (length or Fraction(0))
            stop = min(end, cue.sample(begins + length) if length else FAR)
            yield begins, position, stop
            position = stop

    def _format(self) -> SoundFormat:
        return probe(self.path)[0]

    def _open(self, cue: Cue) -> Stream:
        return _TrackStream(self, cue)

    def _file_time(self, time: Fraction) -> tuple[Path, Fraction] | None:
        time = time % self.length if self.loop and self.length and time >= 0 else time
        return (self.path, self._zero() + time) if time >= 0 and (not self.length or time < self.length) else None


class _TrackStream(Stream):
    def __init__(self, track: AudioTrack, cue: Cue) -> None:
        format = track._format()._replace(rate=cue.rate)
        super().__init__(format.channels, cue.sample(Fraction(0)), cue.sample(track.duration))
        self._track, self._cue, self._zero, self._blocks = track, cue, track._zero(), Blocks(track.path, format)
        self._shift = cue.sample(-self._zero)

    def fill(self, target: Samples, first: int) -> None:
        if not self._track.loop:
            self._blocks.fill(target, first - self._shift)
            return
        for begins, low, high in self._track._laps(self._cue, first, first + len(target)):
            self._blocks.fill(lap := target[low - first : high - first], low - self._cue.sample(begins - self._zero))
            if any(self._track._edges) and self._track.length:
                soften(lap, low, self._cue, begins or None, begins + self._track.length)

    def close(self) -> None:
        self._blocks.close()

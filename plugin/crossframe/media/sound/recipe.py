"""`Recipe`: how a sound's samples are made."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

from .layouts import SoundFormat, remixed
from .stream import Cue, Stream

Curve = Callable[[float], float]
"""A value for each time in seconds."""


class Recipe:
    """A file, or one edit of other recipes."""

    @property
    def duration(self) -> Fraction | None:
        """The length in seconds. None if the sound is endless, as a loop is, or if its length is unknown."""
        raise NotImplementedError

    def _format(self) -> SoundFormat:
        """The sound's own rate and layout, which its files must be opened for."""
        raise NotImplementedError

    def _open(self, cue: Cue) -> Stream:
        """A stream in the sound's own layout."""
        raise NotImplementedError

    def _open_as(self, cue: Cue, layout: str) -> Stream:
        return remixed(self._open(cue), self._format().layout, layout)

    def _cut_edges(self) -> tuple[bool, bool]:
        """Whether its start, and its end, were cut out of something longer, and so might click."""
        return False, False

    def _file_time(self, time: Fraction) -> tuple[Path, Fraction] | None:
        """The file and its time stamp, if what is heard at `time` is a file as it is."""
        return None

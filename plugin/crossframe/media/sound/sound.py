"""`Sound`: what every sound is, and the edits that it offers."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, SupportsIndex

from ...errors import UsageError
from .edits import Mixed, Shaped, Trimmed, Until
from .joined import Joined
from .layouts import SoundFormat
from .mastered import Mastered
from .recipe import Curve, Recipe
from .retimed import Retimed
from .stream import Cue, Stream, earliest


class Sound(Recipe):
    """An immutable description of a sound, which starts at time 0.

    Making a sound opens no file: an `AudioReader` gives its samples. Times are in seconds. Each edit returns a new
    sound.
    """

    def trimmed(self, start: Fraction, duration: Fraction | None = None) -> Sound:
        """The `duration` seconds from `start`, or as much of them as there is. A negative `start` delays the sound."""
        rest = None if self.duration is None else self.duration - start
        length = earliest(rest, duration)
        if start == 0 and length == rest:
            return self
        return _Edited(Trimmed(self, start, length and max(length, Fraction(0))))

    def retimed(self, source_time: Curve, duration: Fraction | None = None) -> Sound:
        """The sound at another speed and the same pitch: what was at `source_time(t)` is heard at `t`.

        Where `source_time` stands still, the sound is silent.
        """
        return _Edited(Retimed(self, source_time, duration))

    def shaped(
        self,
        *,
        volume: float | Curve = 1.0,
        pan: float | Curve = 0.0,
        fade_in: Fraction = Fraction(0),
        fade_out: Fraction = Fraction(0),
    ) -> Sound:
        """The sound with a volume, a pan and fades. `volume` and `pan` may be functions of the time.

        `volume` is a factor, and `pan` goes from -1 (left) to 1 (right). The fade out ends with the sound, or at the
        time that `until` gives.
        """
        is_plain = volume == 1 and not (pan or fade_in or fade_out)
        return self if is_plain else _Edited(Shaped(self, volume, pan, fade_in, fade_out))

    def until(self, end: Fraction | None) -> Sound:
        """The sound in a render that ends at `end`. Nothing is cut, but a fade out that would end later ends there."""
        return self if end is None else _Edited(Until(self, end))

    def mastered(self, duration: Fraction | None, loudness: float | None, warn: Callable[[str], None]) -> Sound:
        """The first `duration` seconds as a file should hold them: within full scale, and at `loudness` LUFS if given.

        While the sound is read, `warn` is told of peaks that had to be limited and of a loudness that was missed.
        """
        return _Edited(Mastered(self.until(duration).trimmed(Fraction(0), duration), duration, loudness, warn))

    @staticmethod
    def mixed(sounds: Sequence[Sound]) -> Sound:
        """The sum of one or more sounds, at the highest of their rates and in the widest of their layouts."""
        if not sounds:
            raise ValueError("a mix needs at least one sound")
        return sounds[0] if len(sounds) == 1 else _Edited(Mixed(tuple(sounds)))

    @staticmethod
    def joined(
        parts: Sequence[tuple[Sound | None, Fraction, Fraction | None]], duration: Fraction | None = None
    ) -> Sound | None:
        """Parts one after another, or None if all are silent. Each is `(sound, at, length)`, in order of `at`.

        A part with no length lasts until the next. Parts that overlap crossfade, and a cut gets a very short fade.
        """
        return _Edited(Joined(tuple(parts), duration)) if any(sound for sound, _, _ in parts) else None

    def __deepcopy__(self, memo: Any) -> Self:
        return self


@dataclass(frozen=True)
class _Edited(Sound):
    recipe: Recipe

    @property
    def duration(self) -> Fraction | None:
        return self.recipe.duration

    def _format(self) -> SoundFormat:
        return self.recipe._format()

    def _open(self, cue: Cue) -> Stream:
        return self.recipe._open(cue)

    def _open_as(self, cue: Cue, layout: str) -> Stream:
        return self.recipe._open_as(cue, layout)

    def _cut_edges(self) -> tuple[bool, bool]:
        return self.recipe._cut_edges()

    def _file_time(self, time: Fraction) -> tuple[Path, Fraction] | None:
        return self.recipe._file_time(time)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A frame is pickled with its tags, as by a data loader's workers. A curve that cannot be must not stop it."""
        try:
            pickle.dumps([value for value in vars(self.recipe).values() if callable(value)])
        except (pickle.PicklingError, AttributeError, TypeError):
            return LeftBehind, (self.duration,)
        return super().__reduce_ex__(protocol)


class LeftBehind(Sound):
    def __init__(self, duration: Fraction | None) -> None:
        self._duration = duration

    @property
    def duration(self) -> Fraction | None:
        return self._duration

    def _format(self) -> SoundFormat:
        cause = "this sound is live or follows a curve, and was left behind when it was pickled"
        raise UsageError(cause, fix="Read its samples in the process that made it.")

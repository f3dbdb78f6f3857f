"""`sound`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, FiniteFloat, PlainValidator, WithJsonSchema

from crossframe import CrossframeWarning, Frame, Image, Node, NodeContext, Params, SoundType, Timeline

from .._copy import copy_frame
from .._position import Position
from .._sounds import NO_SOUND, refuse_picture_keys
from .._values import tagged

if TYPE_CHECKING:
    from crossframe.media import Sound

_LOUDEST = 1000


def _factor(value: Any) -> float:
    match = re.fullmatch(r"([-+]?\d{0,3}\.?\d+(?:e[-+]?\d+)?)(db)?", str(value).lower().replace(" ", ""))
    number = float(match[1]) if match else -1.0
    if match and match[2]:
        number = 10 ** (min(number, 99) / 20)
    if not 0 <= number <= _LOUDEST:
        raise ValueError(f"expected a factor from 0 to {_LOUDEST}, or decibels such as -12dB")
    return number


class SoundParams(Params):
    volume: Annotated[float, PlainValidator(_factor), WithJsonSchema({"type": ["number", "string"]})] = 1.0
    """A factor, or decibels such as -12dB."""
    pan: Annotated[FiniteFloat, Field(ge=-1, le=1)] = 0.0
    """From -1 (only the left) to 1 (only the right)."""
    fade_in: Position | None = None
    """For how many seconds the sound rises from silence."""
    fade_out: Position | None = None
    """For how many seconds the sound falls to silence: at its own end, or at the render's end if that comes first."""
    at: Position | None = None
    """When the sound begins."""


class MixSound(Node[SoundParams], type="sound"):
    """Mix sounds, and set their volume, pan and fades.

    The node mixes the sounds of all its inputs. If the first input is a picture, the result is that picture with the
    mixed sound.

    Example:
        nodes:
          clip:  {type: read, path: clip.mp4}
          song:  {type: read, path: song.wav}
          quiet: {type: sound, input: song, volume: -12dB, fade_in: 0.5, fade_out: 1}
          mixed: {type: sound, inputs: [clip, quiet]}
          out:   {type: write, input: mixed, path: out/scored.mp4}
    """

    inputs = (1, None)
    side = "any"
    takes_sound = True
    pure = True
    fixed = ("fade_in", "fade_out", "at")

    def describe(self, ctx: NodeContext) -> Image | SoundType:
        refuse_picture_keys(ctx)
        first = ctx.inputs[0]
        self.listens_to = range(isinstance(first, Image), len(ctx.inputs))
        timeline = ctx.input_timeline(0) if isinstance(first, Image) else None
        at, fade_in, fade_out = (self._seconds(ctx, key, timeline) for key in ("at", "fade_in", "fade_out"))
        sound = _mix(ctx)
        if timeline and timeline.duration and not (at and len(ctx.inputs) == 1):  # as for an insert's own sound
            if at >= timeline.duration:
                cause = f"`at` is past the end: '{ctx.links[0]}' lasts {float(timeline.duration):.3f} s"
                raise ctx.error(cause, "at", fix="Set an earlier time.")
            if len(ctx.inputs) > 1 or fade_out:
                sound = sound.trimmed(Fraction(0), timeline.duration - at)
        volume, pan = self._curve(ctx, "volume", at, 0, _LOUDEST), self._curve(ctx, "pan", at, -1, 1)
        sound = sound.shaped(volume=volume, pan=pan, fade_in=fade_in, fade_out=fade_out).trimmed(-at)
        return tagged(first, audio=sound) if isinstance(first, Image) else SoundType(sound)

    def _seconds(self, ctx: NodeContext, key: str, timeline: Timeline | None) -> Fraction:
        amount = getattr(self.params, key)
        if amount and amount.in_frames:
            if timeline is None:
                raise ctx.error(f"`{key}` is in frames, but a sound has none", key, fix="Give seconds, such as 1.5.")
            return timeline.time(int(amount.value)) if key == "at" else amount.value / timeline.fps
        return amount.value if amount else Fraction(0)

    def _curve(self, ctx: NodeContext, key: str, at: Fraction, low: int, high: int) -> float | Callable[[float], float]:
        """Keyframes are in the pipeline's time, wherever the sound begins."""
        curve, delay = ctx.curve(key), float(at)
        if curve is None:
            return getattr(self.params, key)
        return lambda seconds: min(max(float(curve(seconds + delay)), low), high)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        copy_frame(inputs[0], outputs[0])


def _mix(ctx: NodeContext) -> Sound:
    """A silent picture that is given a sound is no mistake, but any other silent input may be."""
    from crossframe.media import Sound

    sounds = [kind.tags.get("audio") for kind in ctx.inputs]
    if not any(sounds):
        raise ctx.link_error(len(sounds) - 1, "has no sound", fix=NO_SOUND)
    for index in (index for index, sound in enumerate(sounds) if index and not sound):
        warnings.warn(str(ctx.link_error(index, "has no sound, so it adds nothing")), CrossframeWarning, stacklevel=1)
    return Sound.mixed([sound for sound in sounds if sound])

"""What `read` gives for a file that holds only sound."""

from __future__ import annotations

import warnings
from fractions import Fraction
from typing import TYPE_CHECKING

from crossframe import CrossframeWarning, NodeContext, SoundType

from ._read_params import ReadParams

if TYPE_CHECKING:
    from crossframe.media import AudioTrack

_KEYS = ("path", "start", "duration", "loop", "reconnect", "timeout", "options")


def describe_sound(whole: AudioTrack, params: ReadParams, ctx: NodeContext) -> SoundType:
    name, length = params.path.name, whole.length
    assert length
    # Switching off what a sound cannot have anyway is no mistake.
    given = [
        key for key, field in type(params).model_fields.items() if getattr(params, key) not in (field.default, False)
    ]
    for key in (*given, *(key for key in ("size", "format", "colorspace") if getattr(ctx, key))):
        if key not in _KEYS:
            fix = "Set it at the top of the file." if key in ("fps", "size") else "Remove it."
            raise ctx.error(f"`{key}` is for pictures, and {name} holds only sound", key, fix=fix)
    for key, amount in (("start", params.start), ("duration", params.duration)):
        if amount and amount.in_frames:
            raise ctx.error(f"`{key}` is in frames, and {name} holds only sound", key, fix="Give seconds, such as 1.5.")
    start = params.start.value if params.start else Fraction(0)
    if start >= length:
        raise ctx.error(f"`start` is past the end: {name} lasts {float(length):.3f} s", "start")
    rest = length - start
    duration = params.duration.value if params.duration else rest
    if duration < Fraction(1, 1000) and params.duration:
        raise ctx.error("`duration` is too short to hear", "duration", fix="Give at least 0.001.")
    if duration > rest + Fraction(1, 1000):
        cause = f"`duration` reaches past the end of {name}, so there are {float(rest):.3f} s"
        fix = "To fill more, set `loop:`."
        warnings.warn(str(ctx.error(cause, "duration", fix=fix)), CrossframeWarning, stacklevel=1)
    duration = min(duration, rest)
    if params.loop is True:
        laps = whole.cut(start, duration, loop=True)
        return SoundType(laps if duration == length else laps.joined([(laps, Fraction(0), None)]))  # which fades seams
    return SoundType(whole.cut(start, duration, params.loop > 1).trimmed(Fraction(0), duration * (params.loop or 1)))

"""`retime`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import PlainValidator, WithJsonSchema, model_validator

from crossframe import (
    ArrayType,
    Frame,
    Image,
    MappedInputs,
    NodeContext,
    Params,
    PixelEffect,
    SoundType,
    Source,
    Timeline,
    TimeMap,
)

from .._copy import copy_frame
from .._placing import ENDLESS, is_stream, own_rate, seconds, sound_details, sound_of
from .._position import Position
from .._values import Number, refuse_labels, tagged
from ._speed import Curved, Retiming, Steady, order_of

_FASTEST = 10_000
_MOST_SAMPLES = 20_000
"""A curve is checked at up to this many of its frames."""


def _speed(value: Any) -> Fraction:
    text = f"{value:.12f}" if isinstance(value, float) else str(value).replace(" ", "")
    match = re.fullmatch(r"([-+]?(?:\d{0,9}\.?\d{1,18}|\d{1,9}/[1-9]\d{0,8}))([x%]?)", text)
    if not match or abs(speed := Fraction(match[1]) / (100 if match[2] == "%" else 1)) > _FASTEST:
        raise ValueError(f"expected a speed such as 2, 0.5, 1/3 or -1, of at most {_FASTEST}")
    return speed.limit_denominator(10**6)


class RetimeParams(Params):
    start: Position | None = None
    """Where to begin, in the input's time: seconds (2.5 or 1:02.5) or frames (48f). In reverse, by default its end."""
    duration: Position | None = None
    """How long the result lasts. By default what remains at this speed, or until the last keyframe of `time`."""
    speed: Annotated[Fraction, PlainValidator(_speed), WithJsonSchema({"type": ["number", "string"]})] = Fraction(1)
    """0.5 is slow motion, -1 is reverse and 0 is a freeze. For a speed that changes, use `time`."""
    time: Number | None = None
    """In place of `start` and `speed`: the input's time at each moment, as `keyframes` or an `expr`."""
    blend: bool = False
    """Mix the two nearest frames of the input, in place of repeating a frame."""

    @model_validator(mode="after")
    def _one_timing(self) -> Self:
        if self.time is not None and self.model_fields_set & {"start", "speed"}:
            raise ValueError("give either `time`, or `start` and `speed`")
        return self


class Retime(PixelEffect[RetimeParams], type="retime"):
    """Trim, slow down, speed up, reverse or freeze a picture, an array or a sound.

    The sound follows the picture and keeps its pitch. With `duration`, the node also gives a still a length.

    Example:
        frames: 2s
        nodes:
          sky:   {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          clock: {type: text, input: sky, text: {template: "{time:.1f} s"}, font_size: 35%}
          slow:  {type: retime, input: clock, start: 1, speed: 0.5}
    """

    takes_arrays = takes_sound = True
    fixed = ("start", "duration", "blend")

    def describe(self, ctx: NodeContext) -> Any:
        kind, timeline, self._rate = ctx.inputs[0], ctx.input_timeline(0), ctx.input_timeline().fps
        self._ctx, self._timeline = ctx, timeline
        self.side = "gl" if self.params.blend and isinstance(kind, Image) else "any"  # type: ignore[assignment]
        self._check_keys(ctx, kind)
        source_time, duration = self._timing(ctx, timeline)
        sound = sound_of(kind, timeline)
        if isinstance(kind, SoundType):
            self._check_curve(source_time, duration)
            if (sound := _sound(sound, source_time, duration)) is None:
                raise ctx.error("a sound cannot be frozen", "speed" if self.params.time is None else "time")
            return SoundType(sound)
        self._retiming = retiming = Retiming(source_time, timeline, self.params.blend)
        indices = [retiming.at(time)[0][0] for time in self._check_curve(source_time, duration)]
        order: Any = "backwards" if source_time.looks_back else order_of(indices)
        beside = self.params.blend  # a neighbour may be wanted too
        stop = min(max(indices) + 1 + beside, timeline.frames or 0 if timeline.duration else ENDLESS)
        frames = range(max(min(indices) - beside * source_time.looks_back, 0), stop if duration else ENDLESS)
        inputs = MappedInputs([0], timeline, frames, Fraction(0), duration, 1 + self.params.blend, order)
        self.time_map = TimeMap([inputs], retiming.frames_at)
        details = sound_details(
            ctx, own_rate(timeline), lambda fps: sound and _sound(sound, *self._in_step(source_time, duration, fps))
        )
        self.source = Source(own_rate(timeline), stream=is_stream(timeline), details=details, duration=duration)
        if isinstance(kind, ArrayType):
            return kind
        is_plain = isinstance(source_time, Steady) and source_time.speed == 1
        fields = kind.tags.get("field_order")
        return tagged(ctx.output(), audio=details.get("audio"), field_order=fields if is_plain else fields and "lost")

    def _check_keys(self, ctx: NodeContext, kind: Any) -> None:
        if ctx.varies("speed"):
            fix = "Give the input's time at each moment: `time: {keyframes: {0: 0, 1: 1, 3: 1.5}}`."
            raise ctx.error("`speed` cannot be animated", "speed", fix=fix)
        for key in ("size", "format"):
            if getattr(ctx, key) not in (None, getattr(kind, key, None)):
                raise ctx.error(f"a retime has its input's {key}", key, fix=f"Move `{key}:` to '{ctx.links[0]}'.")
        if self.params.blend and not isinstance(kind, Image):
            raise ctx.error("only pictures can be blended", "blend", fix="Remove it.")
        if self.params.blend:
            refuse_labels(ctx)

    def _timing(self, ctx: NodeContext, timeline: Timeline) -> tuple[Steady | Curved, Fraction | None]:
        params, length, link = self.params, timeline.duration, ctx.links[0]
        duration = params.duration and seconds(ctx, params.duration)
        if duration == 0:
            raise ctx.error("`duration` must be above 0", "duration")
        if curve := ctx.curve("time"):
            end = vars(curve)["end"]
            return Curved(curve), duration or (Fraction(end).limit_denominator(10**6) if end and end > 0 else None)
        speed, key = (params.speed, "start") if params.time is None else (Fraction(0), "time")
        start = Fraction(str(params.time)) if params.time is not None else self._start(ctx, timeline)
        if start < 0 or (length and (start > length or (start == length and speed > 0))):
            raise ctx.error(f"{float(start):g} s is outside '{link}'{_lasts(length)}", key, fix="Choose a time in it.")
        if start == 0 and speed < 0:
            raise ctx.error("in reverse, nothing comes after time 0", "start", fix="Leave `start` out, or raise it.")
        left = start / -speed if speed < 0 else (length - start) / speed if speed and length else None
        if duration and left and duration - left >= 1 / self._rate:
            raise ctx.error(
                f"`duration` reaches outside '{link}'{_lasts(length)}: at this speed {float(left):g} s remain",
                "duration",
                fix="Shorten it, loop the clip with `loop:` on its `read`, or add a freeze in a `sequence`.",
            )
        return Steady(start, speed), duration or left

    def _start(self, ctx: NodeContext, timeline: Timeline) -> Fraction:
        start = self.params.start
        if start:
            return timeline.time(int(start.value)) if start.in_frames else start.value
        if self.params.speed >= 0:
            return Fraction(0)
        if timeline.duration is None:
            what = "is a stream" if is_stream(timeline) else "has no end"
            fix = "Write it to a file first, and read that." if is_stream(timeline) else "Say where to `start`."
            raise ctx.error(f"'{ctx.links[0]}' {what}, so it cannot be reversed from its end", "speed", fix=fix)
        return timeline.duration

    def _check_curve(self, source_time: Steady | Curved, duration: Fraction | None) -> list[Fraction]:
        """Times that stand for all of the node's frames. Within `duration`, none may fall outside the input."""
        count = math.ceil(duration * self._rate) if duration else _MOST_SAMPLES
        if isinstance(source_time, Steady):
            return [Fraction(0), (count - 1) / self._rate]
        times = [index / self._rate for index in (*range(0, count, math.ceil(count / _MOST_SAMPLES)), count - 1)]
        length = self._timeline.duration
        for time in times:
            try:
                when = source_time(time)
            except (TypeError, ValueError, OverflowError):
                raise self._ctx.error(f"at {float(time):g} s `time` is no number", "time") from None
            if duration and (when < 0 or (length and when > length + 1 / self._timeline.fps)):
                cause = f"at {float(time):g} s `time` is {float(when):g}, which is outside '{self._ctx.links[0]}'"
                raise self._ctx.error(cause + _lasts(length), "time", fix="Keep it in range, as with clamp().")
        return times

    def _in_step(self, source_time: Steady | Curved, duration: Fraction | None, fps: Fraction) -> tuple[Any, Any]:
        """Where frames pass one for one, the sound begins and ends with them, and not with the times in the file."""
        timeline = self._timeline
        is_steady = timeline.fps == fps and not (timeline.clock and timeline.clock.time_of)
        if not (is_steady and isinstance(source_time, Steady) and abs(source_time.speed) == 1):
            return source_time, duration
        first = timeline.index_at(source_time.start, before=source_time.looks_back) + source_time.looks_back
        whole = duration and math.ceil(duration * timeline.fps) / timeline.fps
        return Steady(timeline.time(first), source_time.speed), whole

    def names(self, ctx: NodeContext) -> Sequence[str]:
        return "first", "second"

    def setup(self, ctx: NodeContext) -> None:
        assert self.source
        if self.source.duration is None and ctx.frames and ctx.frames[-1] < ENDLESS - 1:
            self._check_curve(self._retiming.source_time, ctx.timeline.time(ctx.frames[-1] + 1))
        if self.side == "gl":
            super().setup(ctx)

    def build(self, ctx: NodeContext) -> None:
        self.add_pass(self.code(ctx), dict.fromkeys(self.names(ctx), ctx.inputs[0]), ctx.outputs[0])

    def takes_slot(self, index: int) -> bool:
        return self.side == "gl" and self.passes[0].takes_slot(0) and self.passes[0].takes_slot(1)

    def gives_slot(self, index: int) -> bool:
        return self.side == "gl" and super().gives_slot(index)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        (frames,) = inputs
        if self.side == "gl":
            self.passes[0].set("share", self._retiming.at(frame.time)[1])
            self.passes[0].run([frames[0], frames[-1]], outputs[0])
        else:
            frame.set_rows(0, copy_frame(frames[0], outputs[0]))


def _lasts(length: Fraction | None) -> str:
    return f", which lasts {float(length):g} s" if length else ""


def _sound(sound: Any, source_time: Steady | Curved, duration: Fraction | None) -> Any:
    """None for a freeze, which is silent."""
    if isinstance(source_time, Curved):
        return sound.retimed(source_time.curve, duration)
    start, speed = source_time.start, source_time.speed
    if speed == 1:
        return sound.trimmed(start, duration)
    at, slope = float(start), float(speed)
    return sound.retimed(lambda time: at + slope * time, duration) if speed else None

"""Files that hold only sound."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from crossframe import Frame, NodeContext, Part, SoundType, Source
from crossframe.media import Pattern, SoundWriter

from .._sounds import NO_SOUND, refuse_picture_keys
from ._sink import Sink
from ._soundtrack import mastered, named_sound
from ._write_params import WriteParams


class SoundSink(Sink):
    """It is given no frames, only their times. The parts of a split render are empty, and the join does the work."""

    what = "a sound file"
    keys = ("audio_from", "loudness")
    takes_frames = False

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        refuse_picture_keys(ctx)
        super().__init__(params, ctx)
        if "%" in ctx.masked_name(params.path) and Pattern.parse(params.path):
            raise ctx.error("a sound is one file, and cannot be a sequence", "path", fix="Give it a plain name.")
        if not params.audio:
            raise ctx.error(f"{params.path.name} would hold nothing with `audio: false`", "audio", fix="Remove it.")
        if not params.sound_links and not ctx.inputs[0].tags.get("audio"):
            raise ctx.link_error(0, f"has no sound to write to {params.path.name}", fix=NO_SOUND)
        self.source = None if isinstance(ctx.inputs[0], SoundType) else _in_place_of_picture(ctx)
        self._writer: SoundWriter | None = None
        self._end: Fraction | None = None
        ctx.will_write(params.path)

    def setup(self) -> None:
        ctx = self.ctx
        sound = named_sound(self.params, ctx, self.warn) or ctx.inputs[0].tags["audio"]
        self._sound = mastered(sound, self.params, ctx, self.warn)
        if ctx.timeline.open_ended and ctx.frames == range(1) and not ctx.is_part:
            self.warn("nothing sets a length, so the sound lasts one frame. Set `frames:` at the top of the file.")

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        ctx, is_first = self.ctx, self._end is None
        self._end = frame.time + ctx.timeline.time(frame.index + 1) - ctx.timeline.time(frame.index)
        if is_first and ctx.is_part:
            with self.writing():
                ctx.output_file(self.params.path).touch()
        elif is_first:
            self._open(frame.time)
        elif self._writer:
            self._writer.advance(frame.time)

    def _open(self, start: Fraction) -> None:
        self._writer = SoundWriter(
            self.ctx.output_file(self.params.path), self._sound, start, self.warn, live=self.ctx.timeline.live
        )

    def finish(self) -> None:
        if self._writer and self._end is not None:
            timeline = self.ctx.timeline
            self._writer.finish(self._end if timeline.live else min(self._end, timeline.duration or self._end))

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self._open(self.ctx.timeline.time(parts[0].frames.start))
        self._end = self.ctx.timeline.time(parts[-1].frames.stop)
        self.finish()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None


def _in_place_of_picture(ctx: NodeContext) -> Source | None:
    """The picture's rate and length, which count although its frames are never made."""
    timeline = ctx.input_timeline(0)
    if not (clock := timeline.clock):
        return Source(duration=timeline.duration) if timeline.duration else None
    details = {key: value for key, value in clock.details.items() if key == "tick"}
    return Source(
        clock.fps,
        timeline.frames if timeline.duration else None,
        clock.time_of,
        details=details,
        duration=timeline.duration,
    )

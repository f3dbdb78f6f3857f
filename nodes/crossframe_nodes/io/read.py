"""The `read` node."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, cast

from crossframe import (
    CrossframeWarning,
    EndOfStream,
    Frame,
    Image,
    Node,
    NodeContext,
    Origin,
    PipelineError,
    SoundType,
    Source,
)
from crossframe.media import Address

from ._live_source import LiveInput, blaming_path
from ._read_params import ReadParams
from ._sound_file import describe_sound

if TYPE_CHECKING:
    from crossframe.media import Cut, Times


class Read(Node[ReadParams], type="read"):
    """Read a video, an image, an image sequence, a sound or a live source.

    Pictures arrive upright and at their full bit depth. Reading a stream, a camera or a screen makes the pipeline live.

    Example:
        nodes:
          clip: {type: read, path: clip.mp4, start: 1, duration: 2}
          out:  {type: write, input: clip, path: out/excerpt.mp4}
    """

    inputs = (0, 0)
    side: Literal["host", "array"] = "host"
    fixed = tuple(ReadParams.model_fields)
    _clip: Any = None
    _live: LiveInput | None = None
    _copy: Any = None
    """Of a file on the web."""

    def __init__(self, params: ReadParams) -> None:
        super().__init__(params)
        if isinstance(place := cast(object, params.path), Address):
            self._live = LiveInput(place, params)

    def describe(self, ctx: NodeContext) -> Image | SoundType:
        if str(self.params.path) == "-" and ctx.live and not (self._live or self._clip):
            self._live = LiveInput(Address.pipe(), self.params)
        if self._live and (copy := self._live.download(ctx)):
            self._copy, self._live = copy, None
        if not self._live:
            return self._describe_file(ctx)
        kind, self.source = self._live.describe(ctx)
        self.side = "array"
        return kind

    def _describe_file(self, ctx: NodeContext) -> Image | SoundType:
        from crossframe.media import AudioTrack, Times, open_reader

        params = self.params
        version = {"version": self._copy.version} if self._copy else {}
        with blaming_path(ctx, self._copy.path, params.path) if self._copy else blaming_path(ctx):
            if self._clip is None:  # a pipe cannot be opened twice
                self._clip = self._open(ctx)
            elif not isinstance(self._clip, AudioTrack):
                self._clip.set_size(ctx.size_for)
        if isinstance(clip := self._clip, AudioTrack):
            ctx.reads([] if version else [params.path])
            sound = describe_sound(clip, params, ctx)
            self.source = Source(details={**sound.tags, **version})
            return sound
        is_data = ctx.colorspace == "data"
        self._reader = reader = open_reader(clip, ctx.machine.cuda, hardware=params.hardware, is_data=is_data)
        ctx.reads([] if version else reader.files)
        self.side, self.packing, self.threads = reader.side, reader.packing, reader.threads
        self.pure = reader.is_still
        self._cut = cut = self._choose(ctx, Times(clip.times.count, params.fps) if params.fps else clip.times)
        if params.loop and reader.is_pipe:
            raise ctx.error("a pipe cannot loop", "loop")
        details = reader.details(cut.first)
        if reader.audio and not params.fps:
            details["audio"] = reader.audio.cut(cut.offset, cut.length, bool(params.loop))
        tags = {**clip.image.tags, **details}
        if cut.times.ticks:
            details["tick"] = cut.times.tick
        endless = params.loop is True or (params.duration is None and (reader.is_pipe or reader.is_still))
        self.source = Source(
            fps=cut.times.fps,
            frames=None if endless else cut.count * (params.loop or 1),
            time_of=cut.time_of if cut.times.ticks else None,
            stream=reader.is_pipe,
            details=details | version,
            interrupt=reader.interrupt,
            busy=reader.busy,
        )
        return ctx.output(clip.image.replace(tags=tags))

    def _open(self, ctx: NodeContext) -> Any:
        """A clip, or else the track of a file that holds only sound."""
        from crossframe.media import AudioTrack, open_clip

        params, path = self.params, self._copy.path if self._copy else self.params.path
        try:
            return open_clip(
                path,
                layer=params.layer,
                size=ctx.size_for,
                fit=params.fit,
                matrix=params.matrix,
                range=params.range,
                deinterlace=params.deinterlace,
                field_order=params.field_order,
            )
        except PipelineError:
            if track := AudioTrack.of_sound_file(path):
                return track
            raise

    def _choose(self, ctx: NodeContext, times: Times) -> Cut:
        """The frames that start at or after `start`, and before `duration` is up."""
        from crossframe.media import Cut, Times

        start, duration = self.params.start, self.params.duration
        for key, amount in (("start", start), ("duration", duration)):
            if amount and amount.value and not amount.in_frames and not times.fps:
                fix = f"Count frames, as in `{key}: {round(amount.value)}f`, or give this node an `fps:`."
                raise ctx.error(f"`{key}` is in seconds, but images have no frame rate", key, fix=fix)
        if self._reader.is_still:
            times = Times(2**62, times.fps)
        first = (
            0 if not start or not start.value else int(start.value) if start.in_frames else times.before(start.value)
        )
        if first >= times.count:
            seconds = f" ({float(times.start(times.count)):.3f} s)" if times.fps else ""
            raise ctx.error(
                f"`start` is past the end: {self.params.path.name} has {times.count} frames{seconds}", "start"
            )
        if not duration:
            end, is_short = times.count, False
        elif duration.in_frames or not duration.value:
            end = min(first + int(duration.value), times.count)
            is_short = end < first + duration.value
        else:
            begin = Fraction(0) if not start else times.start(first) if start.in_frames else start.value
            end = times.before(begin + duration.value)
            is_short = end == times.count and (begin + duration.value - times.start(end)) * (times.fps or 0) >= 1
        if end <= first:
            raise ctx.error("`duration` is too short to hold a frame", "duration")
        if is_short:
            cause = f"`duration` reaches past the end of {self.params.path.name}, so there are {end - first} frames"
            fix = "To fill more, set `loop:` and the pipeline's `frames:`."
            warnings.warn(f"{ctx.locate('duration')}: node '{ctx.name}': {cause}. {fix}", CrossframeWarning, 1)
        return Cut(times, first, end - first)

    def setup(self, ctx: NodeContext) -> None:
        assert self.source
        if self._live:
            self._live.reader.start(ctx.machine.cuda, self.params.hardware, ctx.colorspace == "data", ctx.timeline.fps)
            return
        self._timeline = timeline = ctx.timeline
        steady = timeline.fps == self.source.fps and not self.source.time_of
        self._by_index = (
            not self.source.fps
            or timeline.clock is self.source
            or (steady and not (timeline.clock and timeline.clock.time_of))
        )
        cut, loop = self._cut, bool(self.params.loop)
        wanted = ctx.frames if ctx.writing and self._by_index and not (loop or timeline.live) else None
        count = min(cut.count, wanted[-1] + 1) if wanted else cut.count
        self._reader.expect(range(cut.first, cut.first + count), loop, len(wanted or ()), backwards=ctx.backwards)
        if self.params.loop is True and timeline.open_ended and ctx.writing and len(ctx.frames or ()) == 1:
            cause = f"node '{ctx.name}' loops and nothing sets a length, so there is one frame: set `frames:`"
            warnings.warn(cause, CrossframeWarning, stacklevel=1)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self._live:
            self._live.reader.read(outputs[0])
            return
        cut = self._cut
        time, is_pipe = frame.time, self._reader.is_pipe
        if self._by_index and (is_pipe or not cut.times.fps or time == self._timeline.time(frame.index)):
            index = cut.by_index(frame.index)
        else:  # at another rate, or at a time that the caller chose
            index = cut.by_time(time, bool(self.params.loop))
        try:
            self._reader.read(index, outputs[0])
        except EOFError:
            if frame.index == 0:
                raise PipelineError("`start` is past the end of standard input") from None
            raise EndOfStream from None
        frame.origin = Origin(*self._reader.origin(index))

    def close(self) -> None:
        if not self._live:
            self._reader.close()

"""`VideoSink`: writes frames to a video file, a server, or standard output as Y4M."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from crossframe import Colorimetry, Frame, Image, NodeContext, NodeError, Part, format_for
from crossframe.media import Pattern, SegmentJoiner, SegmentWriter, VideoWriter

from .._values import is_hdr, tagged
from ._sink import Recoding, Sink
from ._soundtrack import video_sound
from ._video_encoding import PIPE, blaming_keys, encoding_for, losses, own_options
from ._write_params import WriteParams

if TYPE_CHECKING:
    from crossframe.media import LiveVideoWriter

W = TypeVar("W", bound=VideoWriter)
_ONWARDS = "A video's frames go forwards in time: submit them so, or write images."


class VideoSink(Sink):
    what = "a video"
    keys = (
        "codec",
        "quality",
        "bitrate",
        "pixel_format",
        "alpha",
        "options",
        "audio",
        "audio_from",
        "loudness",
        "matrix",
        "range",
        "hardware",
    )
    part_encoding: str | None = None
    fallback_keys: Mapping[str, Any] = {}

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        super().__init__(params, ctx)
        have, address = ctx.inputs[0], params.address
        if not address and "%" in ctx.masked_name(params.path) and Pattern.parse(params.path):
            raise ctx.error("a video is one file, and cannot be a sequence", "path", fix="Write images, such as .png.")
        self._encoding = encoding = encoding_for(params, ctx, self._given(have))
        layout = encoding.layout
        self._keeps_alpha = layout.alpha and params.alpha is not False
        want = self.stored(have, layout.format, "srgb", have.premultiplied and not self._keeps_alpha)
        self._want = want = want.with_colorimetry(Colorimetry()) if encoding.to_srgb else want
        self._must_clear_alpha = layout.alpha and not self._keeps_alpha
        self._planes = encoding.packing(have, want) if ctx.machine.cuda and not self._must_clear_alpha else None
        self.packing = self._planes or Recoding.if_useful(ctx, have, want)
        self._writer: VideoWriter | None = None
        self._last: Fraction | None = None
        self._began: float | None = None
        self._live_kind: type[LiveVideoWriter] | None = None
        if not address:
            ctx.will_write(params.path)
        if encoding.container == "hls":
            first = Path(os.path.realpath(params.path.with_name(f"{params.path.stem}-0.ts")))
            segment = re.compile(rf"{re.escape(str(first)[:-4])}\d+\.ts")
            ctx.will_write(first, lambda path: bool(segment.fullmatch(str(path))))
        if address or encoding.container in ("gif", "hls"):
            self.unsplittable = f"{'a GIF' if encoding.codec == 'gif' else 'a stream'} cannot be joined from parts"
        if encoding.has_nvenc and params.hardware is not False:
            self.fallback_keys = {"hardware": False}

    def _given(self, have: Image) -> Image:
        """The input at the node's own `size`, `format` and `colorspace`."""
        image = self.asked(have)
        if self.ctx.colorspace != "data":  # which only says that the values stay as they are
            image = self.stored(have, image.format, "srgb", have.premultiplied)
        if is_hdr(image) and not self.ctx.format and image.dtype.itemsize == 1:  # HDR needs 10 bits
            image = image.replace(format=format_for("uint16", image.format.channels))
        if image.height != have.height and "field_order" in have.tags:
            image = tagged(image, field_order="lost")
        return image

    def setup(self) -> None:
        ctx, encoding, timeline = self.ctx, self._encoding, self.ctx.timeline
        self._tick = timeline.clock.details.get("tick") if timeline.clock and timeline.clock.time_of else None
        if self._tick and encoding.is_y4m:
            raise ctx.error("Y4M cannot hold a variable frame rate", "path", fix="Set `fps:` at the top of the file.")
        if timeline.live or self.params.address:
            from crossframe.media import LiveVideoWriter  # now, so that no frame waits for it

            self._live_kind = LiveVideoWriter
            is_sent = bool(self.params.address) or encoding.container == "hls"
            encoding = encoding.in_real_time(
                timeline.fps, own_options(self.params), is_sent and not self.params.quality
            )
            self._encoding = encoding
        if self.params.address and not timeline.live:
            self.warn("the pipeline is not live, so a slow frame delays all that follow. Set `live: true`.")
        with blaming_keys(ctx):
            self.part_encoding = encoding.check(timeline.fps)
        self._audio = video_sound(self.params, ctx, encoding, self.warn)
        for cause in losses(self.params, ctx, encoding, self._want):
            self.warn(cause)
        if timeline.open_ended and ctx.frames == range(1) and not ctx.is_part:
            self.warn("nothing sets a length, so the video has one frame. Set `frames:` at the top of the file.")

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        timeline = self.ctx.timeline
        if self._writer is None:
            in_segments = self.ctx.is_part and not self._encoding.is_y4m
            if self._live_kind:
                self._writer = self._open_live(self._live_kind, frame.time)
            else:
                self._writer = self._open(SegmentWriter if in_segments else VideoWriter, frame.time)
        writer = self._writer
        start = frame.time
        end = start + timeline.time(frame.index + 1) - timeline.time(frame.index)
        if self._last is not None and start <= self._last:
            raise self.ctx.error(f"a frame at {float(start):g} s follows one at {float(self._last):g} s", fix=_ONWARDS)
        self._last = start
        if self.params.address and not timeline.live:  # a server takes no stream faster than real time
            self._began = self._began or time.monotonic() - float(start)
            time.sleep(max(self._began + float(start) - time.monotonic(), 0))
        if self._planes:
            # x264 has copied a frame by the time it returns; other encoders may hold on to it.
            writer.write_packed(self._planes.frame(inputs[0], copy=self._encoding.encoder != "libx264"), start, end)
            return
        if isinstance(self.packing, Recoding):
            array = self.packing.view(inputs[0])
        else:
            array = self.conform(inputs[0], self.ctx.inputs[0], self._want)
        if self._must_clear_alpha:
            array = array.copy()
            array[..., 3] = self._want.format.full_scale
        elif not self._keeps_alpha:
            self.watch_alpha(array, self._alpha_fix)
        writer.write(array, start, end)

    @property
    def _alpha_fix(self) -> str:
        return (
            "Set `alpha: true`"
            if self._encoding.could_hold_alpha
            else "Use vp9, prores or ffv1, as .webm, .mov and .mkv do"
        )

    def _file(self) -> Path:
        ctx, path = self.ctx, self.params.path
        if path == PIPE and os.isatty(1):
            raise ctx.error("standard output is a terminal", "path", fix="Pipe it on: ... | ffmpeg -i - out.mp4")
        if self._encoding.container == "hls" and ctx.timeline.live:  # players read it while it grows
            with self.writing():
                path.parent.mkdir(parents=True, exist_ok=True)
            return path
        return path if path == PIPE else ctx.output_file(path)

    def _open_live(self, kind: type[LiveVideoWriter], start: Fraction) -> VideoWriter:
        target, fps = self.params.address or self._file(), self.ctx.timeline.fps
        writer = kind(target, self._encoding, fps, start=start, audio=self._audio, warn=self.warn)
        self.health = writer.health
        return writer

    def _open(self, kind: type[W], start: Fraction) -> W:
        ctx = self.ctx
        return kind(
            self._file(),
            self._encoding,
            ctx.timeline.fps,
            tick=self._tick,
            start=start,
            end=ctx.timeline.time(ctx.frames[-1] + 1) if ctx.frames else None,
            audio=None if ctx.is_part else self._audio,
        )

    def finish(self) -> None:
        if self._writer:
            self._writer.finish()
            if not self.ctx.timeline.live and not getattr(self.health, "connections", 1):
                raise NodeError("nothing was sent, since it was never connected")
            if count := self._writer.left_out:
                cause = f"viewers show at most 50 frames a second of a GIF, so {count} are left out to keep its speed."
                self.warn(f"{cause} Set `fps: 50` or less at the top of the file.")
        watching = not self._keeps_alpha and self.params.alpha is None
        if watching and self._planes and self._planes.saw_transparency():
            self.warn_of_alpha(self._alpha_fix)

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        if self._encoding.is_y4m:
            self.ctx.concatenate(path, parts, header_lines=1)
            return
        at = self.ctx.timeline.time
        self._writer = joiner = self._open(SegmentJoiner, at(parts[0].frames.start))
        joiner.join([(part.path, at(part.frames.start)) for part in parts], at(parts[-1].frames.stop))

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

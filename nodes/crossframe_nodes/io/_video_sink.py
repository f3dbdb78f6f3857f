"""Video files, streams, and Y4M on standard output."""

from __future__ import annotations

import os
import re
import time
import warnings
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from crossframe import Colorimetry, FallbackWarning, Frame, Image, NodeContext, NodeError, Part, format_for
from crossframe.media import (
    Encoding,
    EncodingError,
    Pattern,
    SegmentJoiner,
    SegmentWriter,
    Sound,
    VideoWriter,
    choose_encoding,
)

from .._values import is_hdr, tagged
from ._sink import Recoding, Sink
from ._soundtrack import mastered, named_sound, own_sound
from ._write_params import WriteParams

if TYPE_CHECKING:
    from crossframe.media import LiveVideoWriter

PIPE = Path("-")
W = TypeVar("W", bound=VideoWriter)
_SETTINGS = ("codec", "quality", "pixel_format", "alpha", "matrix", "range")
_WITH_BITRATE = ("h264", "hevc", "vp9", "av1")
_ONWARDS = "A video's frames go forwards in time: submit them so, or write images."
_WITHOUT_NVENC = re.compile(r"\b(A30|A[18]00|H[128]00|H20|GH200|G?B[123]00)\b")
"""Cards on which `auto` spares itself the trial, which takes a CUDA context of its own."""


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
        if address:
            suffix = "WHIP" if address.kind == "web" else address.kind.upper()
        else:
            suffix = ".y4m" if params.path == PIPE else params.path.suffix.lower()
        if params.bitrate and params.quality:
            raise ctx.error("`bitrate` and `quality` both say how large the video is", "bitrate", fix="Remove one.")
        self._options = {"b": params.bitrate, **params.options} if params.bitrate else params.options
        settings = {key: getattr(params, key) for key in _SETTINGS}
        given = self._given(have)
        try:
            encoding = choose_encoding(suffix, given, **settings, options=self._options, as_given=bool(ctx.colorspace))
            self._encoding = encoding = self._with_hardware(encoding)
        except EncodingError as error:
            raise ctx.error(error.cause, error.key, fix=error.fix) from None
        if params.bitrate and encoding.codec not in _WITH_BITRATE:
            raise ctx.error(
                f"{encoding.codec} has no `bitrate`", "bitrate", fix="Remove it, or choose another `codec`."
            )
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

    def _with_hardware(self, encoding: Encoding) -> Encoding:
        params, cuda = self.params, self.ctx.machine.cuda
        named = params.codec or ""
        insists = params.hardware is True or (params.hardware and named.endswith("_nvenc"))
        may = params.hardware and not params.options and not named.startswith("lib") and encoding.has_nvenc
        reason = "there is no NVIDIA GPU in use"
        if cuda and (insists or (may and not _WITHOUT_NVENC.search(cuda.name))):
            try:
                with cuda.current():
                    return encoding.on_nvenc(cuda.ordinal, params.quality, self._options)
            except EncodingError as error:
                reason = f"{error.cause}. {error.fix}" if error.fix else error.cause
                insists = insists or (error.key == "hardware" and bool(error.fix))
        if insists:
            warnings.warn(f"{params.path.name} is encoded on the CPU, not NVENC: {reason}", FallbackWarning, 1)
        return encoding

    def setup(self) -> None:
        ctx, encoding, timeline = self.ctx, self._encoding, self.ctx.timeline
        self._tick = timeline.clock.details.get("tick") if timeline.clock and timeline.clock.time_of else None
        if self._tick and encoding.is_y4m:
            raise ctx.error("Y4M cannot hold a variable frame rate", "path", fix="Set `fps:` at the top of the file.")
        if timeline.live or self.params.address:
            from crossframe.media import LiveVideoWriter  # now, so that no frame waits for it

            self._live_kind = LiveVideoWriter
            is_sent = bool(self.params.address) or encoding.container == "hls"
            encoding = encoding.in_real_time(timeline.fps, self._options, is_sent and not self.params.quality)
            self._encoding = encoding
        if self.params.address and not timeline.live:
            self.warn("the pipeline is not live, so a slow frame delays all that follow. Set `live: true`.")
        try:
            self.part_encoding = encoding.check(timeline.fps)
        except EncodingError as error:
            raise ctx.error(error.cause, error.key, fix=error.fix) from None
        self._audio = self._choose_audio()
        self._warn_of_depth()
        self._warn_of_highlights()
        for cause in encoding.warnings:
            self.warn(cause)
        if timeline.open_ended and ctx.frames == range(1) and not ctx.is_part:
            self.warn("nothing sets a length, so the video has one frame. Set `frames:` at the top of the file.")

    def _choose_audio(self) -> Sound | None:
        ctx, params = self.ctx, self.params
        sound = named_sound(params, ctx, self.warn) or own_sound(ctx)
        if sound and params.audio and self._encoding.holds_audio:
            return mastered(sound, params, ctx, self.warn)
        if key := "audio_from" if params.audio_from else "loudness" if params.loudness else None:
            if not params.audio:
                self.warn(f"`{key}` has no effect with `audio: false`.")
            elif sound:
                kind = "Y4M" if self._encoding.is_y4m else params.path.name
                self.warn(f"{kind} holds no sound, so `{key}` has no effect. Write .mp4, .mov, .mkv or .webm.")
            else:
                self.warn("there is no sound, so `loudness` has no effect. Name one with `audio_from`.")
        return None

    def _warn_of_depth(self) -> None:
        have, encoding, layout = self.ctx.inputs[0], self._encoding, self._encoding.layout
        if self.params.pixel_format or self.ctx.format:
            return
        source = have.tags.get("color")
        enough = source.bits if source and source.bits > 8 else 10 if is_hdr(self._want) else 32
        if layout.bits < min(8 * have.dtype.itemsize, enough) or (have.format.is_float and encoding.codec == "ffv1"):
            accept = "format: rgba8" if layout.name == "pal8" else f"pixel_format: {encoding.pixel_format}"
            deeper = encoding.codec == "vp9" and layout.bits == 8 and (enough < 32 or not have.format.is_float)
            other = f", or `codec: av1` for 10 bits{' without alpha' * layout.alpha}" * deeper
            name = self.params.path.name
            self.warn(f"{name} keeps {layout.bits} bits of {have.format}. Set `{accept}` to accept that{other}.")

    def _warn_of_highlights(self) -> None:
        have = self.ctx.inputs[0]
        source = have.tags.get("file_colour", have).tags.get("color")
        if source and source.is_hdr and have.colorspace == "linear" and not self.ctx.colorspace:
            self.warn(
                f"the frames are linear light from HDR, which {self.params.path.name} clips at 100 nits. Put a"
                " `tonemap` node first, or set `colorspace`: `rec2100-pq` keeps the HDR, and `srgb` accepts this."
            )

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

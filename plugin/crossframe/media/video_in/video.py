"""A video file, or Y4M on standard input, as a clip."""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import math
import sys
import weakref
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import av

from ...errors import PipelineError
from ..audio import AudioTrack
from ..color import MatrixName, RangeName
from ..convert import Layout
from ..files import PIPE, cpu_count, failing_as, require_content, unreadable
from ..fit import FitMode, Placing, WantedSize, place
from ..pixels import Pixels
from ..times import Times
from .backwards import Backwards
from .decoder import Decoder
from .deinterlace import Deinterlacer, field_times
from .pictures import Pictures
from .pipe_decoder import PipeDecoder
from .video_index import Index
from .video_probe import FieldOrder, Header, Overrides, Picture

_SCANNED: weakref.WeakValueDictionary[object, Index] = weakref.WeakValueDictionary()
_LEAD_PIXELS = 50_000_000
_STRETCH_BYTES, _SHORTEST_STRETCH = 768 << 20, 24
"""Two stretches are held while reading backwards. One has room for x264's usual GOP of 250 frames at 1080p."""


class _OnHost:
    """A decoder for `Backwards`."""

    on_cpu = True

    def __init__(self, video: Video) -> None:
        self._video, self._decoder = video, Decoder(video.path, video.index)

    def start(self) -> None:
        pass

    def frames(self, indices: range) -> Iterator[Any]:
        for index in indices:
            yield self._decoder.frame(index)
            self._video.watch_aspect(self._decoder, index)

    def close(self) -> None:
        self._decoder.close()


class Video(Pictures):
    """Knows its frames and their times once made. A file is then closed until the first frame is asked for."""

    def __init__(
        self,
        path: Path,
        *,
        size: WantedSize = None,
        fit: FitMode | None = None,
        matrix: MatrixName | None = None,
        range: RangeName | None = None,
        deinterlace: bool | Literal["fields"] = False,
        field_order: FieldOrder | None = None,
    ) -> None:
        self.path = path
        self.audio: AudioTrack | None = None
        self.codec: tuple[str, str | None] = "rawvideo", None
        """FFmpeg's names for the codec and its profile."""
        self._decoder: Decoder | PipeDecoder | Backwards | None = None
        self.backwards: builtins.range | None = None
        """The frames that will be read in falling order, if any. Set it before the first."""
        self._deinterlacer: Deinterlacer | None = None
        self._coded_aspect: Fraction | None = None
        """The codec's pixel aspect at the first frame, until a change has been reported."""
        overrides = Overrides(matrix, range, field_order)
        if path == PIPE:
            self._decoder = pipe = PipeDecoder()
            self.picture = Picture.of(path, pipe.header, pipe.first(), Layout.of(pipe.first().format.name), overrides)
            self.times = Times(sys.maxsize, pipe.stream.average_rate or pipe.stream.guessed_rate)
        else:
            self._probe(overrides)
        picture = self.picture
        super().__init__(picture, size, fit, deinterlace, "standard input" if path == PIPE else path.name)
        if deinterlace:
            self._deinterlacer = Deinterlacer(self._stored, self.times.count, picture, deinterlace == "fields")
            self.times = field_times(self.times) if deinterlace == "fields" else self.times
            if picture.field_order == "progressive" and picture.frames_tell_fields:
                cause = "begins as progressive, and `deinterlace` changes only frames that are marked as interlaced"
                self._warn(f"{cause}. If it shows combs, set `field_order:` to tt or bb.")

    def _probe(self, overrides: Overrides) -> None:
        require_content(self.path)
        with (
            failing_as(PipelineError, self.path),
            contextlib.closing(Decoder(self.path, self._scan())) as decoder,
        ):
            stream = decoder.stream
            header, first = Header.of(stream), decoder.first()
            layout, self._coded_aspect = Layout.of(first.format.name), decoder.pixel_aspect
            if not stream.sample_aspect_ratio:  # as where the first key frame comes late
                header = dataclasses.replace(header, pixel_aspect=decoder.pixel_aspect)
            self.picture = Picture.of(self.path, header, decoder.with_side_data(first), layout, overrides)
            self.index = decoder.index
            self.codec = header.codec, stream.codec_context.profile
            self.times = self.index.times(stream)
            if stream.container.streams.audio:
                start, end = self.index.stamps[0] * stream.time_base, self.times.start(self.times.count)
                self.audio = AudioTrack(self.path, start, end)

    def _scan(self) -> Index:
        """An edit may open one long file for each of its cuts, so those that are open at once share the work."""
        status = self.path.stat()
        key = self.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        self._scanned = _SCANNED[key] = _SCANNED.get(key) or Index.scan(self.path)
        return self._scanned

    def decoded(self, index: int) -> Any:
        """PyAV's frame, deinterlaced if that was asked but not yet cropped. A pipe raises EOFError after its last."""
        if not self._deinterlacer:
            return self.require_size(self._stored(index), index)
        with failing_as(PipelineError, self.path):
            return self.require_size(self._deinterlacer.frame(index), index)

    def _stored(self, index: int) -> Any:
        if self._decoder is None and self.backwards:
            count, layout = len(self.index.stamps), self.picture.layout
            nbytes = av.VideoFormat(layout.name).padded_bits_per_pixel * math.prod(self.picture.size) // 8
            starts, longest = self.index.gop_starts(_SHORTEST_STRETCH), max(_STRETCH_BYTES // nbytes, 1)
            expected = range(count) if self.deinterlace else self.backwards
            self._decoder = Backwards([_OnHost(self)], starts, count, longest, expected)
        elif self._decoder is None:
            lead = min(_LEAD_PIXELS // math.prod(self.picture.size), 2 * cpu_count(), 24)
            self._decoder = Decoder(self.path, self.index, lead=lead)
        frame = self._decoder.frame(index)
        if isinstance(self._decoder, Decoder):
            self.watch_aspect(self._decoder, index)
        return frame

    def watch_aspect(self, decoder: Decoder, index: int) -> None:
        """Warn if the decoder that gave this frame has met pixels of another shape."""
        if (first := self._coded_aspect) and (now := decoder.pixel_aspect) != first:
            self._coded_aspect = None
            cause = f"changes its pixel aspect from {first} to {now} near frame {index}, but the first holds throughout"
            self._warn(f"{cause}. Cut the file there, and read each piece by itself.")

    def require_size(self, frame: Any, index: int) -> Any:
        """The frame, unless it has another size than the first and there is no `fit`."""
        if (frame.width, frame.height) != self.picture.size and not self._fit:
            cause = "its size changes from {}x{} to {}x{}".format(*self.picture.size, frame.width, frame.height)
            raise unreadable(self.path, f"{cause} at frame {index}", "Set `fit:` to contain, cover or stretch.")
        return frame

    def read(self, index: int, target: Pixels, is_data: bool = False) -> None:
        """As `Stills.read`, but from one thread at a time."""
        place(target, self.convert(self.decoded(index), is_data), self.picture.layout.alpha)

    def placing(self, index: int) -> Placing:
        """As `Stills.placing`, for the frame that was read last: a video's size may change."""
        return self._placing

    def interrupt(self) -> None:
        """From any thread: end a `read` that waits for a pipe."""
        if isinstance(self._decoder, PipeDecoder):
            self._decoder.interrupt()

    def close(self) -> None:
        if self._decoder:
            self._decoder.close()
        if self._deinterlacer:
            self._deinterlacer.close()
        self._decoder, self._converters = None, {}

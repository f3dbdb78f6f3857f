"""A video file, or Y4M on standard input, as a clip."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import Any

from ..errors import PipelineError
from .audio import AudioTrack
from .color import MatrixName, RangeName
from .convert import Unpacker
from .decoder import Decoder, PipeDecoder
from .files import PIPE, cpu_count, failing_as, require_content, unreadable
from .fit import Fit, FitMode, Placing, fitted, middle, place, resize
from .pixels import Pixels
from .times import Times
from .video_probe import Index, Picture

_LEAD_PIXELS = 50_000_000


class Video:
    """Knows its frames and their times once made. A file is then closed until the first frame is asked for."""

    def __init__(
        self,
        path: Path,
        *,
        size: tuple[int, int] | None = None,
        fit: FitMode | None = None,
        matrix: MatrixName | None = None,
        range: RangeName | None = None,
    ) -> None:
        self.path, self._fit = path, fit
        self.audio: AudioTrack | None = None
        self.codec: tuple[str, str | None] = "rawvideo", None
        """FFmpeg's names for the codec and its profile."""
        self._unpacker: tuple[object, Unpacker] | None = None
        self._decoder: Decoder | PipeDecoder | None = None
        if path == PIPE:
            self._decoder = pipe = PipeDecoder()
            self.picture = Picture.of(path, pipe.stream, pipe.first(), matrix, range)
            self.times = Times(sys.maxsize, pipe.stream.average_rate or pipe.stream.guessed_rate)
        else:
            self._probe(matrix, range)
        self.image = fitted(self.picture.image(), size, fit)
        self.is_plain = fit is None and self.image.size == self.picture.image().size
        """No frame is scaled or cropped."""
        self._placing: Placing = (1.0, 1.0), (0.0, 0.0)

    def _probe(self, matrix: MatrixName | None, range: RangeName | None) -> None:
        require_content(self.path)
        with failing_as(PipelineError, self.path):
            decoder = Decoder(self.path, Index.scan(self.path))
            try:
                stream = decoder.stream
                self.picture = Picture.of(self.path, stream, decoder.first(), matrix, range)
                self.index = decoder.index
                self.codec = stream.codec_context.codec.canonical_name, stream.codec_context.profile
                self.times = self.index.times(stream)
                if stream.container.streams.audio:
                    start, end = self.index.stamps[0] * stream.time_base, self.times.start(self.times.count)
                    self.audio = AudioTrack(self.path, start, end)
            finally:
                decoder.close()

    def decoded(self, index: int) -> Any:
        """PyAV's frame. A pipe raises EOFError after its last."""
        if self._decoder is None:
            lead = min(_LEAD_PIXELS // math.prod(self.picture.size), 2 * cpu_count(), 24)
            self._decoder = Decoder(self.path, self.index, lead=lead)
        return self.require_size(self._decoder.frame(index), index)

    def require_format(self, frame: Any, index: int) -> Any:
        """The frame, unless its planes are of another kind than the first one's."""
        if frame.format.name.replace("yuvj", "yuv") != self.picture.layout.name.replace("yuvj", "yuv"):
            cause = f"its pixel format changes to {frame.format.name} at frame {index}"
            raise unreadable(self.path, cause, "Set `fit: stretch` to convert each frame by itself.")
        return frame

    def require_size(self, frame: Any, index: int) -> Any:
        """The frame, unless it has another size than the first and there is no `fit`."""
        if (frame.width, frame.height) != self.picture.size and not self._fit:
            cause = "its size changes from {}x{} to {}x{}".format(*self.picture.size, frame.width, frame.height)
            raise unreadable(self.path, f"{cause} at frame {index}", "Set `fit:` to contain, cover or stretch.")
        return frame

    def read(self, index: int, target: Pixels, is_data: bool = False) -> None:
        """As `Stills.read`, but from one thread at a time."""
        frame, picture = self.decoded(index), self.picture
        size = frame.width, frame.height
        fit = Fit.of(picture.image(size), self.image.size, self._fit)
        # swscale does not weigh colour by alpha, so it scales only opaque pictures.
        alpha, turned = picture.layout.alpha, picture.orientation.size
        kind = size, frame.format.name
        with failing_as(PipelineError, self.path):
            if not self._unpacker or self._unpacker[0] != kind:
                crop, scaled = (size, size) if alpha else (turned(*fit.crop), turned(*fit.scaled))
                self._unpacker = kind, Unpacker(frame, picture.color, crop, scaled)
                self._placing = fit.mapping(turned(*size), self.image.size)
            array = picture.orientation.apply(self._unpacker[1](frame))
        meant = self.image.replace(colorspace="data") if is_data else self.image
        place(target, resize(middle(array, fit.crop), meant, fit.scaled) if alpha else array, alpha)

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
        self._decoder = self._unpacker = None

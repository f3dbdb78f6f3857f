"""An animated WebP or AVIF file as a clip. Pillow composes its frames."""

from __future__ import annotations

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import CrossframeWarning, PipelineError
from ...formats import Image
from ..files import failing_as
from ..fit import FitMode, WantedSize
from ..pixels import Orientation, Pixels
from ..times import Times
from .avif_file import is_deep
from .chunks import is_animated_webp, is_webp, webp_chunks, webp_metadata
from .exif import Exif
from .heif_boxes import brands, find, frame_lengths, read_items
from .heif_metadata import heif_metadata, reporting_damage
from .image_file import Metadata, damaged
from .stills import Headers, Stills

_SHORTEST_MS, _USUAL_MS = 11, 100
"""Browsers show a WebP frame that is shorter than the first for the second."""
_HAS_ALPHA, _CLEARS = 0x10, 0x01
"""Flags of a WebP file, and of a frame."""


class Animation(Stills):
    """Its frames are read from one thread at a time, and fastest in order."""

    def __init__(self, path: Path, *, size: WantedSize = None, fit: FitMode | None = None) -> None:
        self._path = path
        self._decoder: Any = None
        with failing_as(PipelineError, path):
            data = path.read_bytes()
        with reporting_damage(path):
            found, lengths, tick = _webp(data) if is_webp(data) else _avif(data)
            stamps = [0, *itertools.accumulate(lengths[:-1])]
            times = Times.measure(stamps, lengths[-1], tick, [len(lengths) / (sum(lengths) * tick)])
        with self._reporting(), contextlib.closing(self._open()) as decoder:
            if decoder.n_frames != len(lengths):
                raise damaged(path, "it does not have as many frames as frame times")
            found.orientation = Orientation.from_exif(Exif.of(decoder.info.get("exif", b"")).orientation or 1)
            file = found.describe(path, Image(*decoder.size), decoder.mode == "RGBA", lambda: self._frame(0))
        for remark in file.remarks:
            warnings.warn(f"{path} {remark}", CrossframeWarning, stacklevel=2)
        self._file = file
        self._begin([path], Headers.of(file), size, fit)
        self.times = times

    def _open(self) -> Any:
        import PIL.Image

        data = self._path.read_bytes()
        if is_webp(data) and _shows_canvas(data):
            data = data[:20] + bytes([data[20] | _HAS_ALPHA]) + data[21:]
        return PIL.Image.open(io.BytesIO(data), formats=("WEBP", "AVIF"))

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        import PIL.Image

        try:
            yield
        except PIL.UnidentifiedImageError:
            raise damaged(self._path, "its header does not decode") from None
        except (OSError, EOFError, SyntaxError, RuntimeError, ValueError, PIL.Image.DecompressionBombError) as error:
            raise damaged(self._path, str(error)) from None

    def _frame(self, index: int) -> Pixels:
        with self._reporting():
            decoder = self._decoder = self._decoder or self._open()
            decoder.seek(index)
            return np.asarray(decoder.convert("RGBA"))

    def _load(self, index: int) -> tuple[Pixels, Image]:
        return self._file.orientation.apply(self._frame(index)), self._file.image

    def file_number(self, index: int) -> int:
        return 0

    def close(self) -> None:
        self._decoder = None


def is_animation(path: Path) -> bool:
    head = b""
    with contextlib.suppress(OSError):  # whoever opens it next says why it cannot be read
        if path.is_file():
            with open(path, "rb") as file:
                head = file.read(256)
    return is_animated_webp(head) or b"avis" in brands(head)


def _webp(data: bytes) -> tuple[Metadata, list[int], Fraction]:
    if len(data) < 8 + int.from_bytes(data[4:8], "little"):
        raise ValueError("it ends before its frames do")
    lengths = [int.from_bytes(header[12:15], "little") for header in _frame_headers(data)]
    return webp_metadata(data), [each if each >= _SHORTEST_MS else _USUAL_MS for each in lengths], Fraction(1, 1000)


def _frame_headers(data: bytes) -> list[bytes]:
    """Each is an offset, a size and a length, in numbers of three bytes, and then flags."""
    return [data[start : start + 16] for name, start, _ in webp_chunks(data) if name == b"ANMF"]


def _shows_canvas(data: bytes) -> bool:
    """Whether opaque frames may leave some of the canvas transparent, which Pillow would make black."""
    headers = _frame_headers(data)
    is_bare = [True, *(header[15] & _CLEARS for header in headers)]
    return any(bare and header[6:12] != data[24:30] for bare, header in zip(is_bare, headers, strict=False))


def _avif(data: bytes) -> tuple[Metadata, list[int], Fraction]:
    """The still picture that most such files also hold has the frames' tags."""
    found, (lengths, rate) = Metadata(), frame_lengths(data)
    if any(find(data, b"meta")):
        found = heif_metadata(*read_items(data))
    codings = find(data, b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
    if any(is_deep(content.partition(b"av1C")[2]) for content in codings):
        found.remarks.append("has more than 8 bits, and an animated AVIF is read at 8. To keep them, make it a video.")
    return found, [max(each, 1) for each in lengths], Fraction(1, rate)

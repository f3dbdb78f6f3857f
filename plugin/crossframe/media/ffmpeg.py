"""The few ways in which we drive FFmpeg's libraries beyond plain PyAV calls."""

from __future__ import annotations

import contextlib
import gc
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import av
import av.logging
import numpy as np

from .files import require_size, unreadable
from .gif import single_images
from .pixels import Pixels

_LOG_LOCK = threading.RLock()


@contextlib.contextmanager
def logged(level: int = av.logging.ERROR) -> Iterator[list[tuple[int, str, str]]]:
    """What FFmpeg logs in this thread, as (level, component, text): some things it tells in no other way."""
    with _LOG_LOCK:
        before = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(level)
        av.logging.set_skip_repeated(False)
        try:
            with av.logging.Capture() as lines:
                yield lines
        finally:
            av.logging.set_level(before[0])
            av.logging.set_skip_repeated(before[1])


def as_text(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in options.items()}


def open_input(path: Path, hwaccel: Any = None) -> Any:
    """Open a local file, whatever its name looks like. A playlist in it cannot reach the network."""
    options = {"protocol_whitelist": "file", "pattern_type": "none", "default_fps": "100"}  # APNG's for no delay
    try:
        return av.open(f"file:{path}", container_options=options, metadata_errors="replace", hwaccel=hwaccel)
    except av.FFmpegError as error:
        raise unreadable(path, f"it is cut short, damaged, or not a media file ({error.strerror})") from None


def video_stream(path: Path, container: Any) -> Any:
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    # FFmpeg would draw a text file as a terminal shows it.
    if not streams or container.format.name in ("tty", "bin"):
        raise unreadable(path, "it holds sound, but no video" if container.streams.audio else "it holds no video")
    best = container.streams.best("video")
    stream = best if best in streams else streams[0]
    if not stream.codec_context:
        raise unreadable(path, "there is no decoder for its codec")
    if stream.codec_context.width:
        require_size(path, stream.codec_context.width, stream.codec_context.height)
    return stream


def packets_of(stream: Any) -> Iterator[Any]:
    """From where the container stands, and then an empty one. PyAV fails after that if more streams have turned up."""
    with contextlib.suppress(IndexError):
        packets = stream.container.demux(stream)
        yield from single_images(packets) if stream.container.format.name == "gif" else packets


_PIXELS_BETWEEN_COLLECTIONS = 16_000_000
"""PyAV's graphs refer to themselves, so one that is dropped keeps its frames until the garbage collector comes by."""
_filtered_pixels = 0


def filter_chain(frame: av.VideoFrame, steps: list[tuple[str, str]], threads: int) -> Any:
    """A graph that takes frames like this one through filters, each given as its name and its arguments."""
    global _filtered_pixels
    _filtered_pixels += frame.width * frame.height
    if _filtered_pixels > _PIXELS_BETWEEN_COLLECTIONS:
        _filtered_pixels = 0
        gc.collect()
    graph = av.filter.Graph()
    graph.threads = threads
    source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
    steps = [
        ("buffer", f"{source}:colorspace={frame.colorspace}:range={frame.color_range}"),
        *steps,
        ("buffersink", ""),
    ]
    graph.link_nodes(*(graph.add(name, arguments or None) for name, arguments in steps)).configure()
    return graph


def plane_view(plane: Any, dtype: Any, channels: int = 1) -> Pixels:
    """A frame's plane as an array, without its row padding. The array keeps the frame alive."""
    size = np.dtype(dtype).itemsize
    shape, strides = (plane.height, plane.width, channels), (plane.line_size, channels * size, size)
    return np.ndarray(shape[: 2 + (channels > 1)], dtype, plane, strides=strides[: 2 + (channels > 1)])

"""Decoded frames by index: exact, and by seeking wherever that saves work."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import os
import select
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import av

from ..errors import PipelineError
from .ffmpeg import open_input
from .files import PIPE, failing_as, unreadable
from .video_probe import Index, video_stream

_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders for these drop the alpha."""
_PATIENCE = 0.1
"""Seconds for which a silent pipe can hold up the end of a run."""


def _run_ahead(frames: Iterator[Any], lead: int) -> Generator[Any]:
    """FFmpeg's threads get new work only inside a call, so they idle unless someone keeps calling."""
    pool = ThreadPoolExecutor(1, "crossframe-decode")
    try:
        pending = deque(pool.submit(next, frames, None) for _ in range(lead))
        while (frame := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, frames, None))
            yield frame
    finally:
        pool.shutdown(cancel_futures=True)


def _up_to(stamps: Sequence[int], packets: Iterator[Any]) -> Iterator[Any]:
    """Packets until those with these stamps have passed. In an open GOP some follow the next key frame."""
    owed = set(stamps)
    for packet in packets:
        if not owed and packet.pts not in stamps:
            return
        owed.discard(packet.pts)
        yield packet


class Decoder:
    """Decodes one file's frames by index. Use it from one thread at a time."""

    def __init__(self, path: Path, index: Index, hwaccel: Any = None, lead: int = 0) -> None:
        """`lead` is how many frames a thread of its own decodes before they are asked for."""
        self._path, self.index, self._hwaccel, self._lead = path, index, hwaccel, lead
        self._container: Any = None
        self._codec: Any = None
        self._frames = self._decode(iter(()))
        self._position = -1
        """The index of `_frame`."""
        self._frame: Any = None
        self._ahead: Any = None
        """A frame that is decoded but not yet reached."""
        self._seek(None)

    def first(self) -> Any:
        """The first frame that decodes; `index` then starts there."""
        with failing_as(PipelineError, self._path):
            self._ahead = next(self._frames, None)
        if self._ahead is None:
            raise unreadable(self._path, "it is damaged: no frame decodes")
        self.index = self.index.starting_at(self._ahead.pts)
        return self._ahead

    def frame(self, index: int) -> Any:
        if index == self._position:
            return self._frame
        key = self.index.key_of(index)
        with self._blaming(index):
            if index < self._position or (key and key[0] > self.index.stamps[self._position + 1]):
                self._seek(key)
                if key and not self._reach(index):
                    self._seek(None)  # not every frame that is marked as a key stands alone
        return self._take(index)

    def frames_apart(self, indices: range) -> Iterator[Any]:
        """These frames, from their key frame alone, with no packet decoded that only later frames need.

        It fails where the key frame needs earlier ones. `frame` cannot be used afterwards.
        """
        with self._blaming(indices.start):
            self._seek(self.index.key_of(indices.start), self.index.stamps[indices.start : indices.stop])
        return map(self._take, indices)

    def _take(self, index: int) -> Any:
        with self._blaming(index):
            found = index == self._position or self._reach(index)
        if not found or self._frame.is_corrupt:
            raise unreadable(self._path, f"it is damaged or cut short at frame {index} of {len(self.index.stamps)}")
        return self._frame

    @contextlib.contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise unreadable(self._path, f"it is damaged near frame {index} ({error.strerror})") from None

    def close(self) -> None:
        self._frames.close()
        self._frame = self._ahead = self._codec = None
        if self._container:
            self._container.close()
            self._container = None

    def _open(self) -> None:
        self.close()
        self._container = open_input(self._path, self._hwaccel)
        self.stream = video_stream(self._path, self._container)
        self._codec = self.stream.codec_context
        has_alpha = any(name.lower() == "alpha_mode" and value == "1" for name, value in self.stream.metadata.items())
        if has_alpha and self._codec.name in _ALPHA_DECODERS:
            self._codec = av.CodecContext.create(_ALPHA_DECODERS[self._codec.name], "r")
        self._codec.thread_type = "AUTO"
        if self._hwaccel:
            self._codec.thread_count = 1  # other threads would have no CUDA context

    def _decode(self, packets: Iterator[Any]) -> Generator[Any]:
        for packet in packets:
            if packet.size:
                yield from self._codec.decode(packet)
        yield from self._codec.decode(None)

    def _seek(self, key: tuple[int, int] | None, only: Sequence[int] = ()) -> None:
        """Decode from a key frame on, or from the top: to the end, or as far as the stamps in `only` need."""
        self._frames.close()
        packets = None
        if key:
            self._codec.flush_buffers()
            try:
                self._container.seek(key[1], stream=self.stream)
                packets = self._from_key(key[0])
            except av.FFmpegError:
                pass  # the format cannot seek
        if packets is None:
            self._open()
            packets = (key and self._from_key(key[0])) or self._container.demux(self.stream)
        frames = self._decode(_up_to(only, packets) if only else packets)
        self._frames = _run_ahead(frames, self._lead) if self._lead else frames
        self._position, self._frame, self._ahead = -1, None, None

    def _from_key(self, stamp: int) -> Iterator[Any] | None:
        """Skip packets up to a key frame's. None if the reader is already past it."""
        packets = self._container.demux(self.stream)
        for packet in packets:
            if packet.is_keyframe and packet.pts >= stamp:
                return itertools.chain([packet], packets) if packet.pts == stamp else None
        return None

    def _reach(self, index: int) -> bool:
        wanted = self.index.stamps[index]
        while (frame := self._ahead or next(self._frames, None)) is not None:
            self._ahead = None
            counted = not self.index.stamped or frame.pts is None
            if not counted and frame.pts > wanted:
                self._ahead = frame
                break
            self._frame = frame
            self._position = self._position + 1 if counted else bisect.bisect_right(self.index.stamps, frame.pts) - 1
            if self._position == index:
                return True
        # A hidden VP8 frame and a second field have a packet but no picture: the last picture stays up.
        if self._frame is not None and (self._codec.codec.canonical_name == "vp8" or self._frame.interlaced_frame):
            held = index - self._position == 1 or self._ahead is not None
            self._position = index if held else self._position
            return held
        return False


class PipeDecoder:
    """Y4M on standard input. `frame` raises EOFError after the last one."""

    def __init__(self) -> None:
        if os.isatty(0):
            raise unreadable(PIPE, "it is a terminal", "Pipe Y4M into it: ffmpeg -i clip.mp4 -f yuv4mpegpipe - | ...")
        self._received = self._used = 0
        self._interrupted = False
        self._position = -1
        self._frame: Any = None
        # PyAV would swallow a Ctrl-C that came during `read`, so the main thread never calls it.
        with ThreadPoolExecutor(1, "crossframe-decode") as pool:
            try:
                pool.submit(self._open).result()
            except BaseException:
                self.interrupt()
                raise

    def _open(self) -> None:
        try:
            self._container = av.open(self, "r", format="yuv4mpegpipe", buffer_size=1 << 20)
        except av.FFmpegError:
            cause = "it is not Y4M" if self._received else "it is empty"
            raise unreadable(PIPE, cause, "With ffmpeg, use `-f yuv4mpegpipe -`.") from None
        self.stream = video_stream(PIPE, self._container)
        self._packets = self._container.demux(self.stream)
        self.first()

    def read(self, size: int) -> bytes:
        """FFmpeg's way to the pipe. It takes half a frame for the end, so the bytes are counted here."""
        while os.name == "posix" and not select.select([0], [], [], _PATIENCE)[0]:
            if self._interrupted:
                return b""
        data = os.read(0, size)
        self._received += len(data)
        return data

    def interrupt(self) -> None:
        """From any thread: stop waiting for a writer that has stalled."""
        self._interrupted = True

    def first(self) -> Any:
        try:
            return self.frame(0)
        except EOFError:
            raise unreadable(PIPE, "it holds no frames") from None

    def frame(self, index: int) -> Any:
        if index < self._position:
            raise unreadable(PIPE, "a pipe can be read only once")
        while self._position < index:
            with failing_as(PipelineError, PIPE):
                packet = next(self._packets, None)
                if packet is None or not packet.size:
                    if self._used != self._received:
                        raise unreadable(PIPE, f"it is cut short in frame {self._position + 1}")
                    raise EOFError
                self._used = packet.pos + packet.size
                (self._frame,) = packet.decode()
            self._position += 1
        return self._frame

    def close(self) -> None:
        self._container.close()

"""A video in segments that are joined without encoding again.

A segment holds packets just as the encoder gave them: a real container would round their times and rewrite their
framing. It is a line of JSON that describes the stream, then for each packet a line of JSON and the bytes.
"""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from ...errors import NodeError
from ..files import failing_as, unwritable
from .container_tags import ContainerTags
from .video_writer import Muxer, VideoWriter


class _SegmentMuxer(Muxer):
    """The container is real, since it decides where the encoder puts its headers, but is given no packet."""

    _file: BinaryIO

    def __init__(self, path: Path, container: str) -> None:
        self.output, self._audio = av.open(io.BytesIO(), "w", container), None
        self._file = path.open("wb")

    def mux(self, packet: Any) -> None:
        if not self._file.tell():
            self._line(_describe(packet.stream))
        sides = list(packet.iter_sidedata())
        sizes = {side.data_type: side.data_size for side in sides}
        self._line([packet.pts, packet.duration, packet.is_keyframe, packet.size, sizes])
        self._file.writelines([packet, *sides])

    def _line(self, value: Any) -> None:
        self._file.write(json.dumps(value).encode() + b"\n")

    def finish(self, length: Fraction) -> None:
        self._file.close()


class SegmentWriter(VideoWriter):
    """A `VideoWriter` for one part of a split render. It takes no `audio`, and only `SegmentJoiner` reads its file."""

    def _open_muxer(self, tags: ContainerTags | None) -> Muxer:
        return _SegmentMuxer(self._path, self._encoding.container)


class SegmentJoiner(VideoWriter):
    """Joins the files of `SegmentWriter` into one video without encoding again.

    Give it the arguments that a `VideoWriter` would get for the whole video, with any sound. Then call `join` and
    `close`.
    """

    def join(self, segments: Sequence[tuple[Path, Fraction]], end: Fraction) -> None:
        """Copy the segments into the file and complete it, in place of `write` and `finish`.

        Each segment is a path and the time of its first frame. `end` is when the last frame ends.
        """
        with failing_as(NodeError, self._path):
            # Each encoder began its own decoding times, before its first frame, so they are all made anew.
            decoded = decoding_stamps([packet.pts for packet in self._packets(segments, with_data=False)])
            for packet, stamp in zip(self._packets(segments, with_data=True), decoded, strict=True):
                packet.dts, packet.time_base, packet.stream = stamp, self._tick, self._stream
                self._muxer.mux(packet)
            self._muxer.finish(end - self._start)

    def _packets(self, segments: Sequence[tuple[Path, Fraction]], *, with_data: bool) -> Iterator[Any]:
        ours = _describe(self._stream)
        for path, start in segments:
            shift = round((start - self._start) / self._tick)
            with path.open("rb") as file:
                if (theirs := json.loads(file.readline())) != ours:
                    cause = f"its parts were not all encoded alike (by {theirs['encoder']} and {ours['encoder']})"
                    fix = "Give every worker the same version of PyAV, and render again without --resume."
                    raise unwritable(self._path, cause, fix)
                while line := file.readline():
                    stamp, duration, is_key, size, sides = json.loads(line)
                    packet: Any = av.Packet(size if with_data else None)
                    packet.pts, packet.duration, packet.is_keyframe = stamp + shift, duration, is_key
                    if with_data:
                        packet.update(file.read(size))
                        for name, length in sides.items():
                            side: Any = PacketSideData(packet_sidedata_type_from_literal(name), length)  # type: ignore
                            side.update(file.read(length))
                            packet.set_sidedata(side)
                    else:
                        file.seek(size + sum(sides.values()), io.SEEK_CUR)
                    yield packet


def decoding_stamps(shown: Sequence[int]) -> list[int]:
    """For packets with these presentation stamps: rising stamps, none later than its packet's own."""
    ordered = sorted(shown)
    rank = {stamp: number for number, stamp in enumerate(ordered)}
    delay = max(number - rank[stamp] for number, stamp in enumerate(shown))
    lead = ordered[delay] - ordered[0]
    return [stamp - lead for stamp in ordered[:delay]] + ordered[: len(ordered) - delay]


def _describe(stream: Any) -> dict[str, str]:
    context = stream.codec_context
    return {"encoder": context.name, "headers": hashlib.sha256(context.extradata or b"").hexdigest()}

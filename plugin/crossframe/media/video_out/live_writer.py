"""Video in real time: to a server, to a playlist, or into a file that can be played however the run ends."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ...realtime import Health
from ..live.address import Address
from ..live.sender import Sender
from ..sound.sound import Sound
from .audio_writer import AudioEncoder
from .container_tags import ContainerTags
from .encoding import Encoding
from .video_writer import Muxer, VideoWriter

_TICK = Fraction(1, 90_000)
_ENCODER_DELAY = Fraction(1, 20)
"""About how much sound an encoder takes in before it gives the first of it back."""
_KEY_EVERY = 1
"""Seconds. It is counted in time, so that dropped frames do not make a viewer wait longer."""


class _SendingMuxer(Muxer):
    def __init__(self, sender: Sender, is_whip: bool) -> None:
        self.output, self._audio, self._tags, self._is_whip = sender, None, None, is_whip

    def add_audio(self, track: Sound, start: Fraction, end: Fraction | None) -> None:
        codec = "libopus" if self._is_whip else "aac"
        self._audio = AudioEncoder(self.output, track, codec, start, layout="stereo", live=True)

    def mux(self, packet: Any) -> None:
        """The sound goes first, as far as it has come."""
        if self._audio and packet.pts:
            self._audio.advance(packet.pts * packet.time_base + _ENCODER_DELAY)
        self.output.mux_one(packet)


class LiveVideoWriter(VideoWriter):
    """A `VideoWriter` for frames that come in real time, at any intervals. `target` is a file or a server's address.

    The writer connects again whenever the server goes away, and tells `warn` of that. Writing or finishing raises
    `NodeError` if the server has refused the login, or if its certificate is not trusted.
    """

    def __init__(
        self,
        target: Path | Address,
        encoding: Encoding,
        fps: Fraction,
        *,
        start: Fraction,
        audio: Sound | None,
        warn: Callable[[str], None],
    ) -> None:
        self.health = Health(connections=int(isinstance(target, Path)))
        """How the output is doing: its `dropped` frames, its `connections` so far, and whether it is `away`."""
        self._sender = Sender(target, encoding.container, self.health, warn) if isinstance(target, Address) else None
        self._fps, self._next_key, self._held = fps, start, None
        path = target if isinstance(target, Path) else Path(target.name)
        super().__init__(path, encoding, fps, tick=None if encoding.is_y4m else _TICK, start=start, audio=audio)

    def _open_muxer(self, tags: ContainerTags | None) -> Muxer:
        if self._sender:
            return _SendingMuxer(self._sender, self._encoding.container == "whip")
        return Muxer(self._path, self._encoding.container, tags, live=True)

    def _can_tag(self) -> bool:
        """A fragmented MP4 has its header at the end."""
        return super()._can_tag() and self._encoding.container not in ("mp4", "mov")

    def write_packed(self, frame: Any, start: Fraction, end: Fraction) -> None:
        """Add a PyAV frame. A key frame is forced every second, and Y4M repeats a frame for each that was dropped."""
        if self._encoding.is_y4m:  # it has no stamps, so a frame is repeated for those that were dropped
            while self._count < round((start - self._start) * self._fps) and self._held:
                super().write_packed(self._held, self._end, self._end + 1 / self._fps)
            if self._count > round((start - self._start) * self._fps) + 1:
                return
            self._held = frame
            start = self._start + self._count / self._fps
            end = start + 1 / self._fps
        elif self._encoding.codec in ("h264", "hevc", "av1", "vp9") and start >= self._next_key - 1 / (2 * self._fps):
            frame.pict_type = av.video.frame.PictureType.I
            self._next_key += _KEY_EVERY * max(math.floor((start - self._next_key) / _KEY_EVERY) + 1, 1)
        else:
            frame.pict_type = av.video.frame.PictureType.NONE
        super().write_packed(frame, start, end)

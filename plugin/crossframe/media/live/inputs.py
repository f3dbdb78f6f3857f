"""Opening each kind of live input with FFmpeg, for the least delay."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av

from ..video_in.video_probe import Header
from .address import Address
from .faults import tls_options
from .stamps import Pace
from .web import FAILURES, Body, Web, is_playlist

_FORMATS = "mpegts,flv,live_flv,mpjpeg,mjpeg,jpeg_pipe,matroska,mov,nut,yuv4mpegpipe,h264,hevc,ogg,mp3,aac,ac3,wav,flac"
"""What an input may turn out to be. Others, such as `concat` and `sdp`, would have FFmpeg open what they name."""
_WITHOUT_STAMPS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
_PROBE = {"analyzeduration": "500000", "fpsprobesize": "0"}
_OPTIONS = {
    "rtsp": {"rtsp_transport": "tcp"},
    "rtmp": {"rtmp_live": "live", "rtmp_buffer": "0", "tcp_nodelay": "1"},
    "udp": {"buffer_size": str(8 << 20), "fifo_size": "100000", "overrun_nonfatal": "1", "format_whitelist": _FORMATS},
    "web": {"format_whitelist": _FORMATS},
    "pipe": {"format_whitelist": _FORMATS},
    "screen": {"framerate": "30"},
}
_PLAYLIST = {"format_whitelist": f"hls,webvtt,{_FORMATS}", "http_persistent": "0", "http_multiple": "0"}
_TIMEOUTS = {"rtsp": "timeout", "rtmp": "rw_timeout", "udp": "timeout"}
"""FFmpeg's own options. PyAV's `timeout` would take Python's lock for every datagram, which starves the loop."""
_DEVICES = {"camera": "v4l2", "screen": "x11grab", "microphone": "alsa"}
_SEGMENT_PATIENCE = 20
"""Seconds that a playlist may take to grow, beyond `timeout`."""


@dataclass(frozen=True)
class Track:
    """What a decoder needs to know of a stream. It outlives the connection."""

    codec: str
    settings: Mapping[str, Any]
    rates: tuple[Fraction | None, ...] = ()
    """The frame rates that are claimed for it, best first."""
    header: Header | None = None

    @classmethod
    def of(cls, stream: Any) -> Track:
        context = stream.codec_context
        keys = ("width", "height", "pix_fmt") if stream.type == "video" else ("sample_rate", "layout")
        settings = {key: value for key in (*keys, "extradata") if (value := getattr(context, key))}
        if stream.type == "audio":
            return cls(context.name, settings if context.sample_rate else {})
        return cls(
            context.name, settings, (context.framerate, stream.average_rate, stream.guessed_rate), Header.of(stream)
        )

    def decoder(self, hwaccel: Any = None) -> Any:
        context: Any = av.CodecContext.create(self.codec, "r", hwaccel)
        for key, value in self.settings.items():
            setattr(context, key, value)
        context.flags |= av.codec.context.Flags.unaligned
        context.thread_type = "SLICE"  # threads that each take a frame would hold as many back
        if hwaccel:
            context.thread_count = 1  # other threads would have no CUDA context
        return context


class Input:
    """One connection. `response` is one that is already open for a web address."""

    def __init__(self, address: Address, options: Mapping[str, str], timeout: float, response: Any = None) -> None:
        self.failures: list[Exception] = []
        """Those of HTTP, which FFmpeg takes for the end."""
        self.pace: Pace = "real time" if address.kind in ("web", "pipe") else "as it comes"
        self.timeout: float | None = None if address.kind == "pipe" else timeout
        self._bodies: list[Body] = []
        settings = _PROBE | _OPTIONS.get(address.kind, {}) | (tls_options() if address.scheme.endswith("s") else {})
        target: Any = _target(address)
        keys: dict[str, Any] = {"format": _DEVICES[address.kind], "timeout": timeout} if address.is_device else {}
        if address.kind in _TIMEOUTS:
            settings[_TIMEOUTS[address.kind]] = str(round(timeout * 1e6))
        if address.kind == "microphone":  # PyAV's own ALSA would look where it was built
            os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
        if address.kind == "web":
            self._web = Web(address, timeout)
            response = response or self._web.request()
            self._bodies.append(target := Body(response, self.failures))
            if is_playlist(response):
                self.pace, self.timeout = "buffered", timeout + _SEGMENT_PATIENCE
                target, keys, settings = response.url, {"format": "hls", "io_open": self._fetch}, settings | _PLAYLIST
                keys["timeout"] = self.timeout
                settings["live_start_index"] = "-2"
        try:
            self.container: Any = av.open(
                target, container_options=settings | dict(options), metadata_errors="replace", **keys
            )
        except av.FFmpegError as error:
            self._close_bodies()
            raise next(iter(self.failures), error) from None
        self.has_stamps = address.kind == "pipe" or self.container.format.name not in _WITHOUT_STAMPS
        self.pace = self.pace if self.has_stamps else "as it comes"
        self.video, self.audio = (self._best(kind) for kind in ("video", "audio"))

    def _best(self, kind: str) -> Any:
        """A playlist may offer several sizes. The others are then not fetched."""
        streams = [each for each in getattr(self.container.streams, kind) if each.codec_context]
        pictures = [each for each in streams if not each.disposition & av.stream.Disposition.attached_pic]
        best = max(pictures, key=lambda each: getattr(each.codec_context, "width", 0), default=None)
        for other in (each for each in streams if each is not best):
            other.discard = av.stream.Discard.all
        return best

    def _fetch(self, url: str, flags: int, options: Mapping[str, str]) -> Body:
        if self._bodies:
            return self._bodies.pop()
        first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        try:
            response = self._web.request(url, {"Range": f"bytes={first}-{end - 1}"} if end else {})
        except FAILURES as error:
            self.failures.append(error)
            return Body(None, self.failures)
        return Body(response, self.failures)

    def _close_bodies(self) -> None:
        while self._bodies:
            self._bodies.pop().close()

    def close(self) -> None:
        self.container.close()
        self._close_bodies()


def _target(address: Address) -> str:
    host = address.parts.host
    if address.kind == "screen":
        return host or os.environ.get("DISPLAY", ":0")
    return {"camera": address.parts.rest, "microphone": host or "default", "pipe": "pipe:0"}.get(
        address.kind, address.url
    )

"""`Sender`: packets to a server, through a process that is started again whenever the connection is lost."""

from __future__ import annotations

import contextlib
import itertools
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from ...errors import NodeError
from ...realtime import Health
from .address import Address
from .connection import PAUSES
from .faults import Lost, cause_of, tls_options
from .whip import Relay

_AT_ONCE = {"flush_packets": "1", "max_delay": "0", "max_interleave_delta": "1"}
_OPTIONS = {
    "rtsp": {"rtsp_transport": "tcp"},
    "rtmp": {"flvflags": "no_duration_filesize", "tcp_nodelay": "1"},
    "udp": {"pkt_size": "1316", "pes_payload_size": "0", "omit_video_pes_length": "0"},
    "web": {"strict": "experimental"},
}
_TIMEOUT = 5.0
"""Seconds after which a server that takes nothing is hung up on."""
_BACKLOG = 2.0
"""Seconds of packets that wait for a server. Beyond that, the oldest key frame goes with all that depends on it."""
_LEAD = 1
"""A muxer holds the packet with the latest decoding stamp back, which would often be a picture. RTP carries no such
stamps, so there the pictures' are put so many seconds before all else."""
_MOST_AHEAD = Fraction(1, 10)
"""Seconds by which RTP's pictures may go out before their sound: some servers match the two by when they come."""
_GOODBYE = 2.0
"""Seconds that a server gets at the end to take what is left."""


class _Packet(NamedTuple):
    stream: int
    data: bytes
    tick: Fraction
    pts: int
    dts: int
    duration: int
    is_key: bool


class Sender:
    """Stands in for a PyAV output container whose first stream is the video. Only `close` waits for the server."""

    def __init__(self, address: Address, container: str, health: Health, warn: Callable[[str], None]) -> None:
        self._address, self._container, self._health, self._warn = address, container, health, warn
        self._encoders: Any = av.open("-", "w", "null")
        self.add_stream = self._encoders.add_stream
        self._changed = threading.Condition()
        self._waiting: deque[_Packet] = deque()
        self._ahead: deque[_Packet] = deque()
        """Pictures that wait for their sound."""
        self._heard, self._waits = Fraction(0), False
        self._needs_key, self._closing = True, False
        self._refusal: NodeError | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._work, name="crossframe-send", daemon=True)

    def start_encoding(self) -> None:
        self._encoders.start_encoding()
        address, (video, *audio) = self._address, (stream.codec_context for stream in self._encoders.streams)
        tls = tls_options() if address.scheme in ("rtsps", "rtmps") else {}
        self._waits = bool(audio) and address.kind in ("rtsp", "web")
        self._request = {
            "url": address.url,
            "format": self._container,
            "options": _AT_ONCE | _OPTIONS[address.kind] | tls,
            "timeout": _TIMEOUT,
            "lead": _LEAD * self._waits,
            "video": {"codec_name": video.codec.canonical_name, "rate": video.framerate, "time_base": video.time_base},
            "audio": None,
        }
        self._request["video"] |= {"width": video.width, "height": video.height}  # type: ignore[operator]
        for each in audio:  # an encoder like ours gives the same header
            self._request["audio"] = {"codec_name": each.name, "rate": each.rate, "layout": each.layout.name}
        self._thread.start()

    def mux(self, packets: list[Any]) -> None:
        for packet in packets:
            self.mux_one(packet)

    def mux_one(self, packet: Any) -> None:
        """Raises `NodeError` if the server has refused the login, or is not the one that it claims to be."""
        if self._refusal:
            raise self._refusal
        number = packet.stream.index
        stamps = packet.time_base, packet.pts, packet.dts, packet.duration or 0
        new = _Packet(number, bytes(packet), *stamps, packet.is_keyframe and number == 0)
        if number:
            self._heard = new.pts * new.tick
            self._queue(new)
        else:
            self._ahead.append(new)
        while self._ahead and not (
            self._waits and self._ahead[0].pts * self._ahead[0].tick > self._heard + _MOST_AHEAD
        ):
            self._queue(self._ahead.popleft())

    def _queue(self, new: _Packet) -> None:
        with self._changed:
            waiting = self._waiting
            waiting.append(new)
            while waiting and new.dts * new.tick - waiting[0].dts * waiting[0].tick > _BACKLOG:
                self._drop()
            self._skip_to_key()
            self._changed.notify()

    def _drop(self) -> None:
        self._health.dropped += self._waiting.popleft().stream == 0
        self._needs_key = True

    def _skip_to_key(self) -> None:
        while self._needs_key and self._waiting and not self._waiting[0].is_key:
            self._drop()

    def _next(self) -> _Packet | None:
        with self._changed:
            self._skip_to_key()
            self._changed.wait_for(lambda: self._waiting or self._closing)
            self._needs_key = False
            return self._waiting.popleft() if self._waiting else None

    def _work(self) -> None:
        health, failures = self._health, 0
        while not self._refusal:
            before = health.connections
            lost = self._connect()
            if self._closing and health.connections > before:
                return
            if not health.connections and lost.is_for_good:
                self._refusal = NodeError(f"cannot send to {self._address}: {lost.cause}", fix=lost.fix)
            elif not health.away:
                next_step = "" if self._closing else " Trying again until it is back."
                self._warn(f"{self._address} is away ({lost.cause}).{next_step}")
            health.away, failures = True, 0 if health.connections > before else failures + 1
            with self._changed:
                self._needs_key = True
                if self._changed.wait_for(lambda: self._closing, PAUSES[min(failures, len(PAUSES) - 1)]):
                    return
                while any(packet.is_key for packet in itertools.islice(self._waiting, 1, None)):
                    self._drop()

    def _connect(self) -> Lost:
        """Send until the connection is lost."""
        with contextlib.ExitStack() as stack:
            relay = stack.enter_context(Relay(self._address, _TIMEOUT)) if self._address.kind == "web" else None
            # In a session of its own, it does not get the Ctrl-C that has the run finish.
            command, pipe = [sys.executable, "-P", str(Path(__file__).with_name("send.py"))], subprocess.PIPE
            self._process = process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
            assert process.stdin and process.stdout
            said = b""
            with contextlib.suppress(OSError), process.stdin as packets:
                pickle.dump(self._request | ({"url": relay.url} if relay else {}), packets)
                while not said.strip() and (packet := self._next()):
                    pickle.dump(tuple(packet), packets)
                    packets.flush()
                    if not said and (said := process.stdout.readline() or b"timed out") == b"\n":
                        self._health.away, self._health.connections = False, self._health.connections + 1
            with process.stdout:
                text = (said + process.stdout.read()).decode(errors="replace").strip()
            process.wait()
            return cause_of(self._address, (relay and relay.failure) or text or "timed out")

    def close(self) -> None:
        """Send what is left, unless that takes long. A first attempt to connect keeps its whole `_TIMEOUT`."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        deadline = time.monotonic() + _GOODBYE
        while self._thread.is_alive():
            self._thread.join(0.1)
            if not (self._health.connections or self._health.away):
                deadline = time.monotonic() + _GOODBYE
            elif self._process and time.monotonic() > deadline:
                self._process.kill()
        self._encoders.close()
        if refusal := self._refusal:
            self._refusal = None
            raise refusal

"""`Connection`: a thread that takes packets as they come, and connects again when it must."""

from __future__ import annotations

import contextlib
import errno
import threading
import time
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, ClassVar

import av

from .address import Address
from .faults import Lost, cause_of
from .inbox import Arrival, Inbox, Item, Joined
from .inputs import Input, Track
from .probe import KEY_PATIENCE
from .web import FAILURES

PAUSES = (0.25, 0.5, 1.0)
"""Seconds before each new attempt to connect. The last holds for the rest."""
_PATIENCE = 0.5
_ENDS = errno.EIO, errno.ECONNRESET, errno.EPIPE, errno.ETIMEDOUT
_MICROSECOND = Fraction(1, 10**6)


class Connection:
    """Readers of one address share it, since a port or a camera can be opened only once. It ends with the last."""

    _open: ClassVar[dict[object, Connection]] = {}
    _lock: ClassVar[threading.RLock] = threading.RLock()
    """The garbage collector may have a reader leave while this thread holds it."""

    @classmethod
    def join(
        cls, inbox: Inbox, address: Address, options: Mapping[str, str], timeout: float, response: Any = None
    ) -> Connection:
        with cls._lock:
            key = address, *sorted(options.items())
            if connection := cls._open.get(key):
                if response:
                    response.close()
                if connection._joined:
                    inbox.put(connection._joined)
                connection._inboxes = (*connection._inboxes, inbox)
            else:
                connection = cls._open[key] = cls(inbox, key, options, timeout, response)
            return connection

    def __init__(self, inbox: Inbox, key: Any, options: Mapping[str, str], timeout: float, response: Any) -> None:
        self._key, self._address, self._options, self._timeout = key, key[0], options, timeout
        self._inboxes: tuple[Inbox, ...] = (inbox,)
        self._joined: Joined | None = None
        self._idle = threading.Event()
        self._thread = threading.Thread(target=self._work, args=(response,), name="crossframe-connection", daemon=True)
        self._thread.start()

    def leave(self, inbox: Inbox) -> None:
        """FFmpeg cannot be woken while a source is silent, so the thread may stay until its `timeout`."""
        inbox.close()
        with self._lock:
            self._inboxes = tuple(each for each in self._inboxes if each is not inbox)
        if not self._inboxes and threading.current_thread() is not self._thread:
            self._idle.set()
            self._thread.join(_PATIENCE * bool(self._joined))

    def _work(self, response: Any) -> None:
        failures = 0
        while True:
            started, lost = time.monotonic(), self._attempt(response)
            response, failures = None, failures + 1 if time.monotonic() - started < PAUSES[-1] else 0
            with self._lock:
                self._joined = None
                for inbox in self._inboxes if lost else ():
                    inbox.put(lost)  # type: ignore[arg-type]
                self._inboxes = tuple(inbox for inbox in self._inboxes if inbox.reconnect or not lost)
                self._idle.clear()
            if self._inboxes and lost:
                self._idle.wait(PAUSES[min(failures, len(PAUSES) - 1)])
            with self._lock:
                if not self._inboxes:
                    del self._open[self._key]
                    return

    def _attempt(self, response: Any) -> Lost | None:
        """None if nobody was left to read it."""
        started = time.monotonic()
        try:
            with contextlib.closing(Input(self._address, self._options, self._timeout, response)) as source:
                return self._read(source)
        except (av.FFmpegError, *FAILURES) as error:
            is_late = not self._joined and time.monotonic() - started >= self._timeout
            return cause_of(self._address, "timed out" if is_late else error)
        except Exception as error:  # nothing else would tell the readers that this thread has gone
            return Lost(f"{type(error).__name__}: {error}")

    def _read(self, source: Input) -> Lost | None:
        streams = [stream for stream in (source.video, source.audio) if stream]
        if not streams:
            return Lost("it holds no picture or sound that can be decoded")
        video, audio = (stream and Track.of(stream) for stream in (source.video, source.audio))
        joined = Joined(video, audio, source.pace)
        with self._lock:
            self._joined = joined
            self._put(joined)
        if self._pass_on(source, source.container.demux(streams)):
            return None
        if self._is_frozen(source):
            return Lost(f"sound has come, but no picture, for {source.timeout:g} s")
        if source.failures and not self._has_waited_long(source):
            raise source.failures[-1]
        # Silence is the only end that UDP has.
        is_lost = self._has_waited_long(source) and self._address.kind != "udp"
        return Lost(f"nothing has come for {source.timeout:g} s" if is_lost else None)

    def _pass_on(self, source: Input, packets: Iterator[Any]) -> bool:
        """True if it stops because nobody is left. A server's hanging up is an end like any other."""
        self._asked = time.monotonic()
        self._without_picture: float = -KEY_PATIENCE  # a server may hold pictures back until its next key frame
        try:
            for packet in packets:
                if not self._inboxes:
                    return True
                if self._has_waited_long(source):  # FFmpeg has given up, and empties its parsers
                    break
                if packet.size:
                    now, is_video = time.monotonic(), packet.stream is source.video
                    self._without_picture = 0.0 if is_video else self._without_picture + now - self._asked
                    if self._is_frozen(source):
                        break
                    if not source.has_stamps:
                        packet.time_base, packet.pts = _MICROSECOND, round(now / _MICROSECOND)
                    self._put(Arrival(packet, is_video, now))
                    source.failures.clear()
                    self._asked = time.monotonic()
        except (av.ExitError, IndexError):  # the second is PyAV's at the end, if more streams have turned up
            pass
        except OSError as error:
            if self._address.is_device or error.errno not in _ENDS:
                raise
        return False

    def _has_waited_long(self, source: Input) -> bool:
        return source.timeout is not None and time.monotonic() - self._asked >= source.timeout

    def _is_frozen(self, source: Input) -> bool:
        """Only the time spent waiting for the source counts, and not that for room in an inbox."""
        return bool(source.video) and source.timeout is not None and self._without_picture >= source.timeout

    def _put(self, item: Item) -> None:
        for inbox in self._inboxes:
            inbox.put(item)

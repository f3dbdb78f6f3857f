"""`Decoding`: the thread that takes packets from an inbox, and adds pictures and sound to a feed."""

from __future__ import annotations

import contextlib
import threading
import time
import warnings
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import av

from ...errors import CrossframeWarning
from ...realtime import LATE_AFTER, Due
from .address import Address
from .faults import RECONNECT, Lost, unreadable
from .feed import Feed
from .inbox import Arrival, Inbox, Joined
from .pictures import LivePictures

if TYPE_CHECKING:
    from ...cuda import Device

_FARTHEST_SOUND = 10
_FAULTS_OF_NVDEC = 3
"""After so many key frames in a row that give no picture, the CPU takes over."""


class Decoding:
    """Without `pictures`, only the sound is decoded."""

    def __init__(
        self, address: Address, inbox: Inbox, feed: Feed, pictures: LivePictures | None, device: Device | None
    ) -> None:
        self._address, self._inbox, self._feed, self._pictures, self._device = address, inbox, feed, pictures, device
        self._video: Any = None
        self._audio: Any = None
        self._stopped = threading.Event()
        self._needs_key, self._skip, self._barren_keys = True, 0, 0
        self._stamp = self._heard = self._tick = Fraction(0)
        with inbox.changed:
            inbox.is_read, self._begun = True, time.monotonic()
            waiting = inbox.pictures() if inbox.joined and inbox.joined.pace == "as it comes" else []
        self._backlog = len(waiting)
        """How many packets came before the run. Only the last one's picture is wanted."""
        self._thread = threading.Thread(target=self._work, name="crossframe-decode", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Call it once the inbox is closed."""
        self._stopped.set()
        self._thread.join()

    def _work(self) -> None:
        try:
            if self._device:
                self._device.bind()
            while (item := self._inbox.get()) is not None:
                if isinstance(item, Joined):
                    self._join(item)
                elif isinstance(item, Lost):
                    self._lose(item)
                elif item.is_video:
                    self._see(item)
                else:
                    self._hear(item)
        except BaseException as error:
            self._feed.end(error)
        finally:
            self._video = self._audio = None

    def _join(self, joined: Joined) -> None:
        health = self._feed.health
        health.away, health.connections = False, health.connections + 1
        self._feed.stamps.restart(joined.pace)
        self._joined, self._video, self._needs_key = joined, None, True
        self._audio = joined.audio.decoder() if joined.audio and self._feed.sound else None

    def _lose(self, lost: Lost) -> None:
        self._decode(None, time.monotonic())
        if lost.cause and not self._inbox.reconnect:
            raise unreadable(self._address, lost.cause, lost.fix or RECONNECT)
        if not self._inbox.reconnect:
            if self._joined.pace == "as it comes":  # a server that has gone looks like a stream that is over
                warnings.warn(f"{self._address} has ended. {RECONNECT}", CrossframeWarning, stacklevel=1)
            raise EOFError
        if self._feed.health.connections:
            cause = f"{self._address} is away ({lost.cause or 'it has ended'}). Its last picture holds meanwhile."
            warnings.warn(cause, CrossframeWarning, stacklevel=1)
        self._feed.health.away = True

    def _see(self, arrival: Arrival) -> None:
        self._backlog -= 1
        if not self._pictures or not self._joined.video:
            return
        self._needs_key &= not arrival.is_key
        if self._needs_key or self._skip:
            self._skip = max(self._skip - 1, 0)
            if self._video:
                self._feed.count_dropped(arrival.at)
            return
        self._barren_keys += arrival.is_key
        if self._pictures.hwaccel and self._barren_keys > _FAULTS_OF_NVDEC:
            self._without_nvdec()
        self._decode(arrival.packet, arrival.at)

    def _without_nvdec(self) -> None:
        assert self._pictures
        self._pictures.do_without_nvdec("the card or its driver refused the stream")
        self._video = None

    def _decode(self, packet: Any, came: float) -> None:
        """Lost packets spoil pictures until the next key frame, but end nothing. No packet flushes the decoder."""
        pictures = self._pictures
        if not pictures or not (packet or self._video):
            return
        assert self._joined.video
        try:
            self._video = self._video or self._joined.video.decoder(pictures.hwaccel)
            frames = self._video.decode(packet)
        except (av.FFmpegError, RuntimeError) as error:  # the second is PyAV's where a codec has no hardware decoder
            if pictures.hwaccel and packet and packet.is_keyframe and not isinstance(error, av.InvalidDataError):
                self._without_nvdec()
                return self._decode(packet, came)
            return self._feed.count_dropped(came)
        self._tick = packet.time_base if packet else self._tick
        for frame in frames:
            self._barren_keys = 0
            self._stamp = self._stamp + self._feed.period if frame.pts is None else frame.pts * self._tick
            for whole, stamp in pictures.whole_frames(frame, self._stamp):
                self._add(whole, stamp, came)
        self._video = self._video if packet else None

    def _add(self, frame: Any, stamp: Fraction, came: float) -> None:
        assert self._pictures
        if not (placed := self._place(stamp, came)) or self._backlog > 0:
            return self._feed.count_dropped(came)
        picture = self._pictures.prepare(frame)
        self._stopped.wait(max(placed.since - time.monotonic(), 0))
        self._feed.add(placed, picture)
        if (behind := time.monotonic() - placed.since) > LATE_AFTER * self._feed.period and not self._skip:
            self._skip = self._before_last_key(stamp + Fraction(behind))

    def _before_last_key(self, now: Fraction) -> int:
        """How many packets a decoder that is too slow can leave out. A paced input has some that are not yet due."""
        is_paced = self._joined.pace != "as it comes"
        keys = [(at, each.packet) for at, each in enumerate(self._inbox.pictures()) if each.is_key]
        return max((at for at, it in keys if not is_paced or (it.pts or 0) * it.time_base <= now), default=0)

    def _place(self, stamp: Fraction, came: float) -> Due | None:
        is_buffered = self._joined.pace == "buffered"  # it has not begun to play before it is read
        placed = self._feed.stamps.place(stamp, max(came, self._begun) if is_buffered else came)
        return placed and Due(*placed)

    def _hear(self, arrival: Arrival) -> None:
        sound, stamps = self._feed.sound, self._feed.stamps
        if not (sound and self._audio) or (self._pictures and self._feed.is_under_way and not sound.is_opened):
            return
        with contextlib.suppress(av.FFmpegError):
            for frame in self._audio.decode(arrival.packet):
                start = self._heard if frame.pts is None else frame.pts * arrival.packet.time_base
                self._heard = start + Fraction(frame.samples, frame.sample_rate)
                if not self._pictures and (placed := self._place(self._heard, arrival.at)):
                    self._stopped.wait(max(placed.since - time.monotonic(), 0))
                if (
                    stamps.shift is not None
                    and abs(start + stamps.shift - stamps.at(time.monotonic())) < _FARTHEST_SOUND
                ):
                    sound.add(frame, start + stamps.shift)

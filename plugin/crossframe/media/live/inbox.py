"""`Inbox`: what has come from a connection, until it is decoded."""

from __future__ import annotations

import threading
from collections import deque
from fractions import Fraction
from typing import Any, NamedTuple

from .faults import Lost
from .inputs import Track
from .stamps import Pace

_ROOM = 64 << 20
_MOST_BYTES, _MOST_ITEMS = 256 << 20, 10_000
"""Past these, packets are lost: the decoder is too slow, and has no key frame to skip to."""
_STAMPS_KEPT = 16


class Joined(NamedTuple):
    """A connection has been made."""

    video: Track | None
    audio: Track | None
    pace: Pace


class Arrival(NamedTuple):
    packet: Any
    is_video: bool
    at: float
    """By `time.monotonic`."""

    @property
    def is_key(self) -> bool:
        return self.is_video and self.packet.is_keyframe


Item = Joined | Arrival | Lost


class Inbox:
    """Until it `is_read`, only what came since the last key frame is kept. A paced input waits for room instead."""

    def __init__(self, reconnect: bool) -> None:
        self.reconnect = reconnect
        self.changed = threading.Condition()
        self.items: deque[Item] = deque()
        self.joined: Joined | None = None
        self.lost: Lost | None = None
        """The latest of each. A connection takes `lost` back."""
        self.stamps: deque[Fraction] = deque(maxlen=_STAMPS_KEPT)
        """Those of the latest pictures, from which to tell the rate."""
        self.is_read = self.closed = False
        self._bytes = 0

    def put(self, item: Item) -> None:
        with self.changed:
            if isinstance(item, Lost):
                is_news, self.lost = self.lost is None, item
                if not is_news:
                    return
            elif isinstance(item, Joined):
                self.joined, self.lost = item, None
                if not self.is_read:
                    self._start_over()
                    return
            elif self.is_read and (self._bytes > _MOST_BYTES or len(self.items) > _MOST_ITEMS) and not self._is_paced:
                return
            else:
                self._make_room(item)
            self.items.append(item)
            self.changed.notify_all()

    @property
    def _is_paced(self) -> bool:
        return bool(self.joined and self.joined.pace != "as it comes")

    def _make_room(self, arrival: Arrival) -> None:
        assert self.joined
        if self._is_paced:
            self.changed.wait_for(lambda: self._bytes < _ROOM or self.closed)
        elif not self.is_read and (arrival.is_key or not self.joined.video or self._bytes > _ROOM):
            self._start_over()
        self._bytes += arrival.packet.size
        if arrival.is_video and arrival.packet.pts is not None:
            self.stamps.append(arrival.packet.pts * arrival.packet.time_base)

    def _start_over(self) -> None:
        assert self.joined
        self.items, self._bytes = deque([self.joined]), 0
        self.changed.notify_all()

    def get(self) -> Item | None:
        """Wait for the next. None once it is closed."""
        with self.changed:
            self.changed.wait_for(lambda: self.items or self.closed)
            if self.closed:
                return None
            if isinstance(item := self.items.popleft(), Arrival):
                self._bytes -= item.packet.size
                self.changed.notify_all()
            return item

    def pictures(self) -> list[Arrival]:
        """Those that wait."""
        with self.changed:
            return [item for item in self.items if isinstance(item, Arrival) and item.is_video]

    def close(self) -> None:
        with self.changed:
            self.closed, self.items = True, deque()
            self.changed.notify_all()

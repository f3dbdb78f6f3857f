"""`Board`: the latest message on each topic, and what each page has yet to get of them."""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ..messages import Message

_SHARE = 0.1
"""A picture may take this many seconds of the link."""
_LEAST, _MOST = 3_000, 2_000_000
_MOST_ON_THE_WAY = 4


class _Sent(NamedTuple):
    when: float
    size: int
    ahead: int
    """The bytes that were on the way before it."""


class Outbox:
    """Messages go in batches, which the page confirms. While the link is full they replace each other here."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.budget = 100_000
        """The bytes that may be on the way, and that one picture may have."""
        self._waiting = {"hello": Message("hello", True).pack()}
        """The first batch is small, and so measures the round trip."""
        self._on_the_way: deque[_Sent] = deque()
        self._clock, self._round_trip = clock, math.inf
        self._changed = asyncio.Event()

    def put(self, topic: str, packed: bytes) -> None:
        self._waiting[topic] = packed
        self._changed.set()

    def take(self) -> bytes:
        """The next batch, or nothing. Thumbnails get only a part of it, and replies follow what they caused."""
        ahead = sum(sent.size for sent in self._on_the_way)
        if ahead >= self.budget or len(self._on_the_way) >= _MOST_ON_THE_WAY:
            return b""
        batch, room = [], self.budget // 4
        for topic in sorted(self._waiting, key=lambda topic: topic.startswith("reply:")):
            if topic.startswith("thumbnail:"):
                if room <= 0:
                    continue
                room -= len(self._waiting[topic])
            batch.append(self._waiting.pop(topic))
        if batch:
            self._on_the_way.append(_Sent(self._clock(), sum(map(len, batch)), ahead))
        return b"".join(batch)

    async def next(self) -> bytes:
        while not (batch := self.take()):
            self._changed.clear()
            await self._changed.wait()
        return batch

    def confirm(self) -> None:
        """What took longer than the shortest round trip tells the link's rate."""
        if self._on_the_way:
            sent = self._on_the_way.popleft()
            took, size = self._clock() - sent.when, sent.size + sent.ahead
            self._round_trip = min(self._round_trip, took)
            fitting = size * _SHARE / max(took - self._round_trip, 1e-3)
            if size >= _LEAST // 2 and (fitting > self.budget or took - self._round_trip > _SHARE):
                self.budget = round(min(max(min(fitting, 1.5 * self.budget), _LEAST), _MOST))
        self._changed.set()


class Board:
    def __init__(self) -> None:
        self.outboxes: set[Outbox] = set()
        self._latest: dict[str, bytes] = {}

    def post(self, topic: str, value: Any, data: bytes = b"") -> None:
        """With None a topic ends. What is the same as before is not sent again."""
        packed = Message(topic, value, data).pack()
        if self._latest.get(topic, packed if value is None else None) != packed:
            self._latest[topic] = packed
            if value is None:
                del self._latest[topic]
            for outbox in self.outboxes:
                outbox.put(topic, packed)

    def join(self, outbox: Outbox) -> None:
        self.outboxes.add(outbox)
        for topic, packed in self._latest.items():
            outbox.put(topic, packed)

"""What the page, the server and its children send each other: two lengths, then JSON, then any bytes."""

from __future__ import annotations

import json
import math
import numbers
import os
import struct
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

LENGTHS = struct.Struct("<II")


class Refusal(Exception):
    """Why something that the page asked for is not done, in words for the user."""


def as_sentence(cause: str) -> str:
    return cause[:1].upper() + cause[1:]


class Message(NamedTuple):
    """A later message on the same topic replaces it."""

    topic: str
    value: Any
    data: bytes = b""

    def pack(self) -> bytes:
        head = json.dumps([self.topic, plain(self.value)], separators=(",", ":")).encode()
        return LENGTHS.pack(len(head), len(self.data)) + head + self.data

    @classmethod
    def unpack(cls, head: bytes, data: bytes) -> Message:
        topic, value = json.loads(head)
        return cls(topic, value, data)


def plain(value: Any) -> Any:
    """A value as JSON can hold it. Numbers that are not finite become text."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool | int | str):
        return value
    return float(value) if isinstance(value, numbers.Real) and math.isfinite(value) else str(value)


class Parent:
    """A child's line to the server. It takes the standard streams over, so a node's `print` cannot spoil it."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()

    def send(self, topic: str, value: Any, data: bytes = b"") -> None:
        with self._lock:
            self._out.write(Message(topic, value, data).pack())
            self._out.flush()

    def __iter__(self) -> Iterator[Message]:
        """It ends when the server has gone."""
        while lengths := self._in.read(LENGTHS.size):
            yield Message.unpack(*map(self._in.read, LENGTHS.unpack(lengths)))

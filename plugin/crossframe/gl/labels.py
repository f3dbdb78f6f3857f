"""Telling a caller's object from a later one of the same name."""

from __future__ import annotations

import ctypes

from .api import GL

_OURS = b"shared with CUDA"


class Mark:
    """GL gives objects no identity but their debug label. One that has none gets ours, until `close`."""

    def __init__(self, kind: str, name: int) -> None:
        self._object = getattr(GL, f"GL_{kind.upper()}"), name
        self._exists = getattr(GL, f"glIs{kind.title()}")
        self._text = ctypes.create_string_buffer(256)
        self._label: bytes | None = None

    def _read(self) -> bytes:
        self._text.value = b""
        GL.glGetObjectLabel(*self._object, len(self._text), None, self._text)
        return self._text.value

    def renew(self) -> None:
        if not self._read():
            GL.glObjectLabel(*self._object, -1, _OURS)
        self._label = self._read()

    def is_intact(self) -> bool:
        return self._read() == self._label

    def close(self) -> None:
        if self._exists(self._object[1]) and self._read() == _OURS:
            GL.glObjectLabel(*self._object, 0, None)

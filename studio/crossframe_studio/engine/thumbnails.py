"""`Thumbnails`: a small copy of each node's output, taken as the frame passes and sent when there is time."""

from __future__ import annotations

import io
import math
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from crossframe.arrays import to_numpy
from crossframe.formats import Image
from crossframe.gl import GL, BufferRange, Context, Slot, Texture
from crossframe.links import ArrayType
from crossframe.preview.player import fitted

from .display import Display, Look, within

SIZE = (192, 108)
_FIRST_VALUES = 16
_LEAST_GAP = 0.12
"""Seconds between two of one node."""


class _Taken(NamedTuple):
    kind: Image | ArrayType
    value: Any
    facts: dict[str, Any]


class Thumbnails:
    def __init__(self, context: Context, display: Display, send: Callable[..., None]) -> None:
        self._context, self._display, self._send = context, display, send
        self._textures: dict[str, Texture] = {}
        self._upload: Texture | None = None
        self._waiting: dict[str, _Taken] = {}
        """Those that have waited longest come first."""
        self._sent: dict[str, float] = {}

    def has(self, name: str) -> bool:
        return name in self._sent or name in self._waiting

    def take(self, name: str, kind: Image | ArrayType, output: Any, facts: dict[str, Any]) -> None:
        """`output` is lent. This runs on its side, and waits for the GPU only for an array that is in GL."""
        value: Any
        if isinstance(output, Texture | Slot):
            assert isinstance(kind, Image)
            value = self._textures[name] = self._display.shrink(output, self._textures.get(name), within(kind, *SIZE))
            value.image = kind.replace(width=value.image.width, height=value.image.height, format=value.image.format)
        elif isinstance(kind, Image):
            step = max(kind.width // (2 * SIZE[0]), kind.height // (2 * SIZE[1]), 1)
            value = output[::step, ::step].copy()
        elif isinstance(output, BufferRange):
            value = np.empty(min(math.prod(kind.shape), _FIRST_VALUES), kind.dtype)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
            GL.glGetNamedBufferSubData(output.buffer.name, output.offset, value.nbytes, value.ctypes)
        else:
            value = output.reshape(-1)[:_FIRST_VALUES].copy()
        self._waiting[name] = _Taken(kind, value, facts)

    def send_one(self) -> bool:
        """False if none is due."""
        now = time.monotonic()
        name = next((name for name in self._waiting if now >= self._sent.get(name, 0) + _LEAST_GAP), None)
        if name is None:
            return False
        self._sent[name], (kind, value, facts) = now, self._waiting.pop(name)
        if isinstance(kind, ArrayType):
            count = facts["rows"] * math.prod(kind.shape[1:]) if facts.get("rows") is not None else None
            self._send(f"thumbnail:{name}", {**facts, "values": [_short(it) for it in to_numpy(value)[:count]]})
            return True
        if not isinstance(value, Texture):
            pixels = to_numpy(value)
            small = kind.replace(width=pixels.shape[1], height=pixels.shape[0])
            value = self._upload = fitted(self._upload, self._context, small)
            value.write(pixels)
        self._display.show(value, within(value.image, *SIZE), Look())[0].save(file := io.BytesIO(), "JPEG", quality=80)
        self._send(f"thumbnail:{name}", facts, file.getvalue())
        return True

    def keep_only(self, names: Collection[str]) -> None:
        for name in {*self._sent, *self._waiting}.difference(names):
            self._waiting.pop(name, None)
            self._sent.pop(name, None)
            if name in self._textures:
                self._textures.pop(name).close()
            self._send(f"thumbnail:{name}", None)


def _short(value: Any) -> str:
    return f"{value:.4g}" if value.dtype.kind in "fc" else str(value)[:80]

"""Copying a frame, on whichever side it is."""

from __future__ import annotations

from typing import Any

from crossframe.gl import BufferRange, Texture


def copy_frame(source: Any, target: Any) -> int:
    """Copy a picture or an array, and give its rows: a ragged one may have fewer than there is room for."""
    if isinstance(target, Texture | BufferRange):
        target.copy_from(source)
        return source.rows if isinstance(source, BufferRange) else 0
    (target[: len(source)] if source.ndim else target)[...] = source
    return len(source) if source.ndim else 0

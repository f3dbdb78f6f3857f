"""`StreamContext`: GStreamer's GL context, which is far quicker to borrow than an unknown program's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...gl import state
from ...gl.api import FAST_GL
from ...gl.caller import CallerContext


class StreamContext(CallerContext):
    """It is always current in its own thread, and its elements change only `state.everyday_settings`."""

    def __init__(self) -> None:
        self._everyday, self._is_active = state.everyday_settings(), False
        super().__init__()

    def is_current(self) -> bool:
        return True

    @contextlib.contextmanager
    def _activate(self) -> Iterator[None]:
        if self._is_active:
            yield
            return
        FAST_GL.glGetError()  # another element's
        found, self._is_active = state.neutralise(self._everyday), True
        try:
            yield
        finally:
            self._is_active = False
            for (_, put, neutral), value in zip(self._everyday, found, strict=True):
                if value != neutral:
                    put(value)

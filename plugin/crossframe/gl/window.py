"""Contexts on a glfw window: hidden, for machines with no EGL, or visible, to show frames."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from ..errors import DriverError, MachineError
from . import platform
from .api import text
from .context import Context, claim_process, load_triton_first
from .platform import advice

_GLFW_LOCK = threading.Lock()
"""glfw's hints and its list of windows belong to the whole process. On Windows, each thread's pipeline has a window."""


class WindowContext(Context):
    """A core 4.5 context on a glfw window of its own.

    `window` is glfw's handle, for events and titles. glfw is never terminated, because the program may use it too.
    """

    def __init__(self, *, visible: bool = False, size: tuple[int, int] = (16, 16), title: str = "Crossframe") -> None:
        claim_process()
        load_triton_first()
        try:
            import glfw
        except ImportError as error:
            raise MachineError(f"glfw cannot be loaded: {error}") from None
        self._glfw = glfw
        self._handle: int | None = None
        with _GLFW_LOCK, self._others_set_aside():
            self.window = self._open(visible, size, title)
        try:
            super().__init__()
        except BaseException:
            self._destroy()
            raise

    def _open(self, visible: bool, size: tuple[int, int], title: str) -> Any:
        glfw = self._glfw
        with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
            if not glfw.init():
                raise MachineError(
                    f"no window can be opened: {self._last_error()}",
                    fix="Run this on a desktop, with DISPLAY or WAYLAND_DISPLAY set on Linux.",
                )
            glfw.default_window_hints()
            glfw.window_hint(glfw.VISIBLE, visible)
            glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
            glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 5)
            glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
            for robustness in (glfw.LOSE_CONTEXT_ON_RESET, glfw.NO_ROBUSTNESS):
                glfw.window_hint(glfw.CONTEXT_ROBUSTNESS, robustness)
                if window := glfw.create_window(*size, title, None, None):
                    break
            cause = self._last_error()
            glfw.default_window_hints()
        if not window:
            raise MachineError(f"no window with OpenGL 4.5 can be opened: {cause}", fix=advice.for_no_gl())
        return window

    def _last_error(self) -> str:
        cause: Any = self._glfw.get_error()[1]
        return text(cause) or "glfw gives no reason"

    @contextlib.contextmanager
    def _others_set_aside(self) -> Iterator[None]:
        """glfw restores only contexts that it made, and GLX refuses a thread on which an EGL context is current."""
        glfw, previous = self._glfw, platform.current()
        with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):  # glfw may not have been started
            previous_window = glfw.get_current_context()
        previous.release()
        try:
            yield
        finally:
            with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
                glfw.make_context_current(previous_window or None)
            platform.current().release()
            previous.restore()

    @contextlib.contextmanager
    def _activate(self) -> Iterator[None]:
        if self._handle and platform.current().handle == self._handle:
            yield
            return
        with self._others_set_aside():
            self.reclaim()
            yield

    def reclaim(self) -> None:
        other = platform.current()
        if not self._handle or other.handle != self._handle:
            other.release()
            self._glfw.make_context_current(self.window)
            self._handle = platform.current().handle
            if not self._handle:
                raise DriverError(f"the window's context cannot be made current: {self._last_error()}")

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of framebuffer 0, in pixels."""
        self.owner.check()
        return self._glfw.get_framebuffer_size(self.window)

    def present(self) -> None:
        """Show what has been drawn to framebuffer 0."""
        with self.current():
            self.check_reset()
            self._glfw.swap_buffers(self.window)

    def _destroy(self) -> None:
        with _GLFW_LOCK:
            self._glfw.destroy_window(self.window)

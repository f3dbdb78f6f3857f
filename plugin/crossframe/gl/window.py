"""Contexts on a glfw window: hidden, for machines with no EGL, or visible, to show frames."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..errors import DriverError, MachineError
from .api import EGL, GL, text
from .context import Context, claim_process, load_triton_first
from .headless import loaded_glx


class _Current(NamedTuple):
    """The context that the window system says is current, whoever made it."""

    handle: int | None = None
    release: Callable[[], object] = lambda: None
    restore: Callable[[], object] = lambda: None


class WindowContext(Context):
    """A core 4.5 context on a window of our own. Whatever was current before `current()` is current again after.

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
        if not _has_egl():
            GL.address_of = glfw.get_proc_address
        with self._others_set_aside():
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
            window = glfw.create_window(*size, title, None, None)
            cause = self._last_error()
            glfw.default_window_hints()
        if not window:
            raise MachineError(
                f"no window with OpenGL 4.5 can be opened: {cause}", fix="Install or update the graphics driver."
            )
        return window

    def _last_error(self) -> str:
        cause: Any = self._glfw.get_error()[1]
        return text(cause) or "glfw gives no reason"

    @contextlib.contextmanager
    def _others_set_aside(self) -> Iterator[None]:
        """glfw restores only contexts that it made, and GLX refuses a thread on which an EGL context is current."""
        glfw, previous = self._glfw, _current()
        with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):  # glfw may not have been started
            previous_window = glfw.get_current_context()
        previous.release()
        try:
            yield
        finally:
            with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
                glfw.make_context_current(previous_window or None)
            _current().release()
            previous.restore()

    @contextlib.contextmanager
    def _activate(self) -> Iterator[None]:
        if self._handle and _current().handle == self._handle:
            yield
            return
        with self._others_set_aside():
            self.reclaim()
            yield

    def reclaim(self) -> None:
        other = _current()
        if not self._handle or other.handle != self._handle:
            other.release()
            self._glfw.make_context_current(self.window)
            self._handle = _current().handle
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
            self._glfw.swap_buffers(self.window)

    def _destroy(self) -> None:
        self._glfw.destroy_window(self.window)


@functools.cache
def _has_egl() -> bool:
    try:
        return bool(EGL.address_of("eglGetCurrentContext"))
    except MachineError:
        return False


def _current() -> _Current:
    if sys.platform == "win32":
        wgl = _wgl()
        if handle := wgl.wglGetCurrentContext():
            bind = wgl.wglMakeCurrent
            return _Current(handle, lambda: bind(None, None), functools.partial(bind, wgl.wglGetCurrentDC(), handle))
        return _Current()
    if _has_egl() and (handle := EGL.eglGetCurrentContext()):
        surfaces = EGL.eglGetCurrentSurface(EGL.EGL_DRAW), EGL.eglGetCurrentSurface(EGL.EGL_READ)
        bind = functools.partial(EGL.eglMakeCurrent, EGL.eglGetCurrentDisplay())
    elif (glx := loaded_glx()) and (handle := glx.glXGetCurrentContext()):
        surfaces = glx.glXGetCurrentDrawable(), glx.glXGetCurrentReadDrawable()
        bind = functools.partial(glx.glXMakeContextCurrent, glx.glXGetCurrentDisplay())
    else:
        return _Current()
    return _Current(handle, lambda: bind(None, None, None), lambda: bind(*surfaces, handle))


@functools.cache
def _wgl() -> Any:
    wgl = ctypes.WinDLL("opengl32")  # type: ignore[attr-defined]
    wgl.wglGetCurrentContext.restype = wgl.wglGetCurrentDC.restype = ctypes.c_void_p
    wgl.wglMakeCurrent.argtypes = [ctypes.c_void_p] * 2
    return wgl

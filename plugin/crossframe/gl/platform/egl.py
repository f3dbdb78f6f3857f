"""EGL, through which Linux gives OpenGL with no display."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

from ...errors import DriverError, MachineError
from ..functions import Api
from . import advice
from .current import Current

_MODULES = [
    *(f"VERSION.EGL_1_{minor}" for minor in range(6)),
    "EXT.device_base",
    "EXT.platform_base",
    "EXT.platform_device",
    "EXT.image_dma_buf_import",
    "EXT.image_dma_buf_import_modifiers",
    "KHR.display_reference",
    "KHR.image_base",
    "NV.device_cuda",
]


@functools.cache
def _library() -> ctypes.CDLL:
    if sys.platform in ("win32", "darwin"):
        raise MachineError("this system has no EGL", fix=advice.for_no_gl() if sys.platform == "darwin" else None)
    try:
        library = ctypes.CDLL("libEGL.so.1")
    except OSError as error:
        raise MachineError(f"EGL cannot be loaded: {error}", fix=advice.for_no_gl()) from None
    library.eglGetProcAddress.restype = ctypes.c_void_p
    return library


@functools.cache
def is_available() -> bool:
    try:
        return bool(_library())
    except MachineError:
        return False


def address_of(name: str) -> int | None:
    return _library().eglGetProcAddress(name.encode())


class _Egl(Api):
    def _declaration(self, name: str) -> Any:
        library = _library()
        from OpenGL.platform import PLATFORM

        if getattr(PLATFORM, "EGL", None) is None:  # as under PYOPENGL_PLATFORM=osmesa
            PLATFORM.EGL = library
        return super()._declaration(name)


EGL: Any = _Egl("EGL", _MODULES, address_of)
"""EGL's functions and constants under their C names, called as those of `GL` are."""


def egl_error(call: str) -> DriverError:
    """The error, to raise, for an EGL call that has just failed."""
    code = _library().eglGetError()  # looking the function up through EGL would clear the error
    known = (
        "EGL_NOT_INITIALIZED EGL_BAD_ACCESS EGL_BAD_ALLOC EGL_BAD_ATTRIBUTE EGL_BAD_CONFIG EGL_BAD_CONTEXT "
        "EGL_BAD_DISPLAY EGL_BAD_MATCH EGL_BAD_PARAMETER EGL_CONTEXT_LOST"
    )
    return DriverError(f"{call} failed with {EGL.name_of(code, known)}", code=code)


def current() -> Current | None:
    if not is_available() or not (handle := EGL.eglGetCurrentContext()):
        return None
    display = EGL.eglGetCurrentDisplay()
    surfaces = EGL.eglGetCurrentSurface(EGL.EGL_DRAW), EGL.eglGetCurrentSurface(EGL.EGL_READ)
    bind = functools.partial(EGL.eglMakeCurrent, display)
    return Current(handle, lambda: bind(None, None, None), lambda: bind(*surfaces, handle), display)

"""`GL`, the C functions and constants of OpenGL, and helpers for calling them."""

from __future__ import annotations

import ctypes
from typing import Any

from ..errors import DriverError
from . import platform
from .functions import Api, Unchecked

_GL_MODULES = [
    *(f"VERSION.GL_{major}_{minor}" for major, count in ((1, 6), (2, 2), (3, 4), (4, 6)) for minor in range(count)),
    "EXT.memory_object",
    "EXT.memory_object_fd",
    "EXT.memory_object_win32",
    "EXT.semaphore",
    "EXT.semaphore_fd",
    "EXT.EGL_image_storage",
]

GL: Any = Api("GL", _GL_MODULES, platform.address_of)
"""OpenGL 4.5's functions and constants under their C names, as in `GL.glEnable(GL.GL_BLEND)`.

The functions take the arguments that they take in C, and do not check for errors: see `check_gl`. For a pointer, give
None, an address, `bytes`, a ctypes object, or a NumPy array's `.ctypes`.
"""
FAST_GL: Any = Unchecked(GL)


def check_gl(doing: str) -> None:
    """Raise `DriverError` if GL has recorded an error since it was last asked. `doing` starts the message."""
    if code := GL.glGetError():
        known = (
            "GL_INVALID_ENUM GL_INVALID_VALUE GL_INVALID_OPERATION GL_OUT_OF_MEMORY GL_INVALID_FRAMEBUFFER_OPERATION "
            "GL_CONTEXT_LOST"
        )
        raise DriverError(f"{doing} failed with {GL.name_of(code, known)}", code=code)


def create(function: Any, *target: int) -> int:
    """Make one object with a `glCreate*s` function, and return its name, as in `create(GL.glCreateVertexArrays)`."""
    name = ctypes.c_uint()
    function(*target, 1, ctypes.byref(name))
    return name.value


def delete(function: Any, name: int) -> None:
    """Delete one object with a `glDelete*s` function, as in `delete(GL.glDeleteVertexArrays, name)`."""
    function(1, ctypes.byref(ctypes.c_uint(name)))


def query(function: Any, *arguments: Any) -> int:
    """Return the integer that a `glGet*iv` function gives, as in `query(GL.glGetIntegerv, GL.GL_MAX_SAMPLES)`."""
    values = (ctypes.c_int * 4)()
    function(*arguments, values)
    return values[0]


def text(pointer: int | bytes | None) -> str:
    """A string that the driver returned."""
    return (ctypes.string_at(pointer) if isinstance(pointer, int) else pointer or b"").decode(errors="replace")


def ints(*values: int) -> ctypes.Array[ctypes.c_int]:
    return (ctypes.c_int * len(values))(*values)

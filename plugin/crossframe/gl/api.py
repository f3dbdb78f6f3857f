"""`GL` and `EGL`: the C functions and constants, by their C names.

Signatures and constants come from PyOpenGL, but the calls bypass its wrappers. Those belong to the host program,
which may have bound them to another platform or have error checking on. Pointer arguments take an address, `bytes`,
a ctypes object, or a NumPy array's `.ctypes`; pointer results are addresses, or None.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from ..errors import DriverError, MachineError

INSTALL_MESA = "On Debian or Ubuntu: apt-get install libegl1 libgl1 libopengl0 libegl-mesa0 libgl1-mesa-dri"

_GL_MODULES = [
    *(f"VERSION.GL_{major}_{minor}" for major, count in ((1, 6), (2, 2), (3, 4), (4, 6)) for minor in range(count)),
    "EXT.memory_object",
    "EXT.memory_object_fd",
    "EXT.memory_object_win32",
    "EXT.semaphore",
    "EXT.semaphore_fd",
    "EXT.EGL_image_storage",
]
_EGL_MODULES = [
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
def _libegl() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libEGL.so.1")
    except OSError as error:
        raise MachineError(
            f"EGL cannot be loaded: {error}", fix=None if sys.platform == "win32" else INSTALL_MESA
        ) from None
    library.eglGetProcAddress.restype = ctypes.c_void_p
    return library


def _address(name: str) -> int | None:
    if sys.platform == "win32" and not name.startswith("egl"):
        wgl = ctypes.WinDLL("opengl32")
        wgl.wglGetProcAddress.restype = ctypes.c_void_p
        # OpenGL 1.1 is exported by the library itself, and only later functions by the driver.
        return wgl.wglGetProcAddress(name.encode()) or ctypes.cast(getattr(wgl, name, None), ctypes.c_void_p).value
    return _libegl().eglGetProcAddress(name.encode())


def _plain(kind: Any) -> Any:
    """Numbers keep their C type; PyOpenGL's array and handle types become bare pointers."""
    return kind if kind is None or isinstance(getattr(kind, "_type_", None), str) else ctypes.c_void_p


class Api:
    """Looks each name up once, then keeps it as an attribute."""

    def __init__(self, package: str, modules: list[str]) -> None:
        self.address_of: Callable[[str], int | None] = _address
        """Finds a function. EGL's answers serve GLX contexts too; where there is no EGL, replace it."""
        self._modules = [f"OpenGL.raw.{package}.{module}" for module in modules]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        declared = self._declaration(name)
        value: Any
        if isinstance(declared, int):
            value = int(declared)
        elif address := self.address_of(name):
            value = ctypes.CFUNCTYPE(_plain(declared.restype), *map(_plain, declared.argtypes))(address)
        else:
            raise DriverError(f"the graphics driver has no {name}")
        setattr(self, name, value)
        return value

    def _declaration(self, name: str) -> Any:
        if self is EGL:
            from OpenGL.platform import PLATFORM

            if getattr(PLATFORM, "EGL", None) is None:  # as under PYOPENGL_PLATFORM=osmesa
                PLATFORM.EGL = _libegl()
        for module in self._modules:
            declared = getattr(importlib.import_module(module), name, None)
            if declared is not None:
                return declared
        raise AttributeError(name)

    def name_of(self, code: int, names: str) -> str:
        return next((name for name in names.split() if getattr(self, name) == code), hex(code))


class Unchecked:
    """The same functions at a third of the cost, for the hot loop: ctypes neither checks nor converts the arguments.

    Each must be Python's own `int`, for a parameter of 32 bits or fewer, or a ctypes array. Nothing is returned.
    """

    def __init__(self, api: Api) -> None:
        self._api = api

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, function := ctypes.cast(getattr(self._api, name), ctypes.CFUNCTYPE(None)))
        return function


GL: Any = Api("GL", _GL_MODULES)
FAST_GL: Any = Unchecked(GL)
EGL: Any = Api("EGL", _EGL_MODULES)


def check_gl(doing: str) -> None:
    """Raise if GL has recorded an error since it was last asked."""
    if code := GL.glGetError():
        known = (
            "GL_INVALID_ENUM GL_INVALID_VALUE GL_INVALID_OPERATION GL_OUT_OF_MEMORY GL_INVALID_FRAMEBUFFER_OPERATION"
        )
        raise DriverError(f"{doing} failed with {GL.name_of(code, known)}", code=code)


def egl_error(call: str) -> DriverError:
    """The error, to raise, for an EGL call that has just failed."""
    code = _libegl().eglGetError()  # looking the function up through EGL would clear the error
    known = (
        "EGL_NOT_INITIALIZED EGL_BAD_ACCESS EGL_BAD_ALLOC EGL_BAD_ATTRIBUTE EGL_BAD_CONFIG EGL_BAD_CONTEXT "
        "EGL_BAD_DISPLAY EGL_BAD_MATCH EGL_BAD_PARAMETER"
    )
    return DriverError(f"{call} failed with {EGL.name_of(code, known)}", code=code)


def create(function: Any, *target: int) -> int:
    """One new name from a `glCreate*s` function."""
    name = ctypes.c_uint()
    function(*target, 1, ctypes.byref(name))
    return name.value


def delete(function: Any, name: int) -> None:
    """Give one name to a `glDelete*s` function."""
    function(1, ctypes.byref(ctypes.c_uint(name)))


def query(function: Any, *arguments: Any) -> int:
    """The one integer that a `glGet*iv` function gives."""
    values = (ctypes.c_int * 4)()
    function(*arguments, values)
    return values[0]


def text(pointer: int | bytes | None) -> str:
    """A string that the driver returned."""
    return (ctypes.string_at(pointer) if isinstance(pointer, int) else pointer or b"").decode(errors="replace")


def ints(*values: int) -> ctypes.Array[ctypes.c_int]:
    return (ctypes.c_int * len(values))(*values)

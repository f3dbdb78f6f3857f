"""Contexts with no window, on a chosen EGL device."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import DriverError
from .api import ints, text
from .context import Context, claim_process, load_triton_first
from .platform import glx
from .platform.egl import EGL, egl_error


@dataclass(frozen=True)
class EglDevice:
    """A GPU or a software renderer on which a `HeadlessContext` can be made."""

    handle: int
    """The `EGLDeviceEXT`."""
    software: bool
    """Whether it is Mesa's software renderer."""
    cuda_ordinal: int | None
    """Which CUDA device this is, by the driver's own word. EGL's order says nothing about it."""


def list_devices() -> list[EglDevice]:
    """The devices that EGL offers."""
    claim_process()
    handles, count = (ctypes.c_void_p * 64)(), ctypes.c_int()
    if not EGL.eglQueryDevicesEXT(len(handles), handles, ctypes.byref(count)):
        raise egl_error("eglQueryDevicesEXT")
    devices = []
    for handle in filter(None, handles[: count.value]):
        extensions = text(EGL.eglQueryDeviceStringEXT(handle, EGL.EGL_EXTENSIONS)).split()
        ordinal = ctypes.c_ssize_t(-1)
        paired = "EGL_NV_device_cuda" in extensions and EGL.eglQueryDeviceAttribEXT(
            handle, EGL.EGL_CUDA_DEVICE_NV, ctypes.byref(ordinal)
        )
        devices.append(EglDevice(handle, "EGL_MESA_device_software" in extensions, ordinal.value if paired else None))
    return devices


class HeadlessContext(Context):
    """A core 4.5 context with no window, on an EGL device from `list_devices`."""

    def __init__(self, device: EglDevice) -> None:
        claim_process()
        if device.cuda_ordinal is None:
            load_triton_first()
        self.device = device
        """The `EglDevice` that it is on."""
        # Others terminate a device's plain display, as NVIDIA's Vulkan driver does in vkDestroyInstance. One that
        # counts its references, where the driver offers that, is safe from them. We never terminate either.
        display_of = functools.partial(EGL.eglGetPlatformDisplayEXT, EGL.EGL_PLATFORM_DEVICE_EXT, device.handle)
        self.display = display_of(ints(EGL.EGL_TRACK_REFERENCES_KHR, 1, EGL.EGL_NONE)) or display_of(None)
        if not self.display or not EGL.eglInitialize(self.display, None, None):
            raise egl_error("eglInitialize")
        version = (
            *(EGL.EGL_CONTEXT_MAJOR_VERSION, 4, EGL.EGL_CONTEXT_MINOR_VERSION, 5),
            *(EGL.EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT, EGL.EGL_NONE),
        )
        # A context is told of a GPU reset only if it asks. It does not ask for robust access, which slows shaders.
        told_of_resets = EGL.EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, EGL.EGL_LOSE_CONTEXT_ON_RESET
        create = functools.partial(EGL.eglCreateContext, self.display, None, None)
        with _glx_released(), _bound_to_opengl():
            self._handle = create(ints(*told_of_resets, *version)) or create(ints(*version))
            if not self._handle:
                raise egl_error("eglCreateContext for OpenGL 4.5")
        try:
            super().__init__()
        except BaseException:
            self._destroy()
            raise

    @contextlib.contextmanager
    def _activate(self) -> Iterator[None]:
        previous = EGL.eglGetCurrentContext()
        if previous == self._handle:
            yield
            return
        display = EGL.eglGetCurrentDisplay() or self.display
        surfaces = EGL.eglGetCurrentSurface(EGL.EGL_DRAW), EGL.eglGetCurrentSurface(EGL.EGL_READ)
        with _glx_released():
            self.reclaim()
            try:
                yield
            finally:
                EGL.eglMakeCurrent(display, *surfaces, previous)

    def reclaim(self) -> None:
        if EGL.eglGetCurrentContext() != self._handle and not EGL.eglMakeCurrent(
            self.display, None, None, self._handle
        ):
            raise egl_error("eglMakeCurrent")

    def _destroy(self) -> None:
        EGL.eglDestroyContext(self.display, self._handle)


@contextlib.contextmanager
def _bound_to_opengl() -> Iterator[None]:
    previous = EGL.eglQueryAPI()
    EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    try:
        yield
    finally:
        EGL.eglBindAPI(previous)


@contextlib.contextmanager
def _glx_released() -> Iterator[None]:
    """EGL refuses a thread on which a GLX context is current."""
    theirs = glx.current()
    if theirs and not theirs.release():
        raise DriverError("the program's GLX context could not be set aside")
    try:
        yield
    finally:
        if theirs:
            theirs.restore()

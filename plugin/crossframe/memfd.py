"""Files in memory, on Linux. They come from the C library, since conda's Python is built without `os.memfd_create`."""

from __future__ import annotations

import ctypes
import os

_CLOEXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _GET_SEALS = 1033, 1034
_SEAL_SEAL, _SEAL_SHRINK, _SEAL_GROW = 1, 2, 4


def create() -> int:
    """The fd of a new, empty file."""
    fd: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"crossframe", _CLOEXEC | _ALLOW_SEALING)
    if fd < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return fd


def seal_size(fd: int) -> None:
    import fcntl

    fcntl.fcntl(fd, _ADD_SEALS, _SEAL_SHRINK | _SEAL_GROW | _SEAL_SEAL)


def may_shrink(fd: int) -> bool:
    import fcntl

    return not fcntl.fcntl(fd, _GET_SEALS) & _SEAL_SHRINK

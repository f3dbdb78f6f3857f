"""What everything that can be mapped has in common: the access modes, and the states open, mapped and closed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np

from ..arrays import Array
from ..cuda import Device
from ..errors import UsageError, suggest
from ..gl.context import Owner

Access = Literal["read", "write", "read-write"]
"""With `write` the array starts undefined, and all of it must be filled."""

_ACCESS = {"read": (True, False), "write": (False, True), "read-write": (True, True)}


def reads_and_writes(access: str) -> tuple[bool, bool]:
    if not isinstance(access, str) or access not in _ACCESS:
        raise UsageError(f"there is no access mode {access!r}", fix=suggest(str(access), _ACCESS, "modes"))
    return _ACCESS[access]


class Mappable:
    """Open, mapped or closed, and bound to the thread that made it. `what` names it in errors, as in "texture 3"."""

    def __init__(self, what: str) -> None:
        self._owner = Owner(what)
        self._mapped = False

    @property
    def mapped(self) -> bool:
        """Whether it is inside a `map` block."""
        return self._mapped

    @property
    def closed(self) -> bool:
        """Whether it has been closed."""
        return self._owner.closed

    def _release(self) -> None:
        """Give up what is held. Called once, from the owner's thread, and never while mapped."""

    def close(self) -> None:
        """Release it. Raises `UsageError` while it is mapped."""
        if not self.closed:
            self._owner.check()
            if self._mapped:
                raise UsageError(f"{self._owner.what} is still mapped", fix="Leave its `map` block before closing it.")
            self._release()
            self._owner.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextlib.contextmanager
def claimed(resources: Sequence[Mappable]) -> Iterator[None]:
    """Mark all as mapped for the block; or none, if one is closed, mapped already, or another thread's."""
    taken = []
    try:
        for resource in resources:
            resource._owner.check()
            if resource._mapped:
                raise UsageError(
                    f"{resource._owner.what} is already mapped",
                    fix="Use the array that the first `map` gave, or leave that block first.",
                )
            resource._mapped = True
            taken.append(resource)
        yield
    finally:
        for resource in taken:
            resource._mapped = False


@contextlib.contextmanager
def any_stream(device: Device | None) -> Iterator[None]:
    """The block's work, on whatever streams, follows all earlier work and precedes all later work."""
    if device:
        device.join_streams()
    try:
        yield
    finally:
        if device:
            device.join_streams()


@contextlib.contextmanager
def guarded(arrays: Sequence[Array], writable: Sequence[bool]) -> Iterator[Sequence[Array]]:
    """NumPy can refuse a write that would be lost: one to a `read` mapping, or after the block."""
    if not all(isinstance(array, np.ndarray) for array in arrays):
        yield arrays
        return
    views = [array.view() for array in arrays]
    for view, writes in zip(views, writable, strict=True):
        view.flags.writeable = writes
    try:
        yield views
    finally:
        for view in views:
            view.flags.writeable = False

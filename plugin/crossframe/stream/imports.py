"""A receiver's view of its ring: the fds that came over the socket, as arrays."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from contextlib import ExitStack

from .. import memfd
from ..arrays import Array
from ..cuda import Allocation, Device
from ..formats import Image
from ..interop.channel import as_frame
from .link import Link
from .rings import map_frame


class _Views:
    """Lives as long as any array of a ring does."""


_RETIRED: list[tuple[weakref.ref[_Views], Device, ExitStack]] = []


class GpuImport:
    def __init__(self, device: Device, image: Image, size: int, fds: Sequence[int]) -> None:
        views = _Views()
        with ExitStack() as undo, device.current():
            pointers = [undo.enter_context(Allocation(device, size, fd=fd)).pointer for fd in fds]
            self.arrays = [as_frame(device.view(pointer, image.nbytes, views), image) for pointer in pointers]
            self._mapping = weakref.ref(views), device, undo.pop_all()

    def close(self) -> None:
        """Touching unmapped memory would end all CUDA work in the process, so a ring with live arrays stays mapped
        until a later `close` finds them gone."""
        self.arrays.clear()
        retired = [self._mapping]
        while _RETIRED:
            retired.append(_RETIRED.pop())
        for views, device, undo in retired:
            if views():
                _RETIRED.append((views, device, undo))
            else:
                with device.current(), undo:
                    device.join_streams()


def import_host(link: Link, image: Image) -> list[Array]:
    try:
        for fd in link.fds:
            if os.fstat(fd).st_size < image.nbytes or memfd.may_shrink(fd):
                raise link.nonsense("a buffer that is smaller than a frame, or that may shrink")
        return [map_frame(fd, image) for fd in link.fds]
    except OSError as error:
        raise link.nonsense(f"a buffer that cannot be mapped ({error.strerror})") from None

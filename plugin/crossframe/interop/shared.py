"""What a `Bridge` gives for each GL object: `SharedImage` and `SharedBuffer`."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..cuda.surface import Surface
from ..gl.caller import CallerContext
from ..gl.foreign import ForeignImage
from .carriers import Carrier, Foreign
from .mapping import Access, Mappable


class _Sharer(Protocol):
    """What these need of their `Bridge`."""

    _context: CallerContext

    def map(self, *shared: Shared, access: Access = ...) -> AbstractContextManager[Any]: ...
    def map_surface(self, *shared: SharedImage) -> AbstractContextManager[Any]: ...
    def _forget(self, shared: Shared) -> None: ...


class Shared(Mappable):
    """One of the caller's GL objects, to be mapped as an array of `shape` and `dtype`. `close` leaves the object."""

    def __init__(self, bridge: _Sharer, foreign: Foreign, carrier: Carrier, shape: tuple[int, ...], dtype: Any) -> None:
        super().__init__(f"the shared {foreign.what}")
        self.name = foreign.name
        """The GL object's name."""
        self.shape = shape
        """The shape of the array that `map` lends."""
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        """The type of that array."""
        self.route = carrier.channel.route
        """The route by which the contents cross."""
        self._bridge = bridge
        self._foreign = foreign
        self._carriers = {"array": carrier}

    def map(self, access: Access = "read-write") -> AbstractContextManager[Array]:
        """Lend the contents as an array for a `with` block. See `Bridge.map`."""
        return self._bridge.map(self, access=access)

    def _release(self) -> None:
        self._bridge._forget(self)

    def __repr__(self) -> str:
        state = "closed" if self.closed else "mapped" if self.mapped else "open"
        return f"<{type(self).__name__} of {self._foreign.what}: {self.dtype} {self.shape} by {self.route}, {state}>"


class SharedBuffer(Shared):
    """A GL buffer or a part of one, from `Bridge.buffer`. Closing it leaves the GL object as it is."""


class SharedImage(Shared):
    """One 2D image, from `Bridge.texture` or `Bridge.renderbuffer`. Closing it leaves the GL object as it is."""

    _foreign: ForeignImage
    _origin = "top"

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._foreign.width, self._foreign.height

    @property
    def format(self) -> str:
        """GL's internal format in lower case, such as `rgba8`."""
        return self._foreign.layout.name

    def _for_gl(self) -> ForeignImage:
        """The checked GL image, for a pipeline in the same context, which copies it within GL."""
        self._bridge._context.reclaim()
        self._foreign.check()
        return self._foreign

    def map_surface(self) -> AbstractContextManager[Surface]:
        """Lend the image's own memory to kernels, with no copy, and so in GL's row order. Needs the GPU."""
        return self._bridge.map_surface(self)

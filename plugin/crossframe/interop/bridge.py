"""`Bridge`: arrays from the textures and buffers of a GL program that is not ours."""

from __future__ import annotations

import contextlib
import math
import operator
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Literal, Self, TypeVar

import numpy as np

from ..errors import FallbackWarning, MachineError, UsageError, suggest
from ..gl.foreign import ForeignBuffer, ForeignImage, gl_name, whole_number
from .binding import is_bindable
from .borrow import callers_machine
from .carriers import ByShader, ByTransfer, Carrier, Foreign
from .in_place import BufferInPlace, Registration, SurfaceInPlace, can_be_surface
from .lending import Loan, lend
from .mapping import Access, claimed, reads_and_writes
from .routes import FIRST_CHOICE
from .shared import Shared, SharedBuffer, SharedImage

S = TypeVar("S", bound=Shared)
Origin = Literal["top", "bottom"]
_ORIGINS = ("top", "bottom")


class Bridge:
    """Shares the textures and buffers of your own GL program as CuPy arrays, or as NumPy arrays with no GPU.

    The bridge works in the GL context that is current when it is made, and leaves that context's state as it finds it.
    Use it from one thread, with that context current. `device` and `route` are as for a pipeline.
    """

    def __init__(self, *, device: str | int = "auto", route: str | None = None) -> None:
        self._machine, self._context = callers_machine(device, route)
        self._machine.owner.what = "this bridge"
        self._shared: dict[Shared, None] = {}
        self._warned = False
        try:
            if self._machine.route:
                self._machine.choose_route()
        except BaseException:
            self.close()
            raise

    @property
    def xp(self) -> ModuleType:
        """The module of the arrays: `cupy`, or `numpy` with no GPU."""
        return self._machine.xp

    @property
    def device(self) -> str:
        """The CUDA device's name, or for the device `gl` the renderer's, or `cpu`."""
        return self._machine.name

    def texture(
        self, texture: Any, *, level: int = 0, layer: int = 0, face: str | None = None, origin: Origin = "top"
    ) -> SharedImage:
        """Share one 2D image of a texture. `face` chooses a cube map's, from `+x` to `-z`.

        The array has the top row first, or with `origin="bottom"` GL's own row order.
        """
        place = whole_number(level, "a level"), whole_number(layer, "a layer"), face
        with self._machine.current():
            return self._image(ForeignImage(self._context, "texture", gl_name(texture, "texture"), *place), origin)

    def renderbuffer(self, renderbuffer: Any, *, origin: Origin = "top") -> SharedImage:
        """Share a renderbuffer. `origin` is as for `texture`."""
        with self._machine.current():
            name = gl_name(renderbuffer, "renderbuffer")
            return self._image(ForeignImage(self._context, "renderbuffer", name), origin)

    def buffer(
        self, buffer: Any, dtype: Any = "uint8", shape: int | Sequence[int] = -1, *, offset: int = 0
    ) -> SharedBuffer:
        """Share a buffer from `offset` bytes on. One length of `shape` may be -1, for as many as there is room for."""
        with self._machine.current():
            foreign = ForeignBuffer(gl_name(buffer, "buffer"))
            foreign.check()
            shape, dtype = _fit(foreign, dtype, shape, whole_number(offset, "an offset"))
            direct = self._direct(foreign)
            carrier = (
                BufferInPlace(direct, foreign, shape, dtype)
                if direct
                else ByTransfer(self._machine, foreign, shape, dtype, flip=False)
            )
            return self._keep(SharedBuffer(self, foreign, carrier, shape, dtype))

    def _image(self, foreign: ForeignImage, origin: Origin) -> SharedImage:
        if origin not in _ORIGINS:
            raise UsageError(f"there is no origin {origin!r}", fix=suggest(str(origin), _ORIGINS, "origins"))
        channels, dtype = foreign.layout.channels, foreign.layout.dtype
        shape = (foreign.height, foreign.width, channels)[: 2 if channels == 1 else 3]
        carrier: Carrier = (
            ByShader(self._machine, foreign, shape, top_first=origin == "top")
            if is_bindable(self._context, foreign)
            else ByTransfer(self._machine, foreign, shape, dtype, flip=origin == "top")
        )
        shared = SharedImage(self, foreign, carrier, shape, dtype)
        shared._origin = origin
        return self._keep(shared)

    def _keep(self, shared: S) -> S:
        self._shared[shared] = None
        return shared

    def _direct(self, foreign: ForeignBuffer) -> Registration | None:
        """The buffer's own registration, if that route is open to it."""
        machine, route = self._machine, "register-buffer"
        if machine.route not in (None, route) or not machine.cuda:
            return None
        try:
            if refusal := machine.refusal(route):
                raise MachineError(refusal.cause, fix=refusal.fix)
            return self._register(foreign)
        except MachineError as error:
            if machine.route:
                raise
            if not self._warned and machine.choose_route() == FIRST_CHOICE:  # any other choice gives a warning itself
                self._warned = True
                warnings.warn(FallbackWarning(f"copying {foreign.what}. Not {route}: {error}"), stacklevel=3)
            return None

    def _register(self, foreign: Foreign) -> Registration:
        """Parts of one object have one registration, because CUDA maps an object only once at a time."""
        for shared in self._shared:
            for channel in (carrier.channel for carrier in shared._carriers.values()):
                if isinstance(channel, Registration) and channel.foreign.what == foreign.what:
                    with contextlib.suppress(UsageError):
                        channel.foreign.check()
                        return channel
        return Registration(self._machine, foreign)

    def map(self, *shared: Shared, access: Access | Sequence[Access] = "read-write") -> AbstractContextManager[Any]:
        """Lend one array, or a tuple of them, for a `with` block. Mapping several together costs one hand-over.

        `access` is `read`, `write` or `read-write`: one mode for all, or one for each. With `write` the array starts
        undefined, and all of it must be filled. The block may use any CUDA stream, and GL on other objects.
        """
        modes = list(access) if isinstance(access, list | tuple) else [access] * len(shared)
        if len(modes) != len(shared):
            raise UsageError(f"`access` has {len(modes)} modes for {len(shared)} objects", fix="Give one, or one each.")
        return self._lend(shared, "array", [reads_and_writes(mode) for mode in modes])  # type: ignore[arg-type]

    def map_surface(self, *shared: SharedImage) -> AbstractContextManager[Any]:
        """Like `map`, but lends each image's own memory as a `Surface`, in GL's row order. Needs the GPU."""
        return self._lend(shared, "surface", [(True, True)] * len(shared))

    @contextlib.contextmanager
    def _lend(self, shared: Sequence[Shared], form: str, modes: Sequence[tuple[bool, bool]]) -> Iterator[Any]:
        self._check(shared)
        with claimed(shared):
            carriers = [one._carriers.get(form) or self._add_surface(one) for one in shared]
            loans = [Loan(one._foreign, way, *mode) for one, way, mode in zip(shared, carriers, modes, strict=True)]
            yield from lend(self._machine, self._context, loans)

    def _check(self, shared: Sequence[Shared]) -> None:
        self._machine.owner.check()
        if not shared:
            raise UsageError("there is nothing to map", fix="Pass what `texture`, `renderbuffer` or `buffer` gave.")
        busy = {other._foreign.what for other in self._shared if other.mapped}
        for one in shared:
            if not isinstance(one, Shared) or one._bridge is not self:
                raise UsageError(
                    f"this bridge has not shared {one!r}",
                    fix="Pass what its `texture`, `renderbuffer` or `buffer` gave.",
                )
            if one._foreign.what in busy and not one.mapped:
                raise UsageError(
                    f"another part of {one._foreign.what} is already mapped", fix="Map them together: bridge.map(a, b)."
                )

    def _add_surface(self, shared: Shared) -> Carrier:
        foreign = shared._foreign
        with self._machine.current():
            foreign.check()
            if not isinstance(foreign, ForeignImage) or not can_be_surface(foreign):
                raise UsageError(
                    f"{foreign.what} cannot be a surface",
                    fix="Use `map`. A surface has 1, 2 or 4 plain channels and one sample, and is no 3D texture or "
                    "view. Its base level is 0, and a later level needs storage from glTexStorage2D.",
                )
            try:
                shared._carriers["surface"] = SurfaceInPlace(self._register(foreign), foreign)
            except MachineError as error:
                raise MachineError(f"{foreign.what} cannot be a surface: {error.cause}", fix="Use `map`.") from error
        return shared._carriers["surface"]

    def _forget(self, shared: Shared) -> None:
        self._context.prepare_to_close()
        with self._machine.current():
            while shared._carriers:
                shared._carriers.popitem()[1].close()
            shared._foreign.close()
        del self._shared[shared]

    def close(self) -> None:
        """Release all that the bridge made. The caller's own objects stay."""
        if self._machine.owner.closed:
            return
        self._machine.owner.check()
        if any(shared.mapped for shared in self._shared):
            raise UsageError("something of this bridge is still mapped", fix="Leave the `map` block before closing.")
        self._context.prepare_to_close()
        with self._context.current():
            for shared in reversed(list(self._shared)):
                shared.close()
        self._machine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _fit(buffer: ForeignBuffer, dtype: Any, shape: Any, offset: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Narrow `buffer` to the bytes of the array, and give the array's full shape and type."""
    try:
        element = np.dtype(dtype)
        lengths = [operator.index(length) for length in (shape if np.ndim(shape) else [shape])]
    except (TypeError, ValueError) as error:
        raise UsageError(f"bad dtype or shape: {error}", fix='Write, for example, "float32", (-1, 4).') from None
    if element.kind not in "biufc" or not element.isnative:
        raise UsageError(f"a buffer cannot be shared as {element}", fix="Use a plain number type, and slice columns.")
    if offset % element.itemsize:
        raise UsageError(f"the offset {offset} is misaligned", fix=f"{element} needs a multiple of {element.itemsize}.")
    if lengths.count(-1) > 1 or any(length < 1 and length != -1 for length in lengths):
        raise UsageError(f"{shape} is no shape", fix="Lengths are 1 or more, and one may be -1.")
    step, room = abs(math.prod(lengths)) * element.itemsize, buffer.size - offset
    if step > room:
        raise UsageError(
            f"{buffer.what} has {buffer.size} bytes, but {element} {shape} from offset {offset} needs {offset + step}"
        )
    fitted = tuple(room // step if length == -1 else length for length in lengths)
    buffer.offset, buffer.nbytes = offset, math.prod(fitted) * element.itemsize
    return fitted, element

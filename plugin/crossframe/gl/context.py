"""`Context`: the one owner of a GL context and of every object made in it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
import re
import sys
import threading
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self, TypeVar

from ..devices import DeviceLost
from ..errors import MachineError, UsageError
from .api import GL, query, text
from .spare_programs import SparePrograms

T = TypeVar("T")
_DATA_CENTRE = re.compile(r"NVIDIA.*\b(V100|A30|A[18]00X?|H[128]00|H20|G?B[123]00|GH200)\b|Tesla [VP]100")
_first_process: int | None = None


def claim_process() -> None:
    """Drivers do not survive a fork: in the child their calls hang, even on a new context."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise UsageError(
            "Crossframe was started before this process was forked, and the drivers do not survive that",
            fix='Start workers with multiprocessing.get_context("spawn").',
        )


@functools.cache
def load_triton_first() -> None:
    """Call this before Mesa may start. Mesa shows its LLVM to every library that is loaded after it.

    Triton, which torchvision and transformers import, has another LLVM inside, and crashes on a mixture of the two.
    """
    if sys.platform != "linux" or hasattr(ctypes.CDLL(None), "LLVMContextCreate"):  # with an LLVM there, it is too late
        return
    with contextlib.suppress(OSError, ValueError):  # a Triton that cannot be loaded says so when it is imported
        if (package := importlib.util.find_spec("triton")) and package.origin:
            ctypes.CDLL(str(Path(package.origin).parent / "_C" / "libtriton.so"))


class Owner:
    """Remembers the process and thread that made something, and whether it is closed."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.closed = False
        self._process = os.getpid()
        self._thread = threading.get_ident()

    def is_mine(self) -> bool:
        return not self.closed and (self._process, self._thread) == (os.getpid(), threading.get_ident())

    def check(self) -> None:
        if self.closed:
            raise UsageError(f"{self.what} is closed", fix="Use it inside its `with` block, or open a new one.")
        if self._process != os.getpid():
            raise UsageError(
                f"{self.what} belongs to the process that this one was forked from",
                fix='Start workers with multiprocessing.get_context("spawn"), and open it in each.',
            )
        if self._thread != threading.get_ident():
            raise UsageError(
                f"{self.what} belongs to another thread",
                fix="Open, use and close it in one thread; each may have its own.",
            )


class Context:
    """An OpenGL 4.5 context, and the owner of every `GLObject` that is made in it.

    A node finds its pipeline's at `ctx.gl`. For one of your own, make a `HeadlessContext` or a `WindowContext`, and put
    GL calls inside `with context.current():`.
    """

    display: int | None = None
    """The EGL display, if the context is EGL's."""
    _spare_programs: SparePrograms | None = None
    _gone = False
    """Its owner has destroyed it, and our objects with it."""
    _reset = 0
    """How the driver reported a reset, which it may do only once."""

    def __init__(self) -> None:
        self.owner = Owner("the GL context")
        self.objects: dict[GLObject, None] = {}
        """Every live object, oldest first."""
        self._shared: dict[Hashable, Any] = {}
        with self.current():
            self.vendor = text(GL.glGetString(GL.GL_VENDOR))
            """`GL_VENDOR`."""
            self.renderer = text(GL.glGetString(GL.GL_RENDERER))
            """`GL_RENDERER`."""
            self.version = text(GL.glGetString(GL.GL_VERSION))
            """`GL_VERSION`."""
            self._check_version()
        self.prefers_compute = bool(_DATA_CENTRE.search(self.renderer))
        """Whether this is a data-centre card, whose small rasteriser makes compute shaders far faster for pixels."""

    def _check_version(self) -> None:
        if (query(GL.glGetIntegerv, GL.GL_MAJOR_VERSION), query(GL.glGetIntegerv, GL.GL_MINOR_VERSION)) < (4, 5):
            raise MachineError(f"{self.renderer} gives OpenGL {self.version}, and Crossframe needs 4.5")

    def _activate(self) -> AbstractContextManager[object]:
        """Make the context current, and on exit put back whatever was changed. Must nest."""
        raise NotImplementedError

    def _destroy(self) -> None:
        """Release the context itself, if it is ours."""

    def reclaim(self) -> None:
        """Inside `current()`, after foreign code has run: become current again if it switched contexts."""

    @contextlib.contextmanager
    def current(self) -> Iterator[Self]:
        """Make the context current for the block, and then put back the one that was. Blocks may nest."""
        self.owner.check()
        with self._activate():
            try:
                yield self
            except Exception as error:
                if not isinstance(error, DeviceLost) and not self._gone:
                    self.check_reset()  # whatever fails after a reset fails because of it
                raise

    def check_reset(self) -> None:
        """Raise `DriverError` if the GPU has been reset. GL goes on with no error then, and draws nothing."""
        self._reset = self._reset or GL.glGetGraphicsResetStatus()
        if self._reset:
            why = {
                GL.GL_GUILTY_CONTEXT_RESET: " because a shader ran too long or faulted",
                GL.GL_INNOCENT_CONTEXT_RESET: " because of another program",
            }
            raise DeviceLost(
                f"the GPU was reset{why.get(self._reset, '')}, and the frames on it are lost",
                code=self._reset,
                fix="Start again. If it recurs, look for a shader with an endless loop, or give each pass less work: "
                "a card that drives a display is reset when one takes a few seconds.",
            )

    @functools.cached_property
    def extensions(self) -> frozenset[str]:
        """The names of the extensions that the driver offers."""
        with self.current():
            count = query(GL.glGetIntegerv, GL.GL_NUM_EXTENSIONS)
            return frozenset(text(GL.glGetStringi(GL.GL_EXTENSIONS, index)) for index in range(count))

    @property
    def device_uuid(self) -> uuid.UUID | None:
        """The UUID by which CUDA and Vulkan know the same device, if the driver tells it."""
        if "GL_EXT_memory_object" not in self.extensions:
            return None
        identity = ctypes.create_string_buffer(16)
        with self.current():
            GL.glGetUnsignedBytei_vEXT(GL.GL_DEVICE_UUID_EXT, 0, identity)
        return uuid.UUID(bytes=identity.raw)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """One object for each key, made when first asked for and closed with the context."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def close(self) -> None:
        """Delete the objects that are still open, and then the context."""
        if self.owner.closed:
            return
        with self.current():
            while self.objects:
                next(reversed(self.objects)).close()
        self._shared.clear()
        self.owner.closed = True
        self._destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class GLObject:
    """A GL object that its context deletes if nothing else does. Make and use it with the context current.

    To wrap an object of your own, give its `name`, and as `release` a function that deletes that name.
    """

    def __init__(self, context: Context, name: int, release: Callable[[int], object]) -> None:
        self.context = context
        """The `Context` that owns it."""
        self.name = name
        """The integer that GL's functions take."""
        self._release = release
        context.objects[self] = None

    @contextlib.contextmanager
    def _building(self) -> Iterator[None]:
        """Close the object if the rest of its constructor fails."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Delete the object. A second call does nothing."""
        if self in self.context.objects:
            with self.context.current():
                del self.context.objects[self]
                if not self.context._gone:
                    self._release(self.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

"""`ExternalMemory`: one allocation of another API, and the rules for what may lie in it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Literal, TypeAlias

from ..errors import DriverError, UsageError
from ..interop.mapping import Access, Mappable
from .devices import DeviceName, open_machine
from .formats import ExternalFormat
from .handles import Handle, whole_number
from .layout import BufferLayout, ImageLayout
from .resources import ExternalBuffer, ExternalImage, Resource, lend_arrays, lend_surfaces
from .through_cuda import MEMORY_KINDS, CudaImport
from .through_gl import GlImport

MemoryKind: TypeAlias = Literal["opaque-fd", "opaque-win32", "d3d12-resource", "d3d12-heap"]

_MUST_MATCH = (
    "The handle must be exported memory from this same device, and the size, `dedicated` and the image's extent, "
    "format and mip levels must be those that it was made with."
)
_TILED = "a tiled image cannot be mapped as a linear buffer, because its bytes are not in row order"


class ExternalMemory(Mappable):
    """Memory that Vulkan or Direct3D 12 exported, whose images and buffers can be mapped as arrays.

    `size` is that of the whole allocation, in bytes. The caller keeps `handle`, and may close it at once. `dedicated`
    is True for memory that was allocated for one image, "buffer" for one buffer, and otherwise False. Arrays are CuPy
    where the device has CUDA, and NumPy, through GL, where it has not.
    """

    def __init__(
        self,
        handle: Any,
        size: int,
        *,
        dedicated: bool | Literal["buffer"],
        kind: MemoryKind = "opaque-fd",
        device: DeviceName = "auto",
    ) -> None:
        super().__init__("the external memory")
        checked = Handle.checked(handle, kind, MEMORY_KINDS)
        self.size = whole_number(size, "the size", 1)
        _check_dedicated(dedicated, kind)
        self.dedicated = dedicated
        self._resources: list[Resource] = []
        self._import: CudaImport | GlImport
        with ExitStack() as undo:
            self._machine = machine = undo.enter_context(open_machine(device))
            with _explained(str(checked)):
                if machine.cuda:
                    self._import = CudaImport(machine.cuda, checked, self.size, bool(dedicated))
                else:
                    self._import = GlImport(machine.gl, checked, self.size, bool(dedicated))
            undo.pop_all()
        self.xp = machine.xp
        """`cupy` or `numpy`."""

    def image(
        self,
        width: int,
        height: int,
        format: str | ExternalFormat,
        *,
        levels: int = 1,
        level: int = 0,
        offset: int = 0,
        render_target: bool = False,
    ) -> ExternalImage:
        """Mip `level` of a 2D image with optimal tiling. Give the other arguments as the image was made.

        `render_target` says that the image can be a colour attachment.
        """
        layout = ImageLayout.checked(width, height, format, levels, level, offset, render_target)
        self._check_place(layout)
        with _explained(str(layout)):
            image = ExternalImage(self._machine.cuda, self._import.image(layout), layout)
        self._resources.append(image)
        return image

    def buffer(self, dtype: Any = "uint8", shape: int | Sequence[int] = -1, *, offset: int = 0) -> ExternalBuffer:
        """The array from `offset` bytes on. One length of `shape` may be -1, for as many as fit."""
        layout = BufferLayout.checked(dtype, shape, offset, self.size)
        self._check_place(layout)
        with _explained(str(layout)):
            buffer = ExternalBuffer(self._machine.cuda, self._import.buffer(layout), layout)
        self._resources.append(buffer)
        return buffer

    def _check_place(self, layout: ImageLayout | BufferLayout) -> None:
        self._owner.check()
        is_image, end = isinstance(layout, ImageLayout), layout.offset + layout.nbytes
        if self.dedicated and self.dedicated != "buffer" and not is_image:
            raise UsageError(
                f"this memory is dedicated to an image, and {_TILED}",
                fix='Use `image`. If the memory really holds a buffer, import it with dedicated="buffer".',
            )
        if self.dedicated == "buffer" and is_image:
            raise UsageError("this memory is dedicated to a buffer", fix="For an image, import with dedicated=True.")
        if self.dedicated and is_image and layout.offset:
            raise UsageError(f"a dedicated image starts at offset 0, not {layout.offset}")
        if end > self.size:
            raise UsageError(
                f"the size, {self.size} bytes, is too small for {layout}, which reaches at least to byte {end}",
                fix="Give the whole allocation's size: Vulkan's allocationSize, or in Direct3D the SizeInBytes of "
                "GetResourceAllocationInfo or of the heap.",
            )
        self._resources = [resource for resource in self._resources if not resource.closed]
        for other in (resource._layout for resource in self._resources):
            if type(other) is not type(layout) and other.offset < end and layout.offset < other.offset + other.nbytes:
                raise UsageError(
                    f"{layout} overlaps {other}, and {_TILED}", fix="Map the image itself, or check the offsets."
                )

    def map(
        self, *resources: Resource, access: Access | Sequence[Access] = "read-write"
    ) -> AbstractContextManager[Any]:
        """Lend one array, or a tuple of them, for a `with` block, which may use any CUDA stream.

        `access` is one mode for all, or one for each. Images are copied on CuPy's current stream.
        """
        modes = access if isinstance(access, list | tuple) else [access] * len(resources)
        if len(modes) != len(resources):
            raise UsageError(f"`access` has {len(modes)} modes for {len(resources)} objects")
        return lend_arrays(self._own(resources), modes)  # type: ignore[arg-type]

    def map_surface(self, *images: ExternalImage) -> AbstractContextManager[Any]:
        """Like `map`, but lends each image's own memory as a `Surface`. Needs CUDA."""
        return lend_surfaces(self._own(images))

    def _own(self, resources: Sequence[Resource]) -> Sequence[Resource]:
        self._owner.check()
        if not resources or not all(any(one is ours for ours in self._resources) for one in resources):
            raise UsageError("there is nothing of this memory to map", fix="Pass what its `image` or `buffer` gave.")
        return resources

    def _release(self) -> None:
        for resource in self._resources:
            if resource.mapped:
                resource.close()  # raises, before anything is given up
        while self._resources:
            self._resources.pop().close()
        self._import.close()
        self._machine.close()


def _check_dedicated(dedicated: object, kind: str) -> None:
    if dedicated not in (True, False, "buffer"):
        raise UsageError(f'`dedicated` is True (an image), "buffer" or False, not {dedicated!r}')
    if kind == "d3d12-resource" and not dedicated:
        raise UsageError(
            "a Direct3D 12 committed resource must be marked dedicated",
            fix='Give dedicated=True for a texture, or dedicated="buffer". A heap has the kind "d3d12-heap".',
        )
    if kind == "d3d12-heap" and dedicated:
        raise UsageError(
            "a Direct3D 12 heap is never dedicated",
            fix='Give dedicated=False. A committed resource has the kind "d3d12-resource".',
        )


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    """Drivers say only "invalid value" or "unknown error", whatever is wrong."""
    try:
        yield
    except DriverError as error:
        raise DriverError(f"{what} cannot be imported: {error.cause}", code=error.code, fix=_MUST_MATCH) from None

"""Device memory that other APIs and processes can address too: CUDA's virtual memory management."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Self

from .device import Device
from .driver import call, driver, release


class Allocation:
    """Device memory that can be exported to other APIs and processes.

    With `fd`, it is the memory that another process exported, and the caller keeps `fd`. Use the allocation with its
    device current.
    """

    def __init__(self, device: Device, nbytes: int, *, fd: int | None = None) -> None:
        device.require("vmm", "shareable-handles")
        cu = driver()
        self._device = device
        self._kind = cu.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
        properties = cu.CUmemAllocationProp()
        properties.type = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.requestedHandleTypes = self._kind
        access = cu.CUmemAccessDesc()
        access.flags = cu.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        for location in (properties.location, access.location):
            location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
            location.id = device.ordinal
        smallest = cu.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
        granularity = call("cuMemGetAllocationGranularity", properties, smallest)
        self.nbytes: int = -(-nbytes // granularity) * granularity
        """The size that was asked for, rounded up to the driver's granularity."""
        with ExitStack() as undo:
            self._handle: Any = (
                call("cuMemCreate", self.nbytes, properties, 0)
                if fd is None
                else call("cuMemImportFromShareableHandle", fd, self._kind)
            )
            undo.callback(release, "cuMemRelease", self._handle)
            self.pointer = int(call("cuMemAddressReserve", self.nbytes, 0, 0, 0))
            """The device address."""
            undo.callback(release, "cuMemAddressFree", self.pointer, self.nbytes)
            call("cuMemMap", self.pointer, self.nbytes, 0, self._handle, 0)
            undo.callback(release, "cuMemUnmap", self.pointer, self.nbytes)
            call("cuMemSetAccess", self.pointer, self.nbytes, [access], 1)
            undo.callback(release, "cuStreamSynchronize", device.stream.ptr)  # unmapping does not wait for kernels
            self.bytes = device.view(self.pointer, self.nbytes)
            """The memory as a CuPy array of uint8."""
            self._undo = undo.pop_all()

    def export_fd(self) -> int:
        """A new opaque fd for GL, Vulkan or another CUDA process. The caller owns it."""
        return int(call("cuMemExportToShareableHandle", self._handle, self._kind, 0))

    def export_dmabuf(self) -> int:
        """A new dma-buf fd for the whole range. The caller owns it."""
        self._device.require("dma-buf")
        kind = driver().CUmemRangeHandleType.CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD
        return int(call("cuMemGetHandleForAddressRange", self.pointer, self.nbytes, kind, 0))

    def close(self) -> None:
        """Wait for the device's stream, and release the memory."""
        self._undo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

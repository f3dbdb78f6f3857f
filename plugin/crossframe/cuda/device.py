"""`Device`: one GPU's primary context, our stream on it, and what its driver can do."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..arrays import Array
from ..devices import DeviceLost
from ..errors import CrossframeError, DriverError, MachineError
from .driver import call, driver, release
from .trial import fix_for, try_kernel

# For each capability: the entry points that it needs, and the device attribute that must be set.
_CAPABILITIES = {
    "gl-interop": ("cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage cuGraphicsMapResources", None),
    "vmm": ("cuMemCreate cuMemMap", "VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED"),
    "shareable-handles": ("cuMemExportToShareableHandle", "HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED"),
    "dma-buf": ("cuMemGetHandleForAddressRange", "DMA_BUF_SUPPORTED"),
}
_API_VERSION = 12000


@dataclass(frozen=True)
class DeviceInfo:
    """One CUDA device, as `list_devices` gives it."""

    ordinal: int
    name: str
    uuid: uuid.UUID
    memory: int
    """Its whole memory, in bytes."""


def list_devices() -> list[DeviceInfo]:
    """The devices that CUDA shows this process. No context is made."""
    return [
        DeviceInfo(
            ordinal,
            call("cuDeviceGetName", 256, ordinal).split(b"\0")[0].decode(),
            uuid.UUID(bytes=bytes(call("cuDeviceGetUuid", ordinal).bytes)),
            call("cuDeviceTotalMem", ordinal),
        )
        for ordinal in range(call("cuDeviceGetCount"))
    ]


@functools.cache
def _stream(ordinal: int) -> Any:
    """One stream a device: CuPy pools memory by stream, so a new one for each pipeline would strand its blocks."""
    import cupy

    return cupy.cuda.Stream(non_blocking=True)


class Device:
    """One GPU's primary CUDA context, which CuPy and torch share, and Crossframe's stream on it.

    `ordinal`, `name` and `uuid` are as in `DeviceInfo`. A node finds its pipeline's device at `ctx.machine.cuda`.
    """

    def __init__(self, ordinal: int = 0) -> None:
        devices = list_devices()
        if not 0 <= ordinal < len(devices):
            known = ", ".join(f"{device.ordinal} ({device.name})" for device in devices)
            raise MachineError(f"there is no CUDA device {ordinal}", fix=f"This machine has: {known}.")
        self.ordinal = ordinal
        self.name = devices[ordinal].name
        self.uuid = devices[ordinal].uuid
        try:
            import cupy
        except ImportError as error:
            raise self._unusable("there is an NVIDIA GPU, but CuPy cannot be imported", error) from None
        self.xp = cupy
        """The module `cupy`."""
        self._context = call("cuDevicePrimaryCtxRetain", ordinal)
        self._closed = False
        self._event: Any = None
        try:
            with cupy.cuda.Device(ordinal):
                self.stream = _stream(ordinal)
                """The `cupy.cuda.Stream` on which Crossframe works."""
            self.free_memory()  # a device that cannot even say this is better given up now than in mid-run
            with self.current():
                try_kernel(ordinal)
        except Exception as error:  # CuPy's errors have no common base
            self.close()
            if isinstance(error, DeviceLost):
                raise
            raise self._unusable(f"CuPy cannot use {self.name}", error) from None

    def _unusable(self, what: str, error: Exception) -> MachineError:
        capability = self.attribute("COMPUTE_CAPABILITY_MAJOR"), self.attribute("COMPUTE_CAPABILITY_MINOR")
        return MachineError(f"{what}: {str(error).strip()}", fix=fix_for(error, capability, call("cuDriverGetVersion")))

    def bind(self) -> None:
        """Make the device current for the rest of this thread's life. Call it at the start of a worker thread."""
        self.xp.cuda.Device(self.ordinal).use()
        call("cuCtxPushCurrent", self._context)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Make the device and `stream` current, and put the caller's back afterwards."""
        call("cuCtxPushCurrent", self._context)
        try:
            with self.xp.cuda.Device(self.ordinal), self.stream:
                yield
        except Exception as error:
            self._check_lost(error)
            raise
        finally:
            release("cuCtxPopCurrent")

    def wait(self) -> None:
        """Block until `stream` has done all that it was given."""
        try:
            self.stream.synchronize()
        except RuntimeError as error:
            self._check_lost(error)
            raise

    def _check_lost(self, error: Exception) -> None:
        """After a reset or a faulting kernel, every call fails alike. Say so in place of the `error` of one of them."""
        known, status = driver().CUresult, driver().cuStreamQuery(self.stream.ptr)[0]
        is_alive = status in (known.CUDA_SUCCESS, known.CUDA_ERROR_NOT_READY) or "CAPTURE" in status.name
        if is_alive or isinstance(error, DeviceLost):
            return
        lost = DeviceLost(
            f"{self.name} was reset, or a kernel faulted on it, and the frames on it are lost: "
            f"{status.name} ({int(status)})",
            code=int(status),
            fix="CUDA works again only in a new process. If it recurs, look for a kernel that runs too long or reaches "
            "outside its arrays. Only with CUDA_LAUNCH_BLOCKING=1 is the error given at the node that caused it.",
        )
        if isinstance(error, CrossframeError):
            lost.where, lost.node = error.where, error.node
        raise lost from error

    def join_streams(self) -> None:
        """Order all later work, on any stream, after all work so far. For foreign code, whose streams are unknown."""
        if self._joining:
            record, wait, context, event = self._joining
            if not (record(context, event) or wait(context, event)):
                return
        call("cuCtxSynchronize")

    @functools.cached_property
    def _joining(self) -> tuple[Any, ...] | None:
        """The driver's own functions, as the bindings would cost each Python node microseconds a frame.

        None before CUDA 12.5, where only the host can wait for a whole context.
        """
        try:
            found = [
                int(call("cuGetProcAddress", name, 12050, 0)[0]) for name in (b"cuCtxRecordEvent", b"cuCtxWaitEvent")
            ]
        except DriverError:
            return None
        self._event = self.xp.cuda.Event(disable_timing=True)
        handles = map(ctypes.c_void_p, (int(self._context), self._event.ptr))
        return (*map(ctypes.CFUNCTYPE(ctypes.c_int), found), *handles) if all(found) else None

    @functools.cached_property
    def capabilities(self) -> dict[str, str | None]:
        """For `gl-interop`, `vmm`, `shareable-handles` and `dma-buf`: None if the device has it, or else why not."""
        return {name: self._lack(*needs) for name, needs in _CAPABILITIES.items()}

    def _lack(self, entry_points: str, attribute: str | None) -> str | None:
        try:
            for name in entry_points.split():
                if not int(call("cuGetProcAddress", name.encode(), _API_VERSION, 0)[0]):
                    return f"the driver has no {name}"
            if attribute and not self.attribute(attribute):
                return f"{self.name} reports CU_DEVICE_ATTRIBUTE_{attribute} = 0"
        except DriverError as error:
            return error.cause
        return None

    def require(self, *capabilities: str) -> None:
        """Raise `MachineError` unless the device has all these `capabilities`."""
        for name in capabilities:
            if reason := self.capabilities[name]:
                raise MachineError(reason)

    def attribute(self, name: str) -> int:
        """A device attribute, by its name without `CU_DEVICE_ATTRIBUTE_`."""
        return call(
            "cuDeviceGetAttribute", getattr(driver().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), self.ordinal
        )

    def free_memory(self) -> int:
        """Bytes that can still be had, counting what CuPy's pool holds unused."""
        with self.current():
            return call("cuMemGetInfo")[0] + self.xp.get_default_memory_pool().free_bytes()

    def view(self, pointer: int, nbytes: int, owner: object = None) -> Array:
        """View device memory that CuPy does not own as an array of bytes, which keeps `owner` alive."""
        cuda = self.xp.cuda
        memory = cuda.MemoryPointer(cuda.UnownedMemory(int(pointer), nbytes, owner, self.ordinal), 0)
        return self.xp.ndarray(nbytes, self.xp.uint8, memory)

    def close(self) -> None:
        """Release this object's hold on the primary context."""
        if not self._closed:
            self._closed = True
            release("cuDevicePrimaryCtxRelease", self.ordinal)

"""`ExternalSemaphore`: ordering CUDA streams against another API's queues, without stopping the CPU."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Literal, TypeAlias

from ..cuda.driver import call, driver, release
from ..errors import DriverError, MachineError, UsageError
from ..interop.mapping import Mappable
from .devices import DeviceName, open_machine
from .handles import OPAQUE_FD, Handle, whole_number
from .through_cuda import callers_stream, import_handle

SemaphoreKind: TypeAlias = Literal["opaque-fd", "opaque-win32", "d3d12-fence"]

# CUDA's names for each kind: binary, then timeline.
_KINDS = {
    OPAQUE_FD: ("OPAQUE_FD", "TIMELINE_SEMAPHORE_FD"),
    "opaque-win32": ("OPAQUE_WIN32", "TIMELINE_SEMAPHORE_WIN32"),
    "d3d12-fence": (None, "D3D12_FENCE"),
}


class ExternalSemaphore(Mappable):
    """A Vulkan semaphore or a Direct3D 12 fence. The caller keeps `handle`, and may close it at once.

    `timeline` must be what the semaphore was made as. A fence always is one.
    """

    def __init__(
        self,
        handle: Any,
        *,
        timeline: bool | None = None,
        kind: SemaphoreKind = "opaque-fd",
        device: DeviceName = "auto",
    ) -> None:
        super().__init__("the external semaphore")
        checked = Handle.checked(handle, kind, _KINDS)
        self.timeline = kind == "d3d12-fence" if timeline is None else bool(timeline)
        name = _KINDS[kind][self.timeline]
        if name is None:
            raise UsageError("a Direct3D 12 fence is always a timeline", fix="Leave `timeline` out.")
        self._signalled = 0
        with ExitStack() as undo:
            self._machine = undo.enter_context(open_machine(device))
            if self._machine.cuda is None:
                raise MachineError(
                    "semaphores are imported only into CUDA, which the producer's device does not have here",
                    fix="Wait for the producer on the CPU before `map`, as with vkWaitForFences.",
                )
            self._device = self._machine.cuda
            descriptor = driver().CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC()
            descriptor.type = getattr(
                driver().CUexternalSemaphoreHandleType, f"CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{name}"
            )
            try:
                with self._device.current():
                    self._semaphore = import_handle("cuImportExternalSemaphore", descriptor, checked)
            except DriverError as error:
                raise DriverError(
                    f"{checked} cannot be imported as a {'timeline' if self.timeline else 'binary'} semaphore: "
                    + error.cause,
                    code=error.code,
                    fix="It must be an exported semaphore from this same device, and `timeline` must match it.",
                ) from None
            undo.pop_all()

    def wait(self, value: int | None = None) -> None:
        """Later work on CuPy's current stream waits for a signal, or for a timeline to reach `value`.

        A binary semaphore's signal must have been submitted already, and serves one wait.
        """
        self._enqueue("cuWaitExternalSemaphoresAsync", "CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS", self._checked(value))

    def signal(self, value: int | None = None) -> None:
        """Signal, or set a timeline to `value`, once CuPy's current stream has done its work so far."""
        number = self._checked(value)
        if self.timeline and number <= self._signalled:
            raise UsageError(f"a timeline only goes up: {number} is not above {self._signalled}")
        self._enqueue("cuSignalExternalSemaphoresAsync", "CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS", number)
        self._signalled = number

    def _checked(self, value: int | None) -> int:
        self._owner.check()
        if self.timeline:
            return whole_number(value, "a timeline's value", 0, 2**64 - 1)
        if value is not None:
            raise UsageError("a binary semaphore has no value", fix="Leave it out, or import with timeline=True.")
        return 0

    def _enqueue(self, function: str, struct: str, value: int) -> None:
        parameters = getattr(driver(), struct)()
        parameters.params.fence.value = value
        with callers_stream(self._device) as stream:
            call(function, [self._semaphore], [parameters], 1, stream.ptr)

    def _release(self) -> None:
        with self._device.current():
            release("cuCtxSynchronize")  # CUDA forbids destroying one with waits or signals outstanding
            release("cuDestroyExternalSemaphore", self._semaphore)
        self._machine.close()

"""The CUDA driver, loaded once and at run time. Driver calls go through `call`."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from typing import Any

from ..errors import DriverError, MachineError

_INSTALL_CUDA = (
    "Install Crossframe with the extra `cuda13`; or with `cuda12` if the driver is older than 580, or the card older "
    "than the GTX 16 and RTX 20 series, as the GTX 10 series, P100 and V100 are."
)


class NoGpu(MachineError):
    """There is no NVIDIA GPU to use, which is no fault."""


@functools.cache
def _load() -> Any:
    """The bindings, or the error that says why there are none."""
    try:
        ctypes.CDLL("libcuda.so.1" if not hasattr(ctypes, "WinDLL") else "nvcuda.dll")
    except OSError:
        return NoGpu("there is no NVIDIA driver on this machine")
    try:
        from cuda.bindings import driver as bindings
    except ImportError:
        return MachineError("there is an NVIDIA driver, but cuda-bindings is not installed", fix=_INSTALL_CUDA)
    try:
        (status,) = bindings.cuInit(0)
    except RuntimeError as error:
        return MachineError(f"the NVIDIA driver cannot be loaded: {error}")
    if status == bindings.CUresult.CUDA_ERROR_NO_DEVICE:
        return NoGpu("the NVIDIA driver shows no device", fix="Check nvidia-smi and CUDA_VISIBLE_DEVICES.")
    if status:
        return MachineError(f"cuInit failed with {status.name} ({int(status)})", fix="Check that nvidia-smi works.")
    return bindings


def driver() -> Any:
    """`cuda.bindings.driver`, for its structs and constants. Raises `MachineError` with the reason if CUDA is off."""
    loaded = _load()
    if isinstance(loaded, MachineError):
        raise type(loaded)(loaded.cause, fix=loaded.fix)
    return loaded


def call(name: str, *arguments: Any) -> Any:
    """Call the driver function of this name, and return its results: nothing, one value or a tuple.

    Raises `DriverError` if the call fails.
    """
    try:
        status, *results = getattr(driver(), name)(*arguments)
    except (AttributeError, RuntimeError) as error:  # the bindings, or the driver, lack this entry point
        raise DriverError(f"{name} is not available: {error}", fix="Update the NVIDIA driver.") from None
    if status:
        raise DriverError(f"{name} failed with {status.name} ({int(status)})", code=int(status))
    return results[0] if len(results) == 1 else tuple(results) or None


def release(name: str, *arguments: Any) -> None:
    """A call that frees something. Its failure must neither hide an earlier error nor stop the other releases."""
    with contextlib.suppress(DriverError):
        call(name, *arguments)

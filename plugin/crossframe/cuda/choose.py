"""The device for a tool that needs no GL, from the `device` argument that all of them take."""

from __future__ import annotations

import uuid
import warnings

from ..errors import FallbackWarning, MachineError, UsageError
from .device import Device, list_devices
from .driver import NoGpu


def check_device_name(device: str | int) -> None:
    if device not in ("auto", "cpu") and not str(device).isdecimal():
        raise UsageError(f"'{device}' is no device", fix="Use auto, cpu, or a CUDA device's number.")


def open_device(device: str | int, prefer: uuid.UUID | None = None) -> Device | None:
    """Open a CUDA device, or give None for NumPy. `auto` takes the GPU called `prefer`, or else the first."""
    check_device_name(device)
    if device != "auto":
        return None if device == "cpu" else Device(int(device))
    try:
        return Device(next((info.ordinal for info in list_devices() if info.uuid == prefer), 0))
    except MachineError as error:
        if not isinstance(error, NoGpu):
            warnings.warn(FallbackWarning(f"using NumPy, because {error}"), stacklevel=3)
        return None

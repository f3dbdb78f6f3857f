"""CUDA through the driver API: the device and what it can do, shareable memory, and pinned staging."""

from .device import Device, DeviceInfo, list_devices
from .driver import call, driver
from .vmm import Allocation

__all__ = ["Allocation", "Device", "DeviceInfo", "call", "driver", "list_devices"]

"""Pinned staging: copies between host and GPU on streams of their own, so that they overlap other work."""

from .buffers import GpuBuffer, HostBuffer
from .context import Staging
from .counter import Counter
from .memory import Alignment
from .ring import StagingRing, slot_stride

__all__ = ["Alignment", "Counter", "GpuBuffer", "HostBuffer", "Staging", "StagingRing", "slot_stride"]

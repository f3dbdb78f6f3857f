"""OpenGL 4.5: contexts, their objects, and per-pixel shader passes."""

from .api import EGL, GL
from .context import Context
from .headless import EglDevice, HeadlessContext, list_devices
from .objects import Buffer, Slot, Texture, internal_format
from .pixel import Execution, PixelPass
from .program import Code, Program, Uniform
from .sampling import Filter, Sampling, Wrap
from .window import WindowContext

__all__ = [
    "EGL",
    "GL",
    "Buffer",
    "Code",
    "Context",
    "EglDevice",
    "Execution",
    "Filter",
    "HeadlessContext",
    "PixelPass",
    "Program",
    "Sampling",
    "Slot",
    "Texture",
    "Uniform",
    "WindowContext",
    "Wrap",
    "internal_format",
    "list_devices",
]

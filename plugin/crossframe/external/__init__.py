"""Memory and semaphores that Vulkan or Direct3D 12 exported."""

from .formats import ExternalFormat, external_format
from .memory import ExternalMemory
from .resources import ExternalBuffer, ExternalImage
from .semaphore import ExternalSemaphore

__all__ = [
    "ExternalBuffer",
    "ExternalFormat",
    "ExternalImage",
    "ExternalMemory",
    "ExternalSemaphore",
    "external_format",
]

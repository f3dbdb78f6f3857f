"""Image, video and sound files, with no pipeline: upright frames at full depth, in host memory."""

from .image_writer import write_image, write_layers
from .images import probe_image, read_image

__all__ = ["probe_image", "read_image", "write_image", "write_layers"]

"""Image, video and sound files, with no pipeline: upright frames at full depth, in host memory."""

from .audio import AudioReader, AudioTrack, read_audio
from .clips import iter_frames, open_clip
from .image_writer import write_image, write_layers
from .images import probe_image, read_image

__all__ = [
    "AudioReader",
    "AudioTrack",
    "iter_frames",
    "open_clip",
    "probe_image",
    "read_audio",
    "read_image",
    "write_image",
    "write_layers",
]

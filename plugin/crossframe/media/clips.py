"""Any image, sequence or video by its path."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..errors import PipelineError
from ..formats import Image
from .color import MatrixName, RangeName
from .files import PIPE, PathLike
from .fit import FitMode, WantedSize
from .image.animation import Animation, is_animation
from .image.image_file import require_no_layer
from .image.images import IMAGE_SUFFIXES, exif_in, is_animated_png
from .image.stills import Stills
from .image.svg_file import is_svg
from .pixels import Pixels
from .reader import AnimationReader, ClipReader, SequenceReader, StillReader
from .sequences import find_sequence

if TYPE_CHECKING:
    from ..cuda import Device
    from .video_in.video import Video
    from .video_in.video_probe import FieldOrder


def open_clip(
    path: PathLike,
    *,
    layer: str | None = None,
    size: WantedSize = None,
    fit: FitMode | None = None,
    matrix: MatrixName | None = None,
    range: RangeName | None = None,
    deinterlace: bool | Literal["fields"] = False,
    field_order: FieldOrder | None = None,
) -> Stills | Video:
    """Open a video, an image, an animation or a sequence of images. The options are those of the `read` node.

    The clip that is returned has `image`, `times.count`, `times.fps`, `read(index, target)` and `close()`. `size` may
    be a function of the file's own picture, such as `ctx.size_for`. The clip's `set_size` changes the size later.
    """
    path = Path(path)
    sequence = None if path == PIPE else find_sequence(path)
    is_animated = not sequence and path != PIPE and is_animation(path)
    if sequence or is_animated or is_svg(path) or (path.suffix.lower() in IMAGE_SUFFIXES and not is_animated_png(path)):
        if matrix or range or deinterlace or field_order:
            keys = "`matrix` and `range`" if matrix or range else "`deinterlace` and `field_order`"
            raise PipelineError(f"{keys} are for video, and {path.name} is not one")
        if is_animated:
            require_no_layer(path, layer)
            return Animation(path, size=size, fit=fit)
        clip = Stills(*(sequence or ([path], None)), layer=layer, size=size, fit=fit)
        clip.is_sequence = sequence is not None
        return clip
    if layer:
        raise PipelineError(f"`layer` is for EXR files, and {path.name} is not one")
    from .video_in.video import Video

    return Video(path, size=size, fit=fit, matrix=matrix, range=range, deinterlace=deinterlace, field_order=field_order)


def open_reader(
    clip: Stills | Video, device: Device | None, *, hardware: bool | str = "auto", is_data: bool = False
) -> ClipReader:
    """Make the reader by which a source node gets a clip's frames in the fastest way that the machine has.

    `clip` comes from `open_clip`, and `device` is `ctx.machine.cuda`. `hardware` is as in the `read` node. With
    `is_data`, scaling treats the fourth channel as a plain number and not as alpha. The reader has `read(index,
    target)` and `close()`, and the node must take over its `side`, `packing` and `threads`.
    """
    if isinstance(clip, Animation):
        return AnimationReader(clip, device, is_data, hardware)
    if isinstance(clip, Stills):
        return (SequenceReader if clip.is_sequence else StillReader)(clip, device, is_data, hardware)
    from .video_in.video_reader import VideoReader

    return VideoReader(clip, device, is_data, hardware)


def iter_frames(path: PathLike) -> Iterator[tuple[Pixels, Image]]:
    """Give every frame of a video, an animation or a sequence in order, each as a new array and its `Image`."""
    with contextlib.closing(open_clip(path)) as clip, contextlib.suppress(EOFError):
        for index in range(clip.times.count):
            array = np.empty(clip.image.shape, clip.image.format.dtype)
            clip.read(index, array)
            image = clip.image
            if isinstance(clip, Stills) and image.tags.get("exif") == b"":
                image = image.replace(tags={**image.tags, "exif": exif_in(clip.files[index])})
            yield array, image

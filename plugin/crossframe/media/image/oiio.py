"""What every use of OpenImageIO shares."""

from __future__ import annotations

import contextlib
import functools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ... import memfd
from ...formats import Format, format_for
from ..files import unreadable, utf8_path
from ..pixels import Pixels
from .image_file import damaged, first_line
from .layers import Layer

_DTYPES = {"uint8": "uint8", "uint16": "uint16", "half": "float16"}


@functools.cache
def openimageio() -> Any:
    import OpenImageIO

    return OpenImageIO


def type_name(dtype: Any) -> str:
    """OpenImageIO's, for a frame's type."""
    return {"float16": "half", "float32": "float"}.get(dtype.name, dtype.name)


def complaint(source: Any) -> str:
    """Take the first line of the errors of a file, or of the library. OpenImageIO prints any that nobody takes."""
    return first_line(source.geterror())


def try_input(path: Path) -> Any:
    """An `ImageInput`, or None."""
    config = openimageio().ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    return openimageio().ImageInput.open(utf8_path(path), config)


@contextlib.contextmanager
def closing_input(path: Path, file: Any) -> Iterator[Any]:
    """For what `try_input` has just given."""
    if not file:
        raise unreadable(path, f"it is damaged, or not an image ({complaint(openimageio())})")
    try:
        yield file
    finally:
        file.close()
        complaint(file)


def layer_format(spec: Any, layer: Layer) -> Format:
    dtype = np.result_type(*(_DTYPES.get(str(spec.channelformat(channel)), "float32") for channel in layer.channels))
    return format_for(dtype, 1 if len(layer.colour) == 1 and layer.alpha is None else 4)


def read_layer(path: Path, file: Any, layer: Layer, format: Format, type: str = "") -> Pixels:
    """The layer as it is stored. OpenImageIO gives the values as `type`, if that is not the format's."""
    first, last = min(layer.channels), max(layer.channels)
    data = file.read_image(layer.part, 0, first, last + 1, type or type_name(format.dtype))
    if data is None or file.has_error:
        raise damaged(path, complaint(file))
    spec = file.spec_dimensions(layer.part)
    return layer.frame(data.reshape(spec.height, spec.width, -1).astype(format.dtype, copy=False), format)


@contextlib.contextmanager
def scratch_file(size: int) -> Iterator[Path]:
    """A name for about so many bytes, in memory where the system allows: OpenImageIO takes only names."""
    if sys.platform == "linux":
        with open(memfd.create(), "r+b") as memory:
            memory.truncate(size)  # a limit on file size holds here too
            yield Path(f"/proc/self/fd/{memory.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "image")

"""Writing still images."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import convert
from ..errors import NodeError, PipelineError, UsageError, suggest
from ..formats import FORMATS, Format, Image, format_for
from .files import PathLike, failing_as, image_threads, unwritable
from .images import first_line, openimageio
from .layers import MAIN
from .pixels import Pixels, is_opaque

Options = Mapping[str, str | int | float]
Channels = Sequence[tuple[str, Any]]
"""The name and type of each channel of an EXR file."""


@dataclass(frozen=True)
class ImageKind:
    """What one kind of file can hold."""

    name: str
    dtypes: tuple[str, ...]
    """From the shallowest to the deepest."""
    alpha: bool = True
    grey: bool = True
    lossy: bool = False

    def format_for(self, format: Format) -> Format:
        """The format in which this file keeps the most of a frame."""
        dtype = format.dtype.name
        if dtype not in self.dtypes:
            dtype = self.dtypes[0] if dtype == "uint8" else self.dtypes[-1]
        return format_for(dtype, format.channels if self.grey else 4)

    @property
    def threads(self) -> int:
        """How many such files to write at once."""
        return image_threads()


_ALL = ("uint8", "uint16", "float16", "float32")
_JPEG, _TIFF = ImageKind("JPEG", _ALL[:1], alpha=False, lossy=True), ImageKind("TIFF", _ALL)
IMAGE_KINDS = {
    ".png": ImageKind("PNG", _ALL[:2]),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": ImageKind("WebP", _ALL[:1], grey=False, lossy=True),
    ".exr": ImageKind("EXR", _ALL[2:]),
    ".npy": ImageKind("NumPy", _ALL),
}


def image_kind(path: Path) -> ImageKind:
    suffix = path.suffix.lower()
    if suffix not in IMAGE_KINDS:
        raise PipelineError(f"cannot write {path.name} as an image", fix=suggest(suffix, IMAGE_KINDS, "extensions"))
    return IMAGE_KINDS[suffix]


def write_image(
    path: PathLike,
    array: Pixels,
    image: Image | None = None,
    *,
    quality: int | None = None,
    alpha: bool = True,
    options: Options | None = None,
) -> None:
    """Write a frame's values as they are, at the nearest depth that the file has. `image` supplies only tags.

    `quality` is from 1 to 100, for JPEG (95 without it) and WebP (lossless without it). `options` are OpenImageIO
    attributes, such as `compression`.
    """
    path = Path(path)
    kind = image_kind(path)
    dtype = {"float64": "float32", "bool": "uint8"}.get(array.dtype.name, array.dtype.name)
    if dtype not in {format.dtype.name for format in FORMATS.values()}:
        raise UsageError(f"{dtype} is no frame format", fix="Use floats from 0 to 1, uint8 or uint16.")
    format = kind.format_for(format_for(dtype, 4 if array.ndim == 3 else 1))
    if (array.dtype, array.ndim == 3) != (format.dtype, format.channels == 4):
        array = convert(array, format)
    if kind.name == "NumPy":
        _write_npy(path, array)
        return
    if array.ndim == 3 and (not (alpha and kind.alpha) or (kind.name == "WebP" and is_opaque(array))):
        array = array[..., :3]
    data, attributes = np.ascontiguousarray(np.atleast_3d(array)), _attributes(kind, quality, options)
    if kind.name == "PNG" and data.size and data.shape[2] <= 4 and not options:
        from . import png

        _write_bytes(path, b"".join(png.encode(data, sample_file(path, data[0, 0], image))))
    elif kind.name == "JPEG":
        _write_bytes(path, _encode(path, data, image, attributes))
    else:
        _write(path, data, image, attributes)


def _attributes(kind: ImageKind, quality: int | None, options: Options | None) -> dict[str, Any]:
    defaults: dict[str, dict[str, Any]] = {
        "PNG": {"png:compressionLevel": 3},
        "JPEG": {"compression": f"jpeg:{quality or 95}", "jpeg:subsampling": "4:4:4"},
        "WebP": {"compression": f"webp:{quality}" if quality else "lossless:25", "webp:method": 3},
        "TIFF": {"compression": "zip", "tiff:half": 1, "tiff:write_exif": 0},
        "EXR": {"compression": "zip:1"},
    }
    attributes = defaults[kind.name]
    if kind.name != "EXR":
        attributes["oiio:UnassociatedAlpha"] = 1
    return attributes | dict(options or {})


def write_layers(
    path: PathLike, layers: Mapping[str, Pixels], image: Image | None = None, *, options: Options | None = None
) -> None:
    """Write float frames of one size as the layers of one EXR file. The one called `rgba` is the main picture."""
    channels = [
        (("" if name == MAIN else f"{name}.") + letter, array.dtype)
        for name, array in layers.items()
        for letter in ("RGBA" if array.ndim == 3 else "Y")
    ]
    attributes = _attributes(IMAGE_KINDS[".exr"], None, options)
    _write(Path(path), np.dstack(list(layers.values())), image, attributes, channels)


def sample_file(
    path: Path, pixel: Pixels, image: Image | None, quality: int | None = None, options: Options | None = None
) -> bytes:
    """What OpenImageIO would write to `path` for one pixel. A faster encoder takes its tags and settings from that."""
    return _encode(path, pixel.reshape(1, 1, -1), image, _attributes(image_kind(path), quality, options))


def _write_npy(path: Path, array: Pixels) -> None:
    array = np.ascontiguousarray(array)
    with failing_as(NodeError, path), open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.data)  # unlike `np.save`, this reports why a write failed


def _write_bytes(path: Path, data: bytes) -> None:
    with failing_as(NodeError, path):
        path.write_bytes(data)


def _write(path: Path, data: Pixels, image: Image | None, attributes: dict[str, Any], channels: Channels = ()) -> None:
    """OpenImageIO misses a failure to write a file's last bytes. Writing one more finds it, and its cause."""
    with failing_as(NodeError, path):
        cause = _attempt(str(path), image_kind(path), data, _spec(data, image, attributes, channels))
        if not path.is_fifo():
            with open(path, "ab", buffering=0) as file:
                file.write(b"\0")
                if path.is_file():
                    file.truncate(file.tell() - 1)
    if cause is not None:
        raise unwritable(path, cause)


def _encode(path: Path, data: Pixels, image: Image | None, attributes: dict[str, Any]) -> bytes:
    """The bytes that `_write` would write. libjpeg ends the process when a write fails, so it gets to see no disk."""
    with failing_as(NodeError, path), contextlib.ExitStack() as stack:
        if hasattr(os, "memfd_create"):
            memory = stack.enter_context(open(os.memfd_create("image"), "r+b"))
            memory.truncate(data.nbytes + 4096)  # a limit on file size holds here too
            name = f"/proc/self/fd/{memory.fileno()}"
        else:
            name = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
        if (cause := _attempt(name, image_kind(path), data, _spec(data, image, attributes))) is not None:
            raise unwritable(path, cause)
        return Path(name).read_bytes()


def _spec(data: Pixels, image: Image | None, attributes: dict[str, Any], channels: Channels = ()) -> Any:
    oiio = openimageio()

    def type_of(dtype: Any) -> Any:
        return oiio.TypeDesc({"float16": "half", "float32": "float"}.get(dtype.name, dtype.name))

    height, width, count = data.shape
    spec = oiio.ImageSpec(width, height, count, type_of(data.dtype))
    if channels:
        spec.channelnames = [name for name, _ in channels]
        spec.channelformats = [type_of(dtype) for _, dtype in channels]
    tags = image.tags if image else {}
    if "pixel_aspect" in tags:
        spec["PixelAspectRatio"] = float(tags["pixel_aspect"])
    if "icc" in tags and count > 1 and data.dtype.kind == "u":
        spec.attribute("ICCProfile", oiio.TypeDesc(f"uint8[{len(tags['icc'])}]"), np.frombuffer(tags["icc"], np.uint8))
    for name, value in attributes.items():
        spec[name] = value
    return spec


def _attempt(name: str, kind: ImageKind, data: Pixels, spec: Any) -> str | None:
    """Have OpenImageIO write a file. Returns the cause if that failed."""
    oiio, data = openimageio(), np.ascontiguousarray(data)
    if kind.name == "WebP":  # it is encoded on closing, for which only an ImageBuf lets other threads run
        file = oiio.ImageBuf(spec)
        written = file.set_pixels(file.roi, data) and file.write(name)
    else:
        file = oiio.ImageOutput.create(kind.name.lower())
        written = file.open(name, spec) and file.write_image(data)
        written = file.close() and written
    cause = first_line(file.geterror())
    return cause if cause or not written else None

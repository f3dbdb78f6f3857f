"""Writing still images."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import convert
from ...errors import NodeError, PipelineError, UsageError, suggest
from ...formats import FORMATS, Format, Image, format_for
from ..files import PathLike, failing_as, image_threads, unwritable, utf8_path
from ..pixels import Pixels, is_opaque
from .image_tags import FileTags
from .layers import MAIN
from .oiio import complaint, openimageio, scratch_file, type_name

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
"""For each suffix that `write_image` takes, what such a file can hold: its `dtypes`, `alpha`, `grey` and `lossy`."""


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
    exif_from: PathLike | None = None,
) -> None:
    """Write a frame as an image file, with its values as they are, at the nearest depth that the file has.

    `image` supplies only tags: what the colours mean, the pixel aspect and EXIF. `exif_from` is an image file whose
    EXIF to take instead. `quality` is from 1 to 100, for JPEG (95 without it) and WebP (lossless without it).
    `alpha=False` drops the alpha channel, except in `.npy`. `options` are OpenImageIO attributes, such as
    `compression`.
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
    data = np.ascontiguousarray(np.atleast_3d(array))
    stored = Image(data.shape[1], data.shape[0], format.with_channels(1 if data.shape[2] < 3 else 4))
    tags = FileTags.of(image, stored, Path(exif_from) if exif_from else None)
    attributes = _attributes(kind, tags, quality, options)
    if kind.name == "PNG" and data.size and data.shape[2] <= 4 and not options:
        from . import png

        _write_bytes(path, b"".join(png.encode(data, tags.in_png(_encode(path, data[:1, :1], attributes)))))
    elif kind.name in ("PNG", "JPEG"):
        _write_bytes(path, (tags.in_png if kind.name == "PNG" else tags.in_jpeg)(_encode(path, data, attributes)))
    elif kind.name == "WebP":
        _write_bytes(path, _webp(path, data, tags, attributes))
    else:
        _write(path, data, attributes)
        if kind.name == "TIFF":
            with failing_as(NodeError, path):
                tags.add_to_tiff(path)


def _attributes(kind: ImageKind, tags: FileTags, quality: int | None, options: Options | None) -> dict[str, Any]:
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
    return attributes | tags.attributes(kind.name, options or {}) | dict(options or {})


def write_layers(
    path: PathLike, layers: Mapping[str, Pixels], image: Image | None = None, *, options: Options | None = None
) -> None:
    """Write float frames of one size as the layers of one EXR file. The one called `rgba` is the main picture."""
    channels = [
        (("" if name == MAIN else f"{name}.") + letter, array.dtype)
        for name, array in layers.items()
        for letter in ("RGBA" if array.ndim == 3 else "Y")
    ]
    data = np.dstack(list(layers.values()))
    tags = FileTags.of(image, Image(data.shape[1], data.shape[0], FORMATS["rgba32f"]))
    _write(Path(path), data, _attributes(IMAGE_KINDS[".exr"], tags, None, options), channels)


def sample_jpeg(image: Image, quality: int | None, options: Options | None) -> bytes:
    """A JPEG file of one pixel, before `FileTags.in_jpeg`. A faster encoder takes its tags and settings from that."""
    attributes = _attributes(_JPEG, FileTags.of(image, image), quality, options)
    return _encode(Path("sample.jpg"), np.zeros((1, 1, min(image.format.channels, 3)), np.uint8), attributes)


def _webp(path: Path, data: Pixels, tags: FileTags, attributes: dict[str, Any]) -> bytes:
    """By Pillow, with OpenImageIO's two settings. OpenImageIO itself encodes again and again after any failure."""
    import PIL.Image

    spec, file = _spec(data, attributes), io.BytesIO()
    name, _, number = spec.get_string_attribute("compression").lower().partition(":")
    is_lossless = name == "lossless"
    quality = min(int(number), 100) if number.isdecimal() else 70 if is_lossless else 100
    method = min(max(spec.get_int_attribute("webp:method"), 0), 6)
    settings = {"lossless": is_lossless, "quality": quality, "method": method}
    try:
        PIL.Image.fromarray(data).save(file, "WEBP", icc_profile=tags.profile, exif=tags.exif, **settings)
    except (ValueError, OSError) as error:
        raise unwritable(path, str(error)) from None
    return file.getvalue()


def _write_npy(path: Path, array: Pixels) -> None:
    array = np.ascontiguousarray(array)
    with failing_as(NodeError, path), open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.data)  # unlike `np.save`, this reports why a write failed


def _write_bytes(path: Path, data: bytes) -> None:
    with failing_as(NodeError, path):
        path.write_bytes(data)


def _write(path: Path, data: Pixels, attributes: dict[str, Any], channels: Channels = ()) -> None:
    """OpenImageIO misses a failure to write a file's last bytes. Writing one more finds it, and its cause."""
    with failing_as(NodeError, path):
        cause = _attempt(path, image_kind(path), data, _spec(data, attributes, channels))
        if not path.is_fifo():
            with open(path, "ab", buffering=0) as file:
                file.write(b"\0")
                if path.is_file():
                    file.truncate(file.tell() - 1)
    if cause is not None:
        raise unwritable(path, cause)


def _encode(path: Path, data: Pixels, attributes: dict[str, Any]) -> bytes:
    """The bytes that `_write` would write. libjpeg ends the process when a write fails, so it gets to see no disk."""
    with failing_as(NodeError, path), scratch_file(data.nbytes + 4096) as scratch:
        if (cause := _attempt(scratch, image_kind(path), data, _spec(data, attributes))) is not None:
            raise unwritable(path, cause)
        return scratch.read_bytes()


def _spec(data: Pixels, attributes: dict[str, Any], channels: Channels = ()) -> Any:
    oiio = openimageio()
    height, width, count = data.shape
    spec = oiio.ImageSpec(width, height, count, oiio.TypeDesc(type_name(data.dtype)))
    if channels:
        spec.channelnames = [name for name, _ in channels]
        spec.channelformats = [oiio.TypeDesc(type_name(dtype)) for _, dtype in channels]
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            spec.attribute(name, oiio.TypeDesc(f"{type_name(value.dtype)}[{len(value)}]"), value)
        else:
            spec[name] = value
    return spec


def _attempt(path: Path, kind: ImageKind, data: Pixels, spec: Any) -> str | None:
    """Have OpenImageIO write a file. Returns the cause if that failed."""
    file = openimageio().ImageOutput.create(kind.name.lower())
    written = file.open(utf8_path(path), spec) and file.write_image(np.ascontiguousarray(data))
    written = file.close() and written
    cause = complaint(file)
    return cause if cause or not written else None

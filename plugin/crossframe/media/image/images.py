"""Reading still images. A file's first bytes say what kind it is, whatever its name, except for NPY and SVG."""

from __future__ import annotations

import contextlib
import mmap
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...arrays import convert
from ...errors import CrossframeWarning, PipelineError
from ...formats import Image, format_for
from ..files import PathLike, failing_as, require_content, require_size, unreadable
from ..pixels import Orientation, Pixels, put, recode
from .avif_file import open_avif
from .chunks import PNG_START, is_animated_webp, is_webp, png_chunks, png_metadata, webp_metadata
from .exif import Bytes, Exif
from .exr_file import EXR_START, open_exr
from .heic_file import open_heic
from .heif_boxes import brands
from .image_file import SEVERAL, ImageFile, Metadata, require_no_layer, scanned_aspect
from .jpeg_file import open_jpeg
from .jpeg_header import START
from .layers import MAIN, Layer
from .oiio import closing_input, complaint, layer_format, read_layer, try_input
from .oiio import openimageio as openimageio
from .svg_file import Drawing, is_svg

IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for names in ("png jpg jpeg jfif tif tiff webp heic heif hif avif", "exr npy bmp tga hdr dpx ppm pgm")
    for name in names.split()
)


def probe_image(path: PathLike, layer: str | None = None) -> Image:
    """The `Image` that `read_image` would return, found from the file's header without decoding its pixels."""
    with open_image(Path(path), layer) as file:
        for remark in file.remarks:
            warnings.warn(f"{path} {remark}", CrossframeWarning, stacklevel=2)
        return file.image


def read_image(path: PathLike, layer: str | None = None) -> tuple[Pixels, Image]:
    """Read an image file. Returns the upright frame, with the file's own values and depth, and its `Image`.

    The frame has one channel if the file is plain grey, and is otherwise RGBA. `layer` names a layer of an EXR file.
    """
    with open_image(Path(path), layer) as file:
        upright = file.orientation.apply(file.decode())
    if upright.flags.c_contiguous:
        return upright, file.image
    frame = np.empty(file.image.shape, file.image.format.dtype)
    put(frame, upright)
    return frame, file.image


def exif_in(path: Path) -> bytes:
    """The `exif` tag of an image. Empty if it has none, or is no image."""
    with contextlib.suppress(PipelineError), open_image(path, None) as file:
        return file.image.tags.get("exif", b"")
    return b""


@contextlib.contextmanager
def open_image(path: Path, layer: str | None) -> Iterator[ImageFile]:
    """The file can be decoded within the block."""
    with _mapped(path) as data:
        if data[:4] == EXR_START:
            with open_exr(path, layer) as file:
                yield file
            return
        require_no_layer(path, None if layer == MAIN else layer)
        if path.suffix.lower() == ".npy":
            yield _open_npy(path)
        elif is_svg(path):
            yield Drawing(path).as_file()
        elif data[:2] == START:
            yield open_jpeg(path, data)
        elif kinds := brands(data):
            yield (open_avif if kinds & {b"avif", b"avis"} else open_heic)(path, data)
        else:
            with _open_other(path, data) as file:
                yield file


@contextlib.contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    require_content(path)
    with failing_as(PipelineError, path), open(path, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with data:
        yield data


def _open_npy(path: Path) -> ImageFile:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, OSError) as error:  # Windows gives the second for a file that is cut short
        raise unreadable(path, f"it is damaged, or not a NumPy array of numbers ({error})") from None
    kinds = {"bool": "uint8", "float64": "float32"} | {name: name for name in ("uint8", "uint16", "float16", "float32")}
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)) or array.dtype.name not in kinds:
        fix = "A frame is (height, width) or (height, width, 1, 3 or 4) of uint8, uint16, floats or booleans."
        raise unreadable(path, f"it holds {array.dtype.name} of shape {array.shape}", fix)
    height, width = array.shape[:2]
    require_size(path, width, height)
    format = format_for(kinds[array.dtype.name], 4 if array.shape[2:] > (1,) else 1)
    image = Image(width, height, format, tags={"alpha": array.shape[2:] == (4,)})
    return ImageFile(image, lambda: convert(np.asarray(array), format), Orientation())


@contextlib.contextmanager
def _open_other(path: Path, data: Bytes) -> Iterator[ImageFile]:
    """PNG, WebP, TIFF and whatever else OpenImageIO reads."""
    is_png = data[: len(PNG_START)] == PNG_START
    if is_png and data.rfind(b"IEND") < 0:  # known before rendering this way, and libpng prints no message of its own
        raise unreadable(path, "it is cut short")
    with closing_input(path, try_input(path)) as file:
        spec = file.spec()
        found = png_metadata(data) if is_png else webp_metadata(data) if is_webp(data) else Metadata(Exif.of(data))
        found.orientation = Orientation.from_exif(found.exif.orientation or spec.get_int_attribute("Orientation", 1))
        found.pixel_aspect = spec.get_float_attribute("PixelAspectRatio", 1)
        if spec.get_string_attribute("ResolutionUnit", "none") not in ("none", "unknown"):
            found.pixel_aspect = scanned_aspect(found.pixel_aspect)
        if not found.profile and (profile := spec.getattribute("ICCProfile")) is not None:
            found.profile = bytes(profile)
        if is_animated_webp(data) if is_webp(data) else file.seek_subimage(1, 0):  # a WebP could not seek back
            found.remarks.append(SEVERAL)
        complaint(file)
        layer = Layer.plain(spec.nchannels)
        format, alpha = layer_format(spec, layer), layer.alpha is not None
        image = Image(spec.width, spec.height, format, "linear" if format.is_float else "srgb")
        is_associated = file.format_name() == "tiff" and alpha and not spec.get_int_attribute("oiio:UnassociatedAlpha")

        def decode() -> Pixels:
            return recode(read_layer(path, file, layer, format), image.replace(premultiplied=is_associated), image)

        yield found.describe(path, image, alpha, decode)


def is_animated_png(path: Path) -> bool:
    if path.suffix.lower() != ".png":
        return False
    with _mapped(path) as data:
        return data[: len(PNG_START)] == PNG_START and any(name == b"acTL" for name, _, _ in png_chunks(data))

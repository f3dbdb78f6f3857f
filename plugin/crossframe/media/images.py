"""Reading still images: whatever OpenImageIO reads, and `.npy`."""

from __future__ import annotations

import contextlib
import functools
import mmap
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import convert
from ..errors import CrossframeWarning, suggest
from ..formats import Image, format_for
from .files import PathLike, require_content, require_size, unreadable
from .layers import MAIN, Layer, find_layers
from .pixels import Orientation, Pixels, put, recode

IMAGE_SUFFIXES = frozenset(
    (
        ".png",
        ".jpg",
        ".jpeg",
        ".jfif",
        ".tif",
        ".tiff",
        ".webp",
        ".exr",
        ".npy",
        ".bmp",
        ".tga",
        ".hdr",
        ".dpx",
        ".ppm",
        ".pgm",
    )
)
_DTYPES = {"uint8": "uint8", "uint16": "uint16", "half": "float16"}


@functools.cache
def openimageio() -> Any:
    import OpenImageIO

    OpenImageIO.attribute("imageinput:strict", 1)  # or a JPEG that is cut short comes out with a grey foot
    return OpenImageIO


def probe_image(path: PathLike, layer: str | None = None) -> Image:
    """What `read_image` would give, from the header alone."""
    return probe_with_orientation(Path(path), layer)[0]


def probe_with_orientation(path: Path, layer: str | None) -> tuple[Image, Orientation]:
    if path.suffix.lower() == ".npy":
        return _open_npy(path, layer)[1], Orientation()
    with _open(path) as file:
        image = _describe(path, file, _choose(path, file, layer))
        orientation = _orientation(file)
        if file.format_name() != "openexr" and file.seek_subimage(1, 0):
            warnings.warn(f"{path} holds several pictures, and only the first is read", CrossframeWarning, 3)
        return image, orientation


def read_image(path: PathLike, layer: str | None = None) -> tuple[Pixels, Image]:
    """An upright frame with the file's own values and depth: one channel if it is plain grey, otherwise RGBA."""
    path = Path(path)
    if path.suffix.lower() == ".npy":
        array, image = _open_npy(path, layer)
        return convert(np.asarray(array), image.format), image
    with _open(path) as file:
        chosen = _choose(path, file, layer)
        image = _describe(path, file, chosen)
        spec, orientation = file.spec(), _orientation(file)
        stored = _read_channels(path, file, chosen, image)
        if file.format_name() == "openexr":
            return _display_window(stored, spec, image, chosen), image
        if file.format_name() == "tiff" and chosen.alpha and not spec.get_int_attribute("oiio:UnassociatedAlpha"):
            stored = recode(stored, image.replace(premultiplied=True), image)
    upright = orientation.apply(stored)
    if upright.flags.c_contiguous:
        return upright, image
    frame = np.empty(image.shape, image.format.dtype)
    put(frame, upright)
    return frame, image


def _open_npy(path: Path, layer: str | None) -> tuple[Pixels, Image]:
    require_content(path)
    if layer:
        raise unreadable(path, f"it has no layer '{layer}'", "Only EXR files have layers.")
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise unreadable(path, f"it is damaged, or not a NumPy array of numbers ({error})") from None
    kinds = {"bool": "uint8", "float64": "float32"} | {name: name for name in ("uint8", "uint16", "float16", "float32")}
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)) or array.dtype.name not in kinds:
        fix = "A frame is (height, width) or (height, width, 1, 3 or 4) of uint8, uint16, floats or booleans."
        raise unreadable(path, f"it holds {array.dtype.name} of shape {array.shape}", fix)
    height, width = array.shape[:2]
    require_size(path, width, height)
    format = format_for(kinds[array.dtype.name], 4 if array.shape[2:] > (1,) else 1)
    return array, Image(width, height, format, tags={"alpha": array.shape[2:] == (4,)})


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Any]:
    require_content(path)
    if _is_png_without_end(path):
        raise unreadable(path, "it is cut short")
    oiio = openimageio()
    config = oiio.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    file = oiio.ImageInput.open(str(path), config)
    if not file:
        raise unreadable(path, f"it is damaged, or not an image ({first_line(oiio.geterror())})")
    try:
        yield file
    finally:
        file.close()
        file.geterror()  # OpenImageIO prints any error that nobody fetched


def _is_png_without_end(path: Path) -> bool:
    """Known before rendering this way, and without libpng printing a message of its own."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data[:4] == b"\x89PNG" and data.rfind(b"IEND") < 0


def is_animated_png(path: Path) -> bool:
    if path.suffix.lower() != ".png":
        return False
    require_content(path)
    with open(path, "rb") as file:
        return b"\0\0\0\x08acTL" in file.read(65_536).partition(b"IDAT")[0]


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def _choose(path: Path, file: Any, layer: str | None) -> Layer:
    """Find the layer and move to its part."""
    if file.format_name() == "openexr":
        specs = [file.spec(part, 0) for part in range(file.spec().get_int_attribute("oiio:subimages", 1))]
        layers = find_layers([(spec.get_string_attribute("name"), spec.channelnames) for spec in specs])
    else:
        count = file.spec().nchannels
        layers = {MAIN: Layer(0, (0,) if count < 3 else (0, 1, 2), {1: None, 2: 1, 3: None}.get(count, 3))}
    if layer and layer not in layers:
        raise unreadable(path, f"it has no layer '{layer}'", suggest(layer, layers, "layers"))
    chosen = layers[layer or next(iter(layers))]
    file.seek_subimage(chosen.part, 0)
    return chosen


def _orientation(file: Any) -> Orientation:
    is_exr = file.format_name() == "openexr"
    return Orientation.from_exif(1 if is_exr else file.spec().get_int_attribute("Orientation", 1))


def _describe(path: Path, file: Any, layer: Layer) -> Image:
    spec = file.spec()
    if spec.deep:
        raise unreadable(path, "it is a deep image", "Flatten it first.")
    require_size(path, spec.width, spec.height)
    is_exr = file.format_name() == "openexr"
    orientation = _orientation(file)
    width, height = (spec.full_width, spec.full_height) if is_exr else orientation.size(spec.width, spec.height)
    require_size(path, width, height)
    dtype = np.result_type(*(_DTYPES.get(str(spec.channelformat(channel)), "float32") for channel in layer.channels))
    tags: dict[str, Any] = {"alpha": layer.alpha is not None}
    aspect = Fraction(min(max(spec.get_float_attribute("PixelAspectRatio", 1), 0), 100) or 1).limit_denominator(1000)
    if aspect not in (0, 1):
        tags["pixel_aspect"] = 1 / aspect if orientation.transpose else aspect
    profile = spec.getattribute("ICCProfile")
    if profile is not None and bytes(profile)[16:20] == b"RGB ":
        tags["icc"] = bytes(profile)
    format = format_for(dtype, 1 if len(layer.colour) == 1 and layer.alpha is None else 4)
    colorspace = "data" if layer.is_data else "linear" if dtype.kind == "f" else "srgb"
    premultiplied = is_exr and format.channels == 4 and not layer.is_data
    return Image(width, height, format, colorspace, premultiplied, tags=tags)


def _read_channels(path: Path, file: Any, layer: Layer, image: Image) -> Pixels:
    """The layer as it is stored: not turned, and for an EXR its data window."""
    first, last, dtype = min(layer.channels), max(layer.channels), image.format.dtype
    # An EXR's integers are ids, which must not be scaled to 0..1.
    ids = file.format_name() == "openexr" and all(file.spec().channelformat(c) == "uint" for c in layer.channels)
    kind = "uint" if ids else {"float16": "half", "float32": "float"}.get(dtype.name, dtype.name)
    data = file.read_image(layer.part, 0, first, last + 1, kind)
    if data is None or file.has_error:
        raise unreadable(path, f"it is damaged or cut short ({first_line(file.geterror())})")
    data = data.reshape(file.spec().height, file.spec().width, -1).astype(dtype, copy=False)
    if image.format.channels == 1:
        return data[..., 0]
    if layer.channels == list(range(first, first + 4)):
        return data
    frame = np.empty((*data.shape[:2], 4), dtype)
    for target, channel in enumerate((*(layer.colour * 3)[:3], layer.alpha)):
        absent = image.format.full_scale if target == 3 else 0
        frame[..., target] = absent if channel is None else data[..., channel - first]
    return frame


def _display_window(stored: Pixels, spec: Any, image: Image, layer: Layer) -> Pixels:
    x, y = spec.x - spec.full_x, spec.y - spec.full_y
    if (x, y) == (0, 0) and stored.shape == image.shape:
        return stored
    frame = np.zeros(image.shape, stored.dtype)
    if frame.ndim == 3 and layer.alpha is None:
        frame[..., 3] = 1
    seen = stored[max(-y, 0) : max(image.height - y, 0), max(-x, 0) : max(image.width - x, 0)]
    frame[max(y, 0) :, max(x, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    return frame

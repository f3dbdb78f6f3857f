"""A frame as a notebook shows it."""

from __future__ import annotations

import struct
import zlib
from typing import Any

import numpy as np

from ..formats import FORMATS, Image
from ..recoding import recode

_RGB, _RGBA = 2, 6


def as_png(array: np.ndarray[Any, Any], image: Image) -> bytes:
    """8 bits with straight alpha. Linear light gets the sRGB curve, and the fourth channel of data is left out."""
    pixels = recode(array, image, Image(*image.size, FORMATS["rgba8"]))
    is_data = image.colorspace == "data"
    rows = (pixels[..., :3] if is_data else pixels).reshape(image.height, -1)
    header = struct.pack(">2I5B", *image.size, 8, _RGB if is_data else _RGBA, 0, 0, 0)
    unfiltered = np.pad(rows, ((0, 0), (1, 0))).tobytes()
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(unfiltered, 3), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )

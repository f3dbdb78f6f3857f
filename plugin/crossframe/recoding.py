"""A frame's colour from one encoding to another: the sRGB curve and premultiplied alpha."""

from __future__ import annotations

import numpy as np

from .arrays import Array, convert, namespace, to_float
from .formats import Image

_TABLE_ROWS = 32


def unpremultiply(values: Array) -> None:
    """Divide float RGBA by its alpha, in place. Colour with no alpha is light that only adds, and stays."""
    alpha = values[..., 3:]
    values[..., :3] /= namespace(values).where(alpha > 0, alpha, np.float32(1))


def recode(array: Array, have: Image, want: Image) -> Array:
    """The same picture in the format, colour space and kind of alpha of `want`; the array itself if they agree.

    The only change of colour space is between `srgb` and `linear`. It works on CuPy arrays too.
    """
    curve = {("linear", "srgb"): srgb_encode, ("srgb", "linear"): srgb_decode}.get((have.colorspace, want.colorspace))
    has_alpha = array.ndim == 3 and have.colorspace != "data"
    if not curve and not (has_alpha and have.premultiplied != want.premultiplied):
        return array if have.format == want.format else convert(array, want.format)
    if curve and _is_worth_a_table(array, want):
        return _by_table(array, have, want)
    values = to_float(array)
    colour = values[..., :3] if array.ndim == 3 else values
    with np.errstate(all="ignore"):
        if has_alpha and have.premultiplied:
            unpremultiply(values)
        if curve:
            colour[...] = curve(colour)
        if has_alpha and want.premultiplied:
            colour *= values[..., 3:]
    return convert(values, want.format)


def _is_worth_a_table(array: Array, want: Image) -> bool:
    """On the CPU, with far more values than their type has, and with no alpha to make them depend on each other."""
    if namespace(array) is not np or array.itemsize > 2 or array.shape[2:] != want.shape[2:]:
        return False
    opaque = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    return array.size > 16 * 256**array.itemsize and (array.ndim == 2 or bool((array[..., 3] == opaque).all()))


def _by_table(array: Array, have: Image, want: Image) -> Array:
    codes = array.view(f"u{array.itemsize}")
    ramp = np.repeat(array[:1, :1], 256**array.itemsize, 1)
    np.atleast_3d(ramp.view(codes.dtype))[0, :, 0] = np.arange(ramp.shape[1])
    table = np.atleast_3d(recode(ramp, have, want))[0]
    colours, result = table[:, 0].copy(), np.empty(array.shape, table.dtype)
    for top in range(0, len(codes), _TABLE_ROWS):  # `take` widens all its indices first
        colours.take(codes[top : top + _TABLE_ROWS], out=result[top : top + _TABLE_ROWS], mode="wrap")
    if array.ndim == 3:
        result[..., 3] = table[0, 3]
    return result


def srgb_encode(value: Array) -> Array:
    return namespace(value).where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)


def srgb_decode(value: Array) -> Array:
    return namespace(value).where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)

"""A frame's colour from one encoding to another: its colorimetry and premultiplied alpha."""

from __future__ import annotations

import functools

import numpy as np

from .arrays import Array, convert, namespace, store, to_float
from .colorimetry import Colorimetry
from .formats import Image
from .transfer import decode, encode, weighted

_TABLE_ROWS = 32
_BAND_PIXELS = 1 << 15


def unpremultiply(values: Array) -> None:
    """Divide float RGBA by its alpha, in place. Colour with no alpha is light that only adds, and stays."""
    alpha = values[..., 3:]
    values[..., :3] /= namespace(values).where(alpha > 0, alpha, np.float32(1))


def recode(array: Array, have: Image, want: Image) -> Array:
    """Convert a picture that `have` describes to the format, colour space and kind of alpha of `want`.

    If the two agree, the result is the array itself. Colour is converted where both images have a `colorimetry`. The
    array may be NumPy's or CuPy's.
    """
    change = _change(have, want)
    has_alpha = array.ndim == 3 and have.colorspace != "data"
    if not change and not (has_alpha and have.premultiplied != want.premultiplied):
        return array if have.format == want.format else convert(array, want.format)
    if change and not _mixes_channels(*change) and _is_worth_a_table(array, want):
        return _by_table(array, have, want)
    xp = namespace(array)
    result = xp.empty(array.shape[:2] + want.shape[2:], want.dtype)
    # On the CPU, a band at a time stays in the cache. A whole photo's floats would take a gigabyte.
    rows = max(_BAND_PIXELS // max(array.shape[1], 1) if xp is np else len(array), 1)
    with np.errstate(all="ignore"):
        for top in range(0, len(array), rows):
            values = to_float(array[top : top + rows])
            if has_alpha and have.premultiplied:
                unpremultiply(values)
            colour = values[..., :3] if array.ndim == 3 else values[..., None]
            if change:
                colour[...] = _convert_colour(_planar(colour), *change)
            if has_alpha and want.premultiplied:
                colour *= values[..., 3:]
            store(result[top : top + rows], values)
    return result


def _planar(colour: Array) -> Array:
    """The same array, on the CPU with each channel's values together, since NumPy is slow over runs of three."""
    return np.moveaxis(np.moveaxis(colour, -1, 0).copy(), 0, -1) if namespace(colour) is np else colour


def _change(have: Image, want: Image) -> tuple[Colorimetry, Colorimetry] | None:
    if (have.colorspace, have.primaries, have.curve) == (want.colorspace, want.primaries, want.curve):
        return None
    old, new = have.colorimetry, want.colorimetry
    return (old, new) if old and new and old != new else None


def _mixes_channels(old: Colorimetry, new: Colorimetry) -> bool:
    return old.primaries != new.primaries or "hlg" in (old.transfer, new.transfer)


def _convert_colour(colour: Array, old: Colorimetry, new: Colorimetry) -> Array:
    """The last axis is red, green and blue, or one grey, which is grey on any primaries."""
    light = decode(colour, old.transfer)
    if old.primaries != new.primaries and colour.shape[-1] == 3:
        light[..., 0], light[..., 1], light[..., 2] = [weighted(light, row) for row in _matrix(old, new)]
    return encode(light, new.transfer)


@functools.lru_cache(32)
def _matrix(old: Colorimetry, new: Colorimetry) -> list[list[float]]:
    return old.matrix_to(new).tolist()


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

"""Frames as arrays: NumPy or CuPy, and the one conversion between formats."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from .errors import NodeError, UsageError
from .formats import Format, format_for

Array: TypeAlias = Any
"""A `cupy.ndarray` on a GPU, a `numpy.ndarray` without one."""

_DLPACK_HOST = (1, 3)
"""DLPack's devices for plain and for pinned host memory."""
_CUDA_PINNED = 1
"""`cudaMemoryTypeHost`."""
_FULL_SCALE = {"uint8": 255, "uint16": 65535, "bool": 1, "float16": 1, "float32": 1, "float64": 1}


def namespace(array: Array, scipy: str | None = None) -> ModuleType:
    """The module that an array belongs to: `cupy` for a CuPy array, otherwise `numpy`.

    With `scipy="ndimage"`, that module of `scipy` or of `cupyx.scipy` instead.
    """
    cupy = sys.modules.get("cupy")
    on_gpu = cupy is not None and isinstance(array, cupy.ndarray)
    if scipy:
        return importlib.import_module(f"cupyx.scipy.{scipy}" if on_gpu else f"scipy.{scipy}")
    return cupy if cupy and on_gpu else np


def as_array(value: Any, xp: ModuleType | None = None) -> Array:
    """View a NumPy array, a CuPy array or any DLPack object, such as a torch tensor, as a NumPy or CuPy array.

    With `xp`, the result belongs to that module, and is a copy if the value lives elsewhere. A bfloat16 tensor gives a
    float32 copy, since NumPy has no such type.
    """
    if namespace(value) is np and not isinstance(value, np.ndarray):
        if not hasattr(value, "__dlpack__"):
            raise UsageError(
                f"expected an array, got {type(value).__name__}", fix="Give a NumPy or CuPy array, or a torch tensor."
            )
        if getattr(value, "requires_grad", False):
            value = value.detach()
        if (bits := bfloat16_bits(value)) is not None:
            value = _from_bfloat16(bits)
        else:
            home = np if value.__dlpack_device__()[0] in _DLPACK_HOST else importlib.import_module("cupy")
            value = home.from_dlpack(value)
    if xp is None or namespace(value) is xp:
        return value
    return value.get() if xp is np else _upload(value, xp)


def _upload(array: np.ndarray[Any, Any], cupy: ModuleType) -> Array:
    """CuPy reads pinned memory only when its stream gets there, by when the owner may have changed it."""
    is_pinned = array.size > 0 and cupy.cuda.runtime.pointerGetAttributes(array.ctypes.data).type == _CUDA_PINNED
    return cupy.asarray(array, blocking=is_pinned)


def bfloat16_bits(value: Any) -> Array | None:
    """A torch tensor of that type as uint16, with no copy. None for anything else."""
    torch = sys.modules.get("torch")
    if torch is None or getattr(value, "dtype", None) is not torch.bfloat16:
        return None
    return as_array(value.detach().view(torch.int16)).view("uint16")


def _from_bfloat16(bits: Array) -> Array:
    """It is the top half of a float32. A copy that torch made would be reused before our stream had read it."""
    wide = bits.astype("uint32", order="C")
    wide <<= 16
    return wide.view("float32")


def to_bfloat16(array: Array) -> Array:
    """The bits of the bfloat16 values that are nearest to these float32 ones."""
    xp, bits = namespace(array), array.reshape(-1).view("uint32")
    nearest = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).reshape(array.shape)
    return xp.where(xp.isnan(array), 0x7FC0, nearest).astype("uint16")


def to_numpy(value: Any) -> np.ndarray[Any, Any]:
    """Bring any array or tensor to host memory, as a NumPy array. A NumPy array is not copied."""
    return as_array(value, np)


def convert(array: Array, format: Format) -> Array:
    """Make a contiguous copy of a picture in another format, by the rules of `store`."""
    shape = array.shape[:2] + ((4,) if format.channels == 4 else ())
    result = namespace(array).empty(shape, format.dtype)
    store(result, array)
    return result


def to_float(array: Array) -> Array:
    """Make a float32 copy of a picture, with the same channels, in which full scale is 1.0."""
    return convert(array, format_for("float32", 4 if array.ndim == 3 else 1))


def store(target: Array, value: Any) -> None:
    """Write the picture `value` into the array `target`, converting its type and its channels.

    `value` may have 1, 3 or 4 channels and any strides, and must have the target's size. Full scale becomes full scale:
    floats clamp and round into integers, and NaN becomes 0. One channel spreads to `(v, v, v, 1)`, a missing alpha is
    1, and a one-channel target takes red, as a shader's would.
    """
    value = as_array(value, namespace(target))
    if value.ndim == 3 and value.shape[2] == 1:
        value = value[..., 0]
    _check(target, value)
    if target.ndim == 2:
        _rescale(target, value if value.ndim == 2 else value[..., 0])
    elif value.shape == target.shape:
        _rescale(target, value)
    else:
        _rescale(target[..., :3], value[..., None] if value.ndim == 2 else value)
        target[..., 3] = _FULL_SCALE[target.dtype.name]


def _check(target: Array, value: Array) -> None:
    height, width = target.shape[:2]
    if value.ndim not in (2, 3) or value.shape[2:] not in ((), (3,), (4,)):
        channels_first = value.shape[-2:] == (height, width)
        raise NodeError(
            f"an array of shape {tuple(value.shape)} is no frame",
            fix="Put the channels last, and drop any batch axis: permute(1, 2, 0) in torch."
            if channels_first
            else "A frame is (height, width), or (height, width, channels) with 1, 3 or 4 channels.",
        )
    if value.shape[:2] != (height, width):
        got = f"{value.shape[1]}x{value.shape[0]}"
        raise NodeError(
            f"the array is {got}, but the node's size is {width}x{height}",
            fix=f"Set `size: {got}` on the node, or give an array of shape ({height}, {width}, channels).",
        )
    if value.dtype.name not in _FULL_SCALE:
        raise NodeError(
            f"{value.dtype.name} is no frame format",
            fix="For arithmetic with arrays use `frame.seconds`: `frame.time` is a Fraction."
            if value.dtype == object
            else "Use floats from 0 to 1, or say what full scale is with .astype('uint8') or .astype('uint16').",
        )


def _rescale(target: Array, value: Array) -> None:
    """Both libraries do the same float32 steps in the same order, so they give the same bytes."""
    have, want = _FULL_SCALE[value.dtype.name], _FULL_SCALE[target.dtype.name]
    xp = namespace(target)
    if value.dtype == target.dtype or have == want == 1:
        with np.errstate(over="ignore"):
            xp.copyto(target, value, casting="unsafe")
    elif xp is not np:
        _rescale_kernel(have, want)(value, target)
    elif want == 1:
        np.divide(value, np.float32(have), out=target, dtype=np.float32, casting="unsafe")
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            unit = np.divide(value, np.float32(have), dtype=np.float32)
        unit[np.isnan(unit)] = 0
        np.clip(unit, 0, 1, out=unit)
        unit *= np.float32(want)
        np.rint(unit, out=target, casting="unsafe")


@functools.cache
def _rescale_kernel(have: int, want: int) -> Any:
    import cupy

    unit = "(float)x" if have == 1 else f"__fdiv_rn((float)x, {have}.0f)"
    value = unit if want == 1 else f"rintf(__saturatef({unit}) * {want}.0f)"
    return cupy.ElementwiseKernel("S x", "T y", f"y = (T)({value})", f"crossframe_rescale_{have}_{want}")

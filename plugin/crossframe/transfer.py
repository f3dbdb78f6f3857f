"""Transfer functions on NumPy and CuPy arrays: from values to linear light, and back. 100 nits are 1."""

from __future__ import annotations

from collections.abc import Sequence

from .arrays import Array, namespace
from .colorimetry import Curve, Transfer

# From ITU-R BT.2100. HLG is as its reference display of 1,000 nits shows it.
_M1, _M2, _C1, _C2, _C3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
_PQ_PEAK = 100.0
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073
_HLG_PEAK, _HLG_GAMMA, _HLG_LUMA = 10.0, 1.2, (0.2627, 0.6780, 0.0593)
_DARKEST = 1e-12


def decode(values: Array, transfer: Transfer) -> Array:
    """Linear light. The last axis is red, green and blue, or one grey."""
    xp = namespace(values)
    if isinstance(transfer, Curve):
        gamma, a, b, c, d = transfer
        return xp.where(values < d, c * values, xp.maximum(a * values + b, 0) ** gamma)
    if transfer == "pq":
        root = xp.clip(values, 0, 1) ** (1 / _M2)
        return _PQ_PEAK * (xp.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)
    if transfer == "hlg":
        scene = xp.where(values <= 0.5, xp.maximum(values, 0) ** 2 / 3, (xp.exp((values - _C) / _A) + _B) / 12)
        return _HLG_PEAK * scene * _luminance(scene) ** (_HLG_GAMMA - 1)
    return srgb_decode(values) if transfer == "srgb" else values


def encode(light: Array, transfer: Transfer) -> Array:
    """The inverse of `decode`."""
    xp = namespace(light)
    if isinstance(transfer, Curve):
        gamma, a, b, c, d = transfer
        return xp.where(light < c * d, light / c if c else 0, (xp.maximum(light, 0) ** (1 / gamma) - b) / a)
    if transfer == "pq":
        power = xp.clip(light / _PQ_PEAK, 0, 1) ** _M1
        return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2
    if transfer == "hlg":
        shown = xp.maximum(light, 0) / _HLG_PEAK
        scene = shown * _luminance(shown) ** (1 / _HLG_GAMMA - 1)
        return xp.where(scene <= 1 / 12, xp.sqrt(3 * scene), _A * xp.log(xp.maximum(12 * scene, 1) - _B) + _C)
    return srgb_encode(light) if transfer == "srgb" else light


def weighted(colour: Array, weights: Sequence[float]) -> Array:
    """The weighted sum of red, green and blue. A matrix product would start cuBLAS, and round by the frame's size."""
    return weights[0] * colour[..., 0] + weights[1] * colour[..., 1] + weights[2] * colour[..., 2]


def _luminance(colour: Array) -> Array:
    return namespace(colour).maximum(
        weighted(colour, _HLG_LUMA)[..., None] if colour.shape[-1] == 3 else colour, _DARKEST
    )


def srgb_encode(value: Array) -> Array:
    """Apply the sRGB curve to an array of linear floats, in which 1 is white. Every channel is treated alike."""
    return namespace(value).where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)


def srgb_decode(value: Array) -> Array:
    """Turn an array of sRGB floats, in which 1 is white, into linear light. Every channel is treated alike."""
    return namespace(value).where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)

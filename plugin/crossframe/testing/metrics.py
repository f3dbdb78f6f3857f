"""Whole-picture measures. Each takes two frames of finite floats, and looks at colour only."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import MachineError
from ..media.pixels import Pixels

PIXELS_PER_DEGREE = 67.0
"""FLIP's standard viewer: 0.7 m from a 4K screen that is 0.7 m wide."""
_SSIM_SIGMA, _SSIM_RADIUS = 1.5, 5


def _colour(frame: Pixels) -> Pixels:
    return np.atleast_3d(frame)[..., :3]


def psnr(actual: Pixels, expected: Pixels, keep: Pixels) -> float:
    """The peak signal-to-noise ratio in dB, with full scale as the peak. Infinite for equal pictures."""
    squares = np.square(_colour(actual).astype(np.float64) - _colour(expected))
    with np.errstate(divide="ignore"):
        return float(-10 * np.log10(squares[keep].mean()))


def ssim(actual: Pixels, expected: Pixels, keep: Pixels) -> float:
    """Wang et al. (2004): a Gaussian window, averaged over the channels and wherever the window fits."""
    from scipy.ndimage import gaussian_filter

    def blur(values: Pixels) -> Pixels:
        return gaussian_filter(values, _SSIM_SIGMA, radius=_SSIM_RADIUS)

    inner = np.zeros_like(keep)
    inner[_SSIM_RADIUS:-_SSIM_RADIUS, _SSIM_RADIUS:-_SSIM_RADIUS] = True
    inner &= keep
    scores = []
    for channel in range(_colour(actual).shape[2]):
        x, y = (_colour(frame)[..., channel].astype(np.float64) for frame in (actual, expected))
        mean_x, mean_y = blur(x), blur(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
        structure = (2 * (blur(x * y) - product) + 0.03**2) / (blur(x * x + y * y) - squares + 0.03**2)
        scores.append((brightness * structure)[inner if inner.any() else keep].mean())
    return float(np.mean(scores))


def flip_map(actual: Pixels, expected: Pixels, linear: bool) -> Pixels:
    """LDR-FLIP for each pixel, from 0 to 1, of the pictures as a display would clamp them."""
    import OpenImageIO as oiio

    def buffer(frame: Pixels) -> Any:
        values = np.clip(np.broadcast_to(_colour(frame), (*frame.shape[:2], 3)), 0, 1)
        if not linear:  # decoded here, because OpenImageIO's own conversion depends on the user's $OCIO
            values = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
        return oiio.ImageBuf(np.ascontiguousarray(values, np.float32))

    result = oiio.ImageBufAlgo.FLIP_diff(buffer(expected), buffer(actual), hdr=0, ppd=PIXELS_PER_DEGREE)
    if result.has_error:
        raise MachineError(f"OpenImageIO could not compute FLIP: {result.geterror()}")
    return np.asarray(result.get_pixels(oiio.FLOAT)).reshape(actual.shape[:2])

"""The tables for a wide blur, whose cost does not depend on its width.

A line is cut into blocks, over each of which the Gaussian is very nearly a cubic. So four sums over a block, its
moments, say all that it gives to any pixel, and four coefficients say all that a block of the output gets from the
blocks that it reaches whole. The pixels at the two ends of the reach are added one by one.

The cubics are in Bernstein's form, in which every factor is positive. Each weight is thus right to a small part of
itself, and is 0 past the reach: a very bright pixel, or colour under little alpha, spreads as it does tap by tap.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ._kernel import Kernel

RUN = 8
"""How many pixels of a line one thread gives."""
RUNS = 8
"""How many threads a group has on each line, and so in the largest block."""
MOST_BLOCKS = 136
"""No reach spans more."""
TABLE_BYTES = 16 * (4 * RUN * RUNS + 4 * MOST_BLOCKS)

Floats = np.ndarray[Any, Any]


def block_size(kernel: Kernel, *, fine: bool) -> int | None:
    """The largest block that keeps each weight within 0.25%, or if `fine` 0.003%. None if even one run is too long."""
    longest = 1 + kernel.sigma / (8 if fine else 2.8)
    return next((RUN * runs for runs in (RUNS, RUNS // 2, RUNS // 4, 1) if RUN * runs <= longest), None)


def _bernstein(positions: Floats, size: int) -> Floats:
    t, degrees = (positions[:, None] + 0.5) / size, np.arange(4)
    return (1, 3, 3, 1) * t**degrees * (1 - t) ** (3 - degrees)


@functools.cache
def _cubics(size: int) -> tuple[Floats, Floats, Floats]:
    """The basis at each pixel of a block; Chebyshev's four points; and what turns values there into coefficients."""
    points = (size - 1) / 2 * (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4))
    return _bernstein(np.arange(size), size), points, np.linalg.inv(_bernstein(points, size))


def tables(kernel: Kernel, size: int) -> Floats:
    """The contents of `Tables` in blocks.glsl, as far as they are used."""
    basis, points, fit = _cubics(size)
    reach, (count, rest) = kernel.reach, divmod(2 * kernel.reach, size)
    by_pixel = np.zeros((4, RUN * RUNS, 4))
    by_pixel[0, :size] = basis
    pixels = np.add.outer([-reach, reach - rest, reach], np.arange(size))
    by_pixel[1:, :size] = kernel.weights(np.subtract.outer(pixels, points)) @ fit.T
    starts = np.arange(count) * size - reach
    whole = fit @ kernel.weights(np.add.outer(starts, np.subtract.outer(points, points))) @ fit.T
    return np.concatenate([by_pixel.ravel(), whole.ravel()], dtype=np.float32)

"""What `blur` and `sharpen` add after a shader, beside torchvision's Gaussian blur of the same frame."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

import crossframe
from _added import AfterShader
from harness import SIZES, Row, Unavailable, medians, seconds

TARGETS = {("blur", 2): 40, ("blur", 10): 120, ("blur", 50): 120, ("sharpen", 1): 40}
"""Microseconds at 1080p, for a type and its sigma."""
OTHER_SIGMAS = (19.5, 41.9, 100, 1000)
"""The first two are the slowest: each is the widest blur for its method."""
SAMPLES = 24


def reach(sigma: float) -> int:
    return int(4 * sigma + 0.5)


def check(type: str, sigma: float, drawn: Sequence[Any], result: Any) -> None:
    """Whole rows, from the first to the last, against SciPy. The picture is opaque."""
    source, result = crossframe.to_numpy(drawn[-1]), crossframe.to_numpy(result)
    rows = np.linspace(0, len(source) - 1, SAMPLES).astype(int)
    offsets = np.arange(-reach(sigma), reach(sigma) + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    shares = [np.bincount((row + offsets).clip(0, len(source) - 1), weights, len(source)) for row in rows]
    down = np.tensordot(np.float32(shares / weights.sum()), source, 1)
    soft = ndimage.gaussian_filter1d(down, sigma, axis=1, mode="nearest")
    expected = soft if type == "blur" else (2.0 * source[rows] - soft).clip(0, 255)
    if (error := abs(result[rows] - expected).max()) > 1:
        raise AssertionError(f"{type} with sigma {sigma} is wrong by {error:.1f} code values")


def by_torchvision(size: tuple[int, int], sigma: float) -> float:
    """Microseconds for a frame that is already a tensor, with the same reach."""
    import torch
    from torchvision.transforms.v2.functional import gaussian_blur

    frame = torch.randint(256, (4, *size[::-1]), dtype=torch.uint8, device="cuda")
    count = 16 if sigma < 5 else 1

    def work() -> None:
        for _ in range(count):
            gaussian_blur(frame, [2 * reach(sigma) + 1] * 2, [sigma] * 2)
        torch.cuda.synchronize()

    if sigma >= 50:  # one call is so slow that it needs no warming up
        return seconds(work) * 1e6
    return medians({"": lambda: seconds(work) / count * 1e6}, rounds=3)[""]


def rows_at(name: str) -> list[Row]:
    after = AfterShader(SIZES[name])
    taken = {
        (type, sigma): after.added({"type": type, "sigma": sigma}, check=functools.partial(check, type, sigma))
        for type, sigma in (*TARGETS, *(("blur", sigma) for sigma in OTHER_SIGMAS))
    }
    rows = []
    for (type, sigma), ours in taken.items():
        work = f"`{type}`, sigma {sigma}, {name}"
        if (type, sigma) not in TARGETS:
            rows.append(Row(work, "sigma 50", ours, taken["blur", 50]))
            continue
        if name == "1080p":
            rows.append(Row(work, "the target", ours, TARGETS[type, sigma], at_least=1))
        rows.append(Row(work, "torchvision's `gaussian_blur`", ours, by_torchvision(after.size, sigma), at_least=1))
    return rows


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if refusal := machine.refusal("alias"):
            raise Unavailable(refusal.cause)
    try:
        import torchvision  # noqa: F401
    except ImportError as error:
        raise Unavailable(str(error)) from None
    return [row for name in SIZES for row in rows_at(name)]

"""The array effects in torch. Each takes the latest frames, which are opaque, as (frames, 3, height, width) bytes."""

from __future__ import annotations

import functools

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2 import functional as vision

SAMPLE_STEP = 107


def to_bytes(levels: Tensor) -> Tensor:
    return levels.round_().clamp_(0, 255).to(torch.uint8)


def luma(frame: Tensor) -> Tensor:
    red, green, blue = frame / torch.tensor(255.0, device=frame.device)  # a plain number would round otherwise
    return red * 0.2126 + green * 0.7152 + blue * 0.0722


def contrast(frames: Tensor) -> Tensor:
    return vision.autocontrast(frames[-1])


def levels(frames: Tensor) -> Tensor:
    ordered = frames[-1].flatten().sort().values
    spare = len(ordered) // 1000
    black, white = ordered[spare].float(), ordered[-1 - spare].float()
    return to_bytes((frames[-1] - black) / (white - black) * 255)


def equalize(frames: Tensor) -> Tensor:
    return vision.equalize(frames[-1])


def equalize_luma(frames: Tensor) -> Tensor:
    grey = luma(frames[-1]) * 255
    bins = grey.round().long()
    ranks = bins.flatten().bincount().cumsum(0)[bins]
    return to_bytes(frames[-1] + (ranks - ranks.min()) / (ranks.max() - ranks.min()) * 255 - grey)


def statistics(frames: Tensor) -> tuple[Tensor, ...]:
    values = frames[-1].flatten(1)
    deviation, mean = torch.std_mean(values.float(), dim=1, correction=0)
    return *values.aminmax(dim=1), mean, deviation


@functools.cache
def _glow_spectrum(shape: tuple[int, int], device: torch.device) -> Tensor:
    def gaussian(side: int, sigma: float) -> Tensor:
        away = torch.fft.fftfreq(side, 1 / side, device=device).round()
        weights = torch.exp(-0.5 * (away / sigma) ** 2) * (away.abs() <= 64)
        return weights / weights.sum()

    return torch.fft.rfft2(sum(gaussian(shape[0], it).outer(gaussian(shape[1], it)) for it in (16, 8, 4)) / 3)


def bloom(frames: Tensor) -> Tensor:
    """With the node's defaults. A fifteenth more of each side is room enough for the glow, and a quick size."""
    frame, (height, width) = frames[-1].float(), frames.shape[2:]
    shape = height * 16 // 15, width * 16 // 15
    product = torch.fft.rfft2((frame - 0.7 * 255).relu_(), shape).mul_(_glow_spectrum(shape, frame.device))
    return to_bytes(frame.add_(torch.fft.irfft2(product, shape)[:, :height, :width]))


def _squares(frames: Tensor, radius: int) -> Tensor:
    padded, side = functional.pad(frames[-1].half(), (radius,) * 4, "replicate"), 2 * radius + 1
    return padded.unfold(1, side, 1).unfold(2, side, 1)


def median(frames: Tensor, radius: int) -> Tensor:
    return _squares(frames, radius).flatten(3).median(dim=3).values.to(torch.uint8)


def dilate_by_disk(frames: Tensor) -> Tensor:
    squares = _squares(frames, 5)
    inside = [(y, x) for y in range(11) for x in range(11) if (y - 5) ** 2 + (x - 5) ** 2 <= 25]
    return functools.reduce(torch.maximum, (squares[..., y, x] for y, x in inside))


def dilate_by_square(frames: Tensor) -> Tensor:
    rows = functional.max_pool2d(frames[-1].half(), (1, 11), 1, (0, 5))
    return functional.max_pool2d(rows, (11, 1), 1, (5, 0)).to(torch.uint8)


def average(frames: Tensor) -> Tensor:
    return frames[-5:].mean(dim=0, dtype=torch.float32).round_().to(torch.uint8)


def sampled(plane: Tensor) -> Tensor:
    return plane[::SAMPLE_STEP, ::SAMPLE_STEP]


def distances(frames: Tensor) -> Tensor:
    """For the `sampled` pixels, by trying every pixel of the shape."""
    shape = luma(frames[-1]) > 0.5
    y, x = shape.nonzero().int().T
    rows, columns = (torch.arange(0, side, SAMPLE_STEP, device=y.device, dtype=y.dtype) for side in shape.shape)
    across = (x - columns[:, None]).square()
    return torch.stack([(across + (y - row).square()).amin(dim=1) for row in rows]).sqrt()

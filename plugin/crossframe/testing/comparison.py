"""The one comparison of pictures behind `crossframe test`, `crossframe diff` and the pytest fixture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import convert, to_float
from ..errors import UsageError
from ..formats import FORMATS, format_for
from ..media import read_image
from ..media.pixels import Pixels
from . import metrics
from .limits import AREA_SIDE, Limits, parse_limits
from .pictures import Picture, as_picture

METRICS = ("flip", "ssim", "psnr")
TITLES = {
    "outliers": "outliers",
    "ceiling": "largest change",
    "difference": "largest difference",
    "area": "most outliers in 3x3",
    "bias": "bias",
    "flip": "mean FLIP",
    "ssim": "SSIM",
    "psnr": "PSNR",
}
SLACK = 1 + 1e-4
"""A difference of exactly the limit passes, however float32 rounded it."""


@dataclass(frozen=True)
class Failure:
    """One broken rule. `check` is a limit's name, or size, format, frames, finite, alpha, baseline, steady or route.

    For an array it may also be type, shape or rows.
    """

    check: str
    message: str
    measured: float | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Pixel:
    """A place counted from the top left, with its stored values as text, since they may be NaN."""

    x: int
    y: int
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"worst pixel x={self.x}, y={self.y}: expected {self.expected}, got {self.actual}"


@dataclass(frozen=True)
class Difference:
    """A place in an array, with its values as text. `amount` is empty where they are not both finite numbers."""

    index: list[int]
    expected: str
    actual: str
    amount: str

    def __str__(self) -> str:
        return f"{f'worst value at {self.index}: ' if self.index else ''}expected {self.expected}, got {self.actual}"


@dataclass
class Comparison:
    """True if the pictures agree. As text, why they do not."""

    failures: list[Failure] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)
    """What was measured, under the name of the limit that bounds it."""
    worst: Pixel | None = None
    differences: list[Difference] = field(default_factory=list)
    """For arrays, in place of `worst`: the worst few values, in order."""

    def __bool__(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        if self:
            return "the pictures agree"
        lines = [f"{failure.check}: {failure.message}" for failure in self.failures]
        return "\n".join([*lines, *map(str, [self.worst] if self.worst else self.differences[:1])])

    __repr__ = __str__  # what a failed `assert compare(...)` shows


def compare(actual: Any, expected: Any, **limits: Any) -> Comparison:
    """Compare two arrays, tensors or image files. The keywords are the fields of `Limits`."""
    return compare_pictures(as_picture(actual), as_picture(expected), parse_limits(limits))


def compare_pictures(actual: Picture, expected: Picture, limits: Limits, all_metrics: bool = False) -> Comparison:
    """Values are compared as they are stored, as parts of full scale. Only the metrics with a limit are computed."""
    if actual.image.size != expected.image.size:
        sizes = "the picture is {}x{}, but {}x{} was expected".format(*actual.image.size, *expected.image.size)
        return Comparison([Failure("size", sizes)])
    limits = limits.settled(labels=actual.image.exact)
    keep = kept_pixels(limits, actual.array.shape[:2])
    wanted = [name for name in METRICS if all_metrics or getattr(limits, name) is not None]
    result = Comparison(measures={"outliers": 0, "ceiling": 0, "area": 0, "bias": 0})
    if actual.array.dtype == expected.array.dtype and np.array_equal(actual.array, expected.array):
        result.measures |= {name: {"flip": 0, "ssim": 1, "psnr": math.inf}[name] for name in wanted}
        return result

    got, want, broken = comparable(actual, expected, keep)
    change = _change(got, want)
    error = np.abs(change)
    worst = _worst_channel(error)
    place = broken if broken.any() else worst
    if place.any():
        y, x = map(int, np.unravel_index(place.argmax(), place.shape))
        result.worst = Pixel(x, y, _values(expected.array[y, x]), _values(actual.array[y, x]))
    if count := int(broken.sum()):
        result.failures.append(Failure("finite", f"NaN or Inf differs in {_pixels(count)}; the limit is 0", count, 0))

    compared = int(keep.sum())
    drift = np.abs(change.sum(axis=0, dtype=np.float64).sum(axis=0)) / compared
    found = list(_check_pixels(worst, float(drift.max()), compared, limits, result.measures))
    if found and error.shape[2] == 4:
        alpha = next(_check_pixels(error[..., 3], float(drift[3]), compared, limits, {}), None)
        if alpha:
            result.failures.append(Failure("alpha", f"in alpha, {alpha.message}", alpha.measured, alpha.limit))
    result.failures += found

    for name in wanted:
        if name == "flip":
            value = float(metrics.flip_map(got, want, is_linear(actual))[keep].mean(dtype=np.float64))
        else:
            value = getattr(metrics, name)(got, want, keep)
        result.measures[name] = value
        limit = getattr(limits, name)
        if limit is not None and not (value <= limit if name == "flip" else value >= limit):
            message = f"{TITLES[name]} is {show(name, value)}; the limit is {limit:g}"
            result.failures.append(Failure(name, message, value, limit))
    if limits.tolerance == 1 and error.shape[2] == 4:
        result.failures += _check_alpha_alone(got, want, limits)
    return result


def kept_pixels(limits: Limits, shape: tuple[int, ...]) -> Pixels:
    """Which pixels the mask and the ignored rectangles leave to compare."""
    keep = np.ones(shape, bool)
    size = f"{shape[1]}x{shape[0]}"
    if limits.mask:
        array, image = read_image(limits.mask)
        if array.shape[:2] != shape:
            raise UsageError(f"the mask {limits.mask} is {image.width}x{image.height}, but the picture is {size}")
        mask = convert(array, FORMATS["rgba8"])
        keep = (mask[..., :3].max(axis=2) > 127) & (mask[..., 3] > 127)
    for x, y, width, height in limits.ignore:
        if x >= shape[1] or y >= shape[0]:
            raise UsageError(f"the ignored rectangle at x={x}, y={y} lies outside the {size} picture")
        keep[y : y + height, x : x + width] = False
    if not keep.any():
        raise UsageError("`mask` and `ignore` leave no pixel to compare", fix="A mask is white where it compares.")
    return keep


def comparable(actual: Picture, expected: Picture, keep: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """Both as finite `(height, width, channels)` floats that are equal outside `keep`, and where NaN or Inf differs."""
    format = format_for("float32", max(actual.image.format.channels, expected.image.format.channels))
    got, want = (np.atleast_3d(convert(picture.array, format)) for picture in (actual, expected))
    if not keep.all():
        got[~keep] = want[~keep]
    odd = ~(np.isfinite(got) & np.isfinite(want))
    if not odd.any():
        return got, want, np.zeros_like(keep)
    broken = (odd & (got != want) & ~(np.isnan(got) & np.isnan(want))).any(axis=2)
    got[odd] = want[odd] = 0
    return got, want, broken


def is_linear(picture: Picture) -> bool:
    return picture.image.colorspace == "linear"


def is_blank(picture: Picture, limits: Limits) -> bool:
    """Nothing shows: the picture is transparent, or so even that one flat colour would be within the tolerance."""
    values = np.atleast_3d(np.nan_to_num(to_float(picture.array), posinf=0, neginf=0))
    if values.shape[2] == 4 and not values[..., 3].any() and picture.image.colorspace != "data":
        return True
    tolerance = min(limits.settled(labels=picture.image.exact).tolerance, Limits().tolerance)
    return bool(_change(values.max(axis=0).max(axis=0), values.min(axis=0).min(axis=0)).max() <= tolerance * SLACK)


def show(name: str, value: float) -> str:
    """A measure as people read it."""
    if name in ("tolerance", "ceiling", "bias"):
        return f"{value * 255:.4g}/255" if not 0 < value < 1e-4 else f"{value:.2g}"
    forms = {"flip": "{:.4f}", "ssim": "{:.4f}", "psnr": "{:.3f} dB", "difference": "{:.4g}"}
    return forms.get(name, "{:,.0f}").format(value)


def _change(got: Pixels, want: Pixels) -> Pixels:
    """The signed difference, from -1 to 1. Above 1 it is relative, as a float's rounding is."""
    with np.errstate(over="ignore"):
        change = got - want
    if max(got.max(), want.max()) > 1 or min(got.min(), want.min()) < 0:
        change /= np.maximum(np.maximum(np.abs(got), np.abs(want)), 1)
        np.clip(change, -1, 1, out=change)
    return change


def _worst_channel(error: Pixels) -> Pixels:
    worst = error[..., 0].copy()
    for channel in range(1, error.shape[2]):  # several times faster than `max(axis=2)`
        np.maximum(worst, error[..., channel], out=worst)
    return worst


def _check_pixels(
    error: Pixels, bias: float, compared: int, limits: Limits, measures: dict[str, float]
) -> Iterator[Failure]:
    outliers = error > limits.tolerance * SLACK
    count, budget, largest = int(outliers.sum()), limits.outliers.of(compared), float(error.max())
    crowd, x, y = _most_crowded_area(outliers) if count else (0, 0, 0)
    measures |= {"outliers": count, "ceiling": largest, "area": crowd, "bias": bias}
    beyond = f"by more than {show('tolerance', limits.tolerance)}"
    if count > budget:
        message = f"{_pixels(count)} ({count / compared:.2%}) changed {beyond}; the limit is {budget}"
        yield Failure("outliers", message, count, budget)
    if largest > limits.ceiling * SLACK:
        message = f"a pixel changed by {show('ceiling', largest)}; the limit is {show('ceiling', limits.ceiling)}"
        yield Failure("ceiling", message, largest, limits.ceiling)
    if crowd > limits.area:
        message = f"{_pixels(crowd)} of the 3x3 area at x={x}, y={y} changed {beyond}; the limit is {limits.area}"
        yield Failure("area", message, crowd, limits.area)
    if bias > limits.bias * SLACK:
        message = f"a channel's mean moved by {show('bias', bias)}; the limit is {show('bias', limits.bias)}"
        yield Failure("bias", message, bias, limits.bias)


def _check_alpha_alone(got: Pixels, want: Pixels, limits: Limits) -> Iterator[Failure]:
    """The metrics see only colour. Where they are all that judges a picture, alpha must meet them too."""
    got, want = got[..., 3], want[..., 3]
    if not np.array_equal(got, want):
        alone = compare_pictures(as_picture(got), as_picture(want), limits)
        for failure in alone.failures:
            if failure.check in METRICS:
                yield Failure("alpha", f"in alpha, {failure.message}", failure.measured, failure.limit)


def _most_crowded_area(outliers: Pixels) -> tuple[int, int, int]:
    """The most outliers in any small area, and its top left corner."""
    counts: Any = outliers.view(np.uint8)
    for _ in range(2):
        length = max(len(counts) - AREA_SIDE + 1, 1)
        counts = np.sum([counts[i : i + length] for i in range(min(AREA_SIDE, len(counts)))], 0, np.uint8).T
    y, x = np.unravel_index(counts.argmax(), counts.shape)
    return int(counts[y, x]), int(x), int(y)


def _pixels(count: int) -> str:
    return "1 pixel" if count == 1 else f"{count:,} pixels"


def _values(pixel: Pixels) -> str:
    return "(" + ", ".join(f"{value:.6g}" for value in np.atleast_1d(pixel).tolist()) + ")"

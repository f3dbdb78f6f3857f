"""The one comparison of pictures behind `crossframe test`, `crossframe diff` and the pytest fixture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import to_float
from ..formats import Image
from ..media.pixels import Pixels
from . import metrics
from .blind_limits import emptied, guards_each_pixel, refuse_blind, rests_on_bias, rounding
from .limits import AREA_SIDE, OFF, Limits, parse_limits
from .pictures import Picture, as_picture
from .pixels import comparable, kept_pixels, most_crowded_area, peak, signed_change, worst_channel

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
    """One rule that a comparison found broken.

    `check` is a limit's name, or `size`, `format`, `frames`, `finite`, `alpha`, `baseline`, `steady` or `route`. It is
    `limits` where those are too loose to see the values. For an array it may also be `type`, `shape` or `rows`.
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
class Mark:
    """Where a check failed: a square by its top left corner, and the pixel in it that differs most."""

    check: str
    x: int
    y: int
    left: int
    top: int
    side: int = 1

    @classmethod
    def at_peak(cls, check: str, error: Pixels) -> Mark:
        x, y = peak(error)
        return cls(check, x, y, x, y)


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
    """The result of `compare`. It is true if the pictures agree, and as text it says why they do not."""

    failures: list[Failure] = field(default_factory=list)
    """The rules that were broken."""
    measures: dict[str, float] = field(default_factory=dict)
    """What was measured, under the name of the limit that bounds it."""
    worst: Pixel | None = None
    """The pixel that differs most: its `x` and `y`, and its `expected` and `actual` values."""
    differences: list[Difference] = field(default_factory=list)
    """For arrays, in place of `worst`: the worst few values, in order."""
    marks: list[Mark] = field(default_factory=list)
    """For the report: the places of the failures that have one, the most telling first."""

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
    image, keep = actual.image, kept_pixels(limits, actual.array.shape[:2])
    wanted = [name for name in METRICS if all_metrics or getattr(limits, name) is not None]
    if actual.array.dtype == expected.array.dtype and np.array_equal(actual.array, expected.array):
        refuse_blind(limits, image, keep)
        perfect = {name: {"flip": 0, "ssim": 1, "psnr": math.inf}[name] for name in wanted}
        return Comparison(measures={"outliers": 0, "ceiling": 0, "area": 0, "bias": 0} | perfect)

    got, want, broken = comparable(actual, expected, keep)
    result, error = _judge(got, want, image, keep, limits, wanted)
    if count := int(broken.sum()):
        failure = Failure("finite", f"NaN or Inf differs in {_pixels(count)}; the limit is 0", count, 0)
        result.failures.insert(0, failure)
        result.marks.insert(0, Mark.at_peak("finite", broken))
    if count or error.any():
        x, y = peak(broken if count else error)
        result.worst = Pixel(x, y, _values(expected.array[y, x]), _values(actual.array[y, x]))
    if result:
        refuse_blind(limits, image, keep)
        if _passes_as_empty(got, want, image, keep, limits, result.measures):
            message = "an empty picture would pass these limits too, and this one is hardly nearer; tighten them"
            result.failures.append(Failure("limits", message))
    return result


def is_blank(picture: Picture, limits: Limits) -> bool:
    """Nothing shows: the picture is transparent, or so even that one flat colour would be within the tolerance."""
    values = np.atleast_3d(np.nan_to_num(to_float(picture.array), posinf=0, neginf=0))
    if values.shape[2] == 4 and not values[..., 3].any() and picture.image.colorspace != "data":
        return True
    tolerance = min(limits.settled(labels=picture.image.exact).tolerance, Limits().tolerance)
    span = signed_change(values.max(axis=0).max(axis=0), values.min(axis=0).min(axis=0))
    return bool(span.max() <= tolerance * SLACK)


def show(name: str, value: float) -> str:
    """A measure as people read it."""
    if name in ("tolerance", "ceiling", "bias"):
        return f"{value * 255:.4g}/255" if not 0 < value < 1e-4 else f"{value:.2g}"
    forms = {"flip": "{:.4f}", "ssim": "{:.4f}", "psnr": "{:.3f} dB", "difference": "{:.4g}"}
    return forms.get(name, "{:,.0f}").format(value)


def _judge(
    got: Pixels, want: Pixels, image: Image, keep: Pixels, limits: Limits, wanted: Sequence[str] = ()
) -> tuple[Comparison, Pixels]:
    """The verdict on frames from `comparable`, and each pixel's difference. `wanted` are metrics to measure anyway."""
    settled, compared = limits.settled(labels=image.exact), int(keep.sum())
    change = signed_change(got, want)
    error = np.abs(change)
    worst = worst_channel(error)
    drift = np.abs(change.sum(axis=0, dtype=np.float64).sum(axis=0)) / compared
    result, alpha = _check_pixels(worst, float(drift.max()), compared, settled), Comparison()
    if error.shape[2] == 4 and error[..., 3].any():
        if not result:
            alpha = _check_pixels(error[..., 3], float(drift[3]), compared, settled)
        # The metrics see only colour. Where they are all that judges a picture, alpha must meet them too.
        if alpha and not guards_each_pixel(limits, image, keep):
            _check_metrics(alpha, got[..., 3:], want[..., 3:], Image(*image.size), keep, limits)
    _check_metrics(result, got, want, image, keep, limits, wanted)
    result.failures[:0] = [
        replace(each, check="alpha", message=f"in alpha, {each.message}") for each in alpha.failures[:1]
    ]
    result.marks[:0] = [replace(mark, check="alpha") for mark in alpha.marks[:1]]
    return result, worst


def _check_pixels(error: Pixels, bias: float, compared: int, limits: Limits) -> Comparison:
    outliers = error > limits.tolerance * SLACK
    count, budget, largest = int(outliers.sum()), limits.outliers.of(compared), float(error.max())
    crowd, left, top = most_crowded_area(outliers) if count else (0, 0, 0)
    x, y = peak(error[top : top + AREA_SIDE, left : left + AREA_SIDE])
    result = Comparison(measures={"outliers": count, "ceiling": largest, "area": crowd, "bias": bias})
    beyond = f"by more than {show('tolerance', limits.tolerance)}"
    if count > budget:
        message = f"{_pixels(count)} ({count / compared:.2%}) changed {beyond}; the limit is {budget}"
        result.failures.append(Failure("outliers", message, count, budget))
    if largest > limits.ceiling * SLACK:
        message = f"a pixel changed by {show('ceiling', largest)}; the limit is {show('ceiling', limits.ceiling)}"
        result.failures.append(Failure("ceiling", message, largest, limits.ceiling))
        result.marks.append(Mark.at_peak("ceiling", error))
    if crowd > limits.area:
        where = f"of the 3x3 area at x={left}, y={top}"
        message = f"{_pixels(crowd)} {where} changed {beyond}; the limit is {limits.area}"
        result.failures.append(Failure("area", message, crowd, limits.area))
        result.marks.append(Mark("area", left + x, top + y, left, top, AREA_SIDE))
    elif count > budget:
        result.marks.append(Mark("outliers", left + x, top + y, left + x, top + y))
    if bias > limits.bias * SLACK:
        message = f"a channel's mean moved by {show('bias', bias)}; the limit is {show('bias', limits.bias)}"
        result.failures.append(Failure("bias", message, bias, limits.bias))
    return result


def _check_metrics(
    result: Comparison,
    got: Pixels,
    want: Pixels,
    image: Image,
    keep: Pixels,
    limits: Limits,
    wanted: Sequence[str] = (),
) -> None:
    for name in METRICS:
        limit = getattr(limits, name)
        if limit is None and name not in wanted:
            continue
        value, error = getattr(metrics, name)(got, want, image, keep)
        result.measures[name] = value
        if limit is not None and not (value <= limit if name == "flip" else value >= limit):
            message = f"{TITLES[name]} is {show(name, value)}; the limit is {limit:g}"
            result.failures.append(Failure(name, message, value, limit))
            result.marks.append(Mark.at_peak(name, error * keep))


def _passes_as_empty(
    got: Pixels, want: Pixels, image: Image, keep: Pixels, limits: Limits, measures: dict[str, float]
) -> bool:
    """Whether a picture that passed differs by more than rounding, about as an empty one does, which passes too."""
    strict = rounding(limits, image)
    if measures["ceiling"] <= strict.settled(labels=image.exact).tolerance * SLACK:
        return False
    empty = emptied(got, want, image, keep, limits)
    if empty is None or any(_judge(each, want, image, keep, strict)[0] for each in (got, empty)):
        return False
    if rests_on_bias(limits, image, keep):  # some flat picture meets it, though above 1 that is not quite the mean
        limits = limits.model_copy(update={"bias": OFF})
    return bool(_judge(empty, want, image, keep, limits)[0])


def _pixels(count: int) -> str:
    return "1 pixel" if count == 1 else f"{count:,} pixels"


def _values(pixel: Pixels) -> str:
    return "(" + ", ".join(f"{value:.6g}" for value in np.atleast_1d(pixel).tolist()) + ")"

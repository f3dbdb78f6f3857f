"""`statistics`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossframe import (
    AnyPath,
    Array,
    Frame,
    Image,
    Node,
    NodeContext,
    Params,
    Part,
    namespace,
    store,
    to_float,
    to_numpy,
)

from .._values import same_size

_MEASURES = ("min", "max", "mean", "std")
_BATCH = 256
"""Rows wait on the GPU until there are this many, since fetching them makes the host wait."""


class StatisticsParams(Params):
    path: AnyPath
    """The CSV file."""


class Statistics(Node[StatisticsParams], type="statistics"):
    """Write each channel's minimum, maximum, mean and standard deviation to a CSV file, and pass the frame on.

    There is one row for each frame: `frame`, `time`, then `r_min`, `r_max`, `r_mean`, `r_std` and so on, with full
    scale as 1. NaN and infinite values are left out, and counted in the last column, `non_finite`.
    """

    writes = True
    fixed = ("path",)

    def describe(self, ctx: NodeContext) -> Image:
        if str(self.params.path) == "-":
            raise ctx.error("statistics cannot go to standard output", "path", fix="Name a .csv file.")
        ctx.will_write(self.params.path)
        return same_size(ctx, exact=ctx.inputs[0].exact)

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        channels = "rgba"[: ctx.inputs[0].format.channels]
        columns = [f"{channel}_{measure}" for channel in channels for measure in _MEASURES]
        self._header = ",".join(["frame", "time", *columns, "non_finite"]) + "\n"
        self._waiting: list[tuple[str, Array]] = []

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        store(outputs[0], inputs[0])
        if self._ctx.writing and not frame.warmup:
            self._waiting.append((f"{frame.index},{frame.seconds:.6f}", _measure(to_float(inputs[0]))))
            if len(self._waiting) == _BATCH:
                self.finish()

    def finish(self) -> None:
        if not self._waiting:
            return
        rows = to_numpy(self._ctx.xp.stack([row for _, row in self._waiting]))
        with self._ctx.output_file(self.params.path).open("a", encoding="utf-8", newline="") as file:
            file.write(self._header)
            for (start, _), row in zip(self._waiting, rows, strict=True):
                file.write(",".join([start, *(f"{value:.8g}" for value in row[:-1]), f"{row[-1]:.0f}"]) + "\n")
        self._header = ""
        self._waiting.clear()

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self._ctx.concatenate(path, parts, header_lines=1)


def _measure(pixels: Array) -> Array:
    """One channel at a time, since CuPy reduces a whole contiguous array far faster than along an axis."""
    xp, row, missing = namespace(pixels), [], 0
    for channel in pixels.reshape(pixels.shape[0] * pixels.shape[1], -1).T:
        values = channel.astype(np.float64)
        usable = xp.isfinite(values)
        count = usable.sum()
        divisor = xp.maximum(count, 1)
        mean = xp.where(usable, values, 0).sum() / divisor
        spread = xp.sqrt(xp.square(xp.where(usable, values - mean, 0)).sum() / divisor)
        measures = [xp.where(usable, values, np.inf).min(), xp.where(usable, values, -np.inf).max(), mean, spread]
        row.append(xp.where(count > 0, xp.stack(measures), np.nan))
        missing += values.size - count
    return xp.concatenate([*row, xp.asarray(missing, np.float64).reshape(1)])

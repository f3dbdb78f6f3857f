"""`statistics`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossframe import AnyPath, Array, ArrayType, Frame, Image, Node, NodeContext, Params, Part, store, to_numpy

from .._values import same_size
from ._meters import MEASURES, DeviceMeter, measure_on_host

_BATCH = 256
"""Rows wait on the GPU until there are this many, since fetching them makes the host wait."""


class StatisticsParams(Params):
    path: AnyPath | None = None
    """A CSV file to write the measurements to."""


class Statistics(Node[StatisticsParams], type="statistics"):
    """Measure each channel's minimum, maximum, mean and standard deviation.

    The first output is the picture, unchanged. The outputs `min`, `max`, `mean` and `std` have four numbers each, or
    one for a picture of one channel, with full scale as 1. NaN and infinite values are left out.

    The CSV file has one row for each frame: `frame`, `time`, then `r_min`, `r_max`, `r_mean`, `r_std` and so on, and
    last `non_finite`, which counts the values that were left out.

    Example:
        nodes:
          card:  {type: test_pattern}
          stats: {type: statistics, input: card}
          label: {type: text, input: card, text: {template: "green: {stats.mean[1]:.2f}"}, font_size: 14%, box: true}
    """

    fixed = ("path",)
    may_overwrite_input = True

    def __init__(self, params: StatisticsParams) -> None:
        super().__init__(params)
        self.writes = params.path is not None
        self.pure = not self.writes

    def describe(self, ctx: NodeContext) -> dict[str, Image | ArrayType]:
        if str(self.params.path) == "-":
            raise ctx.error("statistics cannot go to standard output", "path", fix="Name a .csv file.")
        if self.params.path:
            ctx.will_write(self.params.path)
        image = ctx.inputs[0]
        return {"": same_size(ctx, exact=image.exact), **dict.fromkeys(MEASURES, ArrayType(image.shape[2:]))}

    def setup(self, ctx: NodeContext) -> None:
        self._ctx, image = ctx, ctx.inputs[0]
        self._measure = measure_on_host if ctx.xp is np else DeviceMeter(image, ctx.xp)
        self._converts = ctx.outputs[0].format != image.format
        columns = [f"{channel}_{measure}" for channel in "rgba"[: image.format.channels] for measure in MEASURES]
        self._header = ",".join(["frame", "time", *columns, "non_finite"]) + "\n"
        self._rows = ctx.xp.empty((_BATCH * self.writes, len(columns) + 1), np.float64)
        self._waiting: list[str] = []
        """The first two columns of those rows that are filled."""

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        read, source, row = self._ctx.outputs_read, inputs[0], None
        copy = outputs[0] if read[0] and outputs[0] is not source else None
        if self.writes and self._ctx.writing and not frame.warmup:
            row = self._rows[len(self._waiting)]
            self._waiting.append(f"{frame.index},{frame.seconds:.6f}")
        measures = row is not None or any(read[1:])
        if measures:
            self._measure(source, None if self._converts else copy, outputs[1:], row)
        if copy is not None and (self._converts or not measures):
            store(copy, source)
        if len(self._waiting) == _BATCH:
            self.finish()

    def finish(self) -> None:
        if not (self._waiting and self.params.path):
            return
        rows = to_numpy(self._rows[: len(self._waiting)])
        with self._ctx.output_file(self.params.path).open("a", encoding="utf-8", newline="") as file:
            file.write(self._header)
            for start, row in zip(self._waiting, rows, strict=True):
                file.write(",".join([start, *(f"{value:.8g}" for value in row[:-1]), f"{row[-1]:.0f}"]) + "\n")
        self._header = ""
        self._waiting.clear()

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self._ctx.concatenate(path, parts, header_lines=1)

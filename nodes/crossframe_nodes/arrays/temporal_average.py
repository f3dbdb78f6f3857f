"""`temporal_average`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from crossframe import Array, Frame, Image, NodeContext, Params

from ._base import ArrayFilter

MAX_BYTES = 16 << 30


class TemporalAverageParams(Params):
    frames: int = Field(5, ge=1, le=1024)
    """How many, the current one included. Each is kept in memory as floats, up to 16 GiB in all."""


class TemporalAverage(ArrayFilter[TemporalAverageParams], type="temporal_average"):
    """The mean of the latest frames, for motion blur or less noise. At the start it is the mean of those so far."""

    pure = False
    fixed = ("frames",)

    def describe(self, ctx: NodeContext) -> Image:
        self.history = self.params.frames - 1
        if self.params.frames > (most := MAX_BYTES // (4 * math.prod(ctx.inputs[0].shape))):
            raise ctx.error(f"at most {most} frames of this size can be kept", "frames")
        return super().describe(ctx)

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._next: int | None = None

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if frame.index != self._next:
            self._kept = self._ctx.xp.zeros((self.params.frames, *self.image.shape), np.float32)
            self._block = self._ctx.xp.zeros(self.image.shape, np.float32)
            self._count = 0
        self._next, self._place = frame.index + 1, frame.index % self.params.frames
        self._count = min(self._count + 1, self.params.frames)
        super().process(frame, inputs, outputs)

    def apply(self, pixels: Array) -> Array:
        """A running sum would carry the rounding, and any NaN, of frames long gone, so a replay would differ.

        Frames are instead summed in blocks that start at multiples of `frames`. The latest ones are the current block
        so far and a tail of the one before, whose every tail is summed once, in place, when that block ends.
        """
        kept, place = self._kept, self._place
        if place == 0:
            self._block.fill(0)
            for later in range(len(kept) - 1, 1, -1):
                kept[later - 1] += kept[later]
        kept[place] = pixels
        self._block += pixels
        return (self._block + kept[place + 1] if place + 1 < len(kept) else self._block) / self._count

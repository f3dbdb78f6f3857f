"""`temporal_average`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from crossframe import Array, Frame, Image, Measured, NodeContext, Params

from ._base import KernelFilter

MAX_BYTES = 16 << 30
_MAX_ADDED_BYTES = 12
"""On a GPU, frames are added up anew each time if one value of each makes at most this many bytes."""


class TemporalAverageParams(Params):
    frames: Annotated[int, Field(ge=1, le=1024), Measured("frames")] = 5
    """How many frames to average, the current one included, or a time such as 0.2s. The frames are kept as floats, up
    to 16 GiB in all."""


class TemporalAverage(KernelFilter[TemporalAverageParams], type="temporal_average"):
    """Average the latest frames, for motion blur or less noise.

    At the start, the result is the mean of the frames so far.

    Example:
        frames: 1s
        nodes:
          black: {type: solid}
          ball:  {type: shape, input: black, shape: ellipse, height: 40%, position: [{keyframes: {0: 0%, 1: 75%}}, 30%]}
          smear: {type: temporal_average, input: ball, frames: 8}
    """

    pure = False
    may_overwrite_input = True
    fixed = ("frames",)

    def describe(self, ctx: NodeContext) -> Image:
        self.history = self.params.frames - 1
        if self.params.frames > (most := MAX_BYTES // (4 * math.prod(ctx.inputs[0].shape))):
            raise ctx.error(f"at most {most} frames of this size can be kept", "frames")
        return super().describe(ctx)

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        self._adds_all = self.xp is not np and self.params.frames * self.image.dtype.itemsize <= _MAX_ADDED_BYTES
        self._next: int | None = None

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if frame.index != self._next:
            dtype = self.image.dtype if self._adds_all else np.float32
            self._kept = self.xp.zeros((self.params.frames + 1, *self.image.shape), dtype)
            """The frames, and then the sum of the current block."""
            self._count = 0
        self._next, self._place = frame.index + 1, frame.index % self.params.frames
        self._count = min(self._count + 1, self.params.frames)
        super().process(frame, inputs, outputs)

    def apply(self, pixels: Array) -> Array:
        """A running sum would carry the rounding, and any NaN, of frames long gone, so a replay would differ.

        Frames are instead summed in blocks that start at multiples of `frames`. The latest ones are the current block
        so far and a tail of the one before, whose every tail is summed once, in place, when that block ends.
        """
        kept, block, place = self._kept[:-1], self._kept[-1], self._place
        if place == 0:
            block.fill(0)
            for later in range(len(kept) - 1, 1, -1):
                kept[later - 1] += kept[later]
        kept[place] = pixels
        block += pixels
        return (block + kept[place + 1] if place + 1 < len(kept) else block) / self._count

    def launch(self, source: Array, target: Array) -> None:
        kernels, numbers = self.kernels, map(np.int32, (self.params.frames, self._place, self._count))
        kernel = kernels.get("temporal_average.cu", "add_all" if self._adds_all else "add_blocks")
        kernel(*kernels.each_pixel(), (source, target, kernels.pixels, self._kept, *numbers))

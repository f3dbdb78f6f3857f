"""`convolve`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from crossframe import Array, Frame, Image, NodeContext, Params, namespace

from .._values import Number, has_alpha
from ._base import ArrayFilter, colour_of, finite, load
from ._fft import convolve, padded_shape


class ConvolveParams(Params):
    kernel: list[list[Number]] | None = None
    """Rows of weights, top row first, in place of a second input."""
    normalize: bool = True
    """Divide the weights by their sum, unless the sum is 0."""


class Convolve(ArrayFilter[ConvolveParams], type="convolve"):
    """Convolve a picture with a matrix of weights, or with a second picture.

    The second picture may have any size: a picture of a lens's aperture, for example, gives bokeh. The node works by
    FFT. A bright point turns into a copy of the kernel, with the weight at [width // 2, height // 2] where the point
    was. A coloured kernel has separate weights for each channel. Alpha spreads with the colour, unless the weights add
    up to 0.

    Example:
        nodes:
          rock:   {type: noise, kind: perlin, scale: 25%}
          relief: {type: convolve, input: rock, kernel: [[-4, -2, 0], [-2, 1, 2], [0, 2, 4]]}
    """

    inputs = (1, 2)

    def describe(self, ctx: NodeContext) -> Image:
        rows = self.params.kernel
        if (rows is None) == (len(ctx.inputs) == 1):
            raise ctx.error("a convolve needs either a `kernel` or a second input")
        if rows is not None and (len({len(row) for row in rows}) != 1 or not rows[0]):
            raise ctx.error("the kernel's rows must all have the same length, of at least 1", "kernel")
        if ctx.input_names[0] == "kernel":
            raise ctx.error("the picture must be the first input, and the kernel the second", "inputs")
        self._pictured = ctx.inputs[1:]
        return super().describe(ctx)

    def setup(self, ctx: NodeContext) -> None:
        self._prepared: ConvolveParams | None = None

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._pictured:
            kernel = finite(colour_of(load(inputs[1], self._pictured[0], premultiplied=True)))
            self._prepare(namespace(kernel).ascontiguousarray(kernel.transpose(2, 0, 1)))
        elif self.params is not self._prepared:
            self._prepared = self.params
            self._prepare(namespace(inputs[0]).asarray(np.array([self.params.kernel], np.float32)))
        super().process(frame, inputs, outputs)

    def _prepare(self, kernel: Array) -> None:
        """`kernel` is (1 or 3, height, width)."""
        xp, (_, height, width) = namespace(kernel), kernel.shape
        grey = kernel.mean(axis=0, keepdims=True)
        total = grey.sum()
        balanced = abs(total) <= 1e-6 * abs(grey).sum()
        divisor = xp.where(balanced, 1, total).astype(np.float32)
        planes = grey if self.image.format.channels == 1 else xp.broadcast_to(kernel, (3, height, width))
        if self.image.format.channels == 4:
            planes = xp.concatenate([planes, grey])
        planes = planes / divisor if self.params.normalize else planes
        if has_alpha(self.image):
            unchanged = xp.zeros_like(grey[0])
            unchanged[height // 2, width // 2] = 1
            planes[3] = xp.where(balanced, unchanged, grey[0] / divisor)
        self._size = height, width
        self._shape = padded_shape(kernel, (self.image.height + height - 1, self.image.width + width - 1))
        self._spectrum = namespace(kernel, scipy="fft").rfft2(planes, self._shape)

    def apply(self, pixels: Array) -> Array:
        xp, (height, width) = namespace(pixels), pixels.shape[:2]
        planes = finite(pixels).reshape(height, width, -1).transpose(2, 0, 1)
        planes = xp.pad(planes, [(0, 0), *((side - 1 - side // 2, side // 2) for side in self._size)], mode="edge")
        top, left = self._size[0] - 1, self._size[1] - 1
        planes = convolve(planes, self._spectrum, self._shape)[:, top : top + height, left : left + width]
        if has_alpha(self.image):
            # The FFT's rounding must not make transparent pixels faintly visible, nor opaque ones faintly clear.
            alpha = planes[3]
            planes[3] = xp.where(alpha < 1e-5, 0, xp.where(alpha > 1 - 1e-5, 1, alpha))
        return planes.transpose(1, 2, 0).reshape(pixels.shape)

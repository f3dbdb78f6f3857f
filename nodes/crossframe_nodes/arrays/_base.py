"""What the array nodes share: float frames in and out, with alpha either way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeVar

import numpy as np

from crossframe import Array, Frame, Image, Node, NodeContext, Params, namespace, store, to_float

from .._values import LUMA, has_alpha, refuse_labels, same_size
from ._kernels import Kernels

P = TypeVar("P", bound=Params)


def load(array: Array, image: Image, *, premultiplied: bool) -> Array:
    """A new float32 frame with its alpha as asked."""
    return associate(to_float(array), image, image.premultiplied, premultiplied)


def associate(pixels: Array, image: Image, have: bool, want: bool) -> Array:
    """Multiply or divide the colour by alpha, in place. Colour under an alpha of 0 is not divided."""
    if has_alpha(image) and have != want:
        alpha = pixels[..., 3:].copy()
        if want:
            pixels[..., :3] *= alpha
        else:
            pixels[..., :3] /= namespace(pixels).where(alpha > 0, alpha, 1)
    return pixels


def colour_of(pixels: Array) -> Array:
    """A view of the one or three channels that are not alpha, as (height, width, channels)."""
    return pixels[..., :3] if pixels.ndim == 3 else pixels[..., None]


def luma(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels
    return pixels[..., 0] * LUMA[0] + pixels[..., 1] * LUMA[1] + pixels[..., 2] * LUMA[2]


def finite(pixels: Array) -> Array:
    """NaN and infinity as 0, where one such pixel would otherwise spoil the whole frame."""
    xp = namespace(pixels)
    return xp.where(xp.isfinite(pixels), pixels, 0)


class ArrayFilter(Node[P]):
    """A node that turns a float32 frame into another of the same size."""

    pure = True
    premultiplied: ClassVar[bool] = True
    """How `apply` takes and gives colour. Whatever reads more than one pixel for each needs it premultiplied."""
    keeps_labels: ClassVar[bool] = False
    """Each value that it gives is one of the input's."""

    def describe(self, ctx: NodeContext) -> Image:
        if self.premultiplied and not self.keeps_labels:
            refuse_labels(ctx)
        self.image = ctx.inputs[0]
        return same_size(ctx, exact=self.keeps_labels and self.image.exact)

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        result = self.apply(load(inputs[0], self.image, premultiplied=self.premultiplied))
        store(outputs[0], associate(result, self.image, self.premultiplied, self.image.premultiplied))

    def apply(self, pixels: Array) -> Array:
        """`pixels` is the node's own, and may be changed and returned."""
        raise NotImplementedError


class KernelFilter(ArrayFilter[P]):
    """A filter whose work on a GPU is done by kernels, straight from its input's format to its output's."""

    def setup(self, ctx: NodeContext) -> None:
        self.xp = ctx.xp
        self.target = self.image.replace(format=ctx.outputs[0].format)
        """The output, whose alpha is of the input's kind whatever its label says."""
        self.kernels = Kernels(self.image, self.target)

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self.xp is np:
            super().process(frame, inputs, outputs)
        else:
            self.launch(inputs[0], outputs[0])

    def launch(self, source: Array, target: Array) -> None:
        """Give the result of `apply`, without waiting for the GPU."""
        raise NotImplementedError

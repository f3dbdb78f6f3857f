"""`tensor`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from crossframe import ArrayType, Frame, Node, NodeContext, Params
from crossframe.gl import BufferRange

from .._values import Triple
from ._passes import CudaPass, GlPass, NumpyPass
from ._recipe import Recipe

_MOST_TAPS_IN_GL = 30_000
"""llvmpipe silently stops a shader's loops after 65,535 steps."""


class TensorParams(Params):
    fit: Literal["stretch", "contain", "cover"] = "stretch"
    """For another aspect ratio: `contain` puts the whole picture between black bars, and `cover` crops it to fill."""
    layout: Literal["chw", "hwc"] = "chw"
    """`chw` is (3, height, width), and `hwc` (height, width, 3)."""
    dtype: Literal["float32", "float16", "uint8"] = "float32"
    """Floats run from 0 to 1 before `mean` and `std`. `uint8` runs from 0 to 255, and takes neither."""
    mean: Triple = (0.0, 0.0, 0.0)
    """What to subtract from the values: one number, or [red, green, blue]."""
    std: Triple = (1.0, 1.0, 1.0)
    """What to divide by, after `mean` is subtracted: one number, or [red, green, blue]."""


class Tensor(Node[TensorParams], type="tensor"):
    """Turn a picture into the array that a model takes.

    In one pass, the node scales the picture to `size` with no aliasing, drops alpha and normalises the values.

    Example:
        nodes:
          card: {type: test_pattern}
          x:  # float32, of shape (3, 224, 224), normalised as for ImageNet
            type: tensor
            input: card
            size: 224x224
            fit: cover
            mean: [0.485, 0.456, 0.406]
            std: [0.229, 0.224, 0.225]
    """

    fixed = tuple(TensorParams.model_fields)
    pure = True

    def describe(self, ctx: NodeContext) -> ArrayType:
        self._check(ctx)
        params, source = self.params, ctx.inputs[0]
        self._recipe = recipe = Recipe.of(source, ctx.size or source.size, **dict(params))
        # It runs where its input is, so that only the small array ever crosses.
        self.side = "any" if recipe.x.taps * recipe.y.taps <= _MOST_TAPS_IN_GL else "array"
        scale, offset = recipe.fit.mapping(source.size, recipe.size)
        tags = {"scale": scale, "offset": offset, "layout": params.layout, "mean": params.mean, "std": params.std}
        tags |= {"format": source.format.name, "colorspace": source.colorspace}
        tags |= {"primaries": source.primaries, "curve": source.curve}
        return ArrayType(recipe.shape, params.dtype, tags=tags)

    def _check(self, ctx: NodeContext) -> None:
        params = self.params
        if ctx.format:
            raise ctx.error("an array has no `format`", "format", fix="Set `dtype`.")
        if ctx.colorspace:
            raise ctx.error("an array has no `colorspace`", "colorspace", fix="Put a `convert` node before this one.")
        if min(map(abs, params.std)) < 1e-9:
            raise ctx.error("`std` cannot be 0", "std", fix="The values are divided by it: 1 leaves them as they are.")
        if params.dtype == "uint8" and (any(params.mean) or set(params.std) != {1}):
            raise ctx.error("uint8 cannot hold what `mean` and `std` give", "dtype", fix="Use float32 or float16.")

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._pass: GlPass | CudaPass | NumpyPass | None = None

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self._pass is None:
            self._pass = self._pass_for(outputs[0])
        self._pass.run(inputs[0], outputs[0])

    def _pass_for(self, output: Any) -> GlPass | CudaPass | NumpyPass:
        if isinstance(output, BufferRange):
            return self._ctx.own(GlPass(self._ctx.gl, self._recipe))
        return NumpyPass(self._recipe) if isinstance(output, np.ndarray) else CudaPass(self._recipe)

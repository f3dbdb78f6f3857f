"""`tonemap`."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from crossframe import Image, NodeContext, Params

from .._values import same_size
from ._ocio import ACES_CONFIG, LINEAR, ColourEffect, conversion, converted, in_space


class TonemapParams(Params):
    operator: Literal["reinhard", "hable", "aces", "clip"] = "reinhard"
    """`reinhard` leaves shadows alone, `hable` is a film-like curve, and `aces` is the ACES 2.0 view for SDR."""
    exposure: float = Field(0, ge=-64, le=64)
    """A change of exposure in stops, applied before the curve."""
    white: float = Field(11.2, ge=1e-3, le=1e6)
    """For `reinhard` and `hable`: the linear level that becomes white."""


class Tonemap(ColourEffect[TonemapParams], type="tonemap"):
    """Bring a picture of high dynamic range into the range of a display.

    The input may be in any colour space, and the result is `srgb` or the node's `colorspace`. In PQ and HLG, 100 nits
    count as 1. The bit depth does not change, so for an everyday video file add `format: rgba8`.

    Example:
        nodes:
          lamp:
            type: gradient
            shape: radial
            colors: [[12, 5, 1], [1.5, 0.4, 0.1], black]
            format: rgba16f
            colorspace: linear
          shown: {type: tonemap, input: lamp, operator: hable, format: rgba8}
    """

    def describe(self, ctx: NodeContext) -> Image:
        image = in_space(converted(same_size(ctx)), ctx.colorspace or "srgb")
        light, curve = in_space(image, "linear"), ["tone(%s)"]
        if self.params.operator == "aces":
            curve += [_aces_view(), "srgb_to_linear(%s)"]
        self.steps = [*conversion(ctx, ctx.inputs[0], light), *curve, *conversion(ctx, light, image)]
        return image


def _aces_view() -> Any:
    import PyOpenColorIO as ocio

    view = ocio.DisplayViewTransform(LINEAR, "sRGB - Display", "ACES 2.0 - SDR 100 nits (Rec.709)")
    return ocio.Config.CreateFromFile(ACES_CONFIG).getProcessor(view)

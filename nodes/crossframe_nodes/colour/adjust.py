"""`adjust`."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, Field

from crossframe import Colorimetry, Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code

from .._light import OWN_SPACES, light_code, light_steps
from .._values import Number, Triple, coloured


def _positive(values: tuple[float, ...]) -> tuple[float, ...]:
    if min(values) <= 0:
        raise ValueError("gamma must be above 0")
    return values


class AdjustParams(Params):
    exposure: float = Field(0, ge=-64, le=64)
    """A change of exposure in stops. `srgb`, PQ and HLG values are decoded to linear light for this step, and all
    others are multiplied as they are."""
    gain: Triple = (1, 1, 1)
    """A factor for the values. Like `brightness` and `gamma` it takes one number, or [red, green, blue]."""
    brightness: Triple = (0, 0, 0)
    """An amount to add to the values. With a `gain` of -1, a brightness of 1 gives the negative."""
    contrast: Number = 1
    """A factor for each value's distance from `pivot`."""
    pivot: Number = 0.5
    """The level that `contrast` leaves alone."""
    gamma: Annotated[Triple, AfterValidator(_positive)] = (1, 1, 1)
    """Above 1 brightens the middle tones: positive values are raised to the power 1 / gamma."""
    saturation: Number = 1
    """0 gives grey, and above 1 gives stronger colours. Luma does not change."""
    hue: Number = 0
    """A turn round the colour wheel in degrees, from red towards green. Luma does not change."""


class Adjust(PixelEffect[AdjustParams], type="adjust"):
    """Adjust exposure, gain, brightness, contrast, gamma, saturation and hue.

    The steps are applied in that order. In a float format the result is not clamped.

    Example:
        nodes:
          card: {type: test_pattern}
          warm: {type: adjust, input: card, exposure: 0.5, gain: [1.15, 1, 0.8], saturation: 0.5}
    """

    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        return coloured(ctx, super().describe(ctx), self.params.gain, self.params.brightness, self.params.gamma)

    def code(self, ctx: NodeContext) -> list[Code]:
        source = ctx.inputs[0]
        own = source.colorimetry if source.colorspace in OWN_SPACES else Colorimetry("linear")
        light = Colorimetry("linear", own.primaries)
        curves = {"to_light": light_steps(own, light), "from_light": light_steps(light, own)}
        return [*light_code(curves), *super().code(ctx)]

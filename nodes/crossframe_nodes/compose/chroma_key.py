"""`chroma_key`."""

from __future__ import annotations

from typing import Any

from crossframe import Image, NodeContext, Params, PixelEffect

from .._values import Colour, NonNegative, Unit, same_size, tagged


class ChromaKeyParams(Params):
    color: Colour = (0, 1, 0, 1)
    """The screen's colour. For real footage, pick it from the picture."""
    tolerance: NonNegative = 0.4
    """Colours this near to `color` become transparent. The distance is measured in Cb and Cr, and grey is at a distance
    of 1. Brightness is ignored, down to half of the screen's."""
    softness: NonNegative = 0.3
    """The further distance, beyond `tolerance`, over which pixels go from transparent to their own alpha."""
    spill: Unit = 1
    """How much of the screen's tint is taken out of what remains. At 1, a green screen leaves no green above the
    greater of red and blue."""


class ChromaKey(PixelEffect[ChromaKeyParams], type="chroma_key"):
    """Make a green or blue screen transparent.

    For the matte alone, follow this node with a `shuffle` of `channels: a`.

    Example:
        nodes:
          studio: {type: mesh, shape: torus, rotation: [50, 0, 20], color: "#ff6b4a", background: "#00b140"}
          keyed:  {type: chroma_key, input: studio, color: "#00b140"}
          sky:    {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          shot:   {type: composite, inputs: [sky, keyed]}
    """

    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        if max(self.params.color[:3]) - min(self.params.color[:3]) < 0.01:
            raise ctx.error(
                "a grey has no chroma to key on", "color", fix='Give the screen\'s colour, as in "#00b140".'
            )
        return tagged(same_size(ctx, format=ctx.inputs[0].format.with_channels(4)), alpha=True)

    def uniforms(self) -> dict[str, Any]:
        key = self.params.color[:3]
        return {"strong": [value > (min(key) + 2 * max(key)) / 3 for value in key]}

"""`shuffle`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from crossframe import Image, NodeContext, Params, PixelEffect, suggest
from crossframe.gl import Code

from .._values import same_size, tagged

_CHANNELS = {**{name: f"%s.{name}" for name in "rgba"}, "luma": "dot(%s.rgb, LUMA)"}
_CONSTANTS = {"0": "0.0", "1": "1.0"}


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [value] if value == "luma" or "." in value else list(value)
    return [str(item) for item in value] if isinstance(value, list | tuple) else value


class ShuffleParams(Params):
    channels: Annotated[
        list[str], BeforeValidator(_split), Field(max_length=4), WithJsonSchema({"type": ["string", "array"]})
    ]
    """One, three or four of `r`, `g`, `b`, `a`, `luma`, `0` and `1`: a list, or a word such as `bgra`. For a channel
    of any input but the first, put its name in front: `[r, g, b, matte.luma]`."""


class Shuffle(PixelEffect[ShuffleParams], type="shuffle"):
    """Rearrange channels, or gather them from several pictures.

    Choosing one channel makes a mask. With three channels, alpha is 1.

    Example:
        nodes:
          card:  {type: test_pattern}
          matte: {type: shape, shape: ellipse, margin: 10%, feather: 15%}
          oval:  {type: shuffle, inputs: [card, matte], channels: [r, g, b, matte.a]}
    """

    pure = True
    inputs = (1, 4)
    fixed = ("channels",)

    def describe(self, ctx: NodeContext) -> Image:
        channels = self.params.channels
        if len(channels) not in (1, 3, 4):
            raise ctx.error(f"a frame has 1, 3 or 4 channels, not {len(channels)}", "channels")
        for link, image in zip(ctx.links, ctx.inputs, strict=True):
            if image.size != ctx.inputs[0].size:
                raise ctx.error(f"'{link}' and '{ctx.links[0]}' differ in size", "inputs", fix="Use a `resize` node.")
        self._values = [self._value(ctx, channel) for channel in channels]
        format = ctx.inputs[0].format.with_channels(1 if len(channels) == 1 else 4)
        exact = all(image.exact for image in ctx.inputs) and not any("luma" in channel for channel in channels)
        image = same_size(ctx, format=format, premultiplied=False, exact=exact)
        return image if channels[3:] == ["a"] else tagged(image, alpha=channels[3:] not in ([], ["1"]))

    def _value(self, ctx: NodeContext, channel: str) -> str:
        known = {
            f"{prefix}{name}": value % f"input{index}_straight(p)"
            for index, labels in enumerate(zip(ctx.links, ctx.input_names, strict=True))
            for prefix in [f"{label}." for label in labels] + [""] * (index == 0)
            for name, value in _CHANNELS.items()
        } | _CONSTANTS
        if channel not in known:
            raise ctx.error(f"there is no channel '{channel}'", "channels", fix=suggest(channel, known, "channels"))
        return known[channel]

    def names(self, ctx: NodeContext) -> Sequence[str]:
        return [f"input{index}" for index in range(len(ctx.inputs))]

    def code(self, ctx: NodeContext) -> list[Code]:
        values = [*(self._values * 3 if len(self._values) == 1 else self._values), "1.0"][:4]
        return [Code(f"vec4 effect(ivec2 p) {{ return vec4({', '.join(values)}); }}")]

"""`composite`."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

from crossframe import Frame, Image, NodeContext, PixelEffect, TimeMap
from crossframe.gl import Code

from .._effect import define
from .._layout import Anchored, Point, whole_top_left
from .._light import light_code, matching
from .._placing import is_stream, placed, seconds
from .._position import Position
from .._values import Unit, tagged
from ._inputs import common_format

_ROLES = ("background", "foreground", "mask")
Mode = Literal[
    "normal",
    "add",
    "subtract",
    "multiply",
    "screen",
    "overlay",
    "darken",
    "lighten",
    "color-dodge",
    "color-burn",
    "hard-light",
    "soft-light",
    "difference",
    "exclusion",
    "hue",
    "saturation",
    "color",
    "luminosity",
]


class CompositeParams(Anchored):
    mode: Mode = "normal"
    """How the colours mix where both pictures are there. All but `add` and `subtract` are as in CSS."""
    opacity: Unit = 1
    """The opacity of the foreground, from 0 to 1."""
    position: Point | None = None
    """Where the foreground's top left corner goes, as [x, y]. By default it is in the middle."""
    invert_mask: bool = False
    """Show the foreground where the mask is dark."""
    at: Position | None = None
    """The time at which the foreground and the mask begin. They then play to their end, and the background alone sets
    the length."""


class Composite(PixelEffect[CompositeParams], type="composite"):
    """Lay one picture over another, with a blend mode and an optional mask.

    The inputs are `[background, foreground]` or `[background, foreground, mask]`, or a mapping with those three names.
    The mask's strength is its luma times its alpha. A mask of the foreground's size moves with the foreground; any
    other mask must have the background's size.

    Example:
        nodes:
          sky:   {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          card:  {type: test_pattern, size: 45%}
          inset: {type: composite, inputs: [sky, card], anchor: top-right, margin: 5%, opacity: 0.9}
    """

    pure = True
    inputs = (2, 3)
    files = ("blend.glsl", "composite.glsl")
    fixed = ("at",)
    measures_input = "background"

    def names(self, ctx: NodeContext) -> Sequence[str]:
        roles = _ROLES[: len(ctx.inputs)]
        if ctx.input_names[0] == "0":
            return roles
        if set(ctx.input_names) != set(roles):
            raise ctx.error(f"the inputs must be called {', '.join(roles)}", "inputs", fix="Or give them as a list.")
        return ctx.input_names

    def describe(self, ctx: NodeContext) -> Image:
        self._images = dict(zip(self.names(ctx), ctx.inputs, strict=True))
        self._layers = back, front = self._images["background"], self._images["foreground"]
        if (mask := self._images.get("mask", front)).size not in (front.size, back.size):
            cause = f"the mask is {mask.width}x{mask.height}, which is the size of neither picture"
            raise ctx.error(cause, "inputs", fix="Use a `resize` node.")
        if ctx.size not in (None, back.size):
            raise ctx.error("a composite has its background's size", "size", fix="Use a `resize` or `pad` node.")
        if back.tags.get("exif") == b"" and self.names(ctx)[0] != "background":
            back = tagged(back, exif=None)  # a writer would take each frame's EXIF from the first input's file
        if self.params.at:
            self._place_in_time(ctx, seconds(ctx, self.params.at))
        channels = common_format(self._layers).channels
        return ctx.output(back, format=back.format.with_channels(channels), exact=False)

    def _place_in_time(self, ctx: NodeContext, start: Fraction) -> None:
        self._back = self.names(ctx).index("background")
        self._front = [at for at in range(len(ctx.inputs)) if at != self._back]
        timeline, length = ctx.input_timeline(*self._front), ctx.input_timeline(self._back).duration
        if is_stream(timeline):
            fix = "Write it to a file first, and read that."
            raise ctx.link_error(self._front[0], "is a stream, whose end would end the background too", fix=fix)
        if length is not None and start >= length:
            cause = f"{float(start):g} s is outside '{ctx.links[self._back]}', which lasts {float(length):g} s"
            raise ctx.error(cause, "at", fix="Choose a time in it.")
        shown = placed(self._front, timeline, start, length)

        def frames_at(time: Fraction) -> dict[int, list[int]]:
            is_shown = start <= time and (timeline.duration is None or time < start + timeline.duration)
            return {0: [timeline.index_at(time - start)]} if is_shown else {}

        self.time_map = TimeMap([shown], frames_at)
        self.run = self._run_in_time  # type: ignore[method-assign]

    def setup(self, ctx: NodeContext) -> None:
        super().setup(ctx)
        if self.params.at:
            alone = Code("vec4 effect(ivec2 p) { return from_straight(background_straight(p)); }")
            self.add_pass([alone], {"background": self._layers[0]}, ctx.outputs[0])

    def takes_slot(self, index: int) -> bool:
        alone = self.passes[1:] if self.params.at and index == self._back else []
        return super().takes_slot(index) and all(each.takes_slot(0) for each in alone)

    def gives_slot(self, index: int) -> bool:
        return all(each.gives_slot() for each in self.passes)

    def _run_in_time(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        if inputs[self._front[0]]:
            self.passes[0].run([each if at == self._back else each[0] for at, each in enumerate(inputs)], output)
        else:
            self.passes[1].run([inputs[self._back]], output)

    def code(self, ctx: NodeContext) -> list[Code]:
        steps = matching(ctx, self.names(ctx).index("foreground"), blends=self.params.mode != "normal")
        mask = self._images.get("mask")
        moves = mask is not None and mask.size == self._layers[1].size
        facts = define(MASKED=int(mask is not None), MASK_MOVES=moves, CONVERTS=bool(steps))
        return [facts, *light_code({"matched": steps}), *super().code(ctx)]

    def uniforms(self) -> dict[str, Any]:
        back, front = self._layers
        return {"position": whole_top_left(self.params, self.params.position, front.size, back.size)}

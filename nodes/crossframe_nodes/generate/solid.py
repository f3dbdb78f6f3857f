"""`solid`."""

from __future__ import annotations

from crossframe import Params, PixelEffect

from .._values import Colour


class SolidParams(Params):
    color: Colour = (0, 0, 0, 1)
    """The colour: `"#rrggbb"` or `"#rrggbbaa"` in quotes, a name, a grey level, or a list of three or four numbers."""


class Solid(PixelEffect[SolidParams], type="solid"):
    """Fill the frame with one colour.

    Example:
        nodes:
          ground: {type: solid, color: "#1d4e89"}
          title:  {type: text, input: ground, text: Chapter One, font_size: 16%}
    """

    pure = True
    inputs = (0, 0)

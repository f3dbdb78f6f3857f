"""`solid`."""

from __future__ import annotations

from crossframe import Params, PixelEffect

from .._values import Colour


class SolidParams(Params):
    color: Colour = (0, 0, 0, 1)
    """`"#rrggbb"` or `"#rrggbbaa"` in quotes, a name, a grey level, or a list of three or four numbers."""


class Solid(PixelEffect[SolidParams], type="solid"):
    """One colour."""

    pure = True
    inputs = (0, 0)

"""`Levels`: which values to show as black and white, so that depths and ids are visible."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..formats import FORMATS, Image
from ..gl import Code, Context, PixelPass, Texture

UNIT = (0.0, 1.0)
_SHARES = Image(128, 128, FORMATS["rgba32f"], "data")


def displayed() -> Code:
    return Code.read(Path(__file__).parent / "glsl" / "displayed.glsl")


def display_uniforms(image: Image, levels: tuple[float, float]) -> dict[str, Any]:
    """Those of `displayed`."""
    return {
        "range": levels,
        "isLinear": image.colorspace == "linear" and levels == UNIT,
        "isPremultiplied": image.premultiplied,
        "isOpaque": image.colorspace == "data",
    }


class Levels:
    def __init__(self, context: Context) -> None:
        code = Code.read(Path(__file__).parent / "glsl" / "range.glsl")
        self._pass = PixelPass(context, [code], {"picture": _SHARES}, _SHARES)
        self._shares = Texture(context, _SHARES)

    def of(self, picture: Texture) -> tuple[float, float]:
        """0 and 1, except for labels, and for data or a single channel with values outside that."""
        image = picture.image
        is_data = image.colorspace == "data" or image.format.channels == 1
        if not (image.exact or (is_data and image.format.is_float)):
            return UNIT
        least, most = self.extremes(picture)
        if least > most or (not image.exact and least >= 0 and most <= 1):
            return UNIT
        if least == most:
            least, most = min(least, 0.0), max(most, 0.0)
        return (least, most) if least < most else UNIT

    def extremes(self, picture: Texture) -> tuple[float, float]:
        """The least and the greatest finite value, without alpha. With none, the first is the greater."""
        self._pass.run([picture], self._shares)
        shares = self._shares.read()
        return float(shares[..., 0].min()), float(shares[..., 1].max())

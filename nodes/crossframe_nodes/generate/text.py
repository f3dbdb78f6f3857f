"""`text`."""

from __future__ import annotations

import warnings
from typing import Any, Literal

from pydantic import Field

from crossframe import CrossframeWarning, Image, InputFile, NodeContext, Params, PixelEffect
from crossframe.gl import Code

from .._effect import define
from .._values import Colour, Pair, Unit, coloured
from ._lettering import Font

_STYLES = {
    "sans": "DroidSans",
    "sans-bold": "DroidSans-Bold",
    "serif": "DroidSerif",
    "serif-bold": "DroidSerif-Bold",
    "serif-italic": "DroidSerif-Italic",
    "mono": "DroidSansMono",
}
_SHARES = {"left": 0, "center": 0.5, "right": 1, "top": 0, "middle": 0.5, "bottom": 1}


class TextParams(Params):
    text: str = Field(max_length=20_000)
    """One or more lines."""
    font: InputFile | None = None
    """A TrueType or OpenType file, in place of `style`."""
    style: Literal["sans", "sans-bold", "serif", "serif-bold", "serif-italic", "mono"] = "sans"
    """A built-in font. Only `mono` has more than the letters of western Europe, such as Greek and Cyrillic, so it
    stands in for the others where the text needs it."""
    font_size: int = Field(48, ge=1, le=4096)
    """In pixels. To animate the size, follow this node with a `transform`."""
    line_spacing: float = Field(1.25, ge=0, le=100)
    """From one baseline to the next, in font sizes."""
    color: Colour = (1, 1, 1, 1)
    """Of the letters."""
    opacity: Unit = 1
    """Multiplies the colour's alpha."""
    position: Pair | None = None
    """The point that the text is aligned on, in pixels from the top left. By default the middle of the frame."""
    align: Literal["left", "center", "right"] = "center"
    """Which part of each line is at `position`."""
    valign: Literal["top", "middle", "bottom"] = "middle"
    """Which part of the block is there: it runs from the top of the first line's capitals to the last baseline."""


class Text(PixelEffect[TextParams], type="text"):
    """Draw text over the input, or with no input on a transparent frame.

    Characters are set one by one from left to right, so scripts that join or reorder their letters are not shaped.
    """

    inputs = (0, 1)
    fixed = ("text", "font", "style", "font_size", "line_spacing")

    def describe(self, ctx: NodeContext) -> Image:
        params = self.params
        font = Font(str(params.font or _STYLES[params.style]), params.font_size)
        if font.ink("H") is None:
            cause = (
                f"{font.name} cannot be read as a font" if params.font else "this OpenImageIO came without its fonts"
            )
            raise ctx.error(cause, "font", fix="Set `font:` to a .ttf or .otf file.")
        self._missing = font.lacks(params.text)
        if self._missing and params.font is None:
            wider = Font(_STYLES["mono"], params.font_size)
            if len(fewer := wider.lacks(params.text)) < len(self._missing):
                font, self._missing = wider, fewer
        self._lettering = font.draw(params.text, _SHARES[params.align], _SHARES[params.valign], params.line_spacing)
        return coloured(ctx, super().describe(ctx), params.color)

    def code(self, ctx: NodeContext) -> list[Code]:
        if self._missing:
            cause = f"the font has no {' '.join(self._missing[:10])}"
            problem = ctx.error(cause, "text", fix="Set `font:` to a file that has these characters.")
            warnings.warn(str(problem), CrossframeWarning, stacklevel=1)
        self.add_table("letters", self._lettering.mask)
        return [define(INPUTS=len(ctx.inputs)), *super().code(ctx)]

    def uniforms(self) -> dict[str, Any]:
        width, height = self.ctx.outputs[0].size
        (x, y), (left, top) = self.params.position or (width // 2, height // 2), self._lettering.corner
        return {"corner": (x + left, y + top)}

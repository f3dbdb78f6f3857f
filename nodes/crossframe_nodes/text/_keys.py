"""The keys that `text` and `subtitles` share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, ValidationError, ValidationInfo

from crossframe import InputFile

from .._layout import OF_HEIGHT, OF_WIDTH, Anchored, Offset
from .._values import Colour, Positive, Unit

LONGEST_TEXT = 20_000
LARGEST_FONT = 4096
WIDEST_EDGE = 1000
"""The most pixels of outline or of blur."""
SHARES = {"left": 0, "center": 0.5, "right": 1, "top": 0, "middle": 0.5, "bottom": 1}

_FILE = TypeAdapter(InputFile)
_PATH_SIGNS = re.compile(r"[/\\]|\.(?:[to]t[fc]|woff2?|pf[ab])$", re.IGNORECASE)


def _file_or_family(value: Any, info: ValidationInfo) -> Path | str:
    try:
        return _FILE.validate_python(value, context=info.context)
    except ValidationError:
        if isinstance(value, str) and value.strip() and not _PATH_SIGNS.search(value):
            return str(value)
        raise


def _box(value: Any) -> Any:
    return {True: (0, 0, 0, 0.7), False: None}[value] if isinstance(value, bool) else value


Edge = Annotated[float, Field(ge=0, le=WIDEST_EDGE), OF_HEIGHT]
FontSize = Annotated[float, Field(ge=1, le=LARGEST_FONT), OF_HEIGHT]


class TextKeys(Anchored):
    font: Annotated[Path | str, PlainValidator(_file_or_family, json_schema_input_type=str)] | None = None
    """A TrueType or OpenType file, in place of `style`. Or an installed font: `Noto Serif`, `Noto Serif Bold`."""
    style: Literal["sans", "sans-bold", "serif", "serif-bold", "serif-italic", "mono"] = "sans"
    """A built-in font. Only `mono` has more than the letters of western Europe. In shaped text, installed fonts give
    the letters that it lacks."""
    font_size: FontSize = 48
    """The size of the font, in pixels. To animate the size, follow this node with a `transform`."""
    line_spacing: float = Field(1.25, ge=0, le=100)
    """The distance from one baseline to the next, in font sizes."""
    color: Colour = (1, 1, 1, 1)
    """The colour of the letters. Emoji keep their own colours."""
    opacity: Unit = 1
    """The opacity of the letters, their outline, the shadow and the box together."""
    position: Offset | None = None
    """The point that the text is aligned on, in pixels from the top left. By default the middle of the frame."""
    align: Literal["left", "center", "right"] = "center"
    """Which part of each line is at `position`. With `anchor` it only aligns the lines, by default to that side."""
    valign: Literal["top", "middle", "bottom"] = "middle"
    """Which part of the text is at `position`. The text runs from the top of the first line's capitals to the last
    baseline."""
    width: Annotated[Positive, OF_WIDTH] | None = None
    """Lines wrap at this width."""
    height: Annotated[Positive, OF_HEIGHT] | None = None
    """The text wraps and shrinks until it fits this height and `width`, by default the frame's within `margin`."""
    max_lines: Annotated[int, Field(ge=1)] | None = None
    """The text shrinks until it wraps into so many lines. 1 keeps a long name on one line."""
    outline: Edge = 0
    """How far an outline reaches beyond the letters."""
    outline_color: Colour = (0, 0, 0, 1)
    """The colour of the outline."""
    shadow: Offset = (0, 0)
    """How far a shadow falls to the right and down: one length, or [x, y]."""
    shadow_blur: Edge = 0
    """The shadow's Gaussian sigma. With no `shadow` it makes a glow."""
    shadow_color: Colour = (0, 0, 0, 0.7)
    """The colour of the shadow."""
    box: Annotated[Colour | None, BeforeValidator(_box, json_schema_input_type=bool | Colour | None)] = None
    """The colour of a box behind the text. `true` is a translucent black."""
    box_padding: Edge | None = None
    """The distance from the text to the edge of the box. By default a quarter of the font's size."""
    shaping: bool = False
    """Kern Latin, Greek and Cyrillic, and take each missing letter from another font. Other scripts, emoji, a font's
    name, and the keys for anchoring, wrapping, outline, shadow and box turn it on by themselves."""

"""Unshaped text as a coverage mask, through OpenImageIO's FreeType."""

from __future__ import annotations

import functools
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from crossframe import MAX_FRAME_SIDE, NodeContext, PipelineError
from crossframe.media import utf8_path

from .._light import warn
from ._fonts import bind_skia_first

Mask = np.ndarray[Any, Any]
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, from the start of the baseline."""
Placed = Sequence[tuple[int, int, str]]
"""Lines, each after the x and y at which its baseline starts."""

_STYLES = {
    "sans": "DroidSans",
    "sans-bold": "DroidSans-Bold",
    "serif": "DroidSerif",
    "serif-bold": "DroidSerif-Bold",
    "serif-italic": "DroidSerif-Italic",
    "mono": "DroidSansMono",
}
_NO_CHARACTER = "\U0010fffd"
_SHAPELESS = ("Cc", "Cf", "Cs")
_KEPT = 4096
"""How many characters a font remembers."""
SMALLER = "Break long lines, use a smaller `font_size`, or share the text among several nodes."


@dataclass(frozen=True)
class Lettering:
    mask: Mask
    corner: tuple[int, int]
    """Where the mask's top left corner is, from the point that the text is aligned on."""
    backing: Mask | None = None
    """What lies under the mask, of the same size: sRGB with straight alpha."""


class Font:
    def __init__(self, name: str, size: int) -> None:
        """`name` is a file, or one of the fonts that come with OpenImageIO."""
        bind_skia_first()
        self.name, self.size = name, size
        self._has = functools.lru_cache(_KEPT)(self._is_no_empty_box)

    def ink(self, line: str) -> Box | None:
        """None if the font cannot be read."""
        import OpenImageIO as oiio

        box = oiio.ImageBufAlgo.text_size(line, self.size, self.name)
        oiio.geterror()
        return (box.xbegin, box.ybegin, box.xend, box.yend) if box.defined else None

    def lacks(self, text: str) -> list[str]:
        """The characters that would be drawn as the font's empty box."""
        return sorted(each for each in set(printable(text)) if each.strip() and not self._has(each))

    def _is_no_empty_box(self, character: str) -> bool:
        return not np.array_equal(Font(self.name, 24).draw(character).mask, self._empty_box)

    @functools.cached_property
    def _empty_box(self) -> Mask:
        return Font(self.name, 24).draw(_NO_CHARACTER).mask

    def draw(self, text: str, across: float = 0, down: float = 0, spacing: float = 1) -> Lettering:
        """`across` and `down` align it: 0 is the left or the top of the capitals, 1 the right or the last baseline."""
        lines = list(map(printable, unicodedata.normalize("NFC", text).expandtabs(4).splitlines()))
        capital, step = -(self.ink("H") or (0, 0))[1], spacing * self.size
        first = capital - down * (capital + step * (len(lines) - 1))
        placed, boxes = [], [(0, 0, 1, 1)]
        for number, line in enumerate(lines):
            if line.strip() and (box := self.ink(line)):
                x, y = -round(across * (box[0] + box[2])) if across < 1 else -box[2], round(first + number * step)
                placed.append((x, y, line))
                boxes.append((box[0] + x, box[1] + y, box[2] + x, box[3] + y))
        left, top, right, bottom = union(boxes)
        width, height = right - left, bottom - top
        if max(width, height) > MAX_FRAME_SIDE:
            raise PipelineError(
                f"the text would be {width}x{height} pixels; each side may be at most {MAX_FRAME_SIDE}",
                fix=SMALLER,
            )
        return Lettering(self._paint([(x - left, y - top, line) for x, y, line in placed], width, height), (left, top))

    def _paint(self, placed: Placed, width: int, height: int) -> Mask:
        import OpenImageIO as oiio

        canvas = oiio.ImageBuf(oiio.ImageSpec(width, height, 1, "uint8"))
        for x, y, line in placed:
            if not oiio.ImageBufAlgo.render_text(canvas, x, y, line, self.size, self.name, (1.0,)):
                raise PipelineError(f"the text cannot be drawn: {canvas.geterror()}")
        return np.asarray(canvas.get_pixels("uint8")).reshape(height, width)


class GlyphFont(Font):
    """Draws each character once, and sets text from those. That takes microseconds, and OpenImageIO milliseconds."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, size)
        self.glyph = functools.lru_cache(_KEPT)(self._glyph)
        self.advance = functools.lru_cache(_KEPT)(self._advance)

    def _glyph(self, character: str) -> tuple[Box, Mask]:
        """OpenImageIO's box has one empty column and row more than the mask."""
        left, top, right, bottom = box = super().ink(character) or (0, 0, 1, 1)
        return box, super()._paint([(-left, -top, character)], right - left, bottom - top)[:-1, :-1]

    def _advance(self, character: str) -> int:
        """From its start to that of the next. The capitals keep an overhang out of the measure."""
        with_it, without = super().ink(f"{character}HHHH"), super().ink("HHHH")
        return with_it[2] - without[2] if with_it and without else 0

    def _set(self, line: str, x: int = 0) -> Iterator[tuple[int, tuple[Box, Mask]]]:
        return zip(itertools.accumulate(map(self.advance, line), initial=x), map(self.glyph, line), strict=False)

    def ink(self, line: str) -> Box:
        return union([(x + left, top, x + right, bottom) for x, ((left, top, right, bottom), _) in self._set(line)])

    def _paint(self, placed: Placed, width: int, height: int) -> Mask:
        """As in OpenImageIO, a character replaces what its box overlaps, and a line goes over the lines before it."""
        canvas = np.zeros((height, width), np.uint8)
        for number, (start, y, line) in enumerate(placed):
            _, top, _, bottom = self.ink(line)
            rows = canvas[y + top : y + bottom]
            strip = np.zeros_like(rows) if number and rows.any() else rows
            for x, (box, mask) in self._set(line, start):
                strip[box[1] - top : box[3] - top - 1, x + box[0] : x + box[2] - 1] = mask
            if strip is not rows:
                rows[:] = np.rint(strip + rows * (1 - strip / 255))
        return canvas


F = TypeVar("F", bound=Font)


class Typeface(Generic[F]):
    """The font that a node's keys name. For a built-in one, the widest stands in where a text needs it."""

    def __init__(self, ctx: NodeContext, kind: type[F], file: Path | None, style: str, size: int) -> None:
        names = [utf8_path(file)] if file else [_STYLES[style], _STYLES["mono"]]
        if Font(names[0], size).ink("H") is None:
            cause = f"{file} cannot be read as a font" if file else "this OpenImageIO came without its fonts"
            raise ctx.error(cause, "font", fix="Set `font:` to a .ttf or .otf file.")
        version = file.stat().st_mtime_ns if file else 0
        self._fonts: list[F] = [_kept(kind, name, size, version) for name in names]  # type: ignore[arg-type]
        self._ctx, self._warned, self.chosen = ctx, False, self._fonts[0]

    def font_for(self, text: str) -> F:
        return min(self._fonts, key=lambda font: len(font.lacks(text))) if self.chosen.lacks(text) else self.chosen

    def warn_of_gaps(self, text: str, key: str, fix: str = "Set `font:` to a file that has these characters.") -> None:
        """Name the characters that no font has, once."""
        if not self._warned and (missing := self.font_for(text).lacks(text)):
            self._warned = True
            warn(self._ctx, f"the font has no {some_of(missing)}", fix, key)


@functools.lru_cache(16)
def _kept(kind: Any, name: str, size: int, version: int) -> Any:
    """What a font has learnt of its characters serves the next node too."""
    return kind(name, size)


def some_of(letters: Iterable[str]) -> str:
    """The first few, for a message."""
    return " ".join(list(dict.fromkeys(letters))[:10])


def union(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def printable(text: str) -> str:
    """With accents joined to their letters, and without control and formatting characters, which have no shape."""
    text = unicodedata.normalize("NFC", text)
    return text if text.isprintable() else "".join(it for it in text if unicodedata.category(it) not in _SHAPELESS)

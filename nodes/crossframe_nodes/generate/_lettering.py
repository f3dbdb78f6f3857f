"""Text as a coverage mask, through OpenImageIO's FreeType."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from crossframe import MAX_FRAME_SIDE, PipelineError

Mask = np.ndarray[Any, Any]
_NO_CHARACTER = "\U0010fffd"


@dataclass(frozen=True)
class Lettering:
    mask: Mask
    corner: tuple[int, int]
    """Where the mask's top left corner is, from the point that the text is aligned on."""


@dataclass(frozen=True)
class Font:
    name: str
    """A file, or one of the fonts that come with OpenImageIO."""
    size: int

    def ink(self, line: str) -> tuple[int, int, int, int] | None:
        """Left, top, right and bottom, from the start of the baseline. None if the font cannot be read."""
        import OpenImageIO as oiio

        box = oiio.ImageBufAlgo.text_size(line, self.size, self.name)
        oiio.geterror()
        return (box.xbegin, box.ybegin, box.xend, box.yend) if box.defined else None

    def lacks(self, text: str) -> list[str]:
        """The characters that would be drawn as the font's empty box."""
        small = Font(self.name, 24)
        box = small.draw(_NO_CHARACTER).mask
        visible = sorted(each for each in set(unicodedata.normalize("NFC", text)) if _drawn(each).strip())
        return [each for each in visible if np.array_equal(small.draw(each).mask, box)]

    def draw(self, text: str, across: float = 0, down: float = 0, spacing: float = 1) -> Lettering:
        """`across` and `down` align it: 0 is the left or the top of the capitals, 1 the right or the last baseline."""
        import OpenImageIO as oiio

        lines = ["".join(map(_drawn, line)) for line in unicodedata.normalize("NFC", text).expandtabs(4).splitlines()]
        capital, step = -(self.ink("H") or (0, 0))[1], spacing * self.size
        first = capital - down * (capital + step * (len(lines) - 1))
        placed, boxes = [], [(0, 0, 1, 1)]
        for number, line in enumerate(lines):
            if line.strip() and (box := self.ink(line)):
                x, y = -round(across * (box[0] + box[2])) if across < 1 else -box[2], round(first + number * step)
                placed.append((x, y, line))
                boxes.append((box[0] + x, box[1] + y, box[2] + x, box[3] + y))
        left, top = np.min(boxes, axis=0)[:2].tolist()
        width, height = (np.max(boxes, axis=0)[2:] - (left, top)).tolist()
        if max(width, height) > MAX_FRAME_SIDE:
            raise PipelineError(
                f"the text would be {width}x{height} pixels; each side may be at most {MAX_FRAME_SIDE}",
                fix="Break long lines, use a smaller `font_size`, or share the text among several nodes.",
            )
        canvas = oiio.ImageBuf(oiio.ImageSpec(width, height, 1, "uint8"))
        for x, y, line in placed:
            if not oiio.ImageBufAlgo.render_text(canvas, x - left, y - top, line, self.size, self.name, (1.0,)):
                raise PipelineError(f"the text cannot be drawn: {canvas.geterror()}")
        return Lettering(np.asarray(canvas.get_pixels("uint8")).reshape(height, width), (left, top))


def _drawn(character: str) -> str:
    """Control and formatting characters have no shape."""
    return "" if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character

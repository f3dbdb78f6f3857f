"""The names of classes, and the glyphs from which the GPU sets the boxes' tags."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossframe import NodeContext
from crossframe.gl import Code

from .._effect import define
from ..text._lettering import GlyphFont, printable, union

_NUMBERS = "0123456789 -."
"""The first glyphs, in the order that `boxes.comp` relies on."""
_LONGEST_NAME = 40
_LARGEST_FILE = 1 << 24


def read_names(ctx: NodeContext, path: Path) -> list[str]:
    """One a line. An empty line keeps its class's place."""
    if path.stat().st_size > _LARGEST_FILE:
        raise ctx.error(
            f"{path} is over {_LARGEST_FILE >> 20} MiB", "labels", fix="Give a text file of one name a line."
        )
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise ctx.error(f"{path} is not UTF-8 text", "labels", fix="Save it as UTF-8, with one name a line.") from None
    return re.split(r"\r\n?|\n", text)


def tidy(name: str) -> str:
    """On one line, and short enough for a tag."""
    name = printable(" ".join(name.split())).strip()
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3].rstrip()}..."


class Glyphs:
    """Every character of the names and of numbers, each in a cell as high as a tag."""

    def __init__(self, font: GlyphFont, names: Sequence[str]) -> None:
        characters = list(dict.fromkeys(itertools.chain(_NUMBERS, *names)))
        glyphs = list(map(font.glyph, characters))
        margin = max(font.size // 8, 1)
        left, top, right, bottom = union([font.ink("Hdy"), *(box for box, _ in glyphs)])
        top, bottom = top - margin, bottom + margin // 2
        self.cells = np.zeros((len(glyphs), bottom - top, right - left), np.uint8)
        for cell, (box, mask) in zip(self.cells, glyphs, strict=True):
            cell[box[1] - top :, box[0] - left :][: mask.shape[0], : mask.shape[1]] = mask
        number = {character: index for index, character in enumerate(characters)}
        starts = itertools.accumulate(map(len, names), initial=len(glyphs) + len(names) + 1)
        self.table = np.array([*map(font.advance, characters), *starts, *map(number.get, "".join(names))], np.int32)
        """Each glyph's advance, then where in this table each name starts and the last one ends, then their glyphs."""
        cell_size = f"ivec2({right - left}, {bottom - top})"
        self.code: Code = define(
            GLYPHS=len(glyphs), NAMES=len(names), CELL=cell_size, CELL_LEFT=left, MARGIN=2 * margin
        )

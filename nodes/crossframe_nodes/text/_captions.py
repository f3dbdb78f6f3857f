"""Captions: spans of text with their keys, laid out and placed in a frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._layout import shares, top_left
from ._block import Block, Limits, Span
from ._keys import SHARES, TextKeys


class Caption(NamedTuple):
    spans: tuple[Span, ...]
    keys: TextKeys
    layer: int | None = None
    """Captions of one layer make room for each other."""
    shift: float = 0
    """Pixels to the right, for unequal margins."""


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def moved(self, x: float, y: float) -> Rect:
        return Rect(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, reach: float) -> Rect:
        return Rect(self.left - reach, self.top - reach, self.right + reach, self.bottom + reach)

    def cut(self, other: Rect) -> Rect | None:
        """What the two have in common."""
        common = Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return common if common.left < common.right and common.top < common.bottom else None


class Placed(NamedTuple):
    block: Block
    keys: TextKeys
    lines: Rect
    border: float
    """How far the box or the outline reaches beyond `lines`."""


def place(captions: Sequence[Caption], frame: tuple[int, int]) -> list[Placed]:
    placed: list[Placed] = []
    taken: dict[int, list[Rect]] = {}
    for caption in captions:
        one = _alone(caption, frame)
        if caption.layer is not None:
            keys, others = caption.keys, taken.setdefault(caption.layer, [])
            upwards = "bottom" in (keys.anchor or keys.valign)
            room = _clear_of(others, one.lines.grown(one.border), upwards)
            others.append(room)
            one = one._replace(lines=room.grown(-one.border))
        placed.append(one)
    return placed


def _border(keys: TextKeys, font_size: float) -> float:
    padding = font_size / 4 if keys.box_padding is None else keys.box_padding
    return padding if keys.box else keys.outline


def _alone(caption: Caption, frame: tuple[int, int]) -> Placed:
    keys, width = caption.keys, caption.keys.width
    if width is None and (keys.height or keys.max_lines or caption.layer is not None):
        border = _border(keys, max(span.size for span in caption.spans))
        width = max(frame[0] - 2 * (keys.margin[0] + border), 1)
    follows_anchor = keys.anchor and "align" not in keys.model_fields_set
    align = shares(keys.anchor)[0] if keys.anchor and follows_anchor else SHARES[keys.align]
    block = Block(caption.spans, align, keys.line_spacing, Limits(width, keys.height, keys.max_lines))
    border = _border(keys, block.font_size)
    if keys.anchor:
        x, y = top_left(keys, keys.position, (block.width + 2 * border, block.height + 2 * border), frame)
        x, y = x + border, y + border
    else:
        x, y = keys.position or (frame[0] // 2, frame[1] // 2)
        x, y = x - align * block.width, y - block.leading - SHARES[keys.valign] * (block.height - 2 * block.leading)
    return Placed(block, keys, Rect(0, 0, block.width, block.height).moved(x + caption.shift, y), border)


def _clear_of(others: Sequence[Rect], rect: Rect, upwards: bool) -> Rect:
    for other in sorted(others, key=lambda other: other.top, reverse=upwards):
        if rect.cut(other):
            rect = rect.moved(0, other.top - rect.bottom if upwards else other.bottom - rect.top)
    return rect

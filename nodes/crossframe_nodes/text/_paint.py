"""Painting placed captions into the pictures that the GPU lays over each frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from crossframe import MAX_FRAME_SIDE, PipelineError

from ._block import Rgba
from ._captions import Placed, Rect
from ._fonts import load_skia
from ._lettering import SMALLER, Box, Lettering, union

_MOST_PIXELS = 1 << 26
_NOTHING = Lettering(np.zeros((1, 1), np.uint8), (0, 0))


def paint(captions: Sequence[Placed], frame: tuple[int, int] | None) -> Lettering:
    """Without a `frame` to cut them to, they are painted whole, and can be moved."""
    tiles = [tile for tile in (_Tile(each, frame) for each in captions) if tile.area]
    if not tiles:
        return _NOTHING
    left, top, right, bottom = union([tile.area for tile in tiles if tile.area])
    size = right - left, bottom - top
    if max(size) > MAX_FRAME_SIDE or math.prod(size) > _MOST_PIXELS:
        limits = f"each side may be at most {MAX_FRAME_SIDE}, and the whole {_MOST_PIXELS:,}"
        raise PipelineError(f"the text would be {size[0]}x{size[1]} pixels; {limits}", fix=SMALLER)
    mask, backing = Image.new("L", size), Image.new("RGBA", size)
    for tile in tiles:
        tile.paint(mask, backing, (left, top))
    has_backing = backing.getbbox()
    ink = [box for box in (mask.getbbox(), has_backing) if box]
    if not ink:
        return _NOTHING
    used = union(ink)
    corner = left + used[0], top + used[1]
    return Lettering(np.array(mask.crop(used)), corner, np.array(backing.crop(used)) if has_backing else None)


def _whole(rect: Rect) -> Box:
    return math.floor(rect.left), math.floor(rect.top), math.ceil(rect.right), math.ceil(rect.bottom)


class _Tile:
    """The rectangle of pixels that one caption may touch."""

    def __init__(self, caption: Placed, frame: tuple[int, int] | None) -> None:
        self._block, self._keys = block, keys = caption.block, caption.keys
        self._start = caption.lines.left, round(caption.lines.top + block.baseline)
        self._box = Rect(*map(round, caption.lines.grown(caption.border)))
        self._shadow = round(keys.shadow[0]), round(keys.shadow[1])
        self._letters = block.letters()
        ink = Rect(*self._letters.cullRect()).moved(*self._start).grown(keys.outline + 1)
        shadow = ink.moved(*self._shadow).grown(3 * keys.shadow_blur)
        area: Rect | None = Rect(*union([_whole(rect) for rect in (ink, shadow, self._box)]))
        if area and frame:
            area = area.cut(Rect(0, 0, *frame).grown(max(map(abs, self._shadow)) + 3 * keys.shadow_blur))
        self.area = area and _whole(area)

    def paint(self, mask: Image.Image, backing: Image.Image, origin: tuple[int, int]) -> None:
        assert self.area
        block, keys, (left, top, _, _) = self._block, self._keys, self.area
        x, y = left - origin[0], top - origin[1]
        letters = shape = self._draw(self._letters)
        outline = self._draw(block.outlined(keys.outline)) if keys.outline else None
        if outline:
            shape = ImageChops.lighter(letters, outline)
        if keys.box:
            box = Image.new("L", letters.size)
            box.paste(255, _whole(self._box.moved(-left, -top)))
            backing.alpha_composite(_filled(box, keys.box), (x, y))
        if any(keys.shadow) or keys.shadow_blur:
            shadow = Image.new("L", letters.size)
            shadow.paste(shape, self._shadow)
            shadow = shadow.filter(ImageFilter.GaussianBlur(keys.shadow_blur))
            backing.alpha_composite(_filled(shadow, keys.shadow_color), (x, y))
        if outline:
            outline = ImageChops.subtract(outline, letters) if keys.color[3] < 1 else outline
            backing.alpha_composite(_filled(outline, keys.outline_color), (x, y))
        if block.has_own_colours:
            backing.alpha_composite(self._draw(block.in_own_colours(), in_colour=True), (x, y))
            letters = self._draw(block.in_node_colour())
        mask.paste(255, (x, y), letters)

    def _draw(self, picture: Any, *, in_colour: bool = False) -> Image.Image:
        """Its coverage, or its colours with straight alpha."""
        assert self.area
        skia, (left, top, right, bottom) = load_skia(), self.area
        pixels = np.zeros((bottom - top, right - left, 4 if in_colour else 1), np.uint8)
        kind = skia.kRGBA_8888_ColorType if in_colour else skia.kAlpha_8_ColorType
        canvas = skia.Canvas(pixels, colorType=kind, alphaType=skia.kPremul_AlphaType)
        canvas.translate(self._start[0] - left, self._start[1] - top)
        canvas.drawPicture(picture)
        image = Image.frombytes("RGBa" if in_colour else "L", (right - left, bottom - top), pixels.data)
        return image.convert("RGBA") if in_colour else image


def _filled(coverage: Image.Image, colour: Rgba) -> Image.Image:
    red, green, blue, alpha = (min(max(value, 0), 1) for value in colour)
    layer = Image.new("RGBA", coverage.size, (round(255 * red), round(255 * green), round(255 * blue)))
    layer.putalpha(coverage if alpha == 1 else coverage.point(lambda level: round(level * alpha)))
    return layer

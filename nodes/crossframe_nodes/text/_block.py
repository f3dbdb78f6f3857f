"""A block of shaped text. Skia's paragraphs do the shaping, the order of directions and the breaking of lines."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._fallback import runs
from ._fonts import Face, Font, built_in, load_skia, loaded_faces, skia_style

Rgba = tuple[float, ...]
_EM = 200
"""Text is laid out at this size and then scaled, so that its lines break alike in a frame of any size."""
_UNBOUNDED = 1e7
_LEADING = 0.25
"""The room above the first capitals and below the last baseline, in font sizes."""
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
"""What stands between these takes its direction from its first strong letter. Skia's own is always left to right."""
_BREAKS = re.compile("\r\n|[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_CONTROLS = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_OPAQUE = (0.5, 0.5, 0.5, 1.0)
"""For coverage. Skia thickens light letters and thins dark ones, but leaves those in grey or in a pattern."""


class Span(NamedTuple):
    text: str
    font: Font
    size: float
    color: Rgba | None = None
    """In sRGB. None for the node's `color`, which is applied on the GPU."""
    underline: bool = False
    strike: bool = False


class Limits(NamedTuple):
    """Text wraps at `width`, and shrinks for the others."""

    width: float | None = None
    height: float | None = None
    lines: int | None = None


def tidy(text: str) -> str:
    """With one kind of line break, accents joined to their letters, and no control characters."""
    return _CONTROLS.sub("", _BREAKS.sub("\n", unicodedata.normalize("NFC", text)).expandtabs(4))


@functools.cache
def _shaper() -> tuple[Any, Any]:
    skia = load_skia()
    fonts = skia.textlayout.FontCollection()
    fonts.setDefaultFontManager(loaded_faces())
    return fonts, skia.Unicode.ICU_Make()


class Block:
    """Spans of `tidy` text, laid out. Its measures are in pixels, from the top left of its lines."""

    def __init__(self, spans: Sequence[Span], align: float, line_spacing: float, limits: Limits) -> None:
        self.missing: list[str] = []
        """The letters that no font has."""
        self.in_monospace: list[str] = []
        """Those that only the built-in monospace has."""
        self._pieces = [piece for span in spans for piece in self._cut(span)]
        self._largest = max(spans, key=lambda span: span.size)
        self._align, self._step = align, max(round(line_spacing * _EM), 1)
        self._paragraph = self._build(lambda span, face: _OPAQUE)
        self.font_size = self._fitting_size(limits, 1 + sum(span.text.count("\n") for span in spans))
        self._lay_out(self.font_size, limits.width)
        self._wrap = math.ceil(self._paragraph.LongestLine) + 1 if limits.width is None else self._paragraph.Width
        self._paragraph.layout(self._wrap)
        self.width: float = max(self._paragraph.LongestLine, 0) * self.font_size / _EM
        self.height, self.leading = self._height(self.font_size), _LEADING * self.font_size
        self.baseline = self.leading + self._largest.font.face.capital * self.font_size
        self.has_own_colours = any(span.color or face.has_colour for span, face in self._pieces)

    def _cut(self, span: Span) -> Iterator[tuple[Span, Face]]:
        font = span.font
        for number, line in enumerate(span.text.split("\n")):
            if number:
                yield span._replace(text=f"{_END_ISOLATE}\n{_ISOLATE}"), font.face
            for text, face in runs(line, font):
                if face is None:
                    self.missing.append(text)
                    text, face = "\N{REPLACEMENT CHARACTER}", built_in("mono", False, False)
                elif face is not font.face and font.kind != "mono" and face is built_in("mono", False, False):
                    self.in_monospace.append(text)
                yield span._replace(text=text), face

    def _build(self, colour_of: Callable[[Span, Face], Rgba | None], stroke: float = 0) -> Any:
        skia = load_skia()
        layout, face = skia.textlayout, self._largest.font.face
        strut, style = layout.StrutStyle(), layout.ParagraphStyle()
        strut.setStrutEnabled(True)
        strut.setFontFamilies([face.alias])
        strut.setFontSize(_EM)
        strut.setHeight(self._step / _EM)
        strut.setHeightOverride(True)
        strut.setForceStrutHeight(True)
        style.setStrutStyle(strut)
        style.setTextAlign(getattr(layout.TextAlign, ("kLeft", "kCenter", "kRight")[round(2 * self._align)]))
        builder = layout.ParagraphBuilder.make(style, *_shaper())
        last = len(self._pieces) - 1
        for number, (span, face) in enumerate(self._pieces):
            builder.pushStyle(_style(span, face, span.size / self._largest.size, colour_of(span, face), stroke))
            builder.addText(_ISOLATE * (number == 0) + span.text + _END_ISOLATE * (number == last))
            builder.pop()
        return builder.Build()

    def _lay_out(self, size: float, width: float | None) -> None:
        self._paragraph.layout(_UNBOUNDED if width is None else min(width * _EM / size, _UNBOUNDED))

    def _lines(self) -> int:
        return max(round(self._paragraph.Height / self._step), 1)

    def _height(self, size: float) -> float:
        return (self._largest.font.face.capital + (self._lines() - 1) * self._step / _EM + 2 * _LEADING) * size

    def _fitting_size(self, limits: Limits, written_lines: int) -> float:
        """The largest size, down to one pixel, at which the text keeps the limits with no word broken."""

        def fits(size: float) -> bool:
            self._lay_out(size, limits.width)
            return (
                self._paragraph.MinIntrinsicWidth < self._paragraph.Width
                and self._height(size) <= (limits.height or math.inf)
                and self._lines() <= max(limits.lines or math.inf, written_lines)
            )

        small, large = 1.0, self._largest.size
        if not (limits.height or limits.lines) or fits(large):
            return large
        while large > 1.001 * small:
            middle = math.sqrt(small * large)
            small, large = (middle, large) if fits(middle) else (small, middle)
        return small

    def letters(self) -> Any:
        """A picture of all that is in the block. Like the next three, it has the first baseline at 0."""
        return self._record(self._paragraph)

    def in_node_colour(self) -> Any:
        return self._record(self._build(lambda span, face: None if span.color or face.has_colour else _OPAQUE))

    def in_own_colours(self) -> Any:
        return self._record(self._build(lambda span, face: _OPAQUE if face.has_colour else span.color))

    def outlined(self, reach: float) -> Any:
        """Emoji have no outline."""
        stroke = 2 * reach * _EM / self.font_size
        return self._record(self._build(lambda span, face: None if face.has_colour else _OPAQUE, stroke))

    def _record(self, paragraph: Any) -> Any:
        skia, scale = load_skia(), self.font_size / _EM
        paragraph.layout(self._wrap)
        recorder = skia.PictureRecorder()
        canvas = recorder.beginRecording(skia.Rect(-1e9, -1e9, 1e9, 1e9), skia.RTreeFactory()())
        canvas.scale(scale, scale)
        indent = self._align * (self._wrap - self.width / scale)
        paragraph.paint(canvas, -indent, -math.floor(paragraph.AlphabeticBaseline + 0.5))
        return recorder.finishRecordingAsPicture()


def _style(span: Span, face: Face, scale: float, colour: Rgba | None, stroke: float) -> Any:
    """With no colour the span takes its room, and is not seen."""
    skia = load_skia()
    style, paint = skia.textlayout.TextStyle(), skia.Paint(skia.Color4f(*colour or (0, 0, 0, 0)))
    paint.setAntiAlias(True)
    if colour and colour is not _OPAQUE:
        pixel = np.array([[[*(round(255 * level) for level in colour[:3]), 255]]], np.uint8)
        paint.setShader(skia.Image.fromarray(pixel, skia.kRGBA_8888_ColorType).makeShader())
    if stroke:
        paint.setStyle(skia.Paint.kStrokeAndFill_Style)
        paint.setStrokeWidth(stroke)
        paint.setStrokeJoin(skia.Paint.kRound_Join)
    style.setForegroundPaint(paint)
    style.setFontFamilies([face.alias])
    style.setFontSize(scale * _EM)
    if not face.has_colour:  # where the face is not bold or italic, Skia thickens or slants it
        style.setFontStyle(skia_style(span.font.bold, span.font.italic and not face.is_slanted))
    if colour and (span.underline or span.strike):
        lines = "k" + "Underline" * span.underline + "LineThrough" * span.strike
        style.setDecoration(getattr(skia.textlayout.TextDecoration, lines))
        style.setDecorationMode(skia.textlayout.TextDecorationMode.kThrough)
        style.setDecorationColor(paint.getColor())
    return style

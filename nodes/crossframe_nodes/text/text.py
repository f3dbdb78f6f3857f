"""`text`."""

from __future__ import annotations

import functools
import re
import unicodedata
from pathlib import Path

from pydantic import Field

from crossframe import Image, NodeContext, Params

from ._block import Span, tidy
from ._captions import Caption
from ._fallback import has_emoji
from ._keys import LONGEST_TEXT, SHARES, TextKeys
from ._lettering import Font, GlyphFont, Lettering, Typeface, some_of
from ._overlay import EMOJI_COLOUR, Overlay

_UNSHAPED_KEYS = {"font", "style", "font_size", "line_spacing", "color", "opacity", "position", "align", "valign"}
_SHAPING_KEYS = frozenset(TextKeys.model_fields.keys() - _UNSHAPED_KEYS - {"shaping"})
_BEYOND_EUROPE = re.compile("[^\0-\u052f\u2000-\u218f]")
_EUROPEAN = ("LATIN", "GREEK", "CYRILLIC", "COMBINING", "MODIFIER")
_SHAPE_IT = "Set `shaping: true` to take each missing letter from an installed font, or set `font:` to one with them."


class _Words(Params):
    text: str = Field(max_length=LONGEST_TEXT)
    """The text, of one or more lines. `{template: "{find.name}: {find.gain:.2f}"}` or `{link: find.name}` changes the
    text for each frame."""


class TextParams(TextKeys, _Words):
    pass


def _is_european(character: str) -> bool:
    return unicodedata.name(character, "").startswith(_EUROPEAN)


def _is_of_another_script(character: str) -> bool:
    is_letter = unicodedata.category(character)[0] in "LM" or unicodedata.bidirectional(character) in ("AL", "AN")
    return is_letter and not _is_european(character)


class Text(Overlay[TextParams], type="text"):
    """Draw text in any script.

    The node draws over its input, or with no input on a transparent frame. Latin, Greek and Cyrillic are set letter by
    letter, with no kerning, unless `shaping` is on or another key turns it on.

    Example:
        nodes:
          sky:   {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          title: {type: text, input: sky, text: Lisbon, style: serif-bold, font_size: 28%, shadow: 1%}
          note:  {type: text, input: title, text: Day one, font_size: 9%, anchor: bottom-left, margin: 6%, box: true}
    """

    pure = True
    _unshaped: tuple[tuple[str, ...], Lettering] | None = None

    def describe(self, ctx: NodeContext) -> Image:
        self.ctx = ctx
        is_shaped = self._is_shaped()
        if is_shaped:
            self.font()
        return self.with_colours([EMOJI_COLOUR] if is_shaped and has_emoji(self.params.text) else [])

    def build(self, ctx: NodeContext) -> None:
        params, self.params = self.params, self.params.model_copy(update={"text": ""})  # it is no choice to define
        super().build(ctx)
        self.params = params
        if not ctx.varies("text"):
            self.refresh()

    @functools.cached_property
    def _typeface(self) -> Typeface[Font]:
        params, kind = self.params, GlyphFont if self.ctx.varies("text") else Font
        file = params.font if isinstance(params.font, Path) else None
        return Typeface(self.ctx, kind, file, params.style, round(params.font_size))

    def _is_shaped(self) -> bool:
        params = self.params
        if params.shaping or isinstance(params.font, str) or not _SHAPING_KEYS.isdisjoint(params.model_fields_set):
            return True
        if self._unshaped and self._unshaped[0][0] == params.text:
            return False
        if any(map(_is_of_another_script, set(_BEYOND_EUROPE.findall(params.text)))):
            return True
        return not all(map(_is_european, self._typeface.font_for(params.text).lacks(params.text)))

    def update(self) -> None:
        params = self.params
        if self._is_shaped():
            lines = "\n".join(line.rstrip() for line in tidy(params.text).splitlines())
            caption = Caption((Span(lines, self.font(), params.font_size),), self.painted_keys())
            self.show_captions([caption] if lines.strip() else [], "text")
        else:
            width, height = self.ctx.outputs[0].size
            self.show(self._set_unshaped(), params.position or (width // 2, height // 2))

    def _set_unshaped(self) -> Lettering:
        params, typeface = self.params, self._typeface
        text, align, valign = key = params.text, params.align, params.valign
        if self._unshaped is None or self._unshaped[0] != key:
            font = typeface.font_for(text)
            self._unshaped = key, font.draw(text, SHARES[align], SHARES[valign], params.line_spacing)
            typeface.warn_of_gaps(text, "text", _SHAPE_IT)
            if font is not typeface.chosen:
                cause = f"`{params.style}` has no {some_of(typeface.chosen.lacks(text))}, so all the text is in `mono`"
                self.warn_once("mono", cause, _SHAPE_IT, "text")
        return self._unshaped[1]

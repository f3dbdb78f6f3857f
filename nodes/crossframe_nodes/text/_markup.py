"""The tags inside a cue: ASS's `{\\b1}`, and the `<b>` of SRT and WebVTT."""

from __future__ import annotations

import contextlib
import html
import re
from dataclasses import dataclass, field
from typing import Any

from crossframe import Location, PipelineError

from ._block import Rgba, tidy
from ._cues import Cue, Style, check_length

_SWITCHES = {"b": "bold", "i": "italic", "u": "underline", "s": "strike"}
_COLOURS = {"": "color", "1": "color", "3": "outline_color", "4": "shadow_color"}
_ASS_BLOCK = re.compile(r"(\{[^{}]*\})")
_ASS_TAG = re.compile(r"\\(fn|r|[1-4]?[a-z]+)(\([^)]*\)?|[^\\]*)")
_HTML_TAG = r"<\s?/?(?:b|i|u|s|em|strong|font|span|br|c|v|lang|ruby|rt)(?:[\s./][^<>]{0,200})?>|<\d[\d:.]{4,20}>"
_ANY_TAG = re.compile(rf"(\{{\\[^{{}}]*\}}|{_HTML_TAG})", re.IGNORECASE)
_HTML_NAME = re.compile(r"<\s?(/?)(\w+)")
_HTML_COLOUR = re.compile(r"""\bcolor\s*[=:]\s*["']?(#?\w+)|\.(white|lime|cyan|red|yellow|magenta|blue|black)\b""")
_ENTITY = re.compile(r"&#?\w{1,32};")
_WHITE = (1.0, 1.0, 1.0, 1.0)


@dataclass
class Script:
    """What the cues of a file share."""

    scale: tuple[float, float]
    """The frame's pixels in one of the file's, across and down."""
    styles: dict[str, Style] = field(default_factory=dict)
    ignored: dict[str, Location] = field(default_factory=dict)
    """What the file asks for and does not get, with the first place of each."""


def number(text: str) -> float:
    if not abs(value := float(text)) <= 1e6:
        raise ValueError(text)
    return value


def ass_colour(text: str) -> Rgba:
    """From `&HAABBGGRR`, in which AA is the transparency, or from that number in decimal."""
    digits = text.strip().strip("&").lower()
    value = int(digits.removeprefix("h"), 10 if text.strip().lstrip("-").isdecimal() else 16)
    red, green, blue, clear = ((value >> shift & 255) / 255 for shift in (0, 8, 16, 24))
    return red, green, blue, 1 - clear


def ass_alignment(text: str, *, is_ssa: bool = False) -> int:
    """The older SSA counts in its own way."""
    return ((1, 2, 3, 9, 10, 11, 5, 6, 7) if is_ssa else range(1, 10)).index(int(text)) + 1


class Markup:
    """Reads one cue's text into spans."""

    def __init__(self, script: Script, style: Style, where: Location) -> None:
        self._script, self._where = script, where
        self._base = self._style = style
        self._spans: list[tuple[str, Style]] = []
        self._place: dict[str, Any] = {}
        self._outer_colours: list[Rgba | None] = []
        self._is_drawing = False

    def read_ass(self, text: str) -> Markup:
        for index, part in enumerate(_ASS_BLOCK.split(check_length(text, self._where))):
            if index % 2:
                self._override(part)
            else:
                self._add(part.replace("\\N", "\n").replace("\\n", " ").replace("\\h", "\xa0"))
        return self

    def read_html(self, text: str) -> Markup:
        """Brackets that are no known tag are text."""
        for index, part in enumerate(_ANY_TAG.split(check_length(text, self._where))):
            if index % 2 == 0:
                self._add(_ENTITY.sub(lambda entity: html.unescape(entity[0]), part.replace("\\N", "\n")))
            elif part.startswith("{"):
                self._override(part)
            else:
                self._element(part.lower())
        return self

    def cue(self, times: tuple[int, int], layer: int = 0) -> Cue:
        spans = self._spans
        while spans and not spans[-1][0].strip():
            spans.pop()
        if spans:
            spans[-1] = spans[-1][0].rstrip(), spans[-1][1]
        style = spans[0][1] if spans else self._base
        return Cue(*times, self._where, tuple(spans), style._replace(**self._place), layer)

    def _add(self, text: str) -> None:
        text = "\n".join(line.strip(" ") for line in f"|{tidy(text)}|".split("\n"))[1:-1]
        if (text := text if self._spans else text.lstrip(" \n")) and not self._is_drawing:
            self._spans.append((text, self._style))

    def _set(self, **changes: Any) -> None:
        self._style = self._style._replace(**changes)

    def _element(self, tag: str) -> None:
        match = _HTML_NAME.match(tag)
        assert match
        closes, name = bool(match[1]), {"em": "i", "strong": "b"}.get(match[2], match[2])
        if name in _SWITCHES:
            self._set(**{_SWITCHES[name]: not closes})
        elif name == "br":
            self._add("\n")
        elif name in ("font", "span", "c") and closes:
            self._set(color=self._outer_colours.pop() if self._outer_colours else None)
        elif name in ("font", "span", "c"):
            self._outer_colours.append(self._style.color)
            if colour := _HTML_COLOUR.search(tag):
                self._set_html_colour(colour[1] or colour[2])

    def _set_html_colour(self, name: str) -> None:
        from PIL import ImageColor

        for spelling in (name, f"#{name}"):
            with contextlib.suppress(ValueError):
                return self._set(color=(*(level / 255 for level in ImageColor.getrgb(spelling)[:3]), 1.0))
        self._script.ignored.setdefault(f"the colour '{name}'", self._where)

    def _override(self, block: str) -> None:
        for name, value in _ASS_TAG.findall(block[1:-1]):
            try:
                self._tag(name, value.strip())
            except ValueError:
                cause = f"the tag \\{name} cannot take '{value[:40]}'"
                raise PipelineError(cause, where=self._where, fix="Correct the tag, or remove it.") from None

    def _tag(self, name: str, value: str) -> None:
        """A tag with no value goes back to the cue's style."""
        base, (across, down) = self._base, self._script.scale
        if key := _SWITCHES.get(name):
            is_on = int(value) == 1 or int(value) >= 600 if value else getattr(base, key)
            self._set(**{key: is_on})
        elif key := {"fs": "line_height", "bord": "outline", "shad": "shadow"}.get(name):
            self._set(**{key: number(value) * down if value else getattr(base, key)})
        elif name in ("an", "a"):
            self._place.setdefault("alignment", ass_alignment(value, is_ssa=name == "a"))
        elif name == "pos":
            x, y = map(number, value.strip("()").split(","))
            self._place.setdefault("position", (x * across, y * down))
        elif name == "alpha":
            for layer in "134":
                self._tag(f"{layer}a", value)
        elif name[-1] in "ca" and name[:-1] in _COLOURS:
            self._recolour(_COLOURS[name[:-1]], value, is_alpha=name[-1] == "a")
        elif name == "fn":
            self._set(font=value or base.font)
        elif name == "r":
            self._style = self._script.styles.get(value, base)
        else:
            self._is_drawing = value not in ("", "0") if name == "p" else self._is_drawing
            self._script.ignored.setdefault(f"\\{name}", self._where)

    def _recolour(self, key: str, value: str, *, is_alpha: bool) -> None:
        plain = _WHITE if key == "color" else (0.0, 0.0, 0.0, 1.0)
        now, new = getattr(self._style, key) or plain, getattr(self._base, key) or plain
        if value:
            given = ass_colour(f"&H{value.strip('&').lstrip('Hh')}")
            new = (*new[:3], 1 - given[0]) if is_alpha else given
        self._set(**{key: (*now[:3], new[3]) if is_alpha else (*new[:3], now[3])})

"""Choosing a face for each letter. The choice depends on the text alone, never on what was set before it."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ._fonts import Face, Font, built_in, of_family, with_character

_JOINER, _AS_TEXT, _AS_EMOJI = "\u200d", "\ufe0e", "\ufe0f"
_SELECTORS = re.compile("[\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_EMOJI_FAMILIES = ("Noto Color Emoji", "Segoe UI Emoji", "Twemoji")
_ALIKE = {
    "sans": ("Noto Sans", "Open Sans", "DejaVu Sans", "Segoe UI"),
    "serif": ("Noto Serif", "DejaVu Serif", "Georgia"),
    "mono": ("Noto Sans Mono", "DejaVu Sans Mono", "Consolas"),
}
"""Families that look like the built-in fonts, the nearest first."""
_FAR_EASTERN = ("Cjk", "Hangul", "Hiragana", "Katakana", "Katakana-Hiragana", "Bopomofo", "Ideographic", "Fullwidth")


class Run(NamedTuple):
    text: str
    face: Face | None
    """None if no font has these letters."""


def runs(text: str, font: Font) -> Iterator[Run]:
    """Cut a line where its face changes. A word stays in one face if any has all the letters that `font` lacks."""
    if text.isascii() and font.face.has(text):
        yield Run(text, font.face)
        return
    for need, group in itertools.groupby(_clusters(text), lambda cluster: _need(cluster, font)):
        clusters = list(group)
        word = "".join(clusters)
        if face := font.face if need is None else _stand_in(word, need, font):
            yield Run(word, face)
        else:
            yield from (Run(cluster, _stand_in(cluster, need or "", font)) for cluster in clusters)


def has_emoji(text: str) -> bool:
    return not text.isascii() and any(map(_is_emoji, _clusters(text)))


def font_to_install(letters: str) -> str:
    """A sentence that names a font for the first of these letters."""
    script, family, package = _script(letters), "Noto Sans and Noto Sans Symbols", "core"
    if _is_emoji(letters):
        family, package = "Noto Color Emoji", "color-emoji"
    elif script in _FAR_EASTERN:
        family, package = "Noto Sans CJK", "cjk"
    elif script in ("Latin", "Greek", "Cyrillic"):
        family = "Noto Sans"
    elif script and letters[0].isalpha():
        family = f"Noto Sans {script}"
    return f"Install {family} (on Debian, fonts-noto-{package}), or set `font:` to a file that has these characters."


def _clusters(text: str) -> list[str]:
    """Each letter with its marks, and each emoji with all that is joined to it."""
    clusters: list[str] = []
    for each in text:
        joins = unicodedata.category(each) in ("Mn", "Mc", "Me", "Cf") or "\U0001f3fb" <= each <= "\U0001f3ff"
        if clusters and (joins or clusters[-1].endswith(_JOINER)):
            clusters[-1] += each
        else:
            clusters.append(each)
    return clusters


def _is_emoji(cluster: str) -> bool:
    """The symbols that Unicode shows as emoji by default are those that it makes wide."""
    first = cluster[0]
    by_default = "\U0001f000" <= first < "\U0001fb00" or (
        "\u2300" <= first < "\u2c00" and unicodedata.east_asian_width(first) == "W"
    )
    return _AS_EMOJI in cluster or (by_default and _AS_TEXT not in cluster)


def _script(cluster: str) -> str:
    return unicodedata.name(cluster[0], "").partition(" ")[0].title()


def _visible(text: str) -> str:
    """The characters that need a glyph. The shaper hides the others, and makes any space out of a plain one."""
    return "".join(each for each in _SELECTORS.sub("", text) if unicodedata.category(each) not in ("Cf", "Zs"))


def _need(cluster: str, font: Font) -> str | None:
    """`emoji`, or the script for which another face is needed. None if the font's own will do."""
    if _is_emoji(cluster) and not font.face.has_colour:
        return "emoji"
    return None if font.face.has(_visible(cluster)) else _script(cluster)


def _stand_in(text: str, need: str, font: Font) -> Face | None:
    letters = _visible(text)
    return next((face for face in _candidates(letters, need, font) if face and face.has(letters)), None)


def _candidates(letters: str, need: str, font: Font) -> Iterator[Face | None]:
    manner = font.bold, font.italic
    if need == "emoji":
        yield from (of_family(family, False, False) for family in _EMOJI_FAMILIES)
    yield font.face
    yield built_in(font.kind, *manner)
    alike = _ALIKE[font.kind]
    for family in (f"{alike[0]} {need}", f"Noto Sans {need}", *alike):
        yield of_family(family, *manner)
    yield from (with_character(letter, *manner) for letter in dict.fromkeys(letters[:8]))
    yield built_in("mono", *manner)

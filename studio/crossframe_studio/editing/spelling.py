"""Writing a value as YAML, as a person would."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from crossframe.spec.yaml import Mark, guess

_BARE = re.compile(r"(?:[\w./~(+]|-\w)[\w ./~()+*%=<>@^|:-]*(?<![ :])")
_UNPRINTABLE = re.compile("[^\n\x20-\x7e\xa1-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]")


class _Spelled:
    """A number as it was typed. A node may be called `01`."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Whole(_Spelled, int): ...


class _Real(_Spelled, float): ...


def with_spellings(value: Any, mark: Mark) -> Any:
    """The same values, in which `str` of a number is how the file has it."""
    if isinstance(value, dict):
        return {key: with_spellings(item, mark.children[key]) for key, item in value.items()}
    if isinstance(value, list):
        return [with_spellings(item, mark.children[at]) for at, item in enumerate(value)]
    if type(value) in (int, float) and mark.text and mark.text != str(value):
        value = (_Whole if isinstance(value, int) else _Real)(value)
        value.text = mark.text
    return value


def spell(value: Any, quote: str = "") -> str:
    """On one line. Text keeps this kind of `quote` if it can; with double quotes, the whole is JSON."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{spell_key(key, quote)}: {spell(it, quote)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(spell(item, quote) for item in value) + "]"
    if not isinstance(value, str):
        return str(value) if isinstance(value, _Spelled) else json.dumps(value).replace("Infinity", ".inf")
    return spell_key(value, quote if quote or guess(value) == value else '"')


def spell_key(text: str, quote: str = "") -> str:
    """A key is text even where it looks like a number."""
    if quote == "'" and "\n" not in text and not _UNPRINTABLE.search(text):
        return "'" + text.replace("'", "''") + "'"
    if quote not in ("'", '"') and _BARE.fullmatch(text) and ": " not in text:
        return text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def suits_a_block(value: Any) -> bool:
    """Whether it is text of several lines that reads back the same after `|` or `|-`."""
    is_lines = isinstance(value, str) and "\n" in value and not _UNPRINTABLE.search(value.replace("\t", ""))
    return is_lines and not value[0].isspace() and not value.removesuffix("\n")[-1].isspace()

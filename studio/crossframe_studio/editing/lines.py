"""A file's bytes as the text that is edited, and back again; and merging two edits of one text."""

from __future__ import annotations

import codecs
import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..messages import Refusal

MINE, BETWEEN, THEIRS = "<<<<<<< in this editor", "=======", ">>>>>>> in the file"


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def as_bytes(text: str, before: bytes) -> bytes:
    """Lines that are as they were keep their bytes. Others end as the line in their place did."""
    mark = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8)
    lines = before.removeprefix(mark).splitlines(keepends=True)
    endings = [ending for line in lines if (ending := line[len(line.rstrip(b"\r\n")) :])] or [b"\n"]
    for start, end, new in reversed(list(_changes(_lines(as_text(before)), _lines(text)))):
        if "\ufffd" in "".join(new) and "\ufffd".encode() not in before and "\ufffd" in as_text(before):
            raise Refusal(f"Line {start + 1} has a letter that is not UTF-8, and would lose it. Type that anew.")
        ending = endings[min(max(start, end - 1), len(endings) - 1)]
        lines[start:end] = [line.encode(errors="replace").replace(b"\n", ending) for line in new]
    return mark + b"".join(lines)


class _Change(NamedTuple):
    start: int
    end: int
    lines: Sequence[str]


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def _changes(old: Sequence[str], new: Sequence[str]) -> Iterator[_Change]:
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "replace" and end - start == new_end - new_start:  # each line alone, so that neighbours can merge
            pairs = zip(range(start, end), new[new_start:new_end], strict=True)
            yield from (_Change(at, at + 1, [line]) for at, line in pairs if line != old[at])
        elif kind != "equal":
            yield _Change(start, end, new[new_start:new_end])


def merge(base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """Both edits of `base`, and whether they clash. Where they do, both versions stand between marks, as in git."""
    old = _lines(base)
    changes = [(change, side) for side, text in enumerate((mine, theirs)) for change in _changes(old, _lines(text))]
    changes.sort(key=lambda pair: pair[0][:2])
    merged, done, clashes = [], 0, False
    while changes:
        group = [changes.pop(0)]
        start, end = group[0][0][:2]
        while changes and (changes[0][0].start < end or changes[0][0].end == end):
            group.append(changes.pop(0))
            end = max(end, group[-1][0].end)
        sides = {side: _applied(old, start, end, [it for it, whose in group if whose == side]) for _, side in group}
        merged += old[done:start]
        if len(set(sides.values())) == 1:
            merged.append(sides.popitem()[1])
        else:
            own, other = (sides[side] and sides[side].removesuffix("\n") + "\n" for side in (0, 1))
            merged.append(f"{MINE}\n{own}{BETWEEN}\n{other}{THEIRS}\n")
            clashes = True
        done = end
    merged = [*filter(None, merged), *old[done:]]
    return "".join([*(piece.removesuffix("\n") + "\n" for piece in merged[:-1]), *merged[-1:]]), clashes


def _applied(old: Sequence[str], start: int, end: int, changes: Sequence[_Change]) -> str:
    lines = list(old[start:end])
    for change in reversed(changes):
        lines[change.start - start : change.end - start] = change.lines
    return "".join(lines)

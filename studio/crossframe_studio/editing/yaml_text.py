"""`YamlText`: a pipeline file's text, changed value by value. Comments, order, anchors and quoting stay."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crossframe.errors import PipelineError
from crossframe.spec.yaml import parse

from ..messages import Refusal
from .spans import Entry, Span, read_spans
from .spelling import spell, spell_key, suits_a_block, with_spellings

Key = Sequence[str | int]
ABSENT: Any = object()
_SECTIONS = (("nodes",), ("tests",))
"""Their entries each get a line."""


@functools.lru_cache(8)
def _values(text: str) -> Any:
    return with_spellings(*parse(text, ""))


_spans = functools.lru_cache(8)(read_spans)


def dig(data: Any, key: Key) -> Any:
    for part in key:
        is_item = isinstance(data, list) and isinstance(part, int) and 0 <= part < len(data)
        data = data[part] if is_item or (isinstance(data, Mapping) and part in data) else ABSENT
    return data


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _with(data: Any, key: Key, value: Any) -> Any:
    """A copy with a value set, or with `ABSENT` taken out."""
    if not key:
        return value
    inner = _with(dig(data, key[:1]), key[1:], value)
    if isinstance(data, list) and isinstance(at := key[0], int):
        return [*data[:at], *([inner] if inner is not ABSENT else []), *data[at + 1 :]]
    merged = {**(data if isinstance(data, Mapping) else {}), str(key[0]): inner}
    return {name: item for name, item in merged.items() if item is not ABSENT}


class YamlText:
    """Lines end in `\\n`. A value under an anchor changes for its aliases too, as it would by hand."""

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def data(self) -> Any:
        return _values(self.text)

    def get(self, *key: str | int) -> Any:
        """None for a key that is absent."""
        return None if (value := dig(self.data, key)) is ABSENT else value

    def set(self, key: Key, value: Any) -> None:
        """Of a mapping or a list that is there already, only the parts that differ are written."""
        old = dig(self.data, key)
        if _same(old, value):
            return
        if isinstance(old, dict) and isinstance(value, dict) and old.keys() & value.keys():
            for name, item in value.items():
                self.set((*key, name), item)
            for name in old.keys() - value.keys():
                self.remove((*key, name))
        elif isinstance(old, list) and isinstance(value, list) and old and value:
            for at, item in enumerate(value):
                self.set((*key, at), item)
            for at in reversed(range(len(value), len(old))):
                self.remove((*key, at))
        else:
            with self._changing(key):
                self._write(key, value)
            self._require(_same(dig(self.data, key), value))

    def remove(self, key: Key) -> None:
        """A node's key that is merged in from an anchor is set to null, which counts as absent."""
        if dig(self.data, key) is ABSENT:
            return
        wanted = _with(dig(self.data, key[:-1]), key[-1:], ABSENT)
        parent, depth, holder = self._nearest(key[:-1])
        if depth == len(key) - 1 and (entry := parent.entry(key[-1])):
            with self._changing(key[:-1] if isinstance(key[-1], int) else key):
                self._replace(*holder, wanted) if len(parent.entries) == 1 and holder else self._cut(parent, entry)
            if parent.kind == "list" or dig(self.data, key) is ABSENT:
                return
        is_a_setting = len(key) == 1 or (len(key) == 3 and key[0] == "nodes")
        with self._changing(key if is_a_setting else key[:-1]):
            self._write(*((key, None) if is_a_setting else (key[:-1], wanted)))

    def name_items(self, key: Key, names: Sequence[str]) -> None:
        """Make a list a mapping, with its items where they are."""
        span, text = self._own(key).value, self.text
        wanted = dict(zip(names, self.get(*key), strict=True))
        if not span.entries:
            return self.set(key, wanted)
        if not span.is_block:
            text = f"{text[: span.body]}{{{text[span.body + 1 : span.end - 1]}}}{text[span.end :]}"
        deeper = "  " * (self._column(span.entries[0].start) == self._column(self._own(key).start))
        for entry, name in reversed(list(zip(span.entries, names, strict=True))):
            words = f"{deeper}{spell_key(name)}:" if span.is_block else f"{spell_key(name)}: "
            text = text[: entry.start] + words + text[entry.start + span.is_block :]
        self._splice(0, len(self.text), text)
        self._require(_same(self.get(*key), wanted))

    @contextlib.contextmanager
    def _changing(self, key: Key) -> Iterator[None]:
        """Refuse a change that reaches any value with text of its own outside this key, as a comment may a block."""
        before, others = self.data, [it for it in _scalars(_spans(self.text)) if list(it[: len(key)]) != list(key)]
        yield
        for other in (it for it in others if list(it) != list(key[: len(it)])):
            old, new = dig(before, other), dig(self.data, other)
            self._require(_same(old, new) or (isinstance(new, str) and str(old).rstrip("\n") == new.rstrip("\n")))

    def rename(self, key: Key, name: str) -> None:
        entry = self._own(key)
        assert entry.name
        self._splice(entry.name.body, entry.name.end, spell_key(name, entry.name.style))

    def copy(self, key: Key, name: str) -> None:
        """Repeat an entry under another name, below itself. Its anchors stay with the first."""
        entry, parent, text = self._own(key), self._nearest(key[:-1])[0], self.text
        assert entry.name
        end = self._block_end(entry) if parent.is_block else entry.value.end
        pieces, at = [spell_key(name, entry.name.style)], entry.name.end
        for span in _within(entry.value):
            if anchor := re.search(r" *&\S+", text[max(span.start - 1, at) : span.body]):
                start = max(span.start - 1, at)
                pieces, at = [*pieces, text[at : start + anchor.start()]], start + anchor.end()
        self._append(parent, entry, "".join([*pieces, text[at:end]]))
        self._require(_same(self.get(*key), self.get(*key[:-1], name)))

    def is_written(self, key: Key) -> bool:
        """Whether the key stands there itself, and does not come through an anchor."""
        return self._nearest(key)[1] == len(key)

    def _own(self, key: Key) -> Entry:
        _, depth, holder = self._nearest(key)
        if depth < len(key) or not holder:
            raise Refusal(f"'{key[-1]}' comes through an anchor. Change it in the YAML.")
        return holder[1]

    def _nearest(self, key: Key) -> tuple[Span, int, tuple[Span, Entry] | None]:
        """The deepest value on the way that has text of its own, how deep that is, and what holds it."""
        span, holder = _spans(self.text), None
        for depth, part in enumerate(key):
            if not (entry := span.entry(part)):
                return span, depth, holder
            span, holder = entry.value, (span, entry)
        return span, len(key), holder

    def _write(self, key: Key, value: Any) -> None:
        span, depth, holder = self._nearest(key)
        whole = _with(dig(self.data, key[:depth]), key[depth:], value)
        part = key[depth] if depth < len(key) else None
        if span.entries and part is not None and isinstance(part, int) == (span.kind == "list"):
            self._add(span, part, whole[part], (*key[:depth], part) in _SECTIONS)
        elif holder and span.kind == "alias" and isinstance(part, str) and isinstance(self.get(*key[:depth]), dict):
            merge = f"{{<<: {self.text[span.start : span.end]}, {spell({part: whole[part]})[1:]}"
            self._splice(span.start, span.end, merge)
        elif holder:
            self._replace(*holder, whole, tuple(key[:depth]) in _SECTIONS)
        else:
            self._splice(span.body, span.end, spell(whole))

    def _add(self, parent: Span, key: str | int, value: Any, is_section: bool) -> None:
        last = parent.entries[-1]
        quote = '"' if last.name and last.name.style == '"' and not parent.is_block else ""
        head = f"{spell_key(key, quote)}: " if isinstance(key, str) else "- " * parent.is_block
        first, rest = self._lines(parent, last, value, is_section, quote)
        self._append(parent, last, (head + first).rstrip() + rest)

    def _append(self, parent: Span, after: Entry, words: str) -> None:
        end, indent = after.value.end, " " * self._column(after.start)
        line_end = self._line_end(end)
        if parent.is_block:
            self._splice(at := self._block_end(after), at, f"\n{indent}{words}")
        elif not self._starts_its_line(after.start):
            self._splice(end, end, f", {words}")
        elif not (tail := re.fullmatch(r"\s*(,?)\s*(#.*)?", self.text[end:line_end])):
            self._splice(end, end, f",\n{indent}{words}")
        else:
            self._splice(end, line_end, f"{',' * (not tail[1])}{tail[0]}\n{indent}{words}{tail[1]}")

    def _lines(self, parent: Span, entry: Entry, value: Any, is_section: bool, quote: str) -> tuple[str, str]:
        """A value as what stands on its key's line, and the lines below that."""
        indent = "\n" + " " * (self._column(entry.start) + 2)
        if parent.is_block and is_section and value and isinstance(value, Mapping):
            return "", "".join(f"{indent}{spell({name: item})[1:-1]}" for name, item in value.items())
        if parent.is_block and not quote and suits_a_block(value):
            if entry.value.style == "|" and (inner := re.search(r"\n +(?=\S)", self._text_of(entry.value))):
                indent = inner[0]
            lines = (indent + line if line else "\n" for line in value.removesuffix("\n").split("\n"))
            return "|" if value.endswith("\n") else "|-", "".join(lines)
        return spell(value, quote), ""

    def _replace(self, parent: Span, entry: Entry, value: Any, is_section: bool = False) -> None:
        span, text = entry.value, self.text
        quote = span.style if span.style in ("'", '"') else ""
        first, rest = self._lines(parent, entry, value, is_section, quote)
        anchor = "".join(f"{word} " for word in text[span.start : span.body].split() if word.startswith("&"))
        if not (span.is_block or rest):
            self._splice(span.start, span.end, " " * (span.start == span.end) + anchor + first)
            return
        sign = text.index(":", entry.name.end) + 1 if entry.name else entry.start + 1
        is_inline = span.is_block and span.entries and span.entries[0].start < self._line_end(sign)
        comment = re.search(r"\s+#.*", text[sign if span.is_block else span.end : self._line_end(sign)])
        kept = comment[0] if comment and not is_inline else ""
        self._splice(sign, self._line_end(span.end), f" {anchor}{first}".rstrip() + kept + rest)

    def _cut(self, parent: Span, entry: Entry) -> None:
        at, end = parent.entries.index(entry), entry.value.end
        following = parent.entries[at + 1 :]
        tail = re.fullmatch(r"\s*(,?)\s*(#.*)?", self.text[end : self._line_end(end)])
        if self._starts_its_line(entry.start) and tail:
            start = entry.start - self._column(entry.start)
            stop = self._block_end(entry) if parent.is_block else self._line_end(end)
            before, after = self.text[:start], self.text[stop + 1 :]
            if not (parent.is_block or following or tail[1]) and at:  # JSON has no comma after the last
                previous = parent.entries[at - 1].value.end
                before = before[:previous] + before[previous:].replace(",", "", 1)
            self._splice(0, len(self.text), before + after)
        elif following:
            self._splice(entry.start, following[0].start, "")
        else:
            previous = parent.entries[at - 1].value.end if at else entry.start
            self._splice(entry.start if "#" in self.text[previous : entry.start] else previous, end, "")

    def _splice(self, start: int, end: int, words: str) -> None:
        ends_a_block = end == len(self.text) and re.search(r"\|( +#.*)?\n", self.text[:start] + words)
        text = self.text[:start] + words + (self.text[end:] or "\n" * bool(ends_a_block and words[-1:] != "\n"))
        try:
            _values(text)
        except PipelineError as error:
            is_needed = "no anchor" in error.cause
            cause = "it holds an anchor that other keys use" if is_needed else error.cause
            raise Refusal(f"This cannot be changed here: {cause}. Change it in the YAML.") from None
        self.text = text

    def _require(self, holds: bool) -> None:
        if not holds:
            raise Refusal("The way this part of the file is written cannot be kept. Change it in the YAML.")

    def _text_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def _column(self, at: int) -> int:
        return at - self.text.rfind("\n", 0, at) - 1

    def _starts_its_line(self, at: int) -> bool:
        return not self.text[at - self._column(at) : at].strip()

    def _block_end(self, entry: Entry) -> int:
        """The end of an entry's last line. Comments that are indented below it are its own."""
        comments = re.compile(rf"(?:\s*\n {{{self._column(entry.start) + 1},}}#.*)*")
        return comments.match(self.text, self._line_end(entry.value.end)).end()  # type: ignore[union-attr]

    def _line_end(self, at: int) -> int:
        return len(self.text) if (end := self.text.find("\n", at)) < 0 else end


def _within(span: Span) -> list[Span]:
    return [span, *(inner for entry in span.entries for inner in _within(entry.value))]


def _scalars(span: Span, key: tuple[str | int, ...] = ()) -> Iterator[tuple[str | int, ...]]:
    if span.kind == "scalar":
        yield key
    for entry in span.entries:
        yield from _scalars(entry.value, (*key, entry.key))

"""Where each value of a YAML file stands in its text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ruamel.yaml import YAML, events

_ANCHOR_OR_TAG = re.compile(r"(?:[&!][^\s,\]}]*[ \t]*)*")


@dataclass
class Span:
    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    """With any anchor or tag."""
    body: int
    """After those."""
    end: int
    style: str = ""
    """A scalar's quote or block sign, or `flow` for brackets."""
    entries: list[Entry] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return self.style in ("|", ">") or (self.kind in ("list", "mapping") and self.style != "flow")

    def entry(self, key: str | int) -> Entry | None:
        """None for a key that is absent, or that comes through an alias."""
        return next((entry for entry in self.entries if entry.key == key), None)


class Entry(NamedTuple):
    key: str | int
    start: int
    """Of its key or its dash."""
    name: Span | None
    value: Span


def read_spans(text: str) -> Span:
    """The text must be a pipeline file that parses."""
    stream = YAML(typ="safe", pure=True).parse(text)
    return next(
        span
        for event in stream
        if isinstance(event, events.NodeEvent) and (span := _span(event, stream, text)).kind == "mapping"
    )


def _span(event: Any, stream: Iterator[Any], text: str) -> Span:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return Span("alias", start, start, end)
    body = _ANCHOR_OR_TAG.match(text, start, end).end()  # type: ignore[union-attr]
    if isinstance(event, events.ScalarEvent):
        if event.style in ("|", ">"):
            end = start + len(text[start:end].rstrip())
        return Span("scalar", start, body, end, event.style or "")
    is_list = isinstance(event, events.SequenceStartEvent)
    span = Span("list" if is_list else "mapping", start, body, end, "flow" if event.flow_style else "")
    while not isinstance(inner := next(stream), events.CollectionEndEvent):
        first = _span(inner, stream, text)
        if is_list:
            after = span.entries[-1].value.end if span.entries else start
            at = first.start if event.flow_style else _next_sign(text, after, "-")
            span.entries.append(Entry(len(span.entries), at, None, _placed(first, at + 1)))
        else:
            value = _placed(_span(next(stream), stream, text), _next_sign(text, first.end, ":") + 1)
            span.entries.append(Entry(inner.value, first.start, first, value))
    span.end = inner.end_mark.index if event.flow_style else span.entries[-1].value.end
    return span


def _placed(span: Span, after_sign: int) -> Span:
    """The parser puts a value that is left out wherever the next thing starts."""
    return Span("scalar", after_sign, after_sign, after_sign) if span.start == span.end else span


def _next_sign(text: str, start: int, sign: str) -> int:
    """The next colon or dash that is in no comment and no anchor."""
    found = re.compile(rf"#.*|[&!]\S*|({sign})").finditer(text, start)
    return next(match.start() for match in found if match[1])

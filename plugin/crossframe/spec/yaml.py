"""YAML text to plain values, each with its line and its spelling, within the limits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ..errors import Location, PipelineError
from ..limits import MAX_CHARACTERS, MAX_NESTING, MAX_NODES, MAX_VALUES

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False, ".inf": float("inf"), "-.inf": -float("inf")}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?([0-9]++\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_BARE_COLOUR = re.compile(r"^[^#'\"]*[:,\[-] +(#(?:[0-9a-fA-F]{3,4}){1,2}|#++[^\s#]*#*+\.\w{3,4})\s*+(?:[,}\]#]|$)")
_HARD_SPACE = re.compile(r"(^ *|[:,-])\xa0")
_SYNTAX_FIXES = {
    "'\\t'": "Indent with spaces: YAML does not allow tabs.",
    "escape": "Backslashes are escapes inside double quotes. Use single quotes, or forward slashes.",
    "'`'": "Remove the ``` lines: they are Markdown, not YAML.",
    "'%'": "Put quotes round a value that starts with %.",
    "alias": "Put quotes round a value that starts with *.",
    "mapping values": "Check the indentation, and put quotes round a value that holds ': '.",
    "expected ',' or": "Close the bracket, and put quotes round a value that holds , { } [ ] or ': '.",
    "<document start>": "Check the indentation: the file's first key must line up with its other top-level keys.",
    "block end": "Check the indentation: keys of one mapping must line up.",
}


@dataclass
class Mark:
    """Where a value stands. Marks nest as the values do."""

    line: int | None = None
    text: str | None = None
    """A plain scalar as it was typed: the schema may want `0010` as a name."""
    text_line: int | None = None
    children: dict[str | int, Mark] = field(default_factory=dict)
    size: int = 1
    characters: int = 0
    """Like `size`, which counts values, it has all below the mark in it."""
    height: int = 0
    flag: Location | None = None
    """The flag, or the line of another file, that gave the value. It then stands nowhere in this file."""


def guess(text: str) -> Any:
    """A plain scalar by YAML 1.2's rules: `no` and `on` stay text, `0010` is ten and `1e-3` is a number."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _joined_pairs(text: str) -> str:
    """JSON spells an emoji as two escapes, which the parser leaves as two surrogates."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def parse(text: str, file: str) -> tuple[Any, Mark]:
    return _Parser(text, file).document()


class _Parser:
    """Builds values from the parser's events, so that a limit stops it as soon as it is passed."""

    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._text = text
        self._lines = text.split("\n")
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, tuple[Any, Mark]] = {}
        self._count = self._characters = 0

    def document(self) -> tuple[Any, Mark]:
        found: tuple[Any, Mark] = None, Mark(1)
        try:
            for event in self._events:
                if isinstance(event, events.NodeEvent):
                    value, mark = self._value(event, ())
                    if value is not None and found[0] is not None:
                        raise self._error("the file holds a second YAML document", mark.line, "Remove the `---` line.")
                    found = found if value is None else (value, mark)
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:  # for a wrong %YAML or \U escape too
            raise self._syntax_error(error) from None
        return found

    def _error(self, cause: str, line: int | None, fix: str | None = None) -> PipelineError:
        return PipelineError(cause, fix=fix, where=Location(self._file, line))

    def _syntax_error(self, error: Exception) -> PipelineError:
        marks = [mark for name in ("context_mark", "problem_mark") if (mark := getattr(error, name, None))]
        for line in range(marks[0].line + 1, marks[-1].line + 2) if marks else ():
            self._refuse_bare_colour(line)
        for line in range(max(marks[-1].line, 1), marks[-1].line + 2) if marks else ():
            self._refuse_hard_space(text := "".join(self._lines[line - 1 : line]), line)
            if text.lstrip().startswith("//"):
                return self._error("this is not valid YAML: // starts no comment", line, "Write # instead.")
        if marks and re.search(r"[,:\[] +[^\s'\"]*\$\{", "".join(self._lines[marks[-1].line :][:1])):
            way = 'Inside { } or [ ] it needs quotes, as in {path: "${file}"}.'
            return self._error("this is not valid YAML: ${ has no quotes round it", marks[-1].line + 1, way)
        problem = " ".join(filter(None, (getattr(error, "context", None), getattr(error, "problem", None))))
        problem = problem or str(error).split("\n")[0]
        fix = next((fix for sign, fix in _SYNTAX_FIXES.items() if sign in problem), None)
        return self._error(f"this is not valid YAML: {problem}", marks[-1].line + 1 if marks else None, fix)

    def _refuse_bare_colour(self, line: int) -> None:
        if line <= len(self._lines) and (match := _BARE_COLOUR.match(self._lines[line - 1])):
            raise self._error(f"{match[1]} starts a YAML comment", line, f'Quote it: "{match[1]}".')

    def _refuse_hard_space(self, text: str, line: int) -> None:
        """Text copied from a web page has no-break spaces where YAML needs plain ones."""
        if _HARD_SPACE.search(text):
            raise self._error("there is a no-break space (U+00A0) on this line", line, "Type a plain space instead.")

    def _refuse_lone_key(self, key: str, line: int) -> None:
        """In `{text: Hello, world}` YAML sees a key `world` with no value, and half of the text would be lost."""
        if ":" in key:
            raise self._error(f"'{key}' lacks a space after the colon", line, f"Write {key.replace(':', ': ', 1)}.")
        fix = "Inside { } a comma ends a value: put quotes round one that holds a comma. Decimals take a point."
        raise self._error(f"'{key}' stands alone, where `key: value` is expected", line, fix)

    def _value(self, event: Any, path: tuple[str | int, ...]) -> tuple[Any, Mark]:
        line = event.start_mark.line + 1
        value: Any
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(
                    f"no anchor &{event.anchor} is complete above this line", line, _SYNTAX_FIXES["alias"]
                )
            value, mark = self._anchors[event.anchor]
            self._spend(mark, len(path), line)
            return value, mark
        mark = Mark(line, characters=len(getattr(event, "value", "")))
        self._spend(mark, len(path), line)
        tag = str(event.tag or "").removeprefix("tag:yaml.org,2002:")
        if tag not in ("", "!", "str", "int", "float", "bool", "null", "map", "seq"):
            raise self._error(f"the YAML tag {tag} means nothing here", line, "Remove it, or quote the value.")
        if isinstance(event, events.ScalarEvent):
            plain = not event.style and tag != "str"
            if plain:
                self._refuse_hard_space(event.value, line)
            value = guess(event.value) if plain else _joined_pairs(event.value)
            mark.text = str(event.value) if plain else None
            mark.text_line = line + (event.style in ("|", ">"))
        elif isinstance(event, events.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), events.SequenceEndEvent):
                child, mark.children[len(value)] = self._value(item, (*path, len(value)))
                value.append(child)
        else:
            value = self._mapping(mark, path)
        mark.size += sum(child.size for child in mark.children.values())
        mark.characters += sum(len(str(key)) + child.characters for key, child in mark.children.items())
        mark.height = max((child.height + 1 for child in mark.children.values()), default=0)
        if event.anchor:
            self._anchors[event.anchor] = value, mark
        return value, mark

    def _mapping(self, mark: Mark, path: tuple[str | int, ...]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        own: dict[str, int] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, events.ScalarEvent):
                raise self._error("a key must be a plain name", line)
            key = str(event.value)
            self._refuse_hard_space(key, line)
            following = next(self._events)
            if ":" not in self._text[event.end_mark.index : following.end_mark.index + 1]:
                self._refuse_lone_key(key, line)
            value, child = self._value(following, (*path, key))
            if key == "<<" and not event.style:
                self._merge(values, mark, value, child, line)
                continue
            if key in own:
                raise self._error(f"the key '{key}' is repeated: it is on line {own[key]} too", line, "Remove one.")
            if child.text == "":
                self._refuse_bare_colour(line)
            own[key], values[key] = line, value
            mark.children[key] = replace(child, line=line)
            if path == ("nodes",) and len(values) > MAX_NODES:
                raise self._error(f"there are more than {MAX_NODES} nodes, which is the limit", line)
        return values

    def _merge(self, values: dict[str, Any], mark: Mark, merged: Any, origin: Mark, line: int) -> None:
        for source, where in (
            zip(merged, origin.children.values(), strict=True) if isinstance(merged, list) else [(merged, origin)]
        ):
            if not isinstance(source, dict):
                raise self._error("`<<` takes a mapping, or a list of them", line)
            for key in [key for key in source if key not in values]:
                values[key], mark.children[key] = source[key], where.children[key]

    def _spend(self, mark: Mark, depth: int, line: int) -> None:
        self._count += mark.size
        self._characters += mark.characters
        if self._count > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES} values" if self._count > MAX_VALUES else f"{MAX_CHARACTERS} characters"
            raise self._error(f"with its aliases expanded the file holds more than {limit}, which is the limit", line)
        if depth + mark.height > MAX_NESTING:
            raise self._error(f"values are nested more than {MAX_NESTING} deep, which is the limit", line)

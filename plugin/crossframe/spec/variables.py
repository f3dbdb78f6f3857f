"""Variables: their types, and filling `${name}` in with their values."""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from ..addresses import without_secrets
from ..errors import Location, PipelineError, suggest
from ..limits import MAX_CHARACTERS, MAX_FILE_BYTES, MAX_VALUES
from ..node.params import CommandLineText, FilledText
from . import yaml
from .document import Document, Given
from .keys import Key
from .names import Passed
from .yaml import Mark

_PLACE = re.compile(r"\$(\$?)\{([^{}]*)(\}?)")
_FIELD = re.compile(r"\s*([^.:\s]*)(?:\.(\w*))?\s*(?::(.*))?", re.DOTALL)
_PATH_PARTS = ("name", "stem", "suffix", "parent")
_DATA_KEYS = frozenset({"params", "vars"})
"""Under these, `code` is a name like any other."""
_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", list: "a list", str: "text"}


@dataclasses.dataclass
class Budget:
    """What a pipeline's files may still grow by."""

    values: int = MAX_VALUES
    characters: int = MAX_CHARACTERS

    def spend(self, values: int, characters: int, where: Location) -> None:
        self.values, self.characters = self.values - values, self.characters - characters
        if min(self.values, self.characters) < 0:
            limit = f"{MAX_VALUES} values" if self.values < 0 else f"{MAX_CHARACTERS} characters"
            raise PipelineError(f"variables and sub-graphs add more than {limit}, which is the limit", where=where)


def declared(document: Document) -> Mapping[str, Any]:
    """The file's variables, with their defaults."""
    defaults = document.data.get("vars")
    if not isinstance(defaults, Mapping | None):
        raise PipelineError(
            "`vars:` must map names to their defaults", fix="Write vars: {name: Ann}.", where=document.locate("vars")
        )
    for name, default in (defaults or {}).items():
        if not (isinstance(name, str) and name.isidentifier()):
            cause, fix = f"'{name}' cannot name a variable", "Use letters, digits and _, and begin with a letter."
            raise PipelineError(cause, fix=fix, where=document.locate("vars", name))
        if default is not None and not _is_plain(default):
            cause = f"the default of '{name}' must be text, a number, true or false, or a list of those"
            raise PipelineError(cause, where=document.locate("vars", name))
    return defaults or {}


def unknown_variable(name: str, document: Document, where: Location | None) -> PipelineError:
    known = declared(document)
    fix = suggest(name, known, "variables") if known else "Give it a default at the top of the file: vars: {name: Ann}."
    return PipelineError(f"{document.path or 'the pipeline'} has no variable '{name}'", fix=fix, where=where)


def values_of(document: Document) -> dict[str, Any]:
    """Each variable's value, in the type of its default."""
    defaults = declared(document)
    for name in (name for name in document.given if name not in defaults):
        raise unknown_variable(name, document, document.given[name].where or document.locate("vars"))
    return {name: _value(document, name, default) for name, default in defaults.items()}


def _value(document: Document, name: str, default: Any) -> Any:
    here = document.locate("vars", name)
    given = document.given.get(name) or Given(default, document.folder)
    if given.value is None and default is None:
        fix = f"Give it one, as with --var {name}=..., or a default."
        raise PipelineError(f"the variable '{name}' has no value", fix=fix, where=given.where or here)
    kind = str if default is None else _kind(default)
    try:
        value = given.value if isinstance(given.value, Passed) else _converted(given, kind, default)
    except ValueError:
        fix = f"It has the type of its default, at {here}."
        fix += f" For any number, write that as {default}.0." * (kind is int)
        cause = f"the variable '{name}' must be {_KINDS[kind]}, not {given.value!r:.80}"
        raise PipelineError(cause, fix=fix, where=given.where or here) from None
    return placed(value, given.folder, is_data=given.is_data)


def _kind(value: Any) -> type:
    return next((kind for kind in _KINDS if isinstance(value, kind)), list if isinstance(value, tuple) else str)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | os.PathLike | Passed)


def _converted(given: Given, kind: type, default: Any) -> Any:
    value = given.value.tolist() if hasattr(given.value, "tolist") else given.value
    value = default if value is None else value
    if not _is_plain(value):
        raise ValueError
    if kind is str and _kind(value) is not list:
        return value if isinstance(value, str) else given.spelling or _as_text(value)
    if isinstance(value, str):
        value = _read(value.strip(), kind)
    if kind is bool and value in (0, 1):
        return bool(value)
    if kind in (int, float) and _kind(value) in (int, float) and abs(value) < math.inf and kind(value) == value:
        return kind(value)
    if kind is list and _kind(value) is list and _is_plain(value):
        return list(value)
    raise ValueError


def _read(text: str, kind: type) -> Any:
    if kind is not list:
        return _FLAGS.get(text.lower()) if kind is bool else yaml.guess(text)
    try:
        return yaml.parse(text if text.startswith("[") else f"[{text}]", "")[0]
    except PipelineError:
        raise ValueError from None


def placed(value: Any, folder: Path, *, is_data: bool = False) -> Any:
    """The value with its texts marked, so that none is filled in again, and paths start where they were given."""
    if isinstance(value, list | tuple):
        return [placed(item, folder, is_data=is_data) for item in value]
    if isinstance(value, os.PathLike) or (isinstance(value, str) and not isinstance(value, FilledText)):
        text, start = os.fspath(value), Path.cwd() if isinstance(value, CommandLineText) else folder
        return FilledText.of(text, start, "_" * len(text) if is_data else text)
    if type(value) is dict:
        return {key: placed(item, folder) for key, item in value.items()}
    return value


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _size(value: Any) -> tuple[int, int]:
    """How many values and characters it holds."""
    if isinstance(value, list | dict):
        sizes = [_size(item) for item in (value.values() if isinstance(value, dict) else value)]
        return 1 + sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    return 1, len(value) if isinstance(value, str) else 0


def fill(document: Document, budget: Budget | None = None) -> tuple[Document, dict[str, Any]]:
    """The document with its variables filled in, and their values. A file with no `vars:` stays as it is."""
    variables = values_of(document)
    if "vars" not in document.data:
        return document, variables
    filler, data, marks = _Filler(document, variables, budget or Budget()), dict(document.data), document.marks
    children = dict(marks.children)
    for key in data:
        if key not in ("vars", "tests") and not str(key).startswith("x-"):
            data[key], children[key] = filler.walk(data[key], children.get(key) or Mark(), (key,))
    return dataclasses.replace(document, data=data, marks=dataclasses.replace(marks, children=children)), variables


class _Filler:
    def __init__(self, document: Document, variables: Mapping[str, Any], budget: Budget) -> None:
        self._document, self._variables, self._budget = document, variables, budget

    def walk(self, value: Any, mark: Mark, key: Key) -> tuple[Any, Mark]:
        """What has no variable in it stays the same object."""
        word = str(key[-1]).rpartition(".")[2] if len(key) > 2 and key[2] != "inputs" else ""
        if isinstance(value, str):
            is_code = word == "expr" or (
                word == "code" and _DATA_KEYS.isdisjoint(".".join(map(str, key[2:])).split("."))
            )
            if "${" not in value or isinstance(value, FilledText) or is_code:
                return value, mark
            filled = self._text(value, self._document.locate(*key), in_template=word == "template")
            return filled, dataclasses.replace(mark, text=None if _kind(filled) in (str, list) else _as_text(filled))
        if not isinstance(value, Mapping | list | tuple) or isinstance(value, Passed):
            return value, mark
        items = dict(value if isinstance(value, Mapping) else enumerate(value))
        new = {part: self.walk(item, mark.children.get(part) or Mark(), (*key, part)) for part, item in items.items()}
        if all(new[part][0] is item for part, item in items.items()):
            return value, mark
        items = {part: item for part, (item, _) in new.items()}
        mark = dataclasses.replace(mark, children={part: child for part, (_, child) in new.items()})
        return items if isinstance(value, Mapping) else list(items.values()), mark

    def _text(self, text: str, where: Location, *, in_template: bool) -> Any:
        """A variable that starts a path, as in `${folder}/a.png`, says where that is relative to."""
        folder = Path.cwd() if isinstance(text, CommandLineText) else self._document.folder
        filled, masked, done = "", "", 0
        for match in _PLACE.finditer(text):
            own, done = text[done : match.start()] + match[0][1:] * bool(match[1]), match.end()
            value: Any = "" if match[1] else self._field(match, where)
            self._budget.spend(*_size(value), where)
            if match[0] == text and not (match[1] or in_template):
                return value
            if isinstance(value, Passed):
                fix = f"Give the key {{template: ...}}, with {{{match[2]}}} in its text."
                raise PipelineError(f"'{match[2]}' is animated, so it must stand alone here", fix=fix, where=where)
            piece = _as_text(value).replace("{", "{{").replace("}", "}}") if in_template else _as_text(value)
            is_start = not match.start() and text[done : done + 1] == "/" and piece and piece == value
            folder = value.folder if is_start else folder
            filled, masked = filled + own + piece, masked + own + (value.masked if is_start else "_" * len(piece))
            if len(filled) > MAX_FILE_BYTES:
                raise PipelineError(f"this text grows past {MAX_FILE_BYTES} characters, the limit", where=where)
        return FilledText.of(filled + text[done:], folder, masked + text[done:])

    def _field(self, match: re.Match[str], where: Location) -> Any:
        field = _FIELD.fullmatch(match[2])
        if not (field and field[1] and match[3]):
            fix = "Write ${name}. To work with a value use {expr: name * 2}, and for the text itself $${."
            raise PipelineError(f"{match[0]!r:.60} names no variable", fix=fix, where=where)
        name, part, spec = field.groups()
        if name not in self._variables:
            raise unknown_variable(name, self._document, where)
        value = self._variables[name]
        if part is not None:
            if part not in _PATH_PARTS or not isinstance(value, FilledText):
                fix = suggest(part, _PATH_PARTS, "parts") if part not in _PATH_PARTS else "Only text is a path."
                raise PipelineError(f"'{name}' has no part '{part}'", fix=fix, where=where)
            piece = str(
                getattr(PurePath(without_secrets(value).removesuffix("...") if "://" in value else value), part)
            )
            is_given = part == "parent" and value.masked == value
            folder = value.folder if part == "parent" else self._document.folder
            value = FilledText.of(piece, folder, piece if is_given else "_" * len(piece))
        if spec is None:
            return value
        try:
            if re.search(r"\d{4}", spec):
                raise ValueError("it is too wide")
            piece = format(value, spec)
        except (ValueError, TypeError, OverflowError) as error:
            fix = "Write, for example, ${number:03d} or ${price:.2f}."
            raise PipelineError(f"'{name}' cannot have the format '{spec}': {error}", fix=fix, where=where) from None
        return FilledText.of(piece, self._document.folder, "_" * len(piece))

"""`Document`: a pipeline file's values, with overrides, and the place of each in the file."""

from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from ..errors import CrossframeWarning, Location, PipelineError, UsageError, missing, suggest
from ..limits import MAX_FILE_BYTES
from ..node.params import CommandLineText, Folder
from ..node.registry import type_with
from . import yaml
from .keys import Key, replaced
from .validation import validate
from .yaml import Mark

M = TypeVar("M", bound=BaseModel)


class Given(NamedTuple):
    """A value for a variable, before it has the variable's type."""

    value: Any
    folder: Path
    """The folder in which the value starts, if it is a relative path."""
    where: Location | None = None
    spelling: str | None = None
    is_data: bool = False
    """The value comes from a table, and so may not choose an output's folder."""


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    path: Path | None
    """None for a pipeline given as a dict."""
    marks: Mark
    folder: Path = dataclasses.field(default_factory=Path.cwd)
    """Where relative paths start."""
    overridden: frozenset[Key] = frozenset()
    """The keys that the caller has set."""
    given: Mapping[str, Given] = dataclasses.field(default_factory=dict)
    """Values for its variables."""
    within: Location | None = None
    """For a sub-graph: where it is included."""
    left_out: frozenset[str] = frozenset()
    """Nodes to do without, as an editor does with broken ones. Whatever reads them must be among them."""
    included: dict[Path, Document] = dataclasses.field(default_factory=dict, compare=False)
    """The sub-graphs' files that have been read. All copies share it, so they see each file as it first was."""

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Mapping[str, Any]) -> Document:
        if isinstance(source, Mapping):
            return cls(dict(source), None, Mark())
        if not isinstance(source, str | os.PathLike) or "\n" in str(source):
            raise UsageError(f"expected the path of a pipeline file, or a dict, not {source!r:.60}")
        path = Path(os.path.expanduser(source))
        where = Location(str(path))
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise PipelineError(f"a pipeline file may have at most {MAX_FILE_BYTES} bytes", where=where)
            data, marks = yaml.parse(content.decode("utf-8-sig"), str(path))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise PipelineError(missing(path)) from None
        except OSError as error:
            raise PipelineError(f"cannot be read: {error.strerror}", where=where) from None
        except UnicodeDecodeError:
            raise PipelineError("this is not UTF-8 text", fix="Save the file as UTF-8.", where=where) from None
        if not isinstance(data, dict):
            cause = "the file is empty" if data is None else "this is no pipeline file"
            raise PipelineError(cause, fix="A pipeline is a mapping with a `nodes:` key.", where=where)
        return cls(data, path, marks, path.absolute().parent)

    def include(self, path: Path, where: Location) -> Document:
        """The file of a sub-graph that stands at `where`."""
        if path not in self.included:
            is_below = path.is_relative_to(self.folder)
            short = self.path.parent / path.relative_to(self.folder) if self.path and is_below else path
            try:
                self.included[path] = dataclasses.replace(Document.load(path), path=short)
            except PipelineError as error:
                error.where = Location(str(short), error.where.line if error.where else None, where)
                raise
        return dataclasses.replace(self.included[path], within=where)

    def with_variables(self, values: Mapping[str, Any]) -> Document:
        """A copy with these values for its variables. Paths among them start in the working directory."""
        if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
            raise UsageError(f"`vars` cannot be {values!r:.60}", fix='Give a dict such as {"name": "Ann"}.')
        given = {name: it if isinstance(it, Given) else Given(it, Path.cwd()) for name, it in values.items()}
        return dataclasses.replace(self, given={**self.given, **given}) if given else self

    def given_at(self, value: Any, *key: str) -> Given:
        """A value for a variable that this file gives under `key`."""
        return Given(value, self.folder, self.locate(*key), self.spelling(*key))

    def override(self, values: Mapping[str, Any], *, from_file: bool = False) -> Document:
        """A copy with `{"clip.path": ..., "size": ...}` applied.

        Paths among the values are relative to the working directory, unless they came `from_file`.
        """
        if not isinstance(values, Mapping) or not all(isinstance(dotted, str) for dotted in values):
            raise UsageError(f"`set` cannot be {values!r:.60}", fix='Give a dict such as {"clip.path": "a.mp4"}.')
        document = self
        for dotted, value in values.items():
            mark = Mark()
            if isinstance(value, UnparsedValue):
                value, mark = value.read(f"--set {dotted}")
            value = value if from_file else _as_command_line(value)
            document = document.with_value(dotted, value, mark, by_caller=not from_file)
        return document

    def with_value(self, dotted: str, value: Any, mark: Mark, *, by_caller: bool = False) -> Document:
        key: Key = tuple(dotted.split("."))
        nodes = self.data.get("nodes")
        nodes = nodes if isinstance(nodes, Mapping) else {}
        if key[0] not in nodes and type_with("is_subgraph", nodes.get(str(key[0]).partition("/")[0])):
            key = (*str(key[0]).split("/", 1), *key[1:])
        if len(key) > 1 and key[0] in nodes:
            key = ("nodes", *key)
        elif key[0] in nodes and isinstance(value, Mapping) and key[0] not in ("nodes", "tests"):
            raise PipelineError(
                f"cannot set the whole node '{dotted}'", fix=f"Name each key: {dotted}.{next(iter(value), 'KEY')}."
            )
        elif key[0] == "vars" and len(key) == 2:
            return self.with_variables({str(key[1]): Given(value, self.folder, mark.flag, mark.text)})
        elif dotted.startswith("x-"):
            cause = f"setting {dotted} changes nothing: `x-` keys are ignored, and aliases keep the file's value"
            warnings.warn(f"{cause}. Set each node's own key, as in NODE.KEY.", CrossframeWarning, stacklevel=1)
            return self
        elif len(key) > 1 and key[0] not in ("nodes", "tests"):
            fix = suggest(str(key[0]), nodes, "nodes")
            raise PipelineError(f"cannot set {dotted}: there is no node '{key[0]}'", fix=fix, where=self.within)
        is_deep = key[0] == "nodes" and len(key) > 3 and key[2] not in ("vars", "inputs", "set")
        if is_deep and type_with("is_subgraph", nodes.get(key[1])):
            key = (*key[:2], "set", ".".join(map(str, key[2:])))
        try:
            data = replaced(self.data, key, value)
        except (TypeError, ValueError, IndexError):
            raise PipelineError(f"cannot set {dotted}: the file has no such mapping or list item") from None
        overridden = self.overridden | {key} if by_caller else self.overridden
        return dataclasses.replace(self, data=data, marks=_remarked(self.marks, key, mark), overridden=overridden)

    def _marks_along(self, key: Sequence[str | int]) -> list[Mark]:
        found = [self.marks]
        for part in key:
            if part not in found[-1].children:
                break
            found.append(found[-1].children[part])
        return found

    def locate(self, *key: str | int, text: bool = False) -> Location:
        """Where a key is, or else the nearest that holds it. With `text`, where its value's first line is."""
        marks = self._marks_along(key)
        if not text and (flag := next((mark.flag for mark in reversed(marks) if mark.flag), None)):
            return flag
        line = next((mark.line for mark in reversed(marks) if mark.line), None)
        if text and not marks[-1].text_line:
            return Location(f"<{'.'.join(map(str, key))}>", 1)
        return Location(str(self.path or "<pipeline>"), marks[-1].text_line if text else line, self.within)

    def mark(self, *key: str | int) -> Mark:
        marks = self._marks_along(key)
        return marks[-1] if len(marks) == len(key) + 1 else Mark()

    def spelling(self, *key: str | int) -> str | None:
        """A plain scalar as it was typed."""
        return self.mark(*key).text

    def spellings(self, *key: str | int) -> Any:
        """How every scalar under a key was typed, for comparing: a node may take 1.10 as text."""
        marks = self._marks_along(key)
        return _spellings(marks[-1]) if len(marks) == len(key) + 1 else None

    def check(
        self, model: type[M], values: Any, *key: str | int, folder: Folder | None = None, also: Sequence[str] = ()
    ) -> M:
        """Validate the values under `key`. `also` names other keys that would be valid there."""
        return validate(model, values, self, key, folder or Folder(self.folder), also)


class UnparsedValue(str):
    """An override as typed after `--set`, to be read as YAML would read it."""

    def read(self, flag: str) -> tuple[Any, Mark]:
        """Parse only what is wholly in brackets or quotes, so that `#ff0000` and `[draft] a.mp4` are plain text."""
        if len(self) > 1 and self[0] + self[-1] in ("[]", "{}", "''", '""'):
            return yaml.parse(self, flag)[0], Mark(flag=Location(flag))
        return yaml.guess(str(self)), Mark(text=CommandLineText(self), flag=Location(flag))


def _spellings(mark: Mark) -> Any:
    return mark.text, {key: _spellings(child) for key, child in mark.children.items()}


def _remarked(mark: Mark, key: Key, new: Mark) -> Mark:
    if not key:
        return new
    return dataclasses.replace(
        mark, children={**mark.children, key[0]: _remarked(mark.children.get(key[0], Mark()), key[1:], new)}
    )


def _as_command_line(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_command_line(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_command_line(item) for item in value]
    return CommandLineText(os.fspath(value)) if isinstance(value, str | os.PathLike) else value

"""`Files`: those that the page may read and write, and the history of their changes."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from crossframe.errors import printable
from crossframe.limits import MAX_FILE_BYTES
from crossframe.node.files import stamp
from crossframe.plan.files import real_path
from crossframe.preview.folders import walk_nearest_first

from ..messages import Refusal
from .lines import as_text

_MOST_KEPT = 256 << 20
"""Bytes of history."""
_MOST_LISTED = 2000
_UNLISTED = ".", "__", "node_modules"
"""How the names of the folders that are left out of the listing begin."""
_LOOKS_AT_EMPTY = 10
"""An editor that saves may empty or move a file first, so that counts only once it has been seen this often."""
Contents = Mapping[Path, bytes | None]
"""None for a file that is not there."""


class Change(NamedTuple):
    label: str
    before: Contents
    after: Contents

    @property
    def size(self) -> int:
        return sum(len(content or b"") for contents in (self.before, self.after) for content in contents.values())


class Files:
    """The pipeline's folder, and the files that it has `named`. All paths are real ones."""

    def __init__(self, pipeline: Path) -> None:
        self.folder, self.pipeline = real_path(pipeline.absolute().parent), real_path(pipeline)
        self.named: set[Path] = set()
        self.written: set[Path] = set()
        """The outputs of renders."""
        self.known: dict[Path, bytes | None] = {}
        """The texts that have been opened, as they were last seen."""
        self.done: list[Change] = []
        self.undone: list[Change] = []
        self._stamps: dict[Path, object] = {}
        self._seen_empty = Counter[Path]()

    def name_of(self, path: str | Path) -> str:
        """What the page calls a file."""
        real = real_path(self.folder / path)
        return real.relative_to(self.folder).as_posix() if real.is_relative_to(self.folder) else str(real)

    def find(self, name: str) -> Path:
        path = real_path(self.folder / name) if "\0" not in name else None
        if not (path and (path.is_relative_to(self.folder) or path in {self.pipeline, *self.named, *self.written})):
            raise Refusal(f"{printable(name)} is outside the pipeline's folder, and the pipeline does not name it.")
        return path

    def listing(self) -> list[str]:
        """The folder's files that are not hidden, nearest first."""
        found: list[str] = []
        folders = 1
        for folder, inner, names in walk_nearest_first(self.folder, lambda name: name.startswith(_UNLISTED)):
            found += sorted((folder / name).relative_to(self.folder).as_posix() for name in names if name[0] != ".")
            folders += len(inner)
            if max(len(found), folders) > _MOST_LISTED:
                break
        return found[:_MOST_LISTED]

    def text(self, path: Path) -> str | None:
        """It is followed from now on."""
        if path not in self.known:
            self._stamps[path] = stamp(path)
            self.known[path] = _read_text(path)
        return None if (content := self.known[path]) is None else as_text(content)

    def look(self) -> list[Path]:
        """The files that something else has changed. That goes into the history too, so an undo cannot lose it."""
        before, after = dict(self.known), dict(self._changed())
        if after:
            label = f"the change to {', '.join(map(self.name_of, after))} from outside"
            self.note(Change(label, {path: before[path] for path in after}, after))
        mended = [path for path, saved in self._stamps.items() if path not in self.known and stamp(path) != saved]
        for path in mended:  # it could not be read before
            with contextlib.suppress(Refusal):
                self.text(path)
        return [*after, *mended]

    def _changed(self) -> Iterator[tuple[Path, bytes | None]]:
        for path, known in self.known.items():
            if (saved := stamp(path)) != self._stamps[path]:
                try:
                    content = _read_text(path)
                except Refusal:
                    continue
                self._seen_empty[path] = 0 if content else self._seen_empty[path] + 1
                if known and 0 < self._seen_empty[path] < _LOOKS_AT_EMPTY:
                    continue
                self._stamps[path], self._seen_empty[path] = saved, 0
                if content != known:
                    yield path, content

    def change(self, label: str, contents: Contents) -> None:
        before = {path: self.known.get(path) for path in contents}
        if changed := {path: content for path, content in contents.items() if content != before[path]}:
            change = Change(label, {path: before[path] for path in changed}, changed)
            self._put(change.before, change.after)
            self.note(change)

    def note(self, change: Change) -> None:
        """Add a change that has been made."""
        self.known |= {path: content for path, content in change.after.items() if path in self.known}
        self.done.append(change)
        self.undone.clear()
        while len(self.done) > 1 and sum(each.size for each in self.done) > _MOST_KEPT:
            del self.done[0]

    def undo(self) -> None:
        if self.done:
            self._step(self.done, self.undone, self.done[-1].after, self.done[-1].before)

    def redo(self) -> None:
        if self.undone:
            self._step(self.undone, self.done, self.undone[-1].before, self.undone[-1].after)

    def _step(self, source: list[Change], target: list[Change], expected: Contents, contents: Contents) -> None:
        """Baselines are not followed. A step whose files have changed since is dropped, or it would block the rest."""
        if any(path not in self.known and read(path) != content for path, content in expected.items()):
            raise Refusal(f"Skipped {source.pop().label}: its files have changed since.")
        self._put(expected, contents)
        target.append(source.pop())

    def _put(self, expected: Contents, contents: Contents) -> None:
        """All files are written beside their places before the first is moved there. The pipeline comes last."""
        staged: dict[Path, Path] = {}
        path = self.pipeline
        try:
            for path, content in contents.items():
                if real_path(path) != path or read(path) != expected[path]:
                    raise Refusal(f"{self.name_of(path)} has changed meanwhile, so it is left as it is.")
                if path.exists() and not os.access(path, os.W_OK):
                    raise Refusal(f"{self.name_of(path)} is read-only.")
                if content is not None:
                    staged[path] = path.with_name(f".crossframe-{secrets.token_hex(6)}")
                    _write(staged[path], content, like=path)
            for path in sorted(contents, key=lambda each: each == self.pipeline):
                os.replace(staged[path], path) if path in staged else path.unlink(missing_ok=True)
                if path in self.known:
                    self.known[path] = contents[path]
        except OSError as error:
            raise Refusal(f"Cannot save {self.name_of(path)}: {error.strerror}.") from None
        finally:
            for spare in filter(os.path.exists, staged.values()):
                spare.unlink()


def read(path: Path) -> bytes | None:
    return path.read_bytes() if os.path.isfile(path) else None


def _read_text(path: Path) -> bytes | None:
    try:
        if os.path.exists(path) and (not path.is_file() or path.stat().st_size > MAX_FILE_BYTES):
            raise Refusal(f"{path.name} is no file of at most {MAX_FILE_BYTES} bytes, which is the limit.")
        content = read(path)
    except OSError as error:
        raise Refusal(f"Cannot read {path.name}: {error.strerror}.") from None
    if content and b"\0" in content:
        raise Refusal(f"{path.name} is not UTF-8 text. If it is UTF-16, save it as UTF-8.")
    return content


def _write(path: Path, content: bytes, like: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        if like.exists():
            shutil.copymode(like, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())

"""`Watch`: noticing saved files. It watches their folders, because many editors save by renaming."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from ..errors import printable
from ..node.files import stamp
from .folders import walk_nearest_first

_MOST_FOLDERS = 200
_MOST_POLLED = 500
CLOCK_STEP = 10_000_000
"""Nanoseconds by which a file's time may lag behind the clock."""


class Watch:
    def __init__(self) -> None:
        self._files: set[str] = set()
        self._above: set[str] = set()
        """The folders and links on the way to the files. Replacing one changes what the files are."""
        self._below: Path | None = None
        self._folders: list[str] = []
        self._events: Generator[set[Any], None, None] | None = None
        self._changed, self._asked_at = False, 0
        self._polled: list[str] = []
        """The files that watchfiles cannot follow, because their folder's name is not UTF-8."""
        self._stamps: dict[str, object] = {}

    def follow(self, paths: Iterable[Path], read_since: int, below: Path | None = None) -> None:
        """Watch these files and no others, and whatever is not hidden `below` a folder.

        A file that is new here and was saved after `read_since`, by `time.time_ns`, counts as changed.
        """
        paths = list(paths)
        files = {*map(_entry, paths), *map(os.path.realpath, paths)}
        parents = {parent for path in [*paths, *map(Path, files)] for parent in path.parents}
        above = set(map(_entry, parents))
        below = below and below.resolve()
        near = itertools.islice(_folders(below) if below else (), _MOST_FOLDERS)
        folders = list({*map(os.path.dirname, files | above), *near})
        events = _events(folders)
        early = next(events)  # which starts it
        self._below = None  # the user's own code may just have written there
        self._changed |= self._ask() or any(saved_since(file, read_since) for file in files - self._files)
        self.close()
        self._files, self._above, self._below, self._folders, self._events = files, above, below, folders, events
        self._changed |= self._matter(early)
        self._polled = [file for file in files if not _is_watchable(os.path.dirname(file))]
        self._stamps = self._poll()

    def _poll(self) -> dict[str, object]:
        folders = _folders(self._below) if self._below and not _is_watchable(str(self._below)) else ()
        near = (str(path) for folder in folders for path in Path(folder).glob("*") if not _is_hidden(path.name))
        return {path: stamp(Path(path)) for path in (*self._polled, *itertools.islice(near, _MOST_POLLED))}

    def _ask(self) -> bool:
        """Whether a file has changed since the last call."""
        since, self._asked_at = self._asked_at, time.time_ns()
        before, self._stamps = self._stamps, self._poll()
        differ = [path for path, saved in self._stamps.items() if before.get(path) != saved]
        try:
            return self._matter(next(self._events, ()) if self._events else ()) or bool(differ)
        except WatchfilesRustInternalError:  # it ends at a file name that is not UTF-8, and loses the other events
            self._events = _events(self._folders)
            return self._ask() or bool(differ) or any(saved_since(file, since - CLOCK_STEP) for file in self._files)

    def _matter(self, events: Iterable[tuple[Any, str]]) -> bool:
        return any(
            path in self._files
            or (path in self._above and change != watchfiles.Change.modified)
            or (self._below and Path(path).is_relative_to(self._below) and not _is_hidden(Path(path).name))
            for change, path in events
        )

    def saved(self) -> bool:
        """Whether a file has changed, once a call finds them all at rest: one may be half written before that."""
        if self._ask():
            self._changed = True
            return False
        changed, self._changed = self._changed, False
        return changed

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None


def saved_since(path: str | Path, when: int) -> bool:
    """Whether a file was written at or after a time by `time.time_ns`."""
    try:
        return os.stat(path).st_mtime_ns >= when
    except OSError:
        return False


def _entry(path: Path) -> str:
    """The real place of a path's last name, which may be a link."""
    return os.path.join(os.path.realpath(path.parent), path.name)


def _events(folders: Iterable[str]) -> Generator[set[Any], None, None]:
    """Watch folders. Each step gives the changes since the last, within a few milliseconds."""
    yield from watchfiles.watch(
        *(folder for folder in folders if os.path.isdir(folder) and _is_watchable(folder)),
        watch_filter=None,
        recursive=False,
        debounce=5,
        step=1,
        rust_timeout=1,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def _is_watchable(folder: str) -> bool:
    return printable(folder) == folder


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__pycache__"))


def _folders(top: Path) -> Iterator[str]:
    """A folder and those below it that are not hidden, nearest first."""
    return (str(folder) for folder, _, _ in walk_nearest_first(top, _is_hidden))

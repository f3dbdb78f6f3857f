"""`Watch`: noticing saved files. It watches their folders, because many editors save by renaming."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import watchfiles

_MOST_FOLDERS = 200


class Watch:
    def __init__(self) -> None:
        self._files: set[str] = set()
        self._below: Path | None = None
        self._events: Generator[set[Any], None, None] | None = None
        self._changed = False

    def follow(self, paths: Iterable[Path], read_since: int, below: Path | None = None) -> None:
        """Watch these files and no others, and whatever is not hidden `below` a folder.

        A file that is new here and was saved after `read_since`, by `time.time_ns`, counts as changed.
        """
        paths = list(paths)
        links = {os.path.join(os.path.realpath(path.parent), path.name) for path in paths}
        files = links | set(map(os.path.realpath, paths))
        below = below and below.resolve()
        folders = {*map(os.path.dirname, files), *itertools.islice(_folders(below) if below else (), _MOST_FOLDERS)}
        events = _events(list(filter(os.path.isdir, folders)))
        early = next(events)  # which starts it
        self._below = None  # the user's own code may just have written there
        self._changed |= self._matter(next(self._events, ()) if self._events else ())
        for file in files - self._files:
            with contextlib.suppress(OSError):
                self._changed |= os.stat(file).st_mtime_ns >= read_since
        self.close()
        self._files, self._below, self._events = files, below, events
        self._changed |= self._matter(early)

    def _matter(self, events: Iterable[tuple[Any, str]]) -> bool:
        return any(path in self._files or (self._below and not _is_hidden(Path(path).name)) for _, path in events)

    def saved(self) -> bool:
        """Whether a file has changed, once a call finds them all at rest: one may be half written before that."""
        if self._events and self._matter(next(self._events, ())):
            self._changed = True
            return False
        changed, self._changed = self._changed, False
        return changed

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None


def _events(folders: list[str]) -> Generator[set[Any], None, None]:
    """Watch folders. Each step gives the changes since the last, within a few milliseconds."""
    while not folders:
        yield set()
    yield from watchfiles.watch(
        *folders,
        watch_filter=None,
        recursive=False,
        debounce=5,
        step=1,
        rust_timeout=1,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__pycache__"))


def _folders(top: Path) -> Iterator[str]:
    """A folder and those below it that are not hidden, nearest first."""
    found = [str(top)]
    for folder in found:
        yield folder
        inner = next(os.walk(folder), ("", [], []))[1]
        paths = (os.path.join(folder, name) for name in inner if not _is_hidden(name))
        found += itertools.filterfalse(os.path.islink, paths)

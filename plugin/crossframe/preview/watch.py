"""Noticing saved files, by polling: that works on every file system, and with editors that save by renaming."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

Stamp = tuple[int, int, int] | None
_MAX_NEARBY = 1000
_LIBRARIES = {"site-packages", "dist-packages"}


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Watch:
    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._changed: set[Path] = set()

    def follow(self, paths: Iterable[Path], read_since: int, also: Iterable[Path] = ()) -> None:
        """Watch these and no others. A new one saved after `read_since`, by `time.time_ns`, counts as changed.

        Those in `also` are taken as they are now, since the user's own code may just have written them.
        """
        known, self._stamps = self._stamps, {path: _stamp(path) for path in also}
        for path in paths:
            stamp = self._stamps[path] = known[path] if path in known else _stamp(path)
            if path not in known and stamp and stamp[0] >= read_since:
                self._changed.add(path)

    def saved(self) -> set[Path]:
        """The files that have changed, once a poll finds them all at rest: one may be half written before that."""
        stamps = {path: _stamp(path) for path in self._stamps}
        moving = {path for path, stamp in stamps.items() if stamp != self._stamps[path]}
        self._stamps = stamps
        if moving:
            self._changed |= moving
            return set()
        changed, self._changed = self._changed, set()
        return changed


def nearby(folder: Path) -> list[Path]:
    """What is in a folder and below it, nearest first and up to a limit, without what is hidden."""
    found, folders = [folder], [folder]
    for each in folders:
        with contextlib.suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                if len(found) == _MAX_NEARBY:
                    return found
                if not entry.name.startswith((".", "__pycache__")):
                    found.append(Path(entry.path))
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(found[-1])
    return found


class UsersModules:
    """The Python modules imported from now on that are neither installed libraries nor ours."""

    def __init__(self) -> None:
        self._before = set(sys.modules)
        self._standard = sysconfig.get_path("stdlib")

    def files(self) -> dict[str, Path]:
        found = {}
        for name in sys.modules.keys() - self._before:
            file = getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None)
            if file and file.endswith(".py") and name.partition(".")[0] not in ("crossframe", "crossframe_nodes"):
                path = Path(file)
                if _LIBRARIES.isdisjoint(path.parts) and not path.is_relative_to(self._standard):
                    found[name] = path
        return found

    def forget(self) -> None:
        """The next import runs them anew. All go together, since each may hold names from another."""
        for name in self.files():
            del sys.modules[name]

    def notice(self, saved: set[Path]) -> None:
        """See to it that the next import of any of these files finds what it now holds."""
        for path in saved:
            if path.suffix == ".py":
                # Python takes cached code for current if the file's size and its time, in whole seconds, are the same.
                with contextlib.suppress(OSError):
                    os.remove(importlib.util.cache_from_source(str(path)))
        if not saved.isdisjoint(self.files().values()):
            self.forget()

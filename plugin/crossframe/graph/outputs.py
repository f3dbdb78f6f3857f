"""Output files, kept out of sight until the whole render has succeeded."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import sys
import tempfile
import threading
import zlib
from dataclasses import dataclass
from pathlib import Path

from ..errors import NodeError

_MOST_LOCKS = 64
"""Each takes a file descriptor, and a node may write into any number of folders."""


@dataclass(frozen=True)
class Part:
    """What one range of a split render wrote of one output file."""

    path: Path
    frames: range


def why_unwritable(path: Path) -> str | None:
    """What can be known, without making anything, against writing a file there."""
    if os.path.isdir(path):
        return "it is a folder"
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    return None if os.access(nearest, os.W_OK | os.X_OK) else f"the folder {nearest} is read-only"


class Outputs:
    """Files are written into a hidden folder beside their place, so that the final move is an atomic rename."""

    def __init__(self) -> None:
        self._staged: dict[Path, Path] = {}
        self._made: list[Path] = []
        self._held: list[int] = []
        self._lock = threading.Lock()

    def stage(self, path: Path) -> Path:
        """A path with the same file name to write to. Safe from any thread."""
        path = Path(os.path.realpath(path))
        folder = path.parent
        if path.is_dir():
            raise NodeError(f"cannot write {path}: it is a folder")
        if path.exists() and not path.is_file():
            return path  # a device or a named pipe cannot be replaced
        with self._lock:
            if folder not in self._staged:
                try:
                    self._made += [parent for parent in reversed((folder, *folder.parents)) if not parent.exists()]
                    folder.mkdir(parents=True, exist_ok=True)
                    self._staged[folder] = self._hidden_in(folder)
                except OSError as error:
                    raise NodeError(f"cannot write {path}: {error.strerror}") from None
        return self._staged[folder] / path.name

    def _hidden_in(self, folder: Path) -> Path:
        """A new folder, locked while this process lives. One with files and no lock was left by a killed render."""
        if sys.platform == "win32" or len(self._held) == _MOST_LOCKS:
            return Path(tempfile.mkdtemp(prefix=".crossframe-", dir=folder))
        # On a shared file system, another machine's locks may not be seen.
        prefix = f".crossframe-{zlib.crc32(platform.node().encode()):08x}-"
        for other in folder.glob(f"{prefix}*"):
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                stack.callback(os.close, descriptor := os.open(other, os.O_RDONLY))
                _lock(descriptor, wait=False)
                if os.listdir(other):  # an empty one may be about to be locked
                    shutil.rmtree(other)
        hidden = Path(tempfile.mkdtemp(prefix=prefix, dir=folder))
        self._held.append(os.open(hidden, os.O_RDONLY))
        with contextlib.suppress(OSError):  # where there are no locks, nobody gets one to clear it either
            _lock(self._held[-1], wait=True)
        return hidden

    def commit(self) -> None:
        for folder, staged in self._staged.items():
            for name in os.listdir(staged):
                try:
                    os.replace(staged / name, folder / name)
                except OSError as error:
                    raise NodeError(f"cannot write {folder / name}: {error.strerror}") from None
        self._made.clear()

    def close(self) -> None:
        """Remove whatever was not committed, and the folders that were made for it."""
        for staged in self._staged.values():
            shutil.rmtree(staged, ignore_errors=True)
        while self._held:
            os.close(self._held.pop())
        for folder in reversed(self._made):
            with contextlib.suppress(OSError):
                folder.rmdir()
        self._staged.clear()
        self._made.clear()


def _lock(descriptor: int, *, wait: bool) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

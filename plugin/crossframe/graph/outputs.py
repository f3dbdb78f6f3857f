"""Output files, kept out of sight until the whole render has succeeded."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from ..errors import NodeError


@dataclass(frozen=True)
class Part:
    """What one range of a split render wrote of one output file."""

    path: Path
    frames: range


class Outputs:
    """Files are written into a hidden folder beside their place, so that the final move is an atomic rename."""

    def __init__(self) -> None:
        self._staged: dict[Path, Path] = {}
        self._made: list[Path] = []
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
                    self._staged[folder] = Path(tempfile.mkdtemp(prefix=".crossframe-", dir=folder))
                except OSError as error:
                    raise NodeError(f"cannot write {path}: {error.strerror}") from None
        return self._staged[folder] / path.name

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
        for folder in reversed(self._made):
            with contextlib.suppress(OSError):
                folder.rmdir()
        self._staged.clear()
        self._made.clear()

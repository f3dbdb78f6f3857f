"""The files that a node reads and writes, as the node sees them."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

PIPE = Path("-")


def stamp(path: Path) -> tuple[int, ...] | None:
    """What differs once a file has been saved. The first number is when it was."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@dataclass(frozen=True)
class Part:
    """What one range of a split render wrote of one output file, as a node's `join` gets it."""

    path: Path
    frames: range


class OutputPath(NamedTuple):
    """An output that a node has declared: a real path, a pattern, or `-`."""

    path: Path
    matches: Callable[[Path], bool] | None = None
    """For a pattern: whether a real path fits it."""

    def covers(self, file: Path) -> bool:
        return self.matches(file) if self.matches else file == self.path

    @property
    def is_pipe(self) -> bool:
        """Standard output, a named pipe or a device: what cannot be replaced, and may make a writer wait for ever."""
        return self.path == PIPE or (self.path.exists() and not self.path.is_file() and not self.path.is_dir())


class OutputFiles(Protocol):
    @property
    def is_part(self) -> bool: ...

    def stage(self, path: Path, node: str = "") -> Path:
        """Where the node writes what should become `path`."""

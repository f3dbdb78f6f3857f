"""What every reader and writer checks, and how a library's failure becomes one of our errors."""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import CrossframeError, NodeError, PipelineError, missing, printable
from ..limits import MAX_FRAME_SIDE

PathLike = str | os.PathLike[str]
PIPE = Path("-")


def unreadable(path: Path, cause: str, fix: str | None = None) -> PipelineError:
    return PipelineError(f"cannot read {'standard input' if path == PIPE else path}: {cause}", fix=fix)


def unwritable(path: Path, cause: str, fix: str | None = None) -> NodeError:
    return NodeError(f"cannot write {'standard output' if path == PIPE else path.name}: {cause}", fix=fix)


def require_content(path: Path) -> None:
    if not os.path.isfile(path):
        raise PipelineError(missing(path))
    if not os.access(path, os.R_OK):
        raise unreadable(path, "permission denied")
    if not path.stat().st_size:
        raise unreadable(path, "the file is empty")


def require_size(path: Path, width: int, height: int, *, fix: str | None = None) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise unreadable(path, f"it is {width}x{height}, and each side must be from 1 to {MAX_FRAME_SIDE} pixels", fix)


def utf8_path(path: PathLike) -> str:
    """A path for a library that takes only UTF-8 text.

    A path that is not UTF-8 is reached through a temporary link, which lasts until the process ends.
    """
    text = os.fspath(path)
    if printable(text) == text:
        return text
    folder, name = os.path.split(os.path.abspath(text))
    if printable(name) == name:  # the files beside it can then be found too
        return os.path.join(_link_to(folder), name)
    return _link_to(os.path.join(folder, name))


_link_folders: list[tempfile.TemporaryDirectory[str]] = []


@functools.cache
def _link_to(path: str) -> str:
    _link_folders.append(folder := tempfile.TemporaryDirectory(prefix="crossframe-"))
    link = os.path.join(folder.name, os.path.basename(path).encode(errors="replace").decode())
    os.symlink(path, link)
    return link


def cpu_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def image_threads() -> int:
    """How many image files to work on at once."""
    return min(cpu_count(), 16)


@contextlib.contextmanager
def failing_as(error: type[CrossframeError], path: Path) -> Iterator[None]:
    """Turn a failure of FFmpeg or of the system into `unreadable` for a PipelineError, or else `unwritable`."""
    try:
        yield
    except Exception as failure:
        if not hasattr(failure, "strerror"):  # PyAV's errors have it too, and images need not import PyAV
            raise
        report = unreadable if error is PipelineError else unwritable
        raise report(path, failure.strerror or str(failure)) from None

"""Output files, kept out of their place until the whole render has succeeded."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import shutil
import sys
import tempfile
import threading
import time
import warnings
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from ..errors import CrossframeWarning, NodeError, why_no_path
from ..plan.files import destroys_input, real_path, written_twice
from ..plan.plan import Plan
from ..signals import uninterrupted

_MOST_LOCKS = 64
"""Each takes a file descriptor, and a node may write into any number of folders."""


class Outputs:
    """Files are written into a hidden folder beside their place, so that the final move is an atomic rename.

    A live run's files cannot be made again, so their folder is in plain sight, and is never cleared away.
    For one part of a split render, `in_part` says instead where a node writes its share of a real path.
    """

    def __init__(self, in_part: Callable[[str, Path], Path] | None = None) -> None:
        self.is_part = in_part is not None
        self._in_part = in_part
        self._is_recording = False
        self._readers: dict[Path, str] = {}
        self._named_by: dict[Path, str] = {}
        self._writers: dict[Path, str] = {}
        self._staged: dict[Path, Path] = {}
        self._real_folder = functools.lru_cache(real_path)
        self._made: list[Path] = []
        self._held: list[int] = []
        self._lock = threading.Lock()

    def declare(self, plan: Plan) -> None:
        """Protect a plan's inputs, and claim its outputs. A file that one node names is protected from the others."""
        self._is_recording |= bool(plan.live)
        self.protect(plan.inputs)
        for node in plan.whole:
            named = {real_path(path) for path in node.description.paths if os.path.isfile(path)}
            self._named_by |= dict.fromkeys(named, node.name.partition(".")[0])
        for node in plan.graph:
            for path, matches in node.description.files_written:
                if not matches:
                    with node.spec.blame("path"):
                        self._claim(path, node.name)

    def protect(self, inputs: Mapping[Path, str]) -> None:
        """Refuse to replace these files from now on. `inputs` maps each real path to the name of its reader."""
        with self._lock:
            self._readers |= inputs
            for path in self._writers.keys() & inputs.keys():
                error = destroys_input(path, inputs[path])
                error.node = self._writers[path]
                raise error

    @property
    def written(self) -> list[Path]:
        """Every file that a node has claimed, but not the patterns."""
        return list(self._writers)

    def _claim(self, path: Path, node: str) -> None:
        if path in self._readers:
            raise destroys_input(path, self._readers[path])
        if node and self._named_by.get(path, node.partition(".")[0]) != node.partition(".")[0]:
            raise destroys_input(path, self._named_by[path])
        if node and self._writers.setdefault(path, node) != node:
            raise written_twice(path, self._writers[path])

    def stage(self, path: Path, node: str = "") -> Path:
        """A path with the same file name to write to. Safe from any thread."""
        if os.path.lexists(path):
            path = real_path(path)
            folder = path.parent
            if path.is_dir():
                raise NodeError(f"cannot write {path}: it is a folder")
            if path.exists() and not path.is_file():
                return path  # a device or a named pipe cannot be replaced
        else:  # a fast writer's threads would spend most of their time on resolving the same folder
            folder = self._real_folder(os.path.dirname(path))
            path = folder / path.name
            if cause := why_no_path(path):
                raise NodeError(f"cannot write {path}: {cause}")
        with self._lock:
            self._claim(path, node)
            if self._in_part:
                return self._in_part(node, path)
            if folder not in self._staged:
                try:
                    self._made += [parent for parent in reversed((folder, *folder.parents)) if not parent.exists()]
                    folder.mkdir(parents=True, exist_ok=True)
                    self._staged[folder] = (_recording_in if self._is_recording else self._hidden_in)(folder)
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
        """Move every file into place, or none. Ctrl-C waits until that is done."""
        with uninterrupted(), contextlib.ExitStack() as undo:
            for folder, staged in self._staged.items():
                names, earlier = sorted(os.listdir(staged)), Path(tempfile.mkdtemp(dir=staged))
                for name in names:
                    try:
                        undo.callback(_replace(staged / name, folder / name, earlier / name))
                    except OSError as error:
                        raise NodeError(f"cannot write {folder / name}: {error.strerror}") from None
            undo.pop_all()
            self._made.clear()
            self._is_recording = False
            self.close()

    def close(self) -> None:
        """Remove whatever was not committed, and the folders that were made for it. Recordings are kept."""
        for folder, staged in self._staged.items():
            if self._is_recording:
                _keep_recordings(staged, folder)
            else:
                shutil.rmtree(staged, ignore_errors=True)
        while self._held:
            os.close(self._held.pop())
        for folder in reversed(self._made):
            with contextlib.suppress(OSError):
                folder.rmdir()
        self._staged.clear()
        self._real_folder.cache_clear()
        self._made.clear()


def _recording_in(folder: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix=time.strftime("recording-%Y%m%d-%H%M%S-"), dir=folder))


def _keep_recordings(staged: Path, folder: Path) -> None:
    """After a failure each file gets its own name, unless that is taken."""
    files = sorted(staged.glob("*"))
    with uninterrupted(), contextlib.suppress(OSError):
        for empty in [file for file in files if not file.stat().st_size]:
            empty.unlink()
            files.remove(empty)
        if not any(os.path.lexists(folder / file.name) for file in files):
            for file in files:
                file.rename(folder / file.name)
            staged.rmdir()
    if files:
        place = staged if staged.exists() else folder
        kept = place / files[0].name if len(files) == 1 else place
        warnings.warn(f"what was recorded so far is in {kept}", CrossframeWarning, stacklevel=1)


def _replace(new: Path, place: Path, backup: Path) -> Callable[[], None]:
    """Returns how to undo it. On a file system with no links the earlier file cannot be kept."""
    existed = os.path.lexists(place)
    if existed:
        with contextlib.suppress(OSError):
            os.link(place, backup)
    os.replace(new, place)

    def undo() -> None:
        with contextlib.suppress(OSError):
            os.replace(backup, place) if existed else os.remove(place)

    return undo


def _lock(descriptor: int, *, wait: bool) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

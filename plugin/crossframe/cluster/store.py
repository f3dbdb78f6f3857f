"""The finished parts of a render, in a hidden folder beside its first output. See docs/guides/cluster.md."""

from __future__ import annotations

import contextlib
import functools
import json
import shutil
import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from ..errors import NodeError, UsageError
from ..node.files import Part
from .identity import Identity, differences, digest, edited, without_outputs

VERSION = 2
"""Of all that is stored here, the built-in nodes' parts included."""
_STATE, _MANIFEST, _DRAFT, _LOCK = "state.json", "part.json", "draft-", "lock"


@dataclass(frozen=True)
class Store:
    """Each identity has a folder of its own, so a mistyped flag loses nothing and a late worker spoils nothing."""

    home: Path
    identity: Identity

    @classmethod
    def beside(cls, outputs: Sequence[Path], otherwise: Path, identity: Identity) -> Store:
        paths = sorted(outputs) or [otherwise]
        return cls(paths[0].parent / f".crossframe-parts-{digest(list(map(str, paths)))}", identity)

    @property
    def folder(self) -> Path:
        return self.home / digest([VERSION, self.identity])

    def _place(self, frames: range) -> Path:
        return self.folder / f"{frames.start}-{frames.stop}"

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NodeError(f"cannot keep the render's parts in {self.home}: {error.strerror}") from None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock on these outputs' parts, or refuse if another command has it. A lock ends with its process."""
        lock = filelock.FileLock(self.home / _LOCK, timeout=0)
        with self.writing():
            try:
                lock.acquire()
            except filelock.Timeout:
                raise UsageError(
                    "another render is making the same outputs",
                    fix=f"Wait for it, or stop it. Its parts are in {self.home}.",
                ) from None
        try:
            yield
        finally:
            if not any(self.home.glob("*/")):
                shutil.rmtree(self.home, ignore_errors=True)
            lock.release()
            with contextlib.suppress(OSError):  # Windows has kept the folder for as long as the lock's file was open
                self.home.rmdir()

    def begin(self, *, resume: bool) -> tuple[list[range], list[str]]:
        """Clear away the parts that cannot be used, and write the state.

        Gives the parts that are left, in order, and the edited files that spoilt others.
        """
        done: list[range] = []
        spoilers: set[str] = set()
        finished = sorted(self._finished() if resume else (), key=lambda frames: frames.start)
        spoilt = functools.cache(lambda sources: edited(dict(sources)))
        for frames, sources in zip(finished, without_outputs(self.sources(finished)), strict=True):
            spoilers.update(changed := spoilt(tuple(sources.items())))
            if not changed and (not done or frames.start >= done[-1].stop):
                done.append(frames)
        for path in set(self.folder.glob("*/")).difference(map(self._place, done)):
            shutil.rmtree(path, ignore_errors=True)
        with self.writing():
            self.folder.mkdir(parents=True, exist_ok=True)
            _write(self.folder / _STATE, {"version": VERSION, "identity": self.identity})
        return done, sorted(spoilers)

    def _finished(self) -> Iterator[range]:
        for path in self.folder.glob(f"[0-9]*/{_MANIFEST}"):
            with contextlib.suppress(OSError, ValueError, KeyError):  # a damaged part is rendered again
                manifest = _read(path)
                if all((path.parent / file["file"]).stat().st_size == file["size"] for file in manifest["files"]):
                    yield range(*manifest["frames"])

    def changes(self) -> list[str]:
        """What sets this render apart from the nearest other that left parts here."""
        found = []
        for path in self.home.glob(f"*/{_STATE}"):
            with contextlib.suppress(OSError, ValueError, KeyError):
                state = _read(path)
                known = state["version"] == VERSION
                found.append(differences(state["identity"], self.identity) if known else ["the format of the parts"])
        return min(filter(None, found), key=len, default=[])

    @contextlib.contextmanager
    def draft(self, frames: range) -> Iterator[Draft]:
        """Give a folder to write a part into. It becomes a finished part, by one rename, if the block succeeds."""
        draft = Draft(self.folder / f"{_DRAFT}{uuid.uuid4().hex}")
        with self.writing():
            draft.folder.mkdir()
        try:
            yield draft
            with self.writing():
                manifest = {"frames": [frames.start, frames.stop], "files": draft.files(), "sources": draft.sources}
                _write(draft.folder / _MANIFEST, manifest)
                try:
                    draft.folder.rename(self._place(frames))
                except OSError:
                    if not (self._place(frames) / _MANIFEST).exists():  # a worker that was taken for lost came first
                        raise
        finally:
            shutil.rmtree(draft.folder, ignore_errors=True)

    def files(self, ranges: Sequence[range]) -> dict[tuple[str, Path], list[Part]]:
        """The parts of each file, by its node's name and its path."""
        found: dict[tuple[str, Path], list[Part]] = {}
        for frames in ranges:
            place = self._place(frames)
            with self.writing():
                for file in _read(place / _MANIFEST)["files"]:
                    found.setdefault((file["node"], Path(file["path"])), []).append(Part(place / file["file"], frames))
        return found

    def sources(self, ranges: Sequence[range]) -> list[dict[str, str]]:
        """What each part was made from: paths and modules, each with its stamp."""
        with self.writing():
            return [_read(self._place(frames) / _MANIFEST).get("sources", {}) for frames in ranges]

    def tidy(self) -> bool:
        """After a failure: leave only finished parts, and say whether there are any."""
        kept = any(self.folder.glob(f"[0-9]*/{_MANIFEST}"))
        for path in list(self.folder.glob(f"{_DRAFT}*")) if kept else [self.folder]:
            shutil.rmtree(path, ignore_errors=True)
        return kept

    def remove(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)


class Draft:
    """A part that is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources: dict[str, str] = {}
        self._folders: dict[tuple[str, Path], Path] = {}
        self._lock = threading.Lock()

    def stage(self, node: str, path: Path) -> Path:
        """Where a node writes its share of a real path. Safe from any thread."""
        with self._lock:
            if (node, path.parent) not in self._folders:
                folder = self._folders[node, path.parent] = self.folder / str(len(self._folders))
                folder.mkdir()
        return self._folders[node, path.parent] / path.name

    def require_wanted(self) -> None:
        """Raise if the draft was removed. That is how a command stops a task, since Dask cannot."""
        if not self.folder.exists():
            raise NodeError(f"{self.folder} was removed", fix="Is another render writing the same files?")

    def files(self) -> list[dict[str, Any]]:
        return [
            {
                "node": node,
                "path": str(parent / file.name),
                "file": f"{folder.name}/{file.name}",
                "size": file.stat().st_size,
            }
            for (node, parent), folder in self._folders.items()
            for file in sorted(folder.iterdir())
        ]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _write(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")

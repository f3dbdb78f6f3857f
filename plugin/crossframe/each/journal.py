"""`Journal`: which rows are finished. It is a hidden file beside the pipeline, with a line of JSON for each."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import __version__
from ..cluster.identity import NO_EFFECT, digest, edited, entry_facts
from ..errors import CrossframeWarning
from ..plan.files import real_path
from ..plan.plan import Plan
from ..spec.document import Document

VERSION = 1
Files = dict[str, list[int] | None]
"""Each one's size and time, or None if it is not there."""


def file_stamps(paths: Iterable[Any]) -> Files:
    def stamp(path: Any) -> list[int] | None:
        with contextlib.suppress(OSError):
            return [(status := os.stat(path)).st_size, status.st_mtime_ns]
        return None

    return {os.path.abspath(path): stamp(path) for path in paths}


def row_key(plan: Plan, inputs: Iterable[Path], *more: object) -> str:
    """A digest of all that the row's pipeline says, and of the files that planning has found for it."""
    flat = plan.flat
    pipelines = {*flat.files, real_path(flat.document.path or "")}  # a comment in one changes nothing
    facts = [
        entry_facts(flat),
        [repr(node.spec.variables) for node in plan.whole],
        [repr(value) for key, value in plan.settings if key not in NO_EFFECT],
        [str(output.path) for node in plan.graph for output in node.description.files_written],
        file_stamps(path for path in inputs if path not in pipelines),
    ]
    return digest([VERSION, __version__, facts, repr(more)])


class Journal:
    """Each worker adds its own rows."""

    def __init__(self, document: Document) -> None:
        pipeline = document.folder / Path(document.path or "pipeline").name
        self._path = pipeline.with_name(f".crossframe-rows-{pipeline.name[:200]}.jsonl")

    def finished(self, keys: Collection[str], *, check: bool) -> set[str]:
        """With `check`, those of these rows for which neither what was read nor what was written has changed since.

        It drops the lines of the others, and of any row whose files have changed.
        """
        wanted, kept, lines = set(keys), {}, []
        with contextlib.suppress(OSError):
            lines = self._path.read_bytes().split(b"\n")[1:]
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, KeyError):  # a kill may have cut the line short
                record = json.loads(line)
                is_current = file_stamps(record["files"]) == record["files"]
                if is_current and (record["key"] not in wanted or (check and not edited(record["code"]))):
                    kept[record["key"]] = record
        if len(kept) < len(lines):
            self._write("w", kept.values())
        return wanted & kept.keys()

    def add(self, key: str, files: Files, code: Mapping[str, str]) -> None:
        self._write("a", [{"key": key, "files": files, "code": code}])

    def _write(self, mode: str, records: Iterable[Any]) -> None:
        try:
            with self._path.open(mode, encoding="ascii") as file:
                file.write("".join(f"\n{json.dumps(record)}" for record in records))
        except OSError as error:
            cause = f"--resume will not know which rows are finished: cannot write {self._path}: {error.strerror}"
            warnings.warn(cause, CrossframeWarning, stacklevel=1)

"""Refusing rows that would replace each other's files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Location, PipelineError
from ..media.sequences import Pattern
from ..plan.files import real_path
from ..plan.plan import Plan


@dataclass
class Paths:
    """The real paths that one row reads and writes."""

    read: list[Path] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    sequences: dict[Pattern, range] = field(default_factory=dict)
    """Each with the frames that are written."""

    @classmethod
    def of(cls, plan: Plan) -> Paths:
        named = (real_path(path) for node in plan.whole for path in node.description.paths if os.path.isfile(path))
        paths = cls(sorted({*plan.inputs, *named}))
        frames = range(plan.start, plan.frames[-1] + 1 if plan.frames else 2**31)
        for output in (output for node in plan.graph for output in node.description.files_written):
            if output.is_pipe:
                raise PipelineError(f"rows cannot share a pipe or a device, as {output.path} is", fix="Name a file.")
            if isinstance(pattern := getattr(output.matches, "__self__", None), Pattern):
                paths.sequences[Pattern(output.path.parent, pattern.head, pattern.digits, pattern.tail)] = frames
            else:
                paths.written.append(output.path)
        return paths


def refuse_clashes(rows: Mapping[Location, Paths], table: Path | None) -> None:
    files: dict[str, Location] = {}
    sequences: dict[tuple[Path, str, str], list[tuple[Pattern, range, Location]]] = {}
    for where, paths in rows.items():
        for pattern, frames in paths.sequences.items():
            sequences.setdefault((pattern.folder, pattern.head, pattern.tail), []).append((pattern, frames, where))

    def writers(path: Path, *, any_frame: bool) -> Iterator[Location]:
        yield from filter(None, [files.get(os.path.normcase(path))])
        for head, tail in _around_numbers(path.name) if sequences else ():
            for pattern, frames, where in sequences.get((path.parent, head, tail), ()):
                if (number := pattern.number(path.name)) is not None and (any_frame or number in frames):
                    yield where

    for where, paths in rows.items():
        for path in [*paths.written, *(pattern.path(frames[0]) for pattern, frames in paths.sequences.items())]:
            for other in (other for other in writers(path, any_frame=False) if other != where):
                first, second = sorted((where, other), key=list(rows).index)
                fix = "Put a variable that tells them apart into the output's path, as in out/${file.stem}.png."
                raise PipelineError(f"this row and {first} both write {path}", fix=fix, where=second)
            files[os.path.normcase(path)] = where
    for reader, paths in {**rows, Location("--each"): Paths([real_path(table)] if table else [])}.items():
        for path in paths.read:
            for where in (where for where in writers(path, any_frame=True) if where != reader):
                cause = f"this row writes {path}, which {reader} reads"
                raise PipelineError(cause, fix="Write to another folder.", where=where)


def _around_numbers(name: str) -> Iterator[tuple[str, str]]:
    """What stands before and after each run of digits that may be a frame's number."""
    for run in re.finditer("[0-9]+", name):
        for start in range(*run.span()):
            yield from ((name[:start], name[end + 1 :]) for end in range(start, run.end()))

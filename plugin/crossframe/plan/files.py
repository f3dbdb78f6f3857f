"""Checks of the files that a graph writes."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import PipelineError, why_no_path
from ..node.files import PIPE
from ..spec.subgraphs import Flat
from .graph import Graph, GraphNode


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def real_paths(paths: Iterable[Path]) -> Iterator[Path]:
    """`real_path` of each file, with each folder resolved once: a sequence may have a million."""
    real_folder = functools.cache(real_path)
    for path in paths:
        yield real_path(path) if os.path.islink(path) else real_folder(os.path.dirname(path)) / os.path.basename(path)


def input_files(graph: Graph, flat: Flat) -> dict[Path, str]:
    """The real path of each file that no output may replace, and who reads it."""
    read = {path: node.name for node in graph for path in real_paths(node.description.files_read)}
    read |= flat.files
    if path := flat.document.path:
        read[real_path(path)] = "the pipeline itself"
    return read


def destroys_input(path: Path, reader: str) -> PipelineError:
    return PipelineError(f"{path} is an output, but also an input of '{reader}'", fix="Write to another path.")


def written_twice(path: Path, writer: str) -> PipelineError:
    return PipelineError(f"'{writer}' writes {path} too", fix="Give each output its own path.")


def refuse_overwrites(graph: Graph, inputs: Mapping[Path, str]) -> None:
    """Refuse declared outputs that are inputs or each other. The run checks each real path again as it is written."""
    written: dict[Path, str] = {}
    for node in graph:
        for output in node.description.files_written:
            with node.spec.blame("path"):
                if clash := next(
                    filter(output.covers, inputs if output.matches else inputs.keys() & {output.path}), None
                ):
                    raise destroys_input(clash, inputs[clash])
                if written.setdefault(output.path, node.name) != node.name:
                    raise written_twice(output.path, written[output.path])


def refuse_unwritable(nodes: Iterable[GraphNode]) -> None:
    for node in nodes:
        for path, _ in node.description.files_written:
            if path != PIPE:
                with node.spec.blame("path"):
                    require_writable(path)


def require_writable(path: Path) -> None:
    if reason := _why_unwritable(path):
        raise PipelineError(f"cannot write {path}: {reason}")


def _why_unwritable(path: Path) -> str | None:
    """What can be known, without making anything, against writing a file there."""
    if cause := why_no_path(path):
        return cause
    if os.path.isdir(path):
        return "it is a folder"
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    return None if os.access(nearest, os.W_OK | os.X_OK) else f"the folder {nearest} is read-only"

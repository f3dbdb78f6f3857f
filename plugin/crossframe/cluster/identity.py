"""All that decides what a render's parts hold, so that parts of different renders are never joined."""

from __future__ import annotations

import ast
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import PipelineError
from ..graph.document import Document
from ..graph.plan import Plan
from ..graph.yaml import Mark

Identity = dict[str, str]
"""A digest for each thing that may change, under the words that tell a user of it."""

_NO_EFFECT = ("nodes", "tests", "route", "window")
_HASHED_BYTES = 1 << 24


def digest(value: Any) -> str:
    return hashlib.blake2s(json.dumps(value).encode(), digest_size=8).hexdigest()


def identify(document: Document, plan: Plan, frames: range) -> Identity:
    """For a plan that has been set up, since a node may find its files only then."""
    data, marks = document.data, document.marks
    facts: dict[str, Any] = {
        "the version of Crossframe": __version__,
        "the kind of device": plan.machine.cuda is not None,
        "the range of frames": [frames.start, frames.stop],
    }
    for key in plan.settings.model_fields_set.difference(_NO_EFFECT):
        facts[f"`{key}`"] = repr(getattr(plan.settings, key))
    for name, entry in data["nodes"].items():
        facts[f"node '{name}'"] = _spelled(entry, marks.children.get("nodes", Mark()).children.get(name, Mark()))
    for vertex in [*plan.vertices, *(vertex for vertex in plan.dropped if vertex.node.source)]:
        files = vertex.ctx.files_read
        if vertex.node.source and len(files) > 1:  # a sequence, which may be very long
            facts[f"the files that '{vertex.name}' reads"] = [_stamp(path, by_content=False) for path in files]
        else:
            facts |= {os.path.realpath(path): _stamp(path, by_content=True) for path in files}
    facts |= {os.path.realpath(path): _stamp(path, by_content=True) for path in imported_files(plan)}
    return {name: digest(fact) for name, fact in sorted(facts.items())}


def differences(old: Identity, new: Identity) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def _spelled(value: Any, mark: Mark) -> Any:
    """With each scalar as it was typed too, because a node may take 1.10 as text."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(str(key), _spelled(item, mark.children.get(key, Mark()))) for key, item in items]
    return [repr(value), None if isinstance(value, str) else mark.text]


def _stamp(path: Path, *, by_content: bool) -> Any:
    try:
        status = path.stat()
        if by_content and status.st_size <= _HASHED_BYTES:
            return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise PipelineError(f"cannot read {path}: {error.strerror}") from None
    return [os.path.realpath(path), status.st_size, status.st_mtime_ns]


def imported_files(plan: Plan) -> set[Path]:
    """The modules and packages that the user's Python files import from beside them."""
    scripts = {path for vertex in plan.vertices for path in vertex.ctx.files_read if path.suffix == ".py"}
    found: set[Path] = set()
    waiting = [(script.parent, script) for script in scripts]
    while waiting:
        folder, file = waiting.pop()
        for name in _imports(file):
            paths = {path for path in _files_of(folder, name) if path.is_file()}
            waiting += [(folder, path) for path in paths - found]
            found |= paths
    return found


def _files_of(folder: Path, name: str) -> Iterable[Path]:
    """A package counts whole. A mere folder does not: it may be a checkout that only shares a package's name."""
    for part in name.split("."):
        yield folder / f"{part}.py"
        folder /= part
        if (folder / "__init__.py").is_file():
            yield from folder.rglob("*.py")


def _imports(file: Path) -> Iterable[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, OSError):  # then nothing has imported it
        return
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)

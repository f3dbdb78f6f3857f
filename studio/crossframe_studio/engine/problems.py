"""Errors and warnings as the page shows them: on a node, and at lines of files."""

from __future__ import annotations

import os
import re
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import crossframe
import crossframe_nodes
from crossframe.errors import CrossframeError, Location, printable
from crossframe.plan.files import real_path
from crossframe.preview.player import places

from .pruning import owner

_WARNING = re.compile(
    r"(?:.* > )?(?:(?P<file>[^\n]+?):(?P<line>\d+): )?(?:node '(?P<node>[^\n]+?)': )?(?P<rest>.*)", re.S
)
_NOT_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(str(Path(package.__path__[0])) for package in (crossframe, crossframe_nodes)),
)


def as_problem(error: CrossframeError) -> dict[str, Any]:
    return {
        "severity": "error",
        "node": owner(error),
        "cause": printable(error.cause),
        "fix": printable(error.fix or ""),
        "trace": printable(error.users_traceback()),
        "places": _in_files(places(error)[::-1]),
    }


def _in_files(locations: Iterable[Location]) -> list[dict[str, Any]]:
    """The user's own, each once."""
    own = (it for it in locations if os.path.isfile(it.file) and not it.file.startswith(_NOT_USERS))
    return [{"file": file, "line": line} for file, line in dict.fromkeys((real_path(it.file), it.line) for it in own)]


class Warnings:
    """A node warns only when it is made, so its warnings are kept for as long as it is."""

    def __init__(self, instance_of: Callable[[str], object]) -> None:
        self._instance_of = instance_of
        self._found: dict[str, tuple[dict[str, Any], object]] = {}
        self._new: set[str] = set()

    def note(self, message: Warning | str, category: type[Warning], file: str, line: int, *_: Any, **__: Any) -> None:
        """In place of `warnings.showwarning`."""
        parts = _WARNING.fullmatch(text := printable(str(message)))
        assert parts
        cause, _line, fix = parts["rest"].partition("\n")
        where = Location(parts["file"], int(parts["line"])) if parts["file"] else Location(file, line)
        node = parts["node"] and parts["node"].partition(".")[0]
        problem = {"node": node, "cause": cause, "fix": fix.strip(), "places": _in_files([where])}
        if len(self._found) < 100:
            self._found[text] = {"severity": "warning", "trace": "", **problem}, None
            self._new.add(text)

    def current(self) -> list[dict[str, Any]]:
        while self._new:
            problem = self._found[text := self._new.pop()][0]
            self._found[text] = problem, problem["node"] and self._instance_of(problem["node"])
        return [problem for problem, _ in list(self._found.values())]

    def drop_outdated(self) -> None:
        """After a load: keep those that it gave, and those of the nodes that it kept."""
        for text, (problem, instance) in list(self._found.items()):
            if text not in self._new and not (instance and instance is self._instance_of(problem["node"])):
                del self._found[text]

"""The errors and warnings that Crossframe raises, each with the exit code that the command gives it."""

from __future__ import annotations

import difflib
import os
import re
import traceback
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .addresses import without_secrets

OUR_PACKAGES = ("crossframe", "crossframe_nodes")
_NOT_USERS = (*OUR_PACKAGES, "contextlib", "concurrent", "importlib")
_LONGEST_NAME, _LONGEST_PATH = 255, 4095
_NO_FOLDERS = {
    r"[A-Za-z][A-Za-z0-9+.-]+:": "{}// starts a URL, and a local file is wanted here",
    r"[A-Za-z]:|.*\\.*": "{} is part of a Windows path. Write this system's, with forward slashes",
    r"~[\w.-]*": "{} is no home folder here. Write the path in full",
    r"\$[A-Za-z_]\w*|\$\{\w+\}|%\w+%": "{} is not expanded. Write the path in full, or let a shell expand it in a flag",
}
"""What people mean by something that looks like a folder's name."""
_SAME_MEANING = (
    {"file", "path", "filename"},
    {"size", "width", "height", "resolution"},
    {"sigma", "radius"},
    {"time", "t", "itime", "seconds"},
    {"frame", "iframe", "index"},
    {"frames", "duration", "length", "end"},
    {"fps", "framerate", "rate"},
    {"params", "uniforms", "args"},
    {"vars", "variables"},
)


@dataclass(frozen=True)
class Location:
    """A place in a user's file, for an error to point at. Lines count from 1."""

    file: str
    line: int | None = None
    within: Location | None = None
    """For a place in a sub-graph: where the sub-graph is included."""

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{self.within} > {place}" if self.within else place


class CrossframeError(Exception):
    """The base of all Crossframe's errors.

    When a node raises one, the engine fills in `where` and `node` if they were left out.
    """

    exit_code = 1
    """What the command exits with."""
    show_cause = False
    """`__cause__` came from the user's own Python, so its traceback is worth showing."""

    def __init__(
        self, cause: str, *, fix: str | None = None, where: Location | None = None, node: str | None = None
    ) -> None:
        self.cause = without_secrets(cause)
        """What went wrong."""
        super().__init__(self.cause)
        self.fix = fix
        """What to do about it, or None."""
        self.where = where
        """The `Location` at fault, or None."""
        self.node = node
        """The name of the node at fault, or None."""

    def __str__(self) -> str:
        parts = [str(self.where) if self.where else "", f"node '{self.node}'" if self.node else "", self.cause]
        text = ": ".join(part for part in parts if part)
        return printable(without_secrets(f"{text}\n  {self.fix}" if self.fix else text))

    def users_traceback(self) -> str:
        """The traceback of the user's own Python, if that caused the error. Otherwise an empty string."""
        cause = self.__cause__
        if not self.show_cause or cause is None:
            return ""
        frames = cause.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_USERS:
            frames = frames.tb_next
        return without_secrets("".join(traceback.format_exception(type(cause), cause, frames)))


class NodeError(CrossframeError):
    """A node failed while rendering. If the user's own Python raised, that exception is `__cause__`."""


class PipelineError(CrossframeError):
    """A pipeline file, a flag or an input file is wrong."""

    exit_code = 2


class ShaderError(PipelineError):
    """GLSL did not compile or link."""


class UsageError(CrossframeError):
    """The library was called wrongly: use after close, a double map, the wrong thread, a bad argument."""

    exit_code = 2


class MachineError(CrossframeError):
    """The machine lacks what was asked for, such as a GPU, a route or enough memory."""

    exit_code = 3


class DriverError(MachineError):
    """A CUDA, EGL or GL call failed."""

    def __init__(self, cause: str, *, code: int = 0, fix: str | None = None) -> None:
        super().__init__(cause, fix=fix)
        self.code = code
        """The driver's own number for the error."""


class CrossframeWarning(UserWarning):
    """The base of all Crossframe's warnings."""


class FallbackWarning(CrossframeWarning):
    """A faster way was refused and a slower one, with the same pixels, is in use."""


def printable(text: str) -> str:
    """Text that can be encoded: a byte of a file's name that is not UTF-8 becomes an escape, as in `caf\\xe9`."""
    return re.sub("[\udc80-\udcff]", lambda match: f"\\x{ord(match[0]) & 255:x}", text)


def is_ours(thing: object) -> bool:
    """Whether a class or a function is Crossframe's own, and not a pack's or a user's."""
    return str(getattr(thing, "__module__", "")).partition(".")[0] in OUR_PACKAGES


def suggest(name: str, known: Iterable[str], what: str = "names") -> str:
    """Word a `fix` for a wrong name: the nearest of the `known` names, then a list of them, called `what`."""
    choices = sorted(known)
    if not choices:
        return f"There are no {what} here."
    lowered = {choice.lower(): choice for choice in choices}
    alike = [lowered[match] for match in _alike(unicodedata.normalize("NFKC", name).lower(), list(lowered))]
    shown = ", ".join(choices[:60]) + (", ..." if len(choices) > 60 else "")
    return (f"Did you mean '{alike[0]}'? " if alike else "") + f"Known {what}: {shown}."


def _alike(name: str, choices: list[str]) -> list[str]:
    """The choices that resemble a name, best first: by case, as a synonym, by spelling, or as one word of it."""
    synonyms = {name}.union(*(words for words in _SAME_MEANING if name in words))
    return [
        *sorted(synonyms.intersection(choices), key=lambda choice: (choice != name, choice)),
        *nearest(name, choices, 0.6 if len(name) > 2 else 0.5),
        *(word for word in name.replace("-", "_").split("_") if word in choices),
    ]


def nearest(name: str, choices: Iterable[str], likeness: float) -> list[str]:
    """The choice that is spelled most like a name, if any is. Comparing takes time by the square of the length."""
    return difflib.get_close_matches(name, choices, 1, likeness) if len(name) <= _LONGEST_NAME else []


def why_no_path(path: Path) -> str | None:
    """Why a path that is not there cannot mean what its writer meant, and so should be neither sought nor made."""
    if len(text := str(path)) < 1000 and not re.search(r"[:\\~$%]|[^/]{64}", text):  # this may run for every frame
        return None
    if os.name != "nt" and len(os.fsencode(path)) > _LONGEST_PATH:
        return f"the path is longer than {_LONGEST_PATH} bytes, which is the limit"
    for place in (*reversed(path.parents), path):
        size = len(place.name if os.name == "nt" else os.fsencode(place.name))
        causes = [cause.format(place.name) for sign, cause in _NO_FOLDERS.items() if re.fullmatch(sign, place.name)]
        if size > _LONGEST_NAME:
            causes = [f"the name {place.name:.20}... has {size} bytes, and the limit is {_LONGEST_NAME}"]
        elif place is path and "\\" not in path.name:  # a file may well be called ~draft.png
            causes = []
        if causes and not os.path.lexists(place):
            return printable(causes[0])
    return None


def missing(path: Path) -> str:
    """Why a file cannot be opened, with the nearest name beside it."""
    return why_no_path(path) or printable(_why_missing(path))


def _why_missing(path: Path) -> str:
    if os.path.isdir(path):
        return f"{path} is a folder, not a file"
    if os.path.exists(path) and not os.path.isfile(path):
        return f"{path} is a pipe or a device, not a file; only `path: -` reads a pipe, from standard input"
    if os.path.islink(path):
        return f"{path} is a link to {os.readlink(path)}, which is not there"
    if not os.path.isdir(path.parent):
        return f"there is no folder {path.parent}"
    try:
        return f"there is no file {path}. {suggest(path.name, os.listdir(path.parent), 'files')}"
    except OSError as error:
        return f"cannot look for {path.name} in {path.parent}: {error.strerror}"

"""Which files a path names: one, a numbered pattern, a glob or a folder. Patterns count in the file name only."""

from __future__ import annotations

import fnmatch
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

from ..errors import CrossframeWarning, PipelineError, missing, why_no_path
from .files import unreadable
from .image.images import IMAGE_SUFFIXES
from .image.svg_file import is_svg

_NUMBER = re.compile(r"%0\d{1,2}d|%\d?d(?![^\W\d_])|#{2,}|(?<![^\W_])#(?=\.[^.]*$)")
_MAYBE_NUMBER = re.compile(r"%\d?d|#(?=\.[^.]*$)")


@dataclass(frozen=True)
class Pattern:
    """The name of a numbered sequence of files, such as `frame_%04d.png` or `frame_####.png`.

    Each file is in `folder`, and its name is `head`, a number of at least `digits` digits, and `tail`.
    """

    folder: Path
    head: str
    digits: int
    tail: str

    @classmethod
    def parse(cls, path: Path, *, loose: bool = False) -> Pattern | None:
        """The pattern in a path's file name, or None. Of several placeholders, the last is the number.

        A lone `#` is a placeholder only at the end of the stem, so that `take #2.png` is a plain name. A `%d` or `#`
        that is part of a word, as in `50%dark.png` and `C#.png`, counts only with `loose`, and only if there is no
        other.
        """
        matches = list(_NUMBER.finditer(path.name)) or (list(_MAYBE_NUMBER.finditer(path.name)) if loose else [])
        if not matches:
            return None
        match = matches[-1]
        digits = len(match[0]) if match[0][0] == "#" else int(match[0][1:-1] or 1)
        return cls(path.parent, path.name[: match.start()], digits, path.name[match.end() :])

    def path(self, number: int) -> Path:
        """The path of the file with this number."""
        return self.folder / f"{self.head}{number:0{self.digits}d}{self.tail}"

    def number(self, name: str) -> int | None:
        """The number in a file name that fits the pattern. None if the name does not fit."""
        match = re.fullmatch(f"{re.escape(self.head)}([0-9]+){re.escape(self.tail)}", name)
        return int(match[1]) if match and self.path(int(match[1])).name == name else None

    def matches(self, path: Path) -> bool:
        """Whether a path is one of the sequence's files."""
        return self.number(path.name) is not None and os.path.realpath(self.folder) == os.path.realpath(path.parent)


def find_sequence(path: Path) -> tuple[list[Path], int | None] | None:
    """The files in order, and the first one's number if they count up by one. None if `path` is a plain name."""
    pattern, is_folder = Pattern.parse(path, loose=True), os.path.isdir(path)
    is_glob = re.match(r"[^*?]*+[*?]|[^[]*+\[.+\]", path.name)
    if not is_folder and (os.path.exists(path) or not (pattern or is_glob)):
        return None
    folder = path if is_folder else path.parent
    if not os.path.isdir(folder) or why_no_path(path):
        raise PipelineError(missing(path))
    try:
        names = sorted((entry.name for entry in os.scandir(folder) if not entry.is_dir()), key=natural_order)
    except OSError as error:
        raise unreadable(folder, error.strerror or str(error)) from None
    if pattern and not is_folder:
        return _numbered(path, pattern, names)
    # Drawings count only where the pattern asks for them, so that a logo among photos is not one of them.
    suffixes = {path.suffix.lower()} if is_svg(path) and not is_folder else IMAGE_SUFFIXES
    names = [name for name in names if name[0] != "." and Path(name).suffix.lower() in suffixes]
    if not is_folder:
        names = [name for name in names if fnmatch.fnmatchcase(name.lower(), path.name.lower())]
    if not names:
        raise unreadable(path, "the folder holds no image" if is_folder else "no image matches")
    return [folder / name for name in names], _first_number(path, names)


def natural_order(name: str) -> tuple[list[str | int], str]:
    return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(re.split("([0-9]+)", name))], name


def _numbered(path: Path, pattern: Pattern, names: list[str]) -> tuple[list[Path], int]:
    numbers = sorted(number for name in names if (number := pattern.number(name)) is not None)
    if not numbers:
        alike = [name for name in names if name.startswith(pattern.head)] or names
        raise unreadable(path, "no file matches", f"The folder holds {', '.join(alike[:3])}." if alike else None)
    if (gap := _gap(numbers)) is not None:
        cause = f"{pattern.path(gap).name} is missing from the sequence {numbers[0]} to {numbers[-1]}"
        raise unreadable(path, cause, f"To take the files that are there, use the glob {pattern.head}*{pattern.tail}.")
    return [pattern.path(number) for number in numbers], numbers[0]


def _gap(numbers: list[int]) -> int | None:
    return next((numbers[0] + index for index, number in enumerate(numbers) if number != numbers[0] + index), None)


def _first_number(path: Path, names: list[str]) -> int | None:
    parts = [match for name in names if (match := re.fullmatch(r"(.*?)([0-9]+)([^0-9]*\.[^.]*)", name))]
    if len(parts) < len(names) or len({(match[1], match[3]) for match in parts}) > 1:
        return None
    numbers = [int(match[2]) for match in parts]
    gap = _gap(numbers)
    # Photographs are picked from a run of numbers; in a run that is nearly whole, a frame is more likely lost.
    if gap is not None and len(numbers) <= numbers[-1] - numbers[0] < 1.5 * len(numbers):
        warnings.warn(f"{path} has a gap: number {gap} is missing", CrossframeWarning, stacklevel=2)
    return numbers[0] if gap is None else None

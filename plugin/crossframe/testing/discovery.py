"""Finding the pipeline files that have tests. pytest asks this about every YAML file, so it imports little."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..limits import MAX_FILE_BYTES

SUFFIXES = (".yaml", ".yml")
_KEYS = ("nodes", "tests")


def has_tests(path: Path) -> bool:
    """Whether `nodes:` and `tests:` are top-level keys. It reads text, so a broken file is found, and then fails."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(2 * MAX_FILE_BYTES)
    except OSError:
        return False
    first = re.search(r"^( *)(?!---)([^\s#%])", text, re.MULTILINE)
    if not first:
        return False
    start = r"[{,\s]" if first[2] == "{" else f"^{first[1]}"
    return all(re.search(rf"""{start}["']?{key}["']? *:""", text, re.MULTILINE) for key in _KEYS)


def folders_below(root: Path) -> Iterator[Path]:
    """A folder and those below it, without hidden ones and installed packages."""
    for folder, names, _ in os.walk(root):
        names[:] = sorted(name for name in names if not _is_foreign(Path(folder, name)))
        yield Path(folder)


def _is_foreign(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")

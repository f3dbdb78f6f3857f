"""Walking the folders below a pipeline, nearest first, so that a limit on their number spares the likeliest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def walk_nearest_first(top: Path, is_skipped: Callable[[str], bool]) -> Iterator[tuple[Path, list[Path], list[str]]]:
    """Give each folder with its sub-folders and the names of its files. It enters no link, and no skipped name."""
    folders = [top]
    for folder in folders:
        _, names, files = next(os.walk(folder), ("", [], []))
        inner = [folder / name for name in sorted(names) if not (is_skipped(name) or os.path.islink(folder / name))]
        folders += inner
        yield folder, inner, files

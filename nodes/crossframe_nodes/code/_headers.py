"""The user's own headers that a kernel includes. CuPy's cache on disk goes by the source, and never looks at them."""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*(?:["<]([^">\n]+))?', re.MULTILINE)


def fingerprint(source: str, folder: Path) -> str:
    """A comment that changes whenever a header does, to be put after the source. `folder` is the one searched."""
    digest = hashlib.sha256()
    for part in _included(source, folder, folder, set()):
        digest.update(part)
    return f"\n// {digest.hexdigest()}\n"


def _included(text: str, beside: Path, folder: Path, seen: set[Path]) -> Iterator[bytes]:
    for name in _INCLUDE.findall(text):
        if not name:  # a macro names the header, so no earlier result can be trusted
            yield uuid.uuid4().bytes
        for path in (beside / name, folder / name):
            if os.path.isfile(path) and path.resolve() not in seen:
                seen.add(path.resolve())
                yield (content := path.read_bytes()) + b"\0"
                yield from _included(content.decode(errors="replace"), path.parent, folder, seen)

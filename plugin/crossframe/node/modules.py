"""Users' Python modules as files: telling them from libraries, and noticing that they have changed."""

from __future__ import annotations

import hashlib
import os
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from ..errors import OUR_PACKAGES

Sources = Mapping[Path, str]
"""Files, each with the digest of what it held when it was run, or "" if it was looked for and was not there."""
_PACKAGES = {"site-packages", "dist-packages"}
_STANDARD = os.path.realpath(sysconfig.get_path("stdlib"))


@dataclass(eq=False)
class Home:
    """One folder, and the modules that a pipeline's code has imported from it."""

    folder: str
    names: set[str] = field(default_factory=set)
    """The top-level names that the folder may be able to give."""
    modules: dict[str, ModuleType] = field(default_factory=dict)
    sources: dict[Path, str] = field(default_factory=dict)

    def list_names(self) -> bool:
        """Update `names`, and say whether they have changed."""
        try:
            files = os.listdir(self.folder)
        except OSError:
            files = []
        before, self.names = self.names, set(filter(str.isidentifier, map(top_name, files)))
        return self.names != before

    def note_absent(self, name: str, folders: Iterable[str]) -> None:
        """Record where a module of this name would be found, and is not: making it there changes what runs."""
        for stem in (Path(folder, name.rpartition(".")[2]) for folder in folders):
            for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if not os.path.exists(path):
                    self.sources.setdefault(path, "")


def top_name(name: str) -> str:
    return name.partition(".")[0]


def code_digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file, or "" if it cannot be read."""
    try:
        return code_digest(path.read_bytes())
    except OSError:
        return ""


def changed(sources: Sources) -> list[Path]:
    return [path for path, digest in sources.items() if file_digest(path) != digest]


def places(spec: ModuleSpec | None) -> list[str]:
    """The real path of a module's file, or those of a namespace package's folders."""
    if spec is None:
        return []
    found = [spec.origin] if spec.has_location and spec.origin else spec.submodule_search_locations or ()
    return [os.path.realpath(place) for place in found]


def is_installed(real_path: str) -> bool:
    path = Path(real_path)
    return not _PACKAGES.isdisjoint(path.parts) or path.is_relative_to(_STANDARD)


def is_library(spec: ModuleSpec | None) -> bool:
    """Whether a module is Python's, an installed package's or ours, and not one that a user edits."""
    found = places(spec)
    return spec is None or not found or top_name(spec.name) in OUR_PACKAGES or any(map(is_installed, found))


def comes_first(own: ModuleSpec, other: ModuleSpec | None) -> bool:
    """Whether a module beside the user's code wins over one of the same name on the program's own path.

    A library wins over both, and a mere folder loses to code.
    """
    if other is None or (other.has_location and is_library(other)) or {*places(own)} <= {*places(other)}:
        return False
    return own.has_location or not (other.has_location or is_library(other))

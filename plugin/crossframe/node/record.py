"""`ContextRecord`: what the engine and one node have told each other through the node's context."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .files import OutputPath
from .params import Folder


@dataclass
class ContextRecord:
    folder: Folder
    """It collects the paths and the code that the node's parameters name."""
    files_written: list[OutputPath] = field(default_factory=list)
    owned: ExitStack = field(default_factory=ExitStack)
    facts: dict[str, Any] = field(default_factory=dict)
    """What the context says of the pipeline around the node."""
    asked: set[str] = field(default_factory=set)
    """The names of the facts that the node has read. The node outlives an edit only if those stay the same."""

    @property
    def files_read(self) -> list[Path]:
        return self.folder.read

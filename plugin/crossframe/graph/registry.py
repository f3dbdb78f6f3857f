"""Finding node types: every module named by a `crossframe.nodes` entry point, and all modules inside it."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

from ..errors import PipelineError, suggest
from .node import Node


@dataclass
class Registry:
    types: dict[str, type[Node[Any]]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """A broken pack must not stop pipelines that do not use it, so its fault is told only when a type is missing."""

    def find(self, name: str) -> type[Node[Any]]:
        if name not in self.types:
            fix = " ".join([suggest(name, self.types, "types"), *self.problems])
            raise PipelineError(f"there is no node type '{name}'", fix=fix)
        return self.types[name]

    def add_pack(self, name: str) -> None:
        for module in self._modules(name):
            for kind in vars(module).values():
                if isinstance(kind, type) and issubclass(kind, Node) and kind.type_name:
                    first = self.types.setdefault(kind.type_name, kind)
                    if first is not kind:
                        self.problems.append(
                            f"{first.__module__} took the type '{kind.type_name}' before {kind.__module__}."
                        )

    def _modules(self, name: str) -> Iterator[ModuleType]:
        try:
            module = importlib.import_module(name)
        except Exception as error:
            self.problems.append(f"{name} could not be loaded: {error!r}.")
            return
        yield module
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_"):
                yield from self._modules(f"{name}.{child.name}")


@functools.cache
def registry() -> Registry:
    found = Registry()
    for entry in sorted(entry_points(group="crossframe.nodes"), key=lambda entry: entry.module != "crossframe_nodes"):
        found.add_pack(entry.module)
    return found

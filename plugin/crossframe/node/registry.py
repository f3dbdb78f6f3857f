"""Finding node types: in the packs that `crossframe.nodes` entry points name, or in a file beside the pipeline."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

from ..errors import CrossframeWarning, PipelineError, suggest
from .code import UserCode
from .node import Node

_BUILT_IN = "crossframe_nodes"


@dataclass
class Registry:
    types: dict[str, type[Node[Any]]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """A broken pack must not stop pipelines that do not use it, so its fault is told only when a type is missing."""
    _clashes: dict[str, str] = field(default_factory=dict)
    _failure: Exception | None = None

    def find(self, name: str) -> type[Node[Any]]:
        if name not in self.types:
            fix = " ".join([suggest(name, self.types, "types"), *self.problems])
            error = PipelineError(f"there is no node type '{name}'", fix=fix)
            error.show_cause = self._failure is not None
            raise error from self._failure
        if name in self._clashes:
            warnings.warn(self._clashes.pop(name), CrossframeWarning, stacklevel=1)
        return self.types[name]

    def add_pack(self, name: str, only: Collection[str] | None = None, *, quietly: bool = False) -> None:
        """Add a pack's types, or `only` some. A name's first class keeps it, with a warning unless `quietly`."""
        for module in self._modules(name):
            for kind in vars(module).values():
                if is_node_class(kind) and kind.type_name and (only is None or kind.type_name in only):
                    first = self.types.setdefault(kind.type_name, kind)
                    if first is not kind and not quietly:
                        clash = (
                            f"{first.__module__} took the type '{kind.type_name}' before {kind.__module__}. "
                            f"For the other, write `type: {kind.__module__}:{kind.__name__}`."
                        )
                        self._clashes[kind.type_name] = clash
                        self._note(clash)

    def _note(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def _modules(self, name: str) -> Iterator[ModuleType]:
        try:
            module = importlib.import_module(name)
        except Exception as error:
            self._note(f"{name} could not be loaded: {error!r}.")
            self._failure = self._failure or error
            return
        yield module
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_"):
                yield from self._modules(f"{name}.{child.name}")


def is_node_class(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Node)


def load_type(code: UserCode) -> type[Node[Any]]:
    """The class that `type: nodes.py:Points` names."""
    kind = code._find(None)
    if not is_node_class(kind):
        raise PipelineError(
            f"{code.name} is no subclass of `crossframe.Node`",
            fix="For a plain function or class, write `type: python` and name it under `function:`.",
        )
    return kind


@functools.cache
def registry() -> Registry:
    """All installed node types. Packs win over all but the reserved built-ins, so a new built-in breaks no pack."""
    found = Registry()
    found.add_pack(_BUILT_IN, only=importlib.import_module(_BUILT_IN).RESERVED_TYPES)
    for entry in entry_points(group="crossframe.nodes"):
        if entry.module != _BUILT_IN:
            found.add_pack(entry.module)
    found.add_pack(_BUILT_IN, quietly=True)
    return found

"""Finding node types: in the packs that `crossframe.nodes` entry points name, or in a file beside the pipeline."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib.metadata import entry_points
from typing import Any

from ..errors import CrossframeWarning, PipelineError, suggest
from .code import UserCode
from .node import Node

_BUILT_IN = "crossframe_nodes"


class Registry:
    """The packs that were added, and the types of `built_in`, whose modules are imported only when they are needed.

    Packs win over all but the reserved built-ins, so a new built-in breaks no pack.
    """

    def __init__(self, built_in: str | None = None) -> None:
        self.problems: list[str] = []
        """A broken pack must not stop pipelines that do not use it, so its fault is told only if a type is missing."""
        self._types: dict[str, type[Node[Any]]] = {}
        self._built_in = built_in
        self._reserved: Collection[str] = importlib.import_module(built_in).RESERVED_TYPES if built_in else ()
        self._clashes: dict[str, str] = {}
        self._failure: Exception | None = None

    @functools.cached_property
    def types(self) -> dict[str, type[Node[Any]]]:
        """Every type. This imports all the built-ins."""
        for kind in self._classes(self._built_in) if self._built_in else ():
            self._types.setdefault(kind.type_name, kind)
        return self._types

    def get(self, name: str) -> type[Node[Any]] | None:
        """A built-in is first looked for in the module that is named after it, or after its last words."""
        if self._built_in and name not in self._types:
            for kind in self._classes(self._built_in, lambda module: f"_{name}".endswith(f"_{module}")):
                if kind.type_name == name:
                    self._types.setdefault(name, kind)
        return self._types.get(name)

    def find(self, name: str) -> type[Node[Any]]:
        kind = self.get(name) or self.types.get(name)
        if kind is None:
            fix = " ".join([suggest(name, self.types, "types"), *self.problems])
            error = PipelineError(f"there is no node type '{name}'", fix=fix)
            error.show_cause = self._failure is not None
            raise error from self._failure
        if name in self._clashes:
            warnings.warn(self._clashes.pop(name), CrossframeWarning, stacklevel=1)
        return kind

    def add_pack(self, name: str) -> None:
        """Add a pack's types. A name's first class keeps it, with a warning."""
        for kind in self._classes(name):
            reserved = self.get(kind.type_name) if kind.type_name in self._reserved else None
            first = reserved or self._types.setdefault(kind.type_name, kind)
            if first is not kind:
                clash = (
                    f"{first.__module__} took the type '{kind.type_name}' before {kind.__module__}. "
                    f"For the other, write `type: {kind.__module__}:{kind.__name__}`."
                )
                self._clashes[kind.type_name] = clash
                self._note(clash)

    def _note(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def _classes(self, name: str, wanted: Callable[[str], bool] = lambda module: True) -> Iterator[type[Node[Any]]]:
        """The classes with a type in a module, in the packages inside it, and in those of their modules `wanted`."""
        try:
            module = importlib.import_module(name)
        except Exception as error:
            self._note(f"{name} could not be loaded: {error!r}.")
            self._failure = self._failure or error
            return
        yield from [kind for kind in vars(module).values() if is_node_class(kind) and kind.type_name]
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_") and (child.ispkg or wanted(child.name)):
                yield from self._classes(f"{name}.{child.name}", wanted)


def is_node_class(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Node)


def type_with(ability: str, entry: object) -> type[Node[Any]] | None:
    """The installed type that an unchecked entry under `nodes:` names, if it has that ability."""
    name = entry.get("type") if isinstance(entry, Mapping) else None
    kind = registry().get(name) if isinstance(name, str) and ":" not in name else None
    return kind if getattr(kind, ability, None) else None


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
    """All installed node types."""
    found = Registry(_BUILT_IN)
    for entry in entry_points(group="crossframe.nodes"):
        if entry.module != _BUILT_IN:
            found.add_pack(entry.module)
    return found

"""`NodeSpec`: one entry under `nodes:`, checked key by key."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from ..errors import CrossframeError, Location, PipelineError, suggest
from ..formats import FORMATS, Format, FormatName
from ..node.code import UserCode
from ..node.node import Node
from ..node.params import Colorspace, Folder, Params, Size
from ..node.registry import load_type, registry
from ..node.traits import ability
from ..values import same
from .animation import Animation, Curve, find_animations
from .document import Document, Key, keys_at, replaced
from .settings import read_settings

M = TypeVar("M", bound=BaseModel)


class Common(Params):
    """The keys that every node takes."""

    type: str
    """A node type, or a class in a file, as in `nodes.py:Points`."""
    input: str | None = None
    """Another node, or one of its outputs, as in `scene.depth`."""
    inputs: list[str] | dict[str, str] | None = None
    size: Size | None = None
    format: FormatName | None = None
    colorspace: Colorspace | None = None
    """`srgb`, `linear`, `data` or an OpenColorIO name. It labels the values and does not convert them."""
    history: int | None = Field(None, ge=0)
    """How many earlier frames a stateful node needs. By default it replays from the start."""


class _ClassInFile(Params):
    type: UserCode


@dataclass(frozen=True, eq=False)
class NodeSpec:
    name: str
    document: Document
    folder: Folder
    kind: type[Node[Any]] = Node
    key: Key = ()
    """Where the node is in the file. Empty for one that the caller adds."""
    links: Mapping[str, str] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    format: Format | None = None
    colorspace: str | None = None
    history: int | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    """The node's own keys, unchecked."""
    curves: Mapping[Key, Curve] = field(default_factory=dict)
    params: Params = field(default_factory=Params)
    """The node's own keys at frame 0."""
    parent: NodeSpec | None = None
    """For a helper: the node that made it."""

    @property
    def type_name(self) -> str:
        return self.kind.type_name or self.kind.__name__

    @property
    def common_keys(self) -> tuple[Any, ...]:
        return self.kind, list(self.links.items()), self.size, self.format, self.colorspace, self.history

    def means_the_same(self, other: NodeSpec) -> bool:
        """Whether the two differ in no more than their place in the file."""
        return self is other or (
            (self.common_keys, self.folder.path) == (other.common_keys, other.folder.path)
            and same(self.values, other.values)
            and all(self._spelling(name) == other._spelling(name) for name in self.values)
        )

    def _spelling(self, name: str) -> Any:
        return self.document.spellings(*self.key, name)

    def is_fixed(self, key: Key) -> bool:
        """Whether the node reads this key only once."""
        dotted = ".".join(map(str, key))
        return self.kind.side == "host" or any(fnmatchcase(f"{dotted}.", f"{fixed}.*") for fixed in self.kind.fixed)

    def locate(self, *key: str | int, text: bool = False) -> Location:
        return self.document.locate(*self.key, *key, text=text)

    @contextlib.contextmanager
    def blame(self, *key: str | int) -> Iterator[None]:
        """Name this node, and its place, in an error that does not say better itself.

        A helper node has its parent's key, and goes by that name: the user wrote no other.
        """
        try:
            yield
        except CrossframeError as error:
            if error.node in (None, self.name):
                error.node = str(self.key[-1]) if self.key else self.name
            error.where = error.where or self.locate(*key)
            raise

    def check(self, model: type[M], values: Mapping[str, Any], *key: str | int, folder: Folder | None = None) -> M:
        with self.blame():
            also = () if key else list(Common.model_fields)
            return self.document.check(
                model, values, *self.key, *key, folder=folder or Folder(self.folder.path), also=also
            )

    def params_at(self, seconds: float, index: int, folder: Folder | None = None) -> Params:
        values = self.values
        for key, curve in self.curves.items():
            with self.blame(*key):
                values = replaced(values, key, curve(seconds, index))
        try:
            return self.check(self.kind.params_model, values, folder=folder)
        except PipelineError as error:
            if index:  # frame 0 has passed, so a curve is the cause
                error.cause = f"at frame {index}, {error.cause}"
                error.fix = error.fix or "Keep the animation in range, as with clamp(x, low, high)."
            raise


def read_node(document: Document, name: str, entry: Mapping[str, Any]) -> NodeSpec:
    spec = NodeSpec(name, document, Folder(document.folder), key=("nodes", name))
    empty = [key for key, value in entry.items() if value is None]
    entry = {key: value for key, value in entry.items() if value is not None}
    with spec.blame():
        if not re.fullmatch(r"[^.\s]([^.]*[^.\s])?", name):
            raise PipelineError(
                "a node's name may not be empty or hold a dot", fix="The dot picks an output: scene.depth."
            )
        if "type" not in entry:
            raise PipelineError(
                "the key 'type' is missing", fix=f"Its keys are: {', '.join(map(str, entry)) or 'none'}."
            )
        common = spec.check(Common, {key: value for key, value in entry.items() if key in Common.model_fields})
        if common.input is not None and common.inputs is not None:
            raise PipelineError("a node takes `input` or `inputs`, not both")
    kind = _find_type(spec, common.type)
    known = [*Common.model_fields, *keys_at(kind.params_model, ())]
    for word in empty:
        if word not in known:
            with spec.blame(word):
                raise PipelineError(f"unknown key '{word}'", fix=suggest(word, known, "keys"))
    links = [common.input] if common.input is not None else common.inputs or []
    spec = dataclasses.replace(
        spec,
        kind=kind,
        links=dict(links) if isinstance(links, dict) else {str(index): link for index, link in enumerate(links)},
        size=common.size,
        format=FORMATS[common.format] if common.format else None,
        colorspace=common.colorspace,
        history=common.history,
        values={key: value for key, value in entry.items() if key not in Common.model_fields},
    )
    spec = dataclasses.replace(spec, curves=dict(_curves(spec)))
    with spec.blame():
        return dataclasses.replace(spec, params=spec.params_at(0.0, 0, spec.folder))


def input_nodes(document: Document) -> list[str]:
    """The names of the nodes that get their frames from the caller. It checks every node's keys on the way."""
    specs = [read_node(document, name, entry) for name, entry in read_settings(document).nodes.items()]
    return [spec.name for spec in specs if ability(spec.kind, "describe_given")]


def _find_type(spec: NodeSpec, name: str) -> type[Node[Any]]:
    with spec.blame("type"):
        if ":" not in name or name in registry().types:
            return registry().find(name)
        as_given = spec.document.data["nodes"][spec.name]["type"]  # which knows if it came from the command line
        return load_type(spec.check(_ClassInFile, {"type": as_given}, folder=spec.folder).type)


def _curves(spec: NodeSpec) -> Iterator[tuple[Key, Curve]]:
    for key, values in find_animations(spec.values):
        with spec.blame(*key):
            if spec.is_fixed(key):
                dotted = ".".join(map(str, key))
                raise PipelineError(f"'{dotted}' cannot be animated: it is read once, before the first frame")
            curve = spec.check(Animation, values, *key).curve()
        yield key, curve

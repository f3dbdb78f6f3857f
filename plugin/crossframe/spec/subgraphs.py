"""`Flat`: a pipeline with its variables filled in, and with the nodes of its sub-graphs among its own."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CrossframeError, Location, PipelineError, suggest
from ..limits import MAX_NODES, MAX_SUBGRAPH_DEPTH
from ..node.params import Folder
from ..node.registry import type_with
from .animation import curve_of, is_animation, steady_value
from .common import LinkKeys, check_name
from .document import Document, Given
from .keys import Key
from .names import Names, Passed
from .settings import Settings, check_settings
from .validation import keys_at
from .variables import Budget, fill, placed


class Entry(NamedTuple):
    """One node, unchecked. `own_name` is what its file calls it."""

    own_name: str
    document: Document
    names: Names

    @property
    def name(self) -> str:
        return self.names.prefix + self.own_name

    @property
    def values(self) -> Mapping[str, Any]:
        return self.document.data["nodes"][self.own_name]


class Wiring(NamedTuple):
    """A link that leads into or out of a sub-graph."""

    link: str
    where: Location
    input: Entry | None = None
    """The `input` node that it stands in for."""


@dataclass(eq=False)
class Flat:
    document: Document
    """The top file."""
    settings: Settings
    entries: dict[str, Entry] = field(default_factory=dict)
    """In the order of the files. The node `blur` of the sub-graph `look` is `look/blur`."""
    wirings: list[Wiring] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)
    """Those of the sub-graphs, each with a node that names it."""
    names: Names = field(default_factory=Names)
    """The top file's."""


def flatten(document: Document) -> Flat:
    budget = Budget()
    document, variables = fill(document, budget)
    flat = Flat(document, check_settings(document))
    top = _File(flat, budget, document, flat.settings, variables)
    flat.names = top.names
    if not document.left_out:
        top.note_wirings()
    return flat


class _File:
    """One use of one file."""

    def __init__(
        self,
        flat: Flat,
        budget: Budget,
        document: Document,
        settings: Settings,
        variables: Mapping[str, Any],
        parent: tuple[_File, str] | None = None,
    ) -> None:
        self._flat, self._budget, self._document, self._parent = flat, budget, document, parent
        self._lineage: tuple[_File, ...] = (*parent[0]._lineage, self) if parent else (self,)
        prefix = f"{parent[0].names.prefix}{parent[1]}/" if parent else ""
        self.names: Names = Names(
            settings.nodes.keys(), variables, flat.settings.seed, self.resolve, flat.entries, prefix
        )
        self._outputs = settings.outputs
        self._children: dict[str, _File] = {}
        self._inputs: dict[str, tuple[str, Location]] = {}
        """For each `input` node of a sub-graph: its link in the parent's words, and where that stands."""
        self._resolving: set[str] = set()
        self._input_nodes = []
        for name, values in settings.nodes.items():
            entry = Entry(name, document, self.names)
            if entry.name in flat.document.left_out:
                continue
            if kind := type_with("is_subgraph", values):
                self._include(entry, kind.params_model)
            elif parent and type_with("describe_given", values):
                self._input_nodes.append(name)
            elif flat.entries.setdefault(entry.name, entry) is not entry:
                cause, fix = f"two nodes are called '{entry.name}'", "Take the / out of the name of one."
                raise PipelineError(cause, fix=fix, where=document.locate("nodes", name))
            elif len(flat.entries) > MAX_NODES:
                cause = f"with the sub-graphs there are more than {MAX_NODES} nodes, which is the limit"
                raise PipelineError(cause, where=document.locate("nodes", name))

    def _include(self, entry: Entry, model: Any) -> None:
        document, key = self._document, ("nodes", entry.own_name)
        values = {word: value for word, value in entry.values.items() if value is not None}
        links = {word: values.pop(word) for word in LinkKeys.model_fields if word in values}
        try:
            check_name(entry.own_name)
            linked = document.check(LinkKeys, links, *key)
            params = document.check(model, values, *key, folder=Folder(document.folder), also=keys_at(LinkKeys, ()))
            inner = self._load(params.file, entry.name, document.locate(*key, "file"))
            for dotted, value in params.set.items():
                mark = document.mark(*key, "set", dotted)
                mark = dataclasses.replace(mark, flag=document.locate(*key, "set", dotted))
                inner = inner.with_value(dotted, placed(value, document.folder), mark)
            given = {name: self._given(value, *key, "vars", name) for name, value in params.vars.items()}
            inner, variables = fill(inner.with_variables({**given, **inner.given}), self._budget)
            child = _File(self._flat, self._budget, inner, check_settings(inner), variables, (self, entry.own_name))
            self._children[entry.own_name] = child
            child._wire(linked, document, key)
        except CrossframeError as error:
            error.node, error.where = error.node or entry.name, error.where or document.locate(*key)
            raise

    def _load(self, path: Path, node: str, where: Location) -> Document:
        real, chain = Path(os.path.realpath(path)), [each._document for each in self._lineage]
        if any(each.path and os.path.realpath(each.folder / each.path.name) == str(real) for each in chain):
            raise PipelineError(f"{path.name} includes itself", fix="Take the sub-graph out of one file.", where=where)
        if len(chain) > MAX_SUBGRAPH_DEPTH:
            raise PipelineError(f"sub-graphs are nested more than {MAX_SUBGRAPH_DEPTH} deep, the limit", where=where)
        self._flat.files.setdefault(real, node)
        inner = chain[0].include(path, where)
        self._budget.spend(inner.marks.size, inner.marks.characters, where)
        return inner

    def _given(self, value: Any, *key: str) -> Given:
        return self._document.given_at(self._passed(value, key), *key)

    def _passed(self, value: Any, key: Key) -> Any:
        """A value for a sub-graph's variable. An expression of this file's variables alone is worked out here."""
        document = self._document
        if isinstance(value, list | tuple):
            return [self._passed(item, (*key, at)) for at, item in enumerate(value)]
        if isinstance(value, Passed) or not is_animation(value):
            return placed(value, document.folder)
        passed = Passed(value)
        passed.curve = functools.partial(curve_of, document, key, value, self.names)
        if (curve := passed.curve(None)).links or curve.uses:
            return passed
        value = steady_value(curve, document.folder)
        return (int(value) if value.is_integer() else float(value)) if isinstance(value, float) else value

    def _wire(self, linked: LinkKeys, outer: Document, key: tuple[str, ...]) -> None:
        """Give each `input` node its link: by name, or else in the file's order."""
        wanted, file = self._input_nodes, self._document.path
        if isinstance(linked.inputs, dict):
            places = {name: (link, outer.locate(*key, "inputs", name)) for name, link in linked.inputs.items()}
        else:
            where = outer.locate(*key, "inputs" if linked.inputs else "input")
            if len(linked.links) > len(wanted):
                cause = f"it has {len(linked.links)} inputs, and {file} takes {len(wanted)}"
                raise PipelineError(cause, fix="That file needs a node of the type `input` for each.", where=where)
            places = {name: (link, where) for name, link in zip(wanted, linked.links.values(), strict=False)}
        for name in places.keys() - wanted:
            fix = suggest(name, wanted, "inputs")
            raise PipelineError(f"{file} has no input '{name}'", fix=fix, where=places[name][1])
        if lacking := [name for name in wanted if name not in places]:
            fix = f"Write inputs: {{{', '.join(f'{name}: NODE' for name in wanted)}}}."
            raise PipelineError(f"nothing is linked to the input '{lacking[0]}' of {file}", fix=fix)
        self._inputs = places

    def note_wirings(self) -> None:
        document, wirings = self._document, self._flat.wirings
        for name, (_, where) in self._inputs.items():
            wirings.append(Wiring(self.resolve(name), where, Entry(name, document, self.names)))
        for label, link in self._outputs.items():
            wirings.append(Wiring(self.resolve(link), document.locate("output", label)))
        for child in self._children.values():
            child.note_wirings()

    def resolve(self, link: str) -> str:
        """`look` is a sub-graph's first output, `look.mask` an output or else a node, and `look/mask` a node."""
        if not self._children and not self._parent:
            return link
        name, dot, rest = link.partition(".")
        if name not in self.names.nodes and (outer := name.partition("/"))[0] in self._children:
            return self._children[outer[0]].resolve(outer[2] + dot + rest)
        if name in self._children:
            return self._children[name]._output(rest)
        if name not in self._inputs:
            return self.names.prefix + link
        assert self._parent
        outside, where = self._inputs[name]
        if name in self._resolving or sum(len(each._resolving) for each in self._lineage) > MAX_SUBGRAPH_DEPTH:
            raise PipelineError(f"'{outside}' is linked to itself, with no node between", where=where)
        self._resolving.add(name)
        try:
            return self._parent[0].resolve(outside + dot + rest)
        finally:
            self._resolving.remove(name)

    def _output(self, label: str) -> str:
        assert self._parent
        name, dot, rest = label.partition(".")
        if name in self._outputs or (self._outputs and not name):
            return self.resolve(self._outputs.get(name, next(iter(self._outputs.values()))) + dot + rest)
        if name in self.names.nodes:
            return self.resolve(label)
        if name and list(self._outputs) == [""] and "." not in self._outputs[""]:
            return self.resolve(f"{self._outputs['']}.{label}")
        node, file = self.names.prefix[:-1], self._document.path
        if not name:
            fix = f"Name it at the top of {file}, as in `output: {list(self.names.nodes)[-1]}`."
            raise PipelineError(f"'{node}' has no output", fix=fix)
        fix = suggest(name, {*filter(None, self._outputs), *self.names.nodes}, "outputs and nodes")
        raise PipelineError(f"'{node}' has no output or node '{name}'", fix=fix)

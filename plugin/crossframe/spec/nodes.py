"""`NodeSpec`: one entry under `nodes:`, checked key by key."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import CrossframeError, CrossframeWarning, Location, PipelineError, suggest
from ..formats import FORMATS, Format
from ..links import ArrayType
from ..node.code import UserCode
from ..node.node import Node
from ..node.params import ArrayKeys, Folder, Params
from ..node.registry import load_type, registry
from ..node.traits import ability
from ..node.units import Extent, SizeKey
from ..values import same
from . import driven
from .animation import Animation, curve_of, find_animations, may_be_data, steady_value
from .common import Common, check_name
from .document import Document
from .expression import MEASURES
from .keys import Key, replaced
from .names import Curve, Names, Passed, Values
from .subgraphs import Entry, flatten
from .validation import keys_at

M = TypeVar("M", bound=BaseModel)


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
    size: SizeKey | None = None
    format: Format | None = None
    colorspace: str | None = None
    history: int | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    """The node's own keys, unchecked."""
    curves: Mapping[Key, Curve] = field(default_factory=dict)
    drivers: Mapping[str, ArrayType | None] = field(default_factory=dict)
    """The links that its curves read, each with its type. While one is unknown, so are `params`."""
    params: Params = field(default_factory=Params)
    """The node's own keys at frame 0, with stand-ins for those that a link drives."""
    parent: NodeSpec | None = None
    """For a helper: the node that made it."""
    copy_of: str | None = None
    """For a node that is made once more, to run on another clock: its name in the file."""
    names: Names = field(default_factory=Names)
    variables: Mapping[str, Any] = field(default_factory=dict)
    """The variables that the node's expressions read."""
    _types: driven.LinkTypes = field(default_factory=dict)

    @property
    def own_name(self) -> str:
        return self.copy_of or self.name

    def copied(self, name: str) -> NodeSpec:
        """The same node under another name. A helper's is `name` and then its label."""
        if self.parent is None:
            return dataclasses.replace(self, name=name, copy_of=self.own_name)
        parent = self.parent.copied(name)
        name = parent.name + self.name.removeprefix(self.parent.name)
        return dataclasses.replace(self, name=name, copy_of=self.own_name, parent=parent)

    @property
    def type_name(self) -> str:
        return self.kind.type_name or self.kind.__name__

    @property
    def common_keys(self) -> tuple[Any, ...]:
        links = list(self.links.items()), self.drivers
        return self.kind, links, self.size, self.format, self.colorspace, self.history, self.folder.extent

    @property
    def is_measured(self) -> bool:
        """Whether a key depends on its picture or rate. It has a stand-in until the node is `measured`."""
        return self.folder.measured

    def measured(self, extent: Extent) -> NodeSpec:
        return read_node(Entry(str(self.key[1]), self.document, self.names), self._types, extent)

    @property
    def waits_for_types(self) -> bool:
        return None in self.drivers.values()

    def driven_key(self, link: str) -> Key:
        """The first key that names this link."""
        return next(key for key, curve in self.curves.items() if link in curve.links)

    def declared_arrays(self) -> dict[str, ArrayType | None]:
        """A guess at the outputs, from `ArrayKeys` in the node or under its `outputs`. None is a picture."""
        outputs = self.values.get("outputs")
        found: dict[str, ArrayType | None] = {}
        for label, keys in (outputs if isinstance(outputs, Mapping) else {"": self.values}).items():
            found[label] = None
            if isinstance(keys, Mapping):
                with contextlib.suppress(ValidationError):
                    own = {key: keys[key] for key in ArrayKeys.model_fields if keys.get(key) is not None}
                    found[label] = ArrayKeys(**own).array_type()
        return found

    def means_the_same(self, other: NodeSpec) -> bool:
        """Whether the two differ in no more than their place in the file."""
        return self is other or (
            (self.common_keys, self.folder.path) == (other.common_keys, other.folder.path)
            and same((self.values, self.variables), (other.values, other.variables))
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
                error.node = self.names.prefix + str(self.key[1]) if self.key else self.name
            error.where = error.where or self.locate(*key)
            if self.document.within and not error.where.within and not error.where.file.startswith("--"):
                is_own = error.where.file == str(self.document.path)
                outer = self.document.within if is_own else self.locate()
                error.where = (
                    error.where if _is_on(error.where, outer) else dataclasses.replace(error.where, within=outer)
                )
            raise

    def warn(self, cause: str, *key: str | int, fix: str | None = None) -> None:
        """Give a warning that names this node and its place."""
        hint = PipelineError(cause, fix=fix, where=self.locate(*key), node=self.own_name)
        warnings.warn(str(hint), CrossframeWarning, stacklevel=1)

    def check(self, model: type[M], values: Mapping[str, Any], *key: str | int, folder: Folder | None = None) -> M:
        with self.blame():
            also = () if key else list(Common.model_fields)
            return self.document.check(model, values, *self.key, *key, folder=folder or self.folder.blank(), also=also)

    def params_at(self, seconds: float, index: int, driving: Values) -> Params:
        """The parameters at one frame. The slower check, which rounds and explains, runs only after a refusal."""
        values = self.values
        for key, curve in self.curves.items():
            try:
                values = replaced(values, key, curve(seconds, index, driving))
            except CrossframeError:
                with self.blame(*key):
                    raise
        try:
            return self.kind.params_model.model_validate(values, context=self._scratch)
        except ValidationError:
            return self._checked_at(index, values)

    @functools.cached_property
    def _scratch(self) -> Folder:
        return self.folder.blank()

    def _checked_at(self, index: int, values: Mapping[str, Any]) -> Params:
        try:
            return self.check(self.kind.params_model, values)
        except PipelineError as error:
            if index or self.drivers:  # the first values have passed, so a curve is the cause
                error.cause = f"at frame {index}, {error.cause}"
                error.fix = error.fix or "Keep the animation in range, as with clamp(x, low, high)."
            raise


def _is_on(place: Location, chain: Location | None) -> bool:
    """Whether a place is in one of the files that lead to a sub-graph."""
    return chain is not None and (chain.file == place.file or _is_on(place, chain.within))


def read_node(node: Entry, types: driven.LinkTypes | None = None, extent: Extent | None = None) -> NodeSpec:
    folder, key, types = Folder(node.document.folder, extent=extent), ("nodes", node.own_name), types or {}
    spec = NodeSpec(node.name, node.document, folder, key=key, names=node.names, _types=types)
    empty = [key for key, value in node.values.items() if value is None]
    entry = {key: value for key, value in node.values.items() if value is not None}
    with spec.blame():
        check_name(node.own_name)
        if "type" not in entry:
            raise PipelineError(
                "the key 'type' is missing", fix=f"Its keys are: {', '.join(map(str, entry)) or 'none'}."
            )
    common = spec.check(Common, {key: entry[key] for key in entry if key in Common.model_fields}, folder=folder)
    kind = _find_type(spec, common.type)
    known = [*Common.model_fields, *keys_at(kind.params_model, ())]
    for word in empty:
        if word not in known:
            with spec.blame(word):
                raise PipelineError(f"unknown key '{word}'", fix=suggest(word, known, "keys"))
    spec = dataclasses.replace(
        spec,
        kind=kind,
        links=common.links,
        size=common.size,
        format=FORMATS[common.format] if common.format else None,
        colorspace=common.colorspace,
        history=common.history,
        values={key: value for key, value in entry.items() if key not in Common.model_fields},
    )
    spec = _with_curves(spec, dict(_curves(spec, types)))
    drivers: dict[str, Any] = {link: types.get(link) for curve in spec.curves.values() for link in curve.links}
    spec = dataclasses.replace(spec, drivers=drivers)
    return spec if spec.waits_for_types else dataclasses.replace(spec, params=_first_params(spec))


def _is_steady(curve: Curve, is_fixed: bool) -> bool:
    """Whether it only works a value out from variables or the picture. Where it can, `duration` is the timeline's."""
    changes = curve.links or curve.uses & {"time", "frame"} or ("duration" in curve.uses and not is_fixed)
    return not changes and bool(is_fixed or curve.variables or curve.uses)


def _with_curves(spec: NodeSpec, curves: Mapping[Key, Curve]) -> NodeSpec:
    """The spec with these curves. A curve that never changes becomes a plain value."""
    values, left = spec.values, {}
    for key, curve in curves.items():
        spec.folder.measured |= not curve.uses.isdisjoint({*MEASURES, "fps"})
        if _is_steady(curve, spec.is_fixed(key)) and (spec.folder.extent or not curve.uses):
            with spec.blame(*key):
                values = replaced(values, key, steady_value(curve, spec.folder.path))
        else:
            left[key] = curve
    variables = {".".join(map(str, key)): dict(curve.variables) for key, curve in curves.items() if curve.variables}
    return dataclasses.replace(spec, values=values, curves=left, variables=variables)


def _first_params(spec: NodeSpec) -> Params:
    values, samples, model, extent = spec.values, {}, spec.kind.params_model, spec.folder.extent
    for key, curve in spec.curves.items():
        with spec.blame(*key):
            if curve.links or "duration" in curve.uses or (curve.uses & MEASURES and not extent):
                samples[key] = driven.sample(curve, spec.drivers, extent)  # type: ignore[arg-type]
            else:
                values = replaced(values, key, curve(0.0, 0, {}))
    if samples:
        values = driven.stand_ins(model, values, samples, spec.folder.blank())
    try:
        return spec.check(model, values, folder=spec.folder)
    except PipelineError as error:
        for key in samples:
            if error.cause.startswith(".".join(map(str, key))) and spec.curves[key].links:
                links = ", and ".join(f"'{link}' is {spec.drivers[link]}" for link in spec.curves[key].links)
                error.cause = f"{error.cause.partition(', not ')[0]}, but {links}"
                error.fix = f"Change its shape, or pick from it, as in {{expr: '{spec.curves[key].links[0]}[0]'}}."
        raise


def input_nodes(document: Document) -> dict[str, ArrayType | None]:
    """The nodes that get their frames from the caller, each with its type unless it takes pictures.

    It checks every node's keys on the way.
    """
    specs = map(read_node, flatten(document).entries.values())
    return {spec.name: spec.declared_arrays().get("") for spec in specs if ability(spec.kind, "describe_given")}


def _means_installed_type(name: str) -> bool:
    """A name with a colon means a class in a file or module, unless a pack has a type of that very name."""
    return ":" not in name or registry().get(name) is not None


def _find_type(spec: NodeSpec, name: str) -> type[Node[Any]]:
    with spec.blame("type"):
        if _means_installed_type(name):
            return registry().find(name)
        as_given = spec.document.data["nodes"][spec.key[1]]["type"]  # which knows if it came from the command line
        return load_type(spec.check(_ClassInFile, {"type": as_given}, folder=spec.folder).type)


def type_named(name: str) -> type[Node[Any]]:
    """The class that `type: name` would mean in a pipeline in the working directory."""
    if _means_installed_type(name):
        return registry().find(name)
    try:
        return load_type(_ClassInFile.model_validate({"type": name}).type)
    except ValidationError as error:
        raise PipelineError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _curves(spec: NodeSpec, types: driven.LinkTypes) -> Iterator[tuple[Key, Curve]]:
    nodes = spec.names.everyone
    for key, values in find_animations(spec.values):
        with spec.blame(*key):
            if _is_free_form(spec, key, values) and not _names_arrays(spec, key, values, types):
                continue
            curve = _curve(spec, key, values)
            if spec.is_fixed(key) and not _is_steady(curve, True):
                dotted = ".".join(map(str, key))
                raise PipelineError(f"'{dotted}' cannot be animated: it is read once, before the first frame")
            if "easing" in values and "keyframes" not in values:
                spec.warn("`easing` applies only to `keyframes`", *key, fix="An expression can use smoothstep().")
            for link in curve.links:
                if isinstance(lack := driven.unknown_node(link, nodes) or types.get(link), driven.NoValue):
                    raise PipelineError(lack.cause, fix=lack.fix)
        yield key, curve


def _curve(spec: NodeSpec, key: Key, values: Mapping[str, Any]) -> Curve:
    if isinstance(values, Passed):
        return values.curve(spec.folder.extent)
    return curve_of(spec.document, (*spec.key, *key), values, spec.names, spec.folder.extent)


def _is_free_form(spec: NodeSpec, key: Key, values: Mapping[str, Any]) -> bool:
    """Whether this `link` or `template` would be a valid value as it stands, as under a function's `params`."""
    model, folder = spec.kind.params_model, spec.folder.blank()
    return (
        may_be_data(values) and not isinstance(values, Passed) and driven.takes_mapping(model, spec.values, key, folder)
    )


def _names_arrays(spec: NodeSpec, key: Key, values: Mapping[str, Any], types: driven.LinkTypes) -> bool:
    """Whether a free-form mapping names a variable or an array, or still may. A near miss gets a warning."""
    nodes = spec.names.everyone
    try:
        curve = Animation(**values).curve(spec.names)
    except PipelineError:
        return False
    lacks = {link: driven.unknown_node(link, nodes) or types.get(link) for link in curve.links if len(key) > 1}
    if curve.variables or not all(isinstance(lack, driven.NoValue) for lack in lacks.values()):
        return True
    for link, lack in lacks.items():
        if isinstance(lack, driven.NoValue) and driven.looks_meant(link, nodes):
            spec.warn(f"{lack.cause}, so {dict(values)} is passed on as it stands", *key, fix=lack.fix)
    return False

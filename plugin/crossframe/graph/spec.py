"""The spec: a pipeline file checked key by key, before any node has seen another."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field

from ..errors import CrossframeError, Location, PipelineError, suggest
from ..formats import FORMATS, Format, FormatName
from ..interop.routes import ROUTES
from ..limits import MAX_NODES, MAX_WINDOW
from .animation import Animation, Curve, find_animations
from .document import Document, Key, keys_at, replaced
from .node import Node
from .params import Folder, Params, Rate, Size
from .registry import registry

M = TypeVar("M", bound=BaseModel)
_OWN_SPACES = ("srgb", "linear", "data")


def _colorspace(name: str) -> str:
    if name.lower() in _OWN_SPACES:
        return name.lower()
    from ..colour import colour_config

    config = colour_config()
    if config.getColorSpace(name) is None:
        known = suggest(name, [*_OWN_SPACES, *config.getColorSpaceNames()], "colour spaces")
        raise ValueError(f"there is no colour space '{name}'. {known}")
    return name


Colorspace = Annotated[str, AfterValidator(_colorspace)]


class Settings(Params):
    """The top of a pipeline file."""

    nodes: dict[str, dict[str, Any]] = Field(min_length=1, max_length=MAX_NODES)
    size: Size | None = None
    """For nodes with no input. By default the size of the first source file, or else 1280x720."""
    fps: Rate | None = None
    """By default that of the video sources, or else 30."""
    frames: int | None = Field(None, ge=1, le=2**31)
    """By default the length of the shortest source, or else 1."""
    format: FormatName = "rgba8"
    colorspace: Colorspace = "srgb"
    seed: int = 0
    route: Literal["auto", *ROUTES] = "auto"  # type: ignore[valid-type]
    window: int | None = Field(None, ge=1, le=MAX_WINDOW)
    """Frames for each hand-over between GL and arrays. By default sized from free memory."""
    tests: dict[str, Any] | None = None


class Common(Params):
    """The keys that every node takes."""

    type: str
    input: str | None = None
    """Another node, or one of its outputs, as in `scene.depth`."""
    inputs: list[str] | dict[str, str] | None = None
    size: Size | None = None
    format: FormatName | None = None
    colorspace: Colorspace | None = None
    """`srgb`, `linear`, `data` or an OpenColorIO name. It labels the values and does not convert them."""
    history: int | None = Field(None, ge=0)
    """How many earlier frames a stateful node needs. By default it replays from the start."""


@dataclass
class NodeSpec:
    name: str
    document: Document
    folder: Folder
    kind: type[Node[Any]]
    key: Key = ()
    links: dict[str, str] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    format: Format | None = None
    colorspace: str | None = None
    history: int | None = None
    values: dict[str, Any] = field(default_factory=dict)
    """The node's own keys, unchecked."""
    curves: dict[Key, Curve] = field(default_factory=dict)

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


def read_settings(document: Document) -> Settings:
    """Keys that start with `x-` are the user's own, as a place for anchors. An empty key counts as absent."""
    values = {key: value for key, value in document.data.items() if value is not None and not str(key).startswith("x-")}
    return document.check(Settings, values)


def read_node(document: Document, name: str, entry: Mapping[str, Any]) -> NodeSpec:
    spec = NodeSpec(name, document, Folder(document.folder), Node, ("nodes", name))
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
    with spec.blame("type"):
        spec.kind = registry().find(common.type)
    known = [*Common.model_fields, *keys_at(spec.kind.params_model, ())]
    for word in empty:
        if word not in known:
            with spec.blame(word):
                raise PipelineError(f"unknown key '{word}'", fix=suggest(word, known, "keys"))
    links = [common.input] if common.input is not None else common.inputs or []
    spec.links = dict(links) if isinstance(links, dict) else {str(index): link for index, link in enumerate(links)}
    spec.size, spec.colorspace, spec.history = common.size, common.colorspace, common.history
    spec.format = FORMATS[common.format] if common.format else None
    spec.values = {key: value for key, value in entry.items() if key not in Common.model_fields}
    for key, values in find_animations(spec.values):
        with spec.blame(*key):
            dotted = ".".join(map(str, key))
            if spec.kind.side == "host" or any(fnmatchcase(f"{dotted}.", f"{fixed}.*") for fixed in spec.kind.fixed):
                raise PipelineError(f"'{dotted}' cannot be animated: it is read once, before the first frame")
            spec.curves[key] = spec.check(Animation, values, *key).curve()
    return spec

"""`NodeContext`: what a node may ask of the engine."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from ..errors import Location, PipelineError
from ..formats import Format, Image
from .files import PIPE, OutputPath, Part
from .params import Folder
from .record import ContextRecord
from .released import ReleasedContext
from .time import Timeline

if TYPE_CHECKING:
    from ..gl.context import Context
    from ..interop.machine import Machine


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)
M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


class Entry(Protocol):
    """A node's entry in its file."""

    @property
    def name(self) -> str: ...
    @property
    def links(self) -> Mapping[str, str]: ...
    @property
    def size(self) -> tuple[int, int] | None: ...
    @property
    def format(self) -> Format | None: ...
    @property
    def colorspace(self) -> str | None: ...
    @property
    def folder(self) -> Folder: ...
    def locate(self, *key: str | int, text: bool = False) -> Location: ...
    def check(self, model: type[M], values: Mapping[str, Any], *key: str | int, folder: Folder | None = None) -> M: ...


class _Fact(Generic[T]):
    """An attribute that depends on the rest of the pipeline. The record notes that the node has read it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, ctx: NodeContext, owner: type) -> T:
        if ctx is None or self._name not in ctx._record.facts:
            raise AttributeError(f"`ctx.{self._name}` is known from `setup` on")
        ctx._record.asked.add(self._name)
        return ctx._record.facts[self._name]


class NodeContext(ReleasedContext):
    """One node's view of its pipeline. `describe` and `setup` get the same object."""

    default = _Fact[Image]()
    """The pipeline's size and format, for nodes with no input."""

    # Known from `setup` on:
    outputs: list[Image]
    timeline = _Fact[Timeline]()
    frames = _Fact[Sequence[int] | None]()
    """The indices that this run keeps, in order. None: until a stream or the caller ends it."""
    writing = _Fact[bool]()
    """False when frames are only looked at, as in a test: the node must then have no effect outside the graph."""
    sole_reader = _Fact[list[bool]]()
    """For each input, whether nothing else reads it, so that the node may change it after all. An edit of the
    pipeline may change this between frames."""
    outputs_read = _Fact[list[bool]]()
    """For each output, whether anything reads it. One that nothing reads may be left unfilled."""

    def __init__(self, spec: Entry, machine: Machine, inputs: Mapping[str, Image], default: Image) -> None:
        self.name = spec.name
        self.machine = machine
        self.inputs = list(inputs.values())
        self.input_names = list(inputs)
        """The keys of `inputs:` where that is a mapping, otherwise "0", "1", ...; then those of `extra_inputs`."""
        self.links = list(spec.links.values())
        """The inputs as the file spells them."""
        self.size = spec.size
        self.format = spec.format
        self.colorspace = spec.colorspace
        """`size`, `format` and `colorspace` are the node's own keys, or None where it has none."""
        self.folder = spec.folder.path
        self._spec = spec
        self._record = ContextRecord(spec.folder.copy(), facts={"default": default})

    @property
    def gl(self) -> Context:
        """The GL context. It is current during every call to a GL node."""
        return self.machine.gl

    @property
    def xp(self) -> ModuleType:
        """`cupy` or `numpy`. The engine's stream is current during every call to an array node."""
        return self.machine.xp

    def output(self, base: Image | None = None, **changes: Any) -> Image:
        """`base` (by default the first input, or else the pipeline's image), then `changes`, then the node's keys."""
        image = (base or (self.inputs[0] if self.inputs else self.default)).replace(**changes)
        width, height = self.size or image.size
        colorspace = self.colorspace or image.colorspace
        if width * image.height != height * image.width:  # or a player would stretch the new shape again
            image = image.replace(tags={key: tag for key, tag in image.tags.items() if key != "pixel_aspect"})
        return image.replace(
            width=width,
            height=height,
            format=self.format or image.format,
            colorspace=colorspace,
            premultiplied=image.premultiplied and colorspace != "data",
            exact=image.exact and colorspace == "data",
        )

    def locate(self, *key: str | int) -> Location:
        """Where a key of this node is, as in `locate("params", "amount")`; with no key, the node itself."""
        return self._spec.locate(*key)

    def locate_text(self, *key: str | int) -> Location:
        """Where the first line of a key's text is, for code written inside the file."""
        return self._spec.locate(*key, text=True)

    def error(self, cause: str, *key: str | int, fix: str | None = None) -> PipelineError:
        """An error, to raise, that points at one of this node's keys."""
        return PipelineError(cause, fix=fix, where=self.locate(*key), node=self.name)

    def check(self, model: type[M], values: Mapping[str, Any], *key: str | int) -> M:
        """Validate the free-form mapping under `key` as the file's own keys are, with the same errors."""
        return self._spec.check(model, values, *key, folder=self._record.folder)

    def reads(self, paths: Iterable[Path]) -> None:
        """Declare input files that are no `InputFile` parameter."""
        self._record.files_read.extend(paths)

    def will_write(self, path: Path, matches: Callable[[Path], bool] | None = None) -> None:
        """In `describe`, declare an output. For a pattern, `matches` says whether a resolved path fits it."""
        self._record.files_written.append(
            OutputPath(PIPE if str(path) == "-" else Path(os.path.realpath(path)), matches)
        )

    def output_file(self, path: Path) -> Path:
        """Where to write what should become `path`. It is moved there only once the whole render has succeeded."""
        return self._record.facts["files"].stage(path, self.name)

    @property
    def is_part(self) -> bool:
        """From `setup` on: `frames` is one range of a split render, and what the node writes will go to its `join`."""
        return "files" in self._record.facts and self._record.facts["files"].is_part

    def concatenate(self, path: Path, parts: Sequence[Part], *, header_lines: int = 0) -> None:
        """For `join`: put the parts end to end, with the header of only the first."""
        target = self.output_file(path)
        if len(parts) == 1:
            with contextlib.suppress(OSError):  # not every file system has links
                return os.link(parts[0].path, target)
        with target.open("wb") as joined:
            for number, part in enumerate(parts):
                with part.path.open("rb") as file:
                    for _ in range(header_lines if number else 0):
                        file.readline()
                    shutil.copyfileobj(file, joined)

    def own(self, resource: C) -> C:
        """Close `resource` after the node, in reverse order."""
        self._record.owned.callback(resource.close)
        return resource

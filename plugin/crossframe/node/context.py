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
from ..links import ArrayType, LinkType, SoundType
from .code import UserCode
from .files import PIPE, OutputPath, Part, stamp
from .params import Folder
from .record import ContextRecord
from .released import ReleasedContext
from .time import InputTimes, Timeline, Upstream
from .units import RelativeSize, SizeKey, size_for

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
    def own_name(self) -> str: ...
    @property
    def links(self) -> Mapping[str, str]: ...
    @property
    def size(self) -> SizeKey | None: ...
    @property
    def format(self) -> Format | None: ...
    @property
    def colorspace(self) -> str | None: ...
    @property
    def history(self) -> int | None: ...
    @property
    def curves(self) -> Mapping[tuple[str | int, ...], Any]: ...
    @property
    def folder(self) -> Folder: ...
    def locate(self, *key: str | int, text: bool = False) -> Location: ...
    def blame(self, *key: str | int) -> contextlib.AbstractContextManager[None]: ...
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
    """What a node can ask of its pipeline. `describe` and `setup` get the same object, as `ctx`.

    A `key` is a path among the node's keys in the file, as in `ctx.error("too large", "params", "amount")`.
    """

    default = _Fact[Image]()
    """The pipeline's size and format, for nodes with no input."""
    live = _Fact[bool]()
    """Whether the file says `live: true`. From `setup` on, `timeline.live` says whether this run keeps real time."""
    _times = _Fact[InputTimes]()

    # Known from `setup` on:
    outputs: list[Any]
    """From `setup` on: the types that `describe` gave, in order."""
    timeline = _Fact[Timeline]()
    """From `setup` on: the pipeline's rate and length, or upstream of a time map those of the node's own clock."""
    frames = _Fact[Sequence[int] | None]()
    """From `setup` on: the indices that this run keeps, in order, or None if a stream or the caller ends the run.
    Upstream of a time map, the indices that may be wanted."""
    backwards = _Fact[bool]()
    """From `setup` on: whether a time map will ask for frames in falling order."""
    writing = _Fact[bool]()
    """From `setup` on. If false, as in a test or a preview, the node must have no effect outside the graph."""
    sole_reader = _Fact[list[bool]]()
    """From `setup` on: for each input, whether nothing else reads it, so that the node may change it. An edit of the
    pipeline may change this between frames."""
    outputs_read = _Fact[list[bool]]()
    """From `setup` on: for each output, whether anything reads it. An output that nothing reads may stay unfilled."""

    def __init__(
        self,
        spec: Entry,
        machine: Machine,
        inputs: Mapping[str, LinkType],
        default: Image,
        times: InputTimes | None = None,
        has_size: bool = True,
        live: bool = False,
    ) -> None:
        self.name = spec.own_name
        """The node's name in the pipeline."""
        self.machine = machine
        """The `Machine` that the pipeline runs on."""
        self.inputs: list[Any] = list(inputs.values())
        """Each input's type: an `Image`, an `ArrayType` with `takes_arrays`, or a `SoundType` with `takes_sound`."""
        self.input_names = list(inputs)
        """The keys of `inputs:` where that is a mapping, otherwise "0", "1", ...; then those of `extra_inputs`."""
        self.links = list(spec.links.values())
        """The inputs as the file spells them."""
        self.format = spec.format
        """The `Format` that the node's `format` key names, or None."""
        self.colorspace = spec.colorspace
        """The node's `colorspace` key, or None."""
        self.history = spec.history
        """The node's `history` key, or None."""
        self.folder = spec.folder.path
        """The folder in which the node's relative paths start."""
        self._spec = spec
        facts = {"default": default, "live": live, "_times": times or InputTimes()}
        self._record = ContextRecord(spec.folder.copy(), facts=facts)
        self._has_size = has_size
        self.size: tuple[int, int] | None = None
        """The node's `size` key as a width and a height in pixels, or None."""
        self.size_for(next((kind for kind in self.inputs if isinstance(kind, Image)), default))

    def size_for(self, picture: Image) -> tuple[int, int] | None:
        """Work out a `size` such as `360x` from this picture, not from the first input. Sets and returns `size`.

        A source calls this with its file's picture. There, per cent are of the pipeline's size, if anything has set
        that.
        """
        size, frame = self._spec.size, None
        if isinstance(size, RelativeSize) and not any(isinstance(kind, Image) for kind in self.inputs):
            self._record.asked.add("default")
            frame = self.default if self._has_size else None
        self.size = size_for(size, picture, frame)
        return self.size

    @property
    def gl(self) -> Context:
        """The GL context. In a GL node it is current from `setup` on."""
        return self.machine.gl

    @property
    def xp(self) -> ModuleType:
        """`cupy` on a GPU, otherwise `numpy`. In an array node the engine's CUDA stream is current from `setup` on."""
        return self.machine.xp

    def output(self, base: Image | None = None, **changes: Any) -> Image:
        """The usual type for a picture that the node gives, to return from `describe`.

        It starts from `base`, which by default is the first picture input, or else `default`. `changes` replace fields
        of that `Image`. The node's own `size`, `format` and `colorspace` keys are applied last.
        """
        base = base or next((kind for kind in self.inputs if isinstance(kind, Image)), None) or self.default
        image = base.replace(**changes)
        if self.inputs and isinstance(self.inputs[0], SoundType):
            image = image.replace(tags={**image.tags, **self.inputs[0].tags})
        width, height = self.size or image.size
        colorspace = self.colorspace or image.colorspace
        if width * image.height != height * image.width:  # or a player would stretch the new shape again
            image = image.replace(tags={key: tag for key, tag in image.tags.items() if key != "pixel_aspect"})
        if height != base.height and "field_order" in image.tags:  # the rows of the two fields no longer alternate
            image = image.replace(tags={**image.tags, "field_order": "lost"})
        return image.replace(
            width=width,
            height=height,
            format=self.format or image.format,
            colorspace=colorspace,
            premultiplied=image.premultiplied and colorspace != "data",
            exact=image.exact and colorspace == "data",
        )

    def require_picture(self, index: int) -> Image:
        """Return an input's type. If the input is no picture, raise an error that names the link."""
        if not isinstance(kind := self._frames_of(index), Image):
            fix = (
                "To let a value drive a parameter, write `{link: ...}` there. To see an array, use `picture` or `draw`."
            )
            raise self.link_error(index, f"is an array, {kind}, but a picture is wanted here", fix=fix)
        return kind

    def require_array(self, index: int, *shapes: Sequence[int | None]) -> ArrayType:
        """Return an input's type. If the input is no array of numbers, raise an error that names the link.

        If `shapes` are given, the array must have one of them. None in a shape is any length.
        """
        kind = self._frames_of(index)
        if isinstance(kind, Image):
            fix = "Link an output that has a `shape`. A `tensor` node makes an array of a picture."
            raise self.link_error(index, "is a picture, but an array is wanted here", fix=fix)
        if kind.is_text:
            raise self.link_error(
                index, "is text, but numbers are wanted here", fix="Text can fill a `{template: ...}`."
            )
        if shapes and not any(_fits(kind.shape, shape) for shape in shapes):
            wanted = " or ".join(str([side or "any" for side in shape]).replace("'", "") for shape in shapes)
            fix = "Change the `shape` where it is made."
            raise self.link_error(index, f"is {kind}, but the shape {wanted} is wanted here", fix=fix)
        return kind

    def _frames_of(self, index: int) -> LinkType:
        if isinstance(kind := self.inputs[index], SoundType):
            fix = "To hear it, name it in a `write` node's `audio_from`. A `spectrum` node makes values of it."
            raise self.link_error(index, "is a sound, and has no frames", fix=fix)
        return kind

    def input_timeline(self, *positions: int) -> Timeline:
        """The rate and the length that these inputs have on a clock of their own, for a `TimeMap`."""
        upstream, fps, default = self._times
        return Upstream.joined([upstream[position] for position in positions]).timeline(fps, default)

    def link_error(self, index: int, cause: str, *, fix: str | None = None) -> PipelineError:
        """An error, to raise, that points at an input. `cause` follows the link's name, as in "is too long"."""
        label = self.input_names[index]
        place = ("inputs", int(label) if label.isdecimal() else label)
        key = ("input",) if self.locate("inputs") == self.locate() else place
        return self.error(f"'{self.links[index] if index < len(self.links) else label}' {cause}", *key, fix=fix)

    def locate(self, *key: str | int) -> Location:
        """Where a key of this node is, as in `locate("params", "amount")`; with no key, the node itself."""
        return self._spec.locate(*key)

    def locate_text(self, *key: str | int) -> Location:
        """Where the first line of a key's text is, for code written inside the file."""
        return self._spec.locate(*key, text=True)

    def varies(self, *key: str | int) -> bool:
        """Whether a key, or one under it, is animated or follows a link. In `describe` its value is only the first."""
        return any(place[: len(key)] == key[: len(place)] for place in self._spec.curves)

    def curve(self, *key: str | int) -> Callable[[float], Any] | None:
        """An animated key's unchecked value at any time in seconds, for what is not worked out frame by frame.

        None if the key is steady. It may not follow a link. The function's `end` is its last keyframe's time, or None.
        """
        curve, rate = self._spec.curves.get(key), float(self._times.default)
        self._record.asked.add("curves")
        if curve is None:
            return None
        if curve.links:
            cause = f"'{'.'.join(map(str, key))}' cannot follow a link: it is worked out before any frame is rendered"
            raise self.error(cause, *key, fix="Use `keyframes`, or an `expr` of `time`.")

        def value(seconds: float) -> Any:
            try:
                return curve(seconds, int(seconds * rate + 1e-6), {})
            except PipelineError as error:
                raise self.error(error.cause, *key, fix=error.fix) from None

        vars(value)["end"] = curve.end(rate) if hasattr(curve, "end") else None
        return value

    def error(self, cause: str, *key: str | int, fix: str | None = None) -> PipelineError:
        """An error, to raise, that points at one of this node's keys."""
        return PipelineError(cause, fix=fix, where=self.locate(*key), node=self.name)

    def check(self, model: type[M], values: Mapping[str, Any], *key: str | int) -> M:
        """Validate the free-form mapping under `key` against a pydantic model, with errors that point at its lines."""
        return self._spec.check(model, values, *key, folder=self._record.folder)

    def reads(self, paths: Iterable[Path]) -> None:
        """Declare input files that no `InputFile` parameter names, so that they are watched and never overwritten."""
        self._record.files_read.extend(paths)

    def will_write(self, path: Path, matches: Callable[[Path], bool] | None = None) -> None:
        """In `describe`, declare an output file. For a pattern, `matches` says whether a resolved path fits it."""
        with self._spec.blame("path"):
            self._record.folder.require_inside(path)
        self._record.files_written.append(
            OutputPath(PIPE if str(path) == "-" else Path(os.path.realpath(path)), matches)
        )

    def output_file(self, path: Path) -> Path:
        """The temporary path to write to in place of `path`. The file is moved once the render has succeeded.

        What a live run has written is kept whatever happens.
        """
        self._record.folder.require_inside(path)
        return self._record.facts["files"].stage(path, self.name)

    def masked_name(self, path: Path) -> str:
        """A file's name with `_` for each character that came from a variable.

        Look for a pattern such as `%04d` in this, so that a variable's value is never taken for one.
        """
        text = self._record.folder.filled.get(path)
        return text.masked[-len(path.name) :] if text and text.endswith(path.name) else path.name

    @property
    def is_part(self) -> bool:
        """From `setup` on: whether this run is one range of a split render, whose files go to the node's `join`."""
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
        """Return `resource`, and call its `close` after the node's own. The last to be owned is closed first.

        That happens even if the node has only been described.
        """
        self._record.owned.callback(resource.close)
        return resource

    def keep(self, key: Any, make: Callable[[], T], close: Callable[[T], object] | None = None) -> T:
        """Return what `make` gave for this node and `key` in an earlier run of the pipeline, or else call `make`.

        Use it for one thing that is slow to make and has no state and no GL, such as a model. A path or a `UserCode` in
        `key` stands for its contents too. `close` is called when the pipeline closes, or once the key has changed.
        """
        kept = self.machine._kept
        self._record.owned.callback(kept.leave, self)
        return kept.take(self.name, _with_versions(key), make, close, self)


def _fits(shape: Sequence[int], wanted: Sequence[int | None]) -> bool:
    return len(shape) == len(wanted) and all(want in (None, have) for have, want in zip(shape, wanted, strict=True))


def _with_versions(key: Any) -> Any:
    if isinstance(key, UserCode):
        return key._version()
    if isinstance(key, Path):
        return [(path, stamp(path)) for path in (key, *sorted(key.iterdir() if key.is_dir() else ()))]
    if isinstance(key, Mapping):
        return {name: _with_versions(item) for name, item in key.items()}
    return [_with_versions(item) for item in key] if isinstance(key, list | tuple) else key

"""The base of every node's parameters, and the field types that know about the pipeline file."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from ..colour import CONFIG_PREFIX, OWN_SPACES, colour_config
from ..errors import PipelineError, missing, suggest, why_no_path
from ..links import ArrayType
from .docstrings import field_docstrings
from .files import PIPE
from .loader import Scope
from .units import Extent, RelativeSize, SizeKey, read_size


class Params(BaseModel):
    """The base of a node's parameters: a frozen pydantic model that refuses unknown keys.

    Each field is a key of the node. The docstring under a field is what `crossframe nodes` and the studio show.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """In place of pydantic's `use_attribute_docstrings`, whose search for the source wakes all of CuPy."""
        super().__pydantic_init_subclass__(**kwargs)
        for name, text in field_docstrings(cls).items():
            if (info := cls.model_fields.get(name)) and info.description is None:
                info.description = text


Dtype = Literal[
    "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "complex64", "complex128", "bool", "text",
]  # fmt: skip


class ArrayKeys(Params):
    """A base for parameters that adds the keys by which a file says that an output is an array."""

    shape: list[Annotated[int, Field(ge=1)]] | None = None
    """Give an array of this shape instead of a picture. `[]` is a single value."""
    dtype: Dtype | None = None
    """The array's type. By default float32."""
    ragged: bool = False
    """Each frame has its own number of rows, up to the first number of `shape`."""

    @model_validator(mode="after")
    def _ragged_has_rows(self) -> Self:
        if self.ragged and not self.shape:
            raise ValueError("`ragged` needs a `shape` whose first number is the most rows, as in [100, 4]")
        return self

    def array_type(self) -> ArrayType | None:
        """The type that the keys declare, or None if the output is a picture."""
        if self.shape is None and self.dtype is None:
            return None
        return ArrayType(tuple(self.shape or ()), self.dtype or "float32", self.ragged)


class CommandLineText(str):
    """Text from the command line: as a path it is relative to the working directory, not to the file."""


class FilledText(str):
    """A variable's value, or text that holds one. It is never filled in again."""

    folder: Path
    """Where it starts as a relative path."""
    masked: str
    """The same with `_` for each character that is only data, and so may neither choose a folder nor be a pattern."""

    @classmethod
    def of(cls, text: str, folder: Path, masked: str) -> FilledText:
        made = cls(text)
        made.folder, made.masked = folder, masked
        return made

    @property
    def leads_out(self) -> bool:
        """Whether, as a path, its data takes it out of the folder that the rest names."""
        ways = re.finditer(r"^(?:[/\\~]|[A-Za-z]:[/\\])|(?:^|[/\\])\.\.(?=[/\\]|$)", self)
        return any(self.masked[way.start() : way.end()] != way[0] for way in ways)


class Animated(float):
    """A parameter's number when it comes from an animation. A field of type `int` rounds it, and does not refuse it."""


@dataclass
class Folder:
    """The validation context: where relative paths start, and what the parameters have named so far."""

    path: Path
    read: list[Path] = field(default_factory=list)
    """Files that are known to be inputs."""
    named: set[Path] = field(default_factory=set)
    """Every path, whatever the node does with it."""
    scopes: set[Scope] = field(default_factory=set)
    """Where the user's code comes from."""
    extent: Extent | None = None
    measured: bool = False
    """A value has depended on `extent`."""
    filled: dict[Path, FilledText] = field(default_factory=dict)
    """The paths that hold a variable's value."""

    def copy(self) -> Folder:
        return replace(self, read=[*self.read], named={*self.named}, scopes={*self.scopes}, filled={**self.filled})

    def blank(self) -> Folder:
        """One in which nothing has been named yet."""
        return Folder(self.path, extent=self.extent)

    def resolve(self, text: str | os.PathLike[str], like: object = None) -> Path:
        """An absolute path. `like` is the value that `text` was cut from, if it was."""
        like = text if like is None else like
        if isinstance(like, FilledText):
            return like.folder / (os.path.expanduser(text) if like.masked.startswith("~") else text)
        return (Path.cwd() if isinstance(like, CommandLineText) else self.path) / os.path.expanduser(text)

    def require_inside(self, output: Path) -> None:
        """Refuse an output that a variable's value has led out of its folder."""
        for path, text in self.filled.items():
            if text.leads_out and output.is_relative_to(path):
                fix = "Take any .. out of the value, and any / or ~ from its start."
                raise PipelineError(f"a variable would lead the output {text!r:.200} out of its folder", fix=fix)


def folder_of(info: ValidationInfo) -> Folder:
    return info.context if isinstance(info.context, Folder) else Folder(Path.cwd())


def _resolve(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise ValueError("expected a path")
    if getattr(value, "masked", value) == "-":
        return PIPE
    folder = folder_of(info)
    if cause := why_no_path(path := folder.resolve(value)):
        raise ValueError(cause)
    folder.named.add(path)
    if isinstance(value, FilledText):
        folder.filled[path] = value
    return path


def require_file(path: Path, info: ValidationInfo) -> Path:
    if not os.path.isfile(path):
        raise ValueError(missing(path))
    if path not in (read := folder_of(info).read):
        read.append(path)
    return path


def _size(value: Any) -> tuple[int, int]:
    if isinstance(size := read_size(value), RelativeSize):
        raise ValueError("expected a size such as 1280x720, with both sides in pixels")
    return size


def _rate(value: Any) -> Fraction:
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"\d{1,12}(\.\d{0,18}|/0*[1-9]\d{0,11})?", text):
        raise ValueError("expected a frame rate such as 30, 29.97 or 30000/1001")
    rate = Fraction(text)
    if not 0 < rate <= 100_000:
        raise ValueError("a frame rate must be above 0 and at most 100000")
    # 29.97 and 23.976 are how people write 30000/1001 and 24000/1001.
    ntsc = Fraction(round(rate) * 1000, 1001)
    is_ntsc = "." in text and round(rate) % 6 == 0 and abs(rate - ntsc) < Fraction(1, 200)
    return ntsc if is_ntsc else rate.limit_denominator(100_000)


AnyPath = Annotated[Path, BeforeValidator(_resolve)]
"""The type of a parameter that is a path, relative to the pipeline file. The node gets it absolute, or `-` as it is."""
InputFile = Annotated[AnyPath, AfterValidator(require_file)]
"""The type of a parameter that names a file to read. The file must exist, and no node may write it."""
Size = Annotated[tuple[int, int], PlainValidator(_size), WithJsonSchema({"type": ["string", "array"]})]
"""The type of a parameter that is a size in pixels, written `1280x720` or `[1280, 720]`."""
AnySize = Annotated[SizeKey, PlainValidator(read_size), WithJsonSchema({"type": ["string", "array"]})]
Rate = Annotated[Fraction, PlainValidator(_rate), WithJsonSchema({"type": ["number", "string"]})]
"""The type of a parameter that is a frame rate, such as `30` or `30000/1001`. `29.97` means 30000/1001 too."""


def _colorspace(name: str) -> str:
    if name.lower() in OWN_SPACES:
        return name.lower()
    config, bare = colour_config(), name.removeprefix(CONFIG_PREFIX)
    if config.getColorSpace(name) is not None:
        return name
    if config.getColorSpace(bare) is None:
        theirs = (CONFIG_PREFIX * (each.lower() in OWN_SPACES) + each for each in config.getColorSpaceNames())
        raise ValueError(f"there is no colour space '{name}'. {suggest(name, [*OWN_SPACES, *theirs], 'colour spaces')}")
    return name if bare.lower() in OWN_SPACES else bare


Colorspace = Annotated[str, AfterValidator(_colorspace)]
"""The type of a parameter that names a colour space: one of Crossframe's, or of the OpenColorIO configuration."""

"""Link types. A link carries a picture (`Image`), an array (`ArrayType`) or a sound (`SoundType`)."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .arrays import Array, as_array, namespace
from .errors import NodeError, PipelineError
from .formats import Image
from .limits import MAX_ARRAY_AXES, MAX_ARRAY_BYTES, MAX_FRAME_SIDE, MAX_TEXT

TEXT = np.dtype(f"U{MAX_TEXT}")
_TAKES = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc", "U": "U"}
"""For each of NumPy's kinds, those that may be cast to it."""


@dataclass(frozen=True)
class ArrayType:
    """The type of an array on a link. Unlike a picture, an array is never flipped, scaled or colour-managed."""

    shape: tuple[int, ...]
    """`()` for one value."""
    dtype: Any = "float32"
    """A NumPy type or its name, or `text`. It is kept as a `numpy.dtype`."""
    ragged: bool = False
    """Whether each frame has its own number of rows, up to `shape[0]`."""
    tags: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Facts that nodes hand downstream with the array, such as the names of a model's classes."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        is_text = isinstance(self.dtype, str) and self.dtype == "text"
        object.__setattr__(self, "dtype", TEXT if is_text else np.dtype(self.dtype))

    @property
    def is_text(self) -> bool:
        """Whether the values are text, which stays in host memory as a NumPy array of strings."""
        return self.dtype.kind == "U"

    @property
    def nbytes(self) -> int:
        """The bytes that one frame takes, with all its rows."""
        return math.prod(self.shape) * self.dtype.itemsize

    def replace(self, **changes: Any) -> ArrayType:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def store(self, target: Array, value: Any, link: str) -> int:
        """Write an array, a tensor, a number, text or a list of those into `target`, and return the number of rows.

        The value is checked and cast as a `python` node's result is. `link` is what errors call the output.
        """
        array = self._as_array(value, link)
        rows = self._rows(array.shape, link)
        if rows == 0:
            return 0
        if array.dtype.kind not in _TAKES[self.dtype.kind]:
            given = "text" if array.dtype.kind == "U" else array.dtype.name
            fix = f"Set `dtype: {given}`" + (", or round it and use .astype()." if self.dtype.kind in "iu" else ".")
            raise NodeError(f"'{link}' was given {given}, but is {self}", fix=fix)
        if isinstance(array, np.ndarray) and array.dtype != self.dtype:
            self._refuse_loss(array, link)
        place, xp = target[:rows] if self.ragged else target, namespace(target)
        if array.size == 1 and xp is not np and isinstance(array, np.ndarray):
            place.fill(array.item())  # an upload would cost more
        else:
            with np.errstate(over="ignore"):
                xp.copyto(place, as_array(array, xp).reshape(place.shape), casting="unsafe")
        return rows

    def _as_array(self, value: Any, link: str) -> Array:
        if hasattr(value, "__dlpack__"):
            return as_array(value)
        try:
            array = np.asarray(_on_host(value))
        except ValueError:
            raise NodeError(f"'{link}' was given rows of different lengths", fix="Pad them to one length.") from None
        if array.dtype.kind not in _TAKES:
            fix = "Give an array, a tensor, a number, text or a list of those."
            raise NodeError(f"'{link}' was given {value!r:.60}, but is {self}", fix=fix)
        return array

    def _rows(self, shape: tuple[int, ...], link: str) -> int:
        if shape == self.shape or (not self.ragged and math.prod(shape) == math.prod(self.shape) == 1):
            return self.shape[0] if self.shape else 1
        rows_differ = bool(shape) and bool(self.shape) and (shape[1:] == self.shape[1:] or shape == (0,))
        if not (rows_differ and self.ragged):
            fix = "Add `ragged: true` if the number of rows varies." if rows_differ else f"Set `shape: {list(shape)}`."
            raise NodeError(f"'{link}' was given the shape {list(shape)}, but is {self}", fix=fix)
        self.check_rows(shape[0], link)
        return shape[0]

    def check_rows(self, rows: int, link: str) -> None:
        """Raise `NodeError` unless a frame can have that many rows."""
        if not 0 <= rows <= self.shape[0]:
            fix = f"Keep the first {self.shape[0]}, or raise the first number of its `shape`."
            raise NodeError(f"'{link}' was given {rows} rows, but has room for {self.shape[0]}", fix=fix)

    def _refuse_loss(self, array: np.ndarray[Any, Any], link: str) -> None:
        if self.is_text and (longest := np.char.str_len(array).max()) > MAX_TEXT:
            raise NodeError(f"'{link}' was given {longest} characters", fix=f"Text may have up to {MAX_TEXT}.")
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            for extreme in (int(array.min()), int(array.max())):
                if not limits.min <= extreme <= limits.max:
                    raise NodeError(f"'{link}' was given {extreme}, but is {self}", fix="Set a wider `dtype`.")

    def __str__(self) -> str:
        name = "text" if self.is_text else self.dtype.name
        return f"{name} [{'up to ' * self.ragged}{', '.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class SoundType:
    """The type of a link that carries only sound. It has no frames: a node that listens reads samples on the host."""

    sound: Any
    """A `media.Sound`."""

    @property
    def tags(self) -> Mapping[str, Any]:
        """`{"audio": sound}`, which is also how a picture carries its sound."""
        return {"audio": self.sound}

    def __str__(self) -> str:
        return "sound" if self.sound.duration is None else f"{float(self.sound.duration):g} s of sound"


LinkType: TypeAlias = Image | ArrayType
"""The types of the links that carry frames."""


def _on_host(value: Any) -> Any:
    """Lists may hold arrays on the GPU, as `[x.mean(), y.mean()]` does."""
    if isinstance(value, list | tuple):
        return [_on_host(item) for item in value]
    return as_array(value, np) if hasattr(value, "__dlpack__") else value


def is_text(kind: LinkType) -> bool:
    return isinstance(kind, ArrayType) and kind.is_text


def is_ragged(kind: LinkType) -> bool:
    return isinstance(kind, ArrayType) and kind.ragged


def check_limits(kind: LinkType | SoundType) -> None:
    if isinstance(kind, SoundType):
        return
    if isinstance(kind, Image):
        if not 1 <= min(kind.size) <= max(kind.size) <= MAX_FRAME_SIDE:
            size = f"{kind.width}x{kind.height}"
            raise PipelineError(f"its frames would be {size}; each side must be from 1 to {MAX_FRAME_SIDE}")
    elif min(kind.shape, default=1) < 1 or len(kind.shape) > MAX_ARRAY_AXES or kind.nbytes > MAX_ARRAY_BYTES:
        fix = f"An array has up to {MAX_ARRAY_AXES} axes, each at least 1 long, and up to {MAX_ARRAY_BYTES >> 30} GiB."
        raise PipelineError(f"it would give {kind}", fix=fix)
    elif kind.dtype.kind not in _TAKES or (kind.is_text and kind.dtype != TEXT):
        raise PipelineError(f"a link cannot carry {kind.dtype}", fix="Use a type of numbers, `bool` or `text`.")
    elif kind.ragged and not kind.shape:
        raise PipelineError("one value has no rows, so it cannot be ragged", fix="Give the most rows: `shape: [100]`.")

"""Whether a buffer block lies in memory as a packed array does. The rules are GL's, so every driver gets one answer."""

from __future__ import annotations

import math
import re
from itertools import pairwise
from typing import NamedTuple

from crossframe import ArrayType

from .module import Block, Module, Variable

_NUMBERS = re.compile(r"(?P<of>[biud]?)(vec(?P<size>\d)|mat(?P<columns>\d)(x(?P<rows>\d))?)")
_SCALARS = {"": "float", "b": "bool", "i": "int", "u": "uint", "d": "double"}
_OF_DTYPE = {"float32": "float", "complex64": "float", "float64": "double", "complex128": "double", "int32": "int"}
_WIDTHS = {"double": 8}


class _Extent(NamedTuple):
    """In bytes. An array of no given length counts as one element."""

    size: int
    alignment: int
    strides: tuple[int, ...] = ()
    """Of its array axes and columns, from the outside in."""


def check_layout(module: Module, block: Block, kind: ArrayType) -> None:
    """Raise `ValueError` with the reason, unless each of the block's numbers is the array's at the same place."""
    if not block.members:
        module.suspect_syntax()
    words = module.words[block.start : module.partner[block.at + 1]]
    layouts = [
        module.words[at : module.partner.get(at + 1, at)]
        for at, word in enumerate(words, block.start)
        if word == "layout"
    ]
    qualifiers = {word for layout in layouts for word in layout}
    if refused := qualifiers & {"offset", "align", "row_major"}:
        raise ValueError(f"`{min(refused)}` is not supported")
    extent = _Rules(module, scalar_for(kind), "std140" in qualifiers).of_fields(block.members, top=True)
    item = kind.dtype.itemsize
    axes = [math.prod(kind.shape[axis:]) * item for axis in range(len(kind.shape) + 1)]
    if _is_open(module, block.members[-1]):
        if len(block.members) > 1:
            raise ValueError("an array of no given length must be its only member")
        fits = extent.size in axes or extent.size == _WIDTHS.get(scalar_for(kind), 4)
        if not fits:
            raise ValueError(f"its rows have {extent.size} bytes, and the array's {axes[min(1, len(kind.shape))]}")
    elif extent.size != _rounded(kind.nbytes, 4):
        raise ValueError(f"it has {extent.size} bytes, and the array {kind.nbytes}")
    if any(stride % axis and axis % stride for stride in extent.strides if stride > 4 for axis in axes):
        raise ValueError("its axes have other lengths")


def scalar_for(kind: ArrayType) -> str:
    """Types that GLSL lacks are read as the bits of `uint`s."""
    return _OF_DTYPE.get(kind.dtype.name, "uint")


def declaration(name: str, kind: ArrayType) -> str:
    """A block that fits the array."""
    scalar = scalar_for(kind)
    if kind.dtype.itemsize < 4:
        return f"buffer {name} {{ uint words[]; }};"
    inner = [*kind.shape[1:], *[2] * (kind.dtype.itemsize > _WIDTHS.get(scalar, 4))]
    axes = "[]" * bool(kind.shape) + "".join(f"[{length}]" for length in inner)
    return f"buffer {name} {{ {scalar} value{axes}; }};"


def _is_open(module: Module, variable: Variable) -> bool:
    """Whether it is an array of no given length, as `float a[]` and `float[] a` are."""
    words = module.words[variable.start : variable.last + 1]
    return variable.sizes[:1] == [None] and any(pair == ("[", "]") for pair in pairwise(words))


def _rounded(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class _Rules:
    """std430 or std140, for types that must hold only one scalar and no padding."""

    def __init__(self, module: Module, scalar: str, std140: bool) -> None:
        self._module, self._scalar = module, scalar
        self._name, self._least = ("std140", 16) if std140 else ("std430", 1)
        self._structs: dict[str, _Extent | None] = {}

    def of_fields(self, fields: list[Variable], *, top: bool = False) -> _Extent:
        if not fields:
            raise ValueError("it has no members")
        size, alignment = 0, self._least
        for field in fields:
            extent = self._of_type(field.type)
            sizes = [1, *field.sizes[1:]] if top and field is fields[-1] and _is_open(self._module, field) else None
            for length in reversed(sizes or field.sizes):
                if length is None or length < 1:
                    raise ValueError(f"the length of '{field.name}' must be a plain number or a constant")
                extent = self._repeated(extent, length, f"each element of '{field.name}'")
            if size % extent.alignment:
                raise ValueError(f"{self._name} puts padding before '{field.name}'")
            size, alignment = size + extent.size, max(alignment, extent.alignment)
        if not top and size % alignment:
            raise ValueError(f"{self._name} puts padding after '{field.name}'")
        return _Extent(size, alignment, extent.strides if len(fields) == 1 else ())

    def _repeated(self, element: _Extent, count: int, what: str) -> _Extent:
        alignment = max(element.alignment, self._least)
        if element.size % alignment:
            raise ValueError(
                f"{self._name} pads {what} from {element.size} to {_rounded(element.size, alignment)} bytes"
            )
        return _Extent(element.size * count, alignment, (element.size, *element.strides))

    def _of_type(self, name: str) -> _Extent:
        if name in self._module.structs:
            if name not in self._structs:
                self._structs[name] = None
                self._structs[name] = self.of_fields(self._module.structs[name])
            if not (known := self._structs[name]):
                raise ValueError(f"'{name}' holds itself")
            return known
        match = _NUMBERS.fullmatch(name)
        scalar = _SCALARS[match["of"]] if match else name
        if scalar != self._scalar:
            raise ValueError(f"it holds {scalar}, not {self._scalar}")
        width = _WIDTHS.get(scalar, 4)
        count = int(match["size"] or match["rows"] or match["columns"]) if match else 1
        vector = _Extent(width * count, width * (4 if count == 3 else count))
        return (
            self._repeated(vector, int(match["columns"]), f"each column of a {name}")
            if match and match["columns"]
            else vector
        )

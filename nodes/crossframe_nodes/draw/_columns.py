"""`Column`: an array that shaders read a vertex at a time, whatever its type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crossframe import ArrayType, MachineError, NodeContext, NodeError
from crossframe.gl import GL, Code, query

_MAX_ARRAYS = 7
"""GL promises eight storage blocks."""
_SATURATED = "int({0}[2u * i + 1u]) == int({0}[2u * i]) >> 31 ? int({0}[2u * i]) : 0x7FFFFFFF"
_READERS = {
    "float16": ("float", "unpackHalf2x16({0}[i / 2u] >> 16u * (i % 2u)).x"),
    "float32": ("float", "uintBitsToFloat({0}[i])"),
    "float64": ("float", "float(packDouble2x32(uvec2({0}[2u * i], {0}[2u * i + 1u])))"),
    "int8": ("int", "bitfieldExtract(int({0}[i / 4u]), 8 * int(i % 4u), 8)"),
    "int16": ("int", "bitfieldExtract(int({0}[i / 2u]), 16 * int(i % 2u), 16)"),
    "int32": ("int", "int({0}[i])"),
    "int64": ("int", _SATURATED),
    "uint8": ("uint", "bitfieldExtract({0}[i / 4u], 8 * int(i % 4u), 8)"),
    "uint16": ("uint", "bitfieldExtract({0}[i / 2u], 16 * int(i % 2u), 16)"),
    "uint32": ("uint", "{0}[i]"),
    "uint64": ("int", _SATURATED),
}
"""For each type, the GLSL that takes element `i` out of an array of 32-bit words."""


def largest_block() -> int:
    """The most bytes that a shader can reach in one buffer."""
    return query(GL.glGetIntegerv, GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)


def block_for(ctx: NodeContext, index: int) -> int:
    """The storage block of the array at this place among the inputs. A layer takes block 0."""
    block = 1 + sum(isinstance(kind, ArrayType) for kind in ctx.inputs[:index])
    if block > _MAX_ARRAYS:
        cause = f"a drawing may read up to {_MAX_ARRAYS} arrays, counting `indices`"
        raise ctx.error(cause, "inputs", fix="Put several attributes into one vector or matrix.")
    return block


@dataclass(frozen=True)
class Column:
    index: int
    """Its place among the node's inputs."""
    block: int
    type: ArrayType
    width: int
    """The numbers for one vertex."""
    full_scale: int = 1

    @classmethod
    def of(cls, ctx: NodeContext, index: int, width: int) -> Column:
        """An input. One that is called `color` runs from 0 to 255 if it is uint8, and to 65535 if it is uint16."""
        kind = ctx.require_array(index)
        if kind.dtype.name not in _READERS:
            raise ctx.link_error(index, f"is {kind}, which cannot be drawn", fix="Use floats or whole numbers.")
        is_scaled = ctx.input_names[index] == "color" and kind.dtype.name in ("uint8", "uint16")
        return cls(index, block_for(ctx, index), kind, width, 256**kind.dtype.itemsize - 1 if is_scaled else 1)

    @property
    def room(self) -> int:
        """The most vertices that a frame can have."""
        return math.prod(self.type.shape) // self.width

    def count(self, inputs: Sequence[Any]) -> int:
        """The vertices that this frame has."""
        return self.room * inputs[self.index].rows // self.type.shape[0] if self.type.ragged else self.room

    def declare(self) -> Code:
        if self.type.nbytes > (most := largest_block()):
            cause = f"an array of {self.type.nbytes >> 20} MiB is more than the {most >> 20} that this driver can draw"
            raise MachineError(cause, fix="Use fewer vertices or a smaller `dtype`.")
        n, (scalar, reader) = self.index, _READERS[self.type.dtype.name]
        return Code(
            f"layout(std430, binding = {self.block}) readonly restrict buffer cf_Array{n} {{ uint cf_words{n}[]; }};\n"
            f"{scalar} cf_array{n}(uint i) {{ return {reader.format(f'cf_words{n}')}; }}"
        )

    def read(self, vertex: str, kind: str, components: int) -> str:
        """GLSL for one vertex's numbers as a `kind`. Those that the array lacks are 0, 0, 0 and 1, as in GL."""
        scale = f" / {self.full_scale}.0" * (self.full_scale > 1)
        numbers = [f"cf_array{self.index}({vertex} * {self.width}u + {n}u){scale}" for n in range(self.width)]
        return f"{kind}({', '.join([*numbers, *'0001'[self.width : components]])})"

    def bind(self, ctx: NodeContext, inputs: Sequence[Any], wanted: int = 0) -> None:
        """Bind this frame's array, which must have at least so many vertices."""
        if (count := self.count(inputs)) < wanted:
            cause = f"'{ctx.links[self.index]}' has {count} rows, but {wanted} are drawn"
            raise NodeError(cause, fix="Give it a row for each.")
        inputs[self.index].bind(self.block)

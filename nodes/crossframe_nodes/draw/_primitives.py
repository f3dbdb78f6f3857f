"""`Primitives`: which vertices make each point, line or triangle."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossframe import ArrayType, NodeContext
from crossframe.gl import Buffer, BufferRange, Code

from .._effect import define
from ._columns import Column, block_for
from ._params import DrawParams

_CORNERS = {"points": 1, "lines": 2, "line-strip": 2, "triangles": 3}


def glsl(name: str) -> Code:
    return Code.read(Path(__file__).parent / "glsl" / name)


class Primitives:
    """Make it while planning. `leader` is the array that sets the number of vertices, if one does."""

    def __init__(self, ctx: NodeContext, params: DrawParams, leader: Column | None) -> None:
        self._ctx = ctx
        self.corners, self._is_strip = _CORNERS[params.primitive], params.primitive == "line-strip"
        self._listed = None if params.indices is None else np.array(params.indices, "int32")
        self._indices = self._find_indices(ctx)
        self._strip = 1 << 30
        """The vertices in one strip."""
        if order := self._indices or leader:
            shape = order.type.shape[:-1] if order.width > 1 else order.type.shape
            if self._is_strip and len(shape) > 1:
                self._strip = shape[-1]
            elif not self._is_strip and (self._indices or params.vertices is None):
                self._check_corners(ctx, params, order)

    def _find_indices(self, ctx: NodeContext) -> Column | None:
        if "indices" not in ctx.input_names:
            if self._listed is None:
                return None
            after = len(ctx.inputs)
            return Column(after, block_for(ctx, after), ArrayType(self._listed.shape, "int32"), 1)
        if self._listed is not None:
            raise ctx.error("`indices` is both a key and an input", "indices", fix="Keep one of them.")
        column = Column.of(ctx, ctx.input_names.index("indices"), 1)
        if column.type.dtype.kind == "f":
            cause = f"is {column.type}, but indices are whole numbers"
            raise ctx.link_error(column.index, cause, fix="Set `dtype: int32` where it is made.")
        return column

    def _check_corners(self, ctx: NodeContext, params: DrawParams, order: Column) -> None:
        kind = order.type
        has_other_rows = order is self._indices and len(kind.shape) > 1 and kind.shape[-1] != self.corners
        if has_other_rows or (order.room % self.corners and not kind.ragged):
            cause = f"is {kind}, but {params.primitive} take their vertices {self.corners} at a time"
            fix = "Change its shape, or the `primitive`."
            if self._listed is not None:
                raise ctx.error(f"`indices` {cause}", "indices", fix=fix)
            raise ctx.link_error(order.index, cause, fix=fix)

    def setup(self, ctx: NodeContext) -> None:
        self._own: BufferRange | None = None
        if self._indices and self._listed is not None:
            buffer = ctx.own(Buffer(ctx.gl, self._listed.nbytes, data=self._listed.tobytes()))
            self._own = BufferRange.of(buffer, self._indices.type)

    def code(self) -> list[Code]:
        indices = self._indices
        return [
            define(CF_CORNERS=self.corners, CF_STRIP=max(self._strip, 2) * self._is_strip),
            *([indices.declare()] if indices else []),
            Code(f"#define CF_INDEX(at) {indices.read('(at)', 'uint', 1) if indices else '(at)'}"),
            glsl("primitives.glsl"),
        ]

    def bind(self, inputs: Sequence[Any], vertices: int) -> int:
        """Bind the indices, and give this frame's number of primitives."""
        if self._indices:
            inputs = [*inputs, self._own]
            self._indices.bind(self._ctx, inputs)
            vertices = self._indices.count(inputs)
        return vertices + -vertices // self._strip if self._is_strip else vertices // self.corners

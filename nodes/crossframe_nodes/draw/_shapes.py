"""`Shapes`: the built-in shaders, which draw `position`, `color` and `point_size`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from crossframe import Frame, NodeContext, suggest
from crossframe.gl import Code, Program

from .._effect import define
from ..scene._camera import View
from ._columns import Column, largest_block
from ._layers import Atomics, Gather, Raster
from ._params import DrawParams
from ._primitives import Primitives, glsl

_INPUTS = ("position", "color", "point_size", "indices", "background")


class Shapes:
    pure = True
    sampled: Sequence[int] = ()

    def __init__(self, ctx: NodeContext, params: DrawParams) -> None:
        self._ctx = ctx
        names = ["position"] if ctx.input_names == ["0"] else ctx.input_names
        if "position" not in names:
            fix = "Name the inputs, as in `inputs: {position: points, background: clip}`."
            raise ctx.error("there is no input called `position`", "inputs", fix=fix)
        for name in names:
            if name not in _INPUTS:
                raise ctx.error(f"there is no input '{name}'", "inputs", name, fix=suggest(name, _INPUTS, "inputs"))
        self._position = self._find_position(names.index("position"), params)
        self._colour = self._find_colour(names.index("color")) if "color" in names else None
        self._size = self._matched(names.index("point_size"), 1) if "point_size" in names else None
        self._columns = [column for column in (self._position, self._colour, self._size) if column]
        self.primitives = Primitives(ctx, params, self._position)

    def _find_position(self, index: int, params: DrawParams) -> Column:
        kind, width = self._ctx.require_array(index), 3 if params.camera else 2
        if kind.shape[-1:] != (width,) or (kind.ragged and len(kind.shape) == 1):
            fixes = {2: "Take `camera` away.", 3: "Add a `camera`; `camera: {}` sees the cube from -1 to 1."}
            cause = f"is {kind}, but positions {'with' if params.camera else 'without'} a camera are rows of {width}"
            given = kind.shape[-1] if len(kind.shape) > 1 else 0
            raise self._ctx.link_error(index, cause, fix=fixes.get(given, f"Give it as [n, {width}]."))
        return Column.of(self._ctx, index, width)

    def _find_colour(self, index: int) -> Column:
        kind = self._ctx.require_array(index)
        if kind.shape[-1:] not in ((3,), (4,)) or (kind.dtype.kind != "f" and kind.dtype not in ("uint8", "uint16")):
            fix = "Give [n, 3] or [n, 4]: floats from 0 to 1, or uint8."
            raise self._ctx.link_error(index, f"is {kind}, but colours are wanted here", fix=fix)
        return self._matched(index, kind.shape[-1])

    def _matched(self, index: int, width: int) -> Column:
        column, position = Column.of(self._ctx, index, width), self._position
        if not (_is_single(column) or column.type.ragged or position.type.ragged or column.room == position.room):
            cause = f"is {column.type}, but there are {position.room} positions"
            raise self._ctx.link_error(index, cause, fix="Give one for each position, or one for all.")
        return column

    def gather(self, params: DrawParams) -> Gather:
        """The least that a layer must keep. It depends on nothing about the machine."""
        hides = params.blend == "over" and params.color[3] >= 1 and not (self._colour and self._colour.width == 4)
        if params.tests_depth and not hides:
            return "blend"
        if not self._colour:
            return "count"
        if params.primitive == "points" and params.blend in ("add", "lighten"):
            return "sum"
        return "top" if params.primitive == "points" and hides else "blend"

    def layer(self, params: DrawParams, gather: Gather, head: Sequence[Code]) -> tuple[Raster | Atomics, list[Code]]:
        """A layer, and the code that its resolve pass needs."""
        ctx, depth = self._ctx, params.tests_depth and gather != "count"
        code = [*head, *self._code(params, depth)]
        program = [Code("#version 450 core"), *code]
        is_unordered = params.primitive == "points" and gather != "blend"
        if ctx.gl.prefers_compute and is_unordered and Atomics.nbytes(ctx.outputs[0], gather) <= largest_block():
            return Atomics(ctx, program, gather, depth=depth), code
        shaders = Program(ctx.gl, vertex=[*program, glsl("shapes.vert")], fragment=[*program, glsl("shapes.frag")])
        return Raster(ctx, ctx.own(shaders), gather, params.blend, depth=depth), list(head)

    def _code(self, params: DrawParams, depth: bool) -> list[Code]:
        def read(column: Column | None, kind: str, components: int) -> str:
            return column.read("0u" if _is_single(column) else "(v)", kind, components) if column else f"{kind}(1.0)"

        width, height = self._ctx.outputs[0].size
        return [
            define(SIZE=f"ivec2({width}, {height})", DEPTH=int(depth)),
            define(CAMERA=int(params.camera is not None), ROUND=int(params.point_shape == "round")),
            *(column.declare() for column in self._columns),
            Code(f"#define POSITION(v) {self._position.read('(v)', 'vec3', 3)}"),
            Code(f"#define COLOUR(v) {read(self._colour, 'vec4', 4)}"),
            Code(f"#define POINT_SIZE(v) {read(self._size, 'float', 1)}"),
            *self.primitives.code(),
            glsl("shapes.glsl"),
        ]

    def uniforms(self, params: DrawParams, view: View | None) -> dict[str, Any]:
        uniforms: dict[str, Any] = {"line_width": params.line_width}
        if view:
            x, y = (side / 2 for side in view.size)
            from_clip = np.array([[x, 0, 0, x], [0, -y, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
            uniforms |= {"eye": view.position, "to_pixels": (from_clip @ view.clip_matrix()).T}
        return uniforms

    def bind(self, params: DrawParams, frame: Frame, inputs: Sequence[Any]) -> tuple[int, int]:
        """Bind the arrays, and give this frame's numbers of vertices and of instances."""
        vertices = self._position.count(inputs)
        for column in self._columns:
            column.bind(self._ctx, inputs, 0 if _is_single(column) else vertices)
        return vertices, 1


def _is_single(column: Column) -> bool:
    """One value serves every vertex."""
    return column.room == 1 and not column.type.ragged

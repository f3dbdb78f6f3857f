"""The vertices on the GL side: putting those of inputs into the world, and giving them all as a picture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from crossframe import FORMATS, ArrayType, Image, NodeContext
from crossframe.gl import GL, Buffer, BufferRange, Code, PixelPass, Program

from ._camera import is_unmoved, model_matrix
from ._geometry import Geometry
from ._params import MeshParams
from ._raster import glsl

_ROW = 4096


class LinkedVertices:
    """`links` has, by the number of the object, the position of the input that gives its vertices."""

    def __init__(self, ctx: NodeContext, geometry: Geometry, links: Mapping[int, int], kind: ArrayType) -> None:
        self._spans, self._links = geometry.spans, links
        self._world = BufferRange.of(ctx.own(Buffer(ctx.gl, kind.nbytes)), kind)
        self._program = ctx.own(Program(ctx.gl, compute=[glsl("place.comp")]))

    def merge(self, others: BufferRange, inputs: Sequence[Any], params: MeshParams) -> BufferRange:
        """All the vertices in the world. `others` has those of the objects with no input."""
        objects = [entry.keys for entry in params.entries()]
        if len(objects) == 1 and is_unmoved(objects[0]):
            return inputs[self._links[0]]
        if len(self._links) < len(objects):
            self._world.copy_from(others)
        GL.glUseProgram(self._program.name)
        self._world.bind(1)
        for number, index in self._links.items():
            span = self._spans[number]
            self._program.set("range", (span.start, span.stop))
            self._program.set("to_world", model_matrix(objects[number]).T)
            inputs[index].bind(0)
            GL.glDispatchCompute(-(-(span.stop - span.start) // 1024), 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        return self._world


def picture_of(points: ArrayType) -> Image:
    """(x, y, z, 1) for each vertex, wrapped into rows and padded with zeros."""
    count = points.shape[0]
    return Image(min(count, _ROW), -(-count // _ROW), FORMATS["rgba32f"], "data", exact=True, tags=points.tags)


def picture_pass(ctx: NodeContext, points: ArrayType) -> PixelPass:
    code = [Code(f"#define COUNT {points.shape[0]}u"), glsl("tables.glsl"), glsl("vertices.glsl")]
    return PixelPass(ctx.gl, code, {}, picture_of(points), execution="compute")

"""What `blur` and `sharpen` share: the choice of passes for a Gaussian, and their memory."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from crossframe import Frame, Image, Node, NodeContext, Params
from crossframe.gl import GL, Buffer, Slot, Texture

from .._values import Edge, refuse_labels, same_size
from ._blocks import MOST_BLOCKS, RUN, TABLE_BYTES, block_size, tables
from ._kernel import MAX_SIGMA, Kernel
from ._passes import BLOCKS, LINES, MOMENTS, TILES, Kind, Passes

P = TypeVar("P", bound=Params)

_TILE_REACH = 12
"""Past this, the margins of the tiles cost more than a second pass."""
_MOMENTS_BYTES = 32 << 20
"""A frame with more moments than this is taken in bands of lines."""
_BLOCK_BYTES = 64


class _Step(NamedTuple):
    kind: Kind
    axis: int
    uniforms: dict[str, Any]
    groups: tuple[int, int]


def _parts(length: int, part: int) -> int:
    return -(-length // part)


def _groups(kind: Kind, lines: int, runs: int) -> tuple[int, int]:
    return _parts(lines, kind.lines), _parts(runs, kind.runs)


class Gaussian(Node[P]):
    """A node with a `sigma`, whose GLSL makes each pixel from the blurred input. Numbers set uniforms by name.

    A narrow blur takes one pass. Otherwise each axis is done in turn: tap by tap, or in blocks where those are exact
    enough. The ways agree so closely that a changing sigma shows no step.
    """

    side = "gl"
    pure = True
    file: ClassVar[str]
    """The GLSL that defines `finish`."""
    amplifies: ClassVar[bool] = False
    """`finish` magnifies small errors in the blur."""

    def describe(self, ctx: NodeContext) -> Image:
        refuse_labels(ctx)
        return same_size(ctx)

    def setup(self, ctx: NodeContext) -> None:
        self._ctx, self._size = ctx, ctx.inputs[0].size
        source, output = ctx.inputs[0].format, ctx.outputs[0].format
        self._passes = Passes(ctx, self.file, halves=source.dtype == output.dtype == "uint8" and not self.amplifies)
        self._fine = output.dtype == "uint16"
        self._between: Any = None
        self._from_slot = self._to_slot = False
        self._prepare()

    def takes_slot(self, index: int) -> bool:
        self._from_slot = True
        self._prepare()
        return True

    def gives_slot(self, index: int) -> bool:
        self._to_slot = True
        self._prepare()
        return True

    def _prepare(self) -> None:
        """Compile and allocate now, so that no frame waits. A sigma that varies may need every kind of pass."""
        others = (0, _TILE_REACH, MAX_SIGMA) if self._ctx.varies("sigma") else ()
        for change in (*({"sigma": (sigma, sigma)} for sigma in others), {}):
            self._apply(vars(self.params) | change)
            for step in self._steps:
                self._passes.get(step.kind, step.axis, self._edge, self._from_slot, self._to_slot)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._apply(vars(self.params))
        source, output = inputs[0], outputs[0]
        slots = isinstance(source, Slot), isinstance(output, Slot)
        self._passes.bind(0, source)
        if len(self._steps) > 1:
            self._passes.bind(1, self._between)
        for kind, axis, uniforms, groups in self._steps:
            if kind is MOMENTS:
                GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._tables[axis].name)
                GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self._moments.name)
            self._passes.get(kind, axis, self._edge, *slots).run(uniforms, output if axis else self._between, groups)

    def _apply(self, params: dict[str, Any]) -> None:
        self._applied = self.params
        self._edge: Edge = params.get("edge", "clamp")
        x, y = kernels = [Kernel(sigma) for sigma in params["sigma"]]
        uniforms = {**params, "size": self._size, "reach": (x.reach, y.reach)}
        uniforms |= {"peak": (x.peak, y.peak), "falloff": (x.falloff, y.falloff)}
        if max(x.reach, y.reach) <= _TILE_REACH:
            width, height = TILES.runs * TILES.run, (TILES.lines - 2 * y.reach) // TILES.run * TILES.run
            groups = _parts(self._size[0], width), _parts(self._size[1], height)
            self._steps = [_Step(TILES, 1, {**uniforms, "tile_height": height}, groups)]
        else:
            self._between = self._between or self._ctx.own(Texture(self._ctx.gl, self._passes.between))
            self._steps = [step for axis in (0, 1) for step in self._along(axis, kernels[axis], uniforms)]

    def _along(self, axis: int, kernel: Kernel, uniforms: dict[str, Any]) -> Iterator[_Step]:
        length, lines, reach = self._size[axis], self._size[1 - axis], kernel.reach
        size = block_size(kernel, fine=self._fine)
        if size is None:
            yield _Step(LINES, axis, uniforms, _groups(LINES, lines, _parts(length, LINES.run)))
            return
        values = tables(kernel, size)
        GL.glNamedBufferSubData(self._tables[axis].name, 0, values.nbytes, values.ctypes)
        if self._edge in ("repeat", "mirror"):
            first, last = 1, _parts(length, size) + 2 * reach // size
        else:
            first, last = reach // size - 1, _parts(length + reach, size)
        blocks = last + 1 - first
        band = self._moments.nbytes // (blocks * _BLOCK_BYTES * MOMENTS.lines) * MOMENTS.lines
        uniforms = {**uniforms, "block_size": size, "block_reach": reach, "kept": (first, last)}
        for line in range(0, lines, band):
            count = min(band, lines - line)
            of_band = {**uniforms, "first_line": line, "line_count": count}
            yield _Step(MOMENTS, axis, of_band, _groups(MOMENTS, count, blocks))
            yield _Step(BLOCKS, axis, of_band, _groups(BLOCKS, count, _parts(length, BLOCKS.run)))

    @functools.cached_property
    def _tables(self) -> list[Buffer]:
        return [self._ctx.own(Buffer(self._ctx.gl, TABLE_BYTES, flags=GL.GL_DYNAMIC_STORAGE_BIT)) for _ in range(2)]

    @functools.cached_property
    def _moments(self) -> Buffer:
        most = max(
            (length // RUN + MOST_BLOCKS) * _parts(lines, MOMENTS.lines) * MOMENTS.lines
            for length, lines in (self._size, self._size[::-1])
        )
        return self._ctx.own(Buffer(self._ctx.gl, min(most * _BLOCK_BYTES, _MOMENTS_BYTES)))

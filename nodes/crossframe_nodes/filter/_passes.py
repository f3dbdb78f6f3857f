"""The compute programs of one node's Gaussian, each compiled when it is first needed."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from crossframe import Image, NodeContext, format_for
from crossframe.gl import GL, Code, Program, Sampling, Slot, Texture, internal_format

from .._effect import define
from .._values import Edge, has_alpha, is_straight
from ._blocks import MOST_BLOCKS, RUN, RUNS

_GLSL = Path(__file__).with_name("glsl")
_EDGES = ("clamp", "transparent", "repeat", "mirror")


class Kind(NamedTuple):
    """The pass in `name`.comp, which uses `library`.glsl. A group has `runs` threads on each of `lines` lines."""

    name: str
    library: str
    lines: int
    runs: int
    run: int
    """How many pixels of a line one thread gives."""


TILES = Kind("tiles", "taps", 64, 4, 4)
LINES = Kind("lines", "taps", 32, 4, 8)
MOMENTS = Kind("moments", "blocks", 32, RUNS, RUN)
BLOCKS = MOMENTS._replace(name="blocks")


class Pass:
    """A program that reads and writes as pixels.glsl says."""

    def __init__(self, program: Program, target: Image) -> None:
        self._program, self._format = program, internal_format(target.format.name)
        self._values: Mapping[str, Any] = {}

    def run(self, values: Mapping[str, Any], target: Texture | Slot, groups: tuple[int, int]) -> None:
        """Set those of the uniforms that have changed, and run these groups."""
        if values is not self._values:
            for name, value in values.items():
                if value != self._values.get(name):
                    self._program.set(name, value)
            self._values = values
        GL.glUseProgram(self._program.name)
        GL.glBindImageTexture(0, target.name, 0, False, 0, GL.GL_WRITE_ONLY, self._format)
        GL.glDispatchCompute(*groups, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


class Passes:
    """`finish` names the file that defines that function. `halves` lets half floats lie between the two axes."""

    def __init__(self, ctx: NodeContext, finish: str, *, halves: bool) -> None:
        self._ctx, self._finish = ctx, finish
        source, self._output = ctx.inputs[0], ctx.outputs[0]
        self.between = source.replace(format=format_for("float16" if halves else "float32", source.format.channels))
        self._sampler = Sampling("nearest").sampler(ctx.gl)
        self._made: dict[tuple[object, ...], Pass] = {}
        self._constants = define(
            MOST_BLOCKS=MOST_BLOCKS,
            **{name.upper(): number for number, name in enumerate(_EDGES)},
            IS_GREY=source.format.channels == 1,
            SOURCE_STRAIGHT=is_straight(source),
            SOURCE_PREMULTIPLIED=has_alpha(source) and source.premultiplied,
            BETWEEN_IS_HALF=int(halves),
            STRAIGHT=is_straight(self._output),
            PREMULTIPLIED=has_alpha(self._output) and self._output.premultiplied,
            FULL_SCALE=float(self._output.format.full_scale),
            OUTPUT_IS_HALF=self._output.format.dtype == "float16",
        )

    def bind(self, unit: int, picture: Texture | Slot) -> None:
        GL.glBindSampler(unit, self._sampler)
        GL.glBindTextureUnit(unit, picture.name)

    def get(self, kind: Kind, axis: int, edge: Edge, from_slot: bool, to_slot: bool) -> Pass:
        """`from_slot` and `to_slot` are about the node's input and output. Only `axis` 1 writes that output."""
        to_slot &= axis == 1
        key = kind, axis, edge, from_slot, to_slot
        if key not in self._made:
            image = self._output if axis else self.between
            switches = define(
                LINES=kind.lines,
                RUNS=kind.runs,
                RUN=kind.run,
                AXIS=axis,
                EDGE=_EDGES.index(edge),
                SOURCE_IS_SLOT=int(from_slot),
                TARGET_IS_SLOT=int(to_slot),
                TARGET_FORMAT=image.format.name,
            )
            files = "pixels.glsl", self._finish, f"{kind.library}.glsl", f"{kind.name}.comp"
            code = [Code("#version 450 core"), self._constants, switches, _each(kind.run)]
            code += [Code.read(_GLSL / file) for file in files]
            self._made[key] = Pass(self._ctx.own(Program(self._ctx.gl, compute=code)), image)
        return self._made[key]


def _each(count: int) -> Code:
    """A loop over a run, written out. Mesa leaves long loops rolled, and the arrays that they index in memory."""
    turns = " ".join(f"{{ const int i = {i}; statement; }}" for i in range(count))
    return Code(f"#define EACH(i, statement) {{ {turns} }}")

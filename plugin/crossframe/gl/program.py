"""Compiling GLSL with errors that point at the user's own line, and setting uniforms."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Location, ShaderError, UsageError
from .api import GL, ints, query, text
from .context import Context, GLObject
from .spare_programs import Linked

GLSL = Path(__file__).parent / "glsl"
_SCALARS = {"float": ("f", "f4"), "uint": ("ui", "u4")}
# Mesa writes `0:12(5): error: ...`, NVIDIA `0(12) : error C1008: ...`, others `ERROR: 0:12: ...`.
_MESSAGE = re.compile(r"(?:ERROR: )?\d+[:(](\d+)\)?(?:\(\d+\))? ?: *(.*)")


@dataclass(frozen=True)
class Code:
    """A piece of GLSL. A shader is compiled from a list of pieces, one after another."""

    text: str
    origin: Location | None = None
    """Where the first line stands, so that a compiler's error can point there. Generated code has None."""

    @classmethod
    def read(cls, path: Path) -> Code:
        """Read a file, as a piece whose errors point into that file."""
        return cls(path.read_text(encoding="utf-8-sig", errors="replace"), Location(str(path), 1))


@dataclass(frozen=True)
class Uniform:
    """A uniform of a linked program that takes numbers, as `Program.uniforms` lists it."""

    name: str
    location: int
    scalar: str
    """`float`, `int`, `uint` or `bool`."""
    components: int
    """How many numbers one element has."""
    count: int
    """1, or the active length of an array."""
    matrix: str = ""
    """For a matrix, its shape as in GL's function names: `3` or `2x4`."""
    array: bool = False
    """Whether the uniform is declared as an array."""

    @property
    def type(self) -> str:
        """The type as GLSL spells it."""
        prefix = "" if self.scalar == "float" else self.scalar[0]
        single = f"mat{self.matrix}" if self.matrix else f"{prefix}vec{self.components}"
        return (self.scalar if self.components == 1 else single) + (f"[{self.count}]" if self.count > 1 else "")


@functools.cache
def _uniform_types() -> dict[int, tuple[str, int, str]]:
    types = {}
    for scalar, name in (("float", "FLOAT"), ("int", "INT"), ("uint", "UNSIGNED_INT"), ("bool", "BOOL")):
        for size in range(1, 5):
            types[getattr(GL, f"GL_{name}_VEC{size}" if size > 1 else f"GL_{name}")] = (scalar, size, "")
    for columns in range(2, 5):
        for rows in range(2, 5):
            shape = f"{columns}x{rows}" if columns != rows else str(columns)
            types[getattr(GL, f"GL_FLOAT_MAT{shape}")] = ("float", columns * rows, shape)
    return types


class Program(GLObject):
    """A linked GLSL program, as in `Program(context, vertex=[code], fragment=[code])`.

    Each keyword is a stage: `vertex`, `tess_control`, `tess_evaluation`, `geometry`, `fragment` or `compute`. Each
    stage's first piece starts with its `#version`. Raises `ShaderError` if the code does not compile or link.
    """

    def __init__(self, context: Context, **stages: Sequence[Code]) -> None:
        spares = context._spare_programs
        key = tuple((stage, *(piece.text for piece in pieces)) for stage, pieces in stages.items())
        linked = spares.take(key) if spares else None
        super().__init__(context, linked.name if linked else GL.glCreateProgram(), GL.glDeleteProgram)
        self._setters: dict[str, Callable[[Any], None]] = {}
        if linked:
            self.uniforms: dict[str, Uniform] = linked.uniforms
            """The uniforms that the program uses, by name."""
            for name, value in linked.initial.items():
                self.set(name, value)
        else:
            self._link(stages)
        if spares:
            linked = linked or Linked(self.name, self.uniforms, {name: self._get(name) for name in self.uniforms})
            self._release = lambda name: spares.give(key, linked)

    def _link(self, stages: Mapping[str, Sequence[Code]]) -> None:
        with self._building():
            for stage, pieces in stages.items():
                self._attach(stage, pieces)
            GL.glLinkProgram(self.name)
            if not query(GL.glGetProgramiv, self.name, GL.GL_LINK_STATUS):
                raise _error(_log(GL.glGetProgramInfoLog, self.name), list(stages.values())[-1])
            self.uniforms = self._find_uniforms()

    def _attach(self, stage: str, pieces: Sequence[Code]) -> None:
        with GLObject(
            self.context, GL.glCreateShader(getattr(GL, f"GL_{stage.upper()}_SHADER")), GL.glDeleteShader
        ) as shader:
            # Outside comments only ASCII is GLSL, and some compilers refuse the rest inside them too.
            source = ctypes.c_char_p("".join(piece.text + "\n" for piece in pieces).encode("ascii", "replace"))
            GL.glShaderSource(shader.name, 1, ctypes.byref(source), None)
            GL.glCompileShader(shader.name)
            if not query(GL.glGetShaderiv, shader.name, GL.GL_COMPILE_STATUS):
                raise _error(_log(GL.glGetShaderInfoLog, shader.name), pieces)
            GL.glAttachShader(self.name, shader.name)

    def _find_uniforms(self) -> dict[str, Uniform]:
        uniforms = {}
        wanted, found = ints(GL.GL_LOCATION, GL.GL_TYPE, GL.GL_ARRAY_SIZE), ints(0, 0, 0)
        label = ctypes.create_string_buffer(1024)
        for index in range(query(GL.glGetProgramiv, self.name, GL.GL_ACTIVE_UNIFORMS)):
            GL.glGetProgramResourceiv(self.name, GL.GL_UNIFORM, index, 3, wanted, 3, None, found)
            GL.glGetProgramResourceName(self.name, GL.GL_UNIFORM, index, len(label), None, label)
            location, kind, count = found
            if location >= 0 and kind in _uniform_types():
                name = text(label.value).removesuffix("[0]")
                scalar, components, matrix = _uniform_types()[kind]
                uniforms[name] = Uniform(
                    name, location, scalar, components, count, matrix, label.value.endswith(b"[0]")
                )
        return uniforms

    def set(self, name: str, value: Any) -> None:
        """Set a uniform to a number or to nested sequences of them; matrices go column by column.

        A name that the program does not use is ignored, since compilers drop such uniforms.
        """
        if name in self.uniforms:
            setter = self._setters.get(name) or self._setters.setdefault(name, self._setter(self.uniforms[name]))
            setter(value)

    def _get(self, name: str) -> Any:
        uniform = self.uniforms[name]
        suffix, dtype = _SCALARS.get(uniform.scalar, ("i", "i4"))
        values = np.zeros((uniform.count, uniform.components), dtype)
        for index, row in enumerate(values):
            location = GL.glGetUniformLocation(self.name, f"{name}[{index}]".encode()) if index else uniform.location
            getattr(GL, f"glGetUniform{suffix}v")(self.name, location, row.ctypes)
        return values if uniform.array or uniform.components > 1 else values.item()

    def _setter(self, uniform: Uniform) -> Callable[[Any], None]:
        suffix, dtype = _SCALARS.get(uniform.scalar, ("i", "i4"))
        if uniform.components == 1 and not uniform.array:
            return functools.partial(getattr(GL, f"glProgramUniform1{suffix}"), self.name, uniform.location)
        function = getattr(
            GL, f"glProgramUniform{f'Matrix{uniform.matrix}' if uniform.matrix else uniform.components}{suffix}v"
        )
        transpose = (False,) if uniform.matrix else ()

        def set_many(value: Any) -> None:
            numbers = np.ascontiguousarray(value, dtype)
            count, spare = divmod(numbers.size, uniform.components)
            if spare or not count:
                raise UsageError(f"the uniform '{uniform.name}' is a {uniform.type}, but got {numbers.size} numbers")
            function(self.name, uniform.location, min(count, uniform.count), *transpose, numbers.ctypes)

        return set_many


def shared_compute(context: Context, defines: str, path: Path) -> Program:
    """The context's one program from this file with these definitions."""
    head = Code(f"#version 450 core\n{defines}")
    return context.shared((defines, path), lambda: Program(context, compute=[head, Code.read(path)]))


def _log(function: Any, name: int) -> str:
    log = ctypes.create_string_buffer(1 << 14)
    function(name, len(log), None, log)
    return text(log.value).strip()


def _error(log: str, pieces: Sequence[Code]) -> ShaderError:
    """The compiler's first error, at the line of the piece that holds it, with that line quoted."""
    errors = [match for line in log.splitlines() if (match := _MESSAGE.match(line)) and "warning" not in match[2][:24]]
    whole = next((piece.origin for piece in reversed(pieces) if piece.origin), None)
    if not errors:
        return ShaderError(f"the shader does not link: {log}", where=whole)
    number, message = int(errors[0][1]), f"the shader does not compile: {errors[0][2]}"
    for piece in pieces:
        lines = piece.text.split("\n")
        if number <= len(lines):
            if piece.origin is None:
                break
            where = Location(piece.origin.file, piece.origin.line and piece.origin.line + number - 1)
            return ShaderError(message, where=where, fix=lines[max(number, 1) - 1].strip()[:200])
        number -= len(lines)
    return ShaderError(message, where=whole)

"""`PixelPass`: one GLSL function run for every pixel, as a compute or a fragment shader, on textures or slots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from string import Template
from typing import Any, Literal

from ..errors import ShaderError
from ..formats import Image
from .api import FAST_GL, GL, ints
from .context import Context
from .draw import draw, fullscreen_vertex, glsl
from .objects import Slot, Texture, internal_format
from .program import Code, Program, Uniform
from .sampling import Sampling

Execution = Literal["auto", "compute", "fragment"]
"""Which kind of shader a `PixelPass` runs as. `auto` is whichever is faster on the card and can run the code."""
Kinds = tuple[type, ...]
"""`Texture` or `Slot`, for each input and then for the output."""

_GROUP = (32, 8)
_OVERRIDES = "#define texelFetch cf_texelFetch\n#define textureSize cf_textureSize"


class PixelPass:
    """Runs one GLSL function for every pixel of an output, as a compute or a fragment shader.

    `code` defines `vec4 cf_pixel(vec2 fragCoord)`, in which (0.5, 0.5) is the bottom left pixel. `CF_SIZE` is the
    output's size as an `ivec2`. Each of `inputs` is declared as a `sampler2D` of that name, or as the type that
    `samplers` gives for it, on texture units from 0. `sampling` says by name how each is filtered and wrapped.

    `header` stands right after `#version`, for `#extension` lines. A `vertex` shader draws a strip of four vertices in
    place of the whole frame. Every way of running the pass gives the same bytes, except that compute and fragment
    execution may round differently.
    """

    def __init__(
        self,
        context: Context,
        code: Sequence[Code],
        inputs: Mapping[str, Image],
        output: Image,
        *,
        sampling: Mapping[str, Sampling] | None = None,
        samplers: Mapping[str, str] | None = None,
        execution: Execution = "auto",
        header: Sequence[Code] = (),
        vertex: Sequence[Code] = (),
    ) -> None:
        self.context = context
        self._code, self._header, self._vertex = code, header, vertex
        self._inputs, self._output = dict(inputs), output
        self._types = samplers or {}
        chosen = [(sampling or {}).get(name, Sampling()) for name in inputs]
        chosen = [
            Sampling("nearest", how.wrap) if image.exact else how
            for how, image in zip(chosen, inputs.values(), strict=True)
        ]
        self._samplers = ints(*(how.sampler(context) for how in chosen))
        self._mipmapped = [how.filter == "mipmap" for how in chosen]
        self._leaves_gaps = bool(vertex) or any("discard" in piece.text for piece in code)
        self._programs: dict[Kinds, Program] = {}
        self._values: dict[str, Any] = {}
        self._textures: Kinds = (Texture,) * (len(inputs) + 1)
        self._overrides = True
        self._format = internal_format(output.format.name)
        self._groups = (-(-int(output.width) // _GROUP[0]), -(-int(output.height) // _GROUP[1]), 1)
        self._program = self._first_program(execution)
        self._kinds: Kinds = self._textures
        self._expected: Kinds = self._textures
        self._touches_texture = True

    def _first_program(self, execution: Execution) -> Program:
        """The compiler decides what the code allows: what it refuses one way is tried the next."""
        self.compute = execution == "compute" or (execution == "auto" and self.context.prefers_compute)
        self.compute &= not (self._vertex or any(self._mipmapped))
        if not (self.compute and self._compiles(self._textures)):
            self.compute = False
            if not self._compiles(self._textures):
                self._overrides = False  # the code may define these names itself, and errors should not show ours
            self._variant(self._textures)
            if execution == "compute":
                self.close()
                raise ShaderError(
                    "a compute shader cannot have derivatives, mip levels, `discard` or a vertex shader",
                    fix="Use `execution: auto` or `execution: fragment`.",
                )
        return self._programs[self._textures]

    @property
    def uniforms(self) -> Mapping[str, Uniform]:
        """The uniforms that the code really uses."""
        return self._programs[self._textures].uniforms

    def takes_slot(self, index: int) -> bool:
        """Whether this input may be a `Slot`: true if the code reads it only by `texelFetch` and `textureSize`."""
        return self._overrides and not self._mipmapped[index] and self._expect_slot(index)

    def gives_slot(self) -> bool:
        """Whether the output may be a `Slot`: true unless `discard` or a vertex shader may leave pixels out."""
        return not self._leaves_gaps and self._expect_slot(len(self._inputs))

    def _expect_slot(self, index: int) -> bool:
        """Compile for this slot and those agreed to before, so that the first frame does not have to."""
        kinds = (*self._expected[:index], Slot, *self._expected[index + 1 :])
        if self._compiles(kinds):
            self._expected = kinds
        return self._expected[index] is Slot

    def set(self, name: str, value: Any) -> None:
        """Set a uniform until it is set again. See `Program.set`."""
        self._program.set(name, value)
        self._values[name] = value

    def run(self, inputs: Sequence[Texture | Slot], output: Texture | Slot) -> None:
        """Fill `output` from `inputs`, which are in the order of the constructor's.

        GL can read a texture at once. A slot is ready once the engine has handed it over to the array side.
        """
        kinds = (*map(type, inputs), type(output))
        if kinds != self._kinds:
            self._switch(kinds)
        FAST_GL.glUseProgram(self._program.name)
        if inputs:
            FAST_GL.glBindSamplers(0, len(inputs), self._samplers)
            for unit, source in enumerate(inputs):
                FAST_GL.glBindTextureUnit(unit, int(source.name))
        if self.compute or kinds[-1] is Slot:
            FAST_GL.glBindImageTexture(0, int(output.name), 0, 0, 0, GL.GL_WRITE_ONLY, self._format)
        if self.compute:
            FAST_GL.glDispatchCompute(*self._groups)
        else:
            draw(output, vertices=4 if self._vertex else 3, clear=self._leaves_gaps)
        # Passes that touch only slots touch different memory for each frame, so the GPU may overlap them.
        if self._touches_texture:
            FAST_GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def _switch(self, kinds: Kinds) -> None:
        self._program = self._variant(tuple(Slot if kind is Slot else Texture for kind in kinds))
        self._kinds = kinds
        self._touches_texture = any(kind is not Slot for kind in kinds)
        for name, value in self._values.items():
            self._program.set(name, value)

    def _compiles(self, kinds: Kinds) -> bool:
        try:
            self._variant(kinds)
        except ShaderError:
            return False
        return True

    def _variant(self, kinds: Kinds) -> Program:
        if kinds not in self._programs:
            pieces = [
                Code("#version 450 core"),
                *self._header,
                Code(self._preamble(kinds)),
                Code(glsl("pixel_main.glsl")),
                *self._code,
            ]
            if self.compute:
                self._programs[kinds] = Program(self.context, compute=pieces)
            else:
                self._programs[kinds] = Program(
                    self.context, vertex=self._vertex or [fullscreen_vertex()], fragment=pieces
                )
        return self._programs[kinds]

    def _preamble(self, kinds: Kinds) -> str:
        output = self._output
        switches = {
            "CF_COMPUTE": self.compute,
            "CF_TO_SLOT": kinds[-1] is Slot,
            "CF_HALF": output.format.dtype == "float16",
        }
        lines = [
            f"#define CF_SIZE ivec2({output.width}, {output.height})",
            f"#define CF_GROUP local_size_x = {_GROUP[0]}, local_size_y = {_GROUP[1]}",
            f"#define CF_FORMAT {output.format}",
            f"#define CF_FULL_SCALE {output.format.full_scale}",
            *(f"#define {name}" for name, on in switches.items() if on),
            glsl("pixel_head.glsl"),
        ]
        for unit, (name, image) in enumerate(self._inputs.items()):
            if kinds[unit] is Slot:
                swizzle = "rgba" if image.format.channels == 4 else "rrra"
                template = Template(glsl("pixel_slot.glsl"))
                lines.append(
                    template.substitute(unit=unit, name=name, width=image.width, height=image.height, swizzle=swizzle)
                )
            else:
                lines.append(f"layout(binding = {unit}) uniform {self._types.get(name, 'sampler2D')} {name};")
        return "\n".join([*lines, _OVERRIDES if self._overrides else ""])

    def close(self) -> None:
        """Delete the pass's programs."""
        while self._programs:
            self._programs.popitem()[1].close()

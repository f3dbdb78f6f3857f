"""`mesh`."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from crossframe import FORMATS, Frame, Image, MachineError, Node, NodeContext, PipelineError
from crossframe.gl import GL, Buffer, Code, PixelPass, Program, Sampling, Slot

from ._camera import View, model_matrix, normal_matrix
from ._params import MeshParams
from ._raster import Rasteriser, glsl
from ._submesh import Numbers, to_linear
from ._tables import distinct_textures, part_table, vertex_tables
from ._textures import TextureArray
from ._vertices import Vertices

_DATA = {"depth": "r32f", "position": "rgba32f", "normal": "rgba32f", "id": "r32f"}
_READ_ONCE = ("path", "shape", "detail", "texture", "id", "deform")
_COPY = "vec4 cf_pixel(vec2 at) { return texelFetch(source, ivec2(at), 0); }"


class Mesh(Node[MeshParams], type="mesh"):
    """Draw models and shapes. Beside the colour it gives `depth`, `position`, `normal` and `id`."""

    side = "gl"
    inputs = (0, 0)
    fixed = (*_READ_ONCE, *(f"objects.*.{key}" for key in _READ_ONCE))

    def extra_inputs(self) -> dict[str, Node[Any]]:
        self._vertices = Vertices(self.params)
        return {"vertices": self._vertices}

    def describe(self, ctx: NodeContext) -> dict[str, Image]:
        self._ctx, self._geometry = ctx, self._vertices.geometry
        colour = ctx.output(ctx.default)
        self._size = colour.size
        self._view_for(self.params)
        data = {name: Image(*colour.size, FORMATS[kind], "data", exact=name == "id") for name, kind in _DATA.items()}
        return {"color": colour, **data}

    def _view_for(self, params: MeshParams) -> View:
        try:
            return View.of(params.camera, self._size, self._geometry.bounds)
        except PipelineError as error:
            raise self._ctx.error(error.cause, "camera", fix=error.fix) from None

    def setup(self, ctx: NodeContext) -> None:
        geometry = self._geometry
        vertices, corners = vertex_tables(geometry, [entry.keys for entry in self.params.entries()])
        normals = np.zeros((len(vertices), 4), "float32")
        # In the order of their bindings in glsl/tables.glsl, which start at 1.
        tables = (part_table(geometry), geometry.triangles, vertices, corners, normals)
        self._tables = [self._buffer(rows) for rows in tables]
        self._rasteriser = Rasteriser(ctx, self._tables[1])
        self._passes = {
            index: self._resolve(name, ctx.outputs[index])
            for index, name in enumerate(("color", *_DATA))
            if ctx.outputs_read[index]
        }
        self._shades = ctx.outputs_read[0] or ctx.outputs_read[1 + list(_DATA).index("normal")]
        if self._shades:
            self._parts, self._normals = (
                ctx.own(Program(ctx.gl, compute=[Code("#version 450 core"), glsl("tables.glsl"), glsl(name)]))
                for name in ("parts.comp", "normals.comp")
            )
        self._shown: dict[int, object] = {}
        self._textures = ctx.own(TextureArray(ctx.gl, distinct_textures(geometry) if ctx.outputs_read[0] else []))
        self._sampler = Sampling("mipmap", "repeat").sampler(ctx.gl)
        self._copy: tuple[PixelPass, Slot] | None = None
        self._applied: MeshParams | None = None

    def _buffer(self, rows: Numbers) -> Buffer:
        context = self._ctx.gl
        most = np.zeros(1, "int64")
        GL.glGetInteger64v(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE, most.ctypes)
        if rows.nbytes > most[0]:
            raise MachineError(
                f"the mesh needs a table of {rows.nbytes >> 20} MiB, and {context.renderer} allows {most[0] >> 20}",
                fix="Use a lower `detail`, or simpler models.",
            )
        return self._ctx.own(Buffer(context, rows.nbytes, data=rows.tobytes()))

    def _resolve(self, name: str, image: Image) -> PixelPass:
        nothing = "background" if name == "color" else "vec4(0.0)"
        switches = (
            f"#define OUTPUT {name}_of\n#define NOTHING {nothing}\n#define ENCODE {int(image.colorspace == 'srgb')}"
        )
        code = [Code(switches), glsl("tables.glsl"), glsl("resolve.glsl")]
        inputs = {"triangle_numbers": self._rasteriser.triangles.image}
        return self._ctx.own(PixelPass(self._ctx.gl, code, inputs, image, execution="compute"))

    def takes_slot(self, index: int) -> bool:
        return True

    def gives_slot(self, index: int) -> bool:
        return True

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._apply(self.params)
        frame.meta[self._ctx.name] = dict(self._facts)
        vertices = inputs[0] if isinstance(inputs[0], Slot) else self._into_buffer(inputs[0])
        self._rasteriser.draw(vertices, self._view)
        storage = GL.GL_SHADER_STORAGE_BUFFER
        GL.glBindBufferRange(storage, 0, vertices.buffer.name, vertices.offset, vertices.image.nbytes)
        for binding, table in enumerate(self._tables, 1):
            GL.glBindBufferBase(storage, binding, table.name)
        if self._shades:
            self._update_parts()
            GL.glUseProgram(self._normals.name)
            GL.glDispatchCompute(-(-len(self._geometry.positions) // 1024), 1, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        GL.glBindTextureUnit(1, self._textures.name)
        GL.glBindSampler(1, self._sampler)
        for index, resolve in self._passes.items():
            resolve.run([self._rasteriser.triangles], outputs[index])

    def _apply(self, params: MeshParams) -> None:
        self._applied, view = params, self._view_for(params)
        light = params.light or view.default_light
        self._view, self._facts = view, {**view.facts(), "light": light, "ids": self._geometry.ids}
        background = params.background
        if self._ctx.outputs[0].colorspace != "srgb":
            background = (*to_linear(background[:3]), background[3])
        uniforms = {"eye": view.position, "axes": view.axes, "focal": view.focal}
        for name, value in {**uniforms, "light": light, "ambient": params.ambient, "background": background}.items():
            for resolve in self._passes.values():
                resolve.set(name, value)

    def _update_parts(self) -> None:
        for number, (_, _, keys) in enumerate(self.params.entries()):
            if self._shown.get(number) != (state := (keys.rotation, keys.scale, keys.color)):
                self._shown[number] = state
                first, end = (bisect.bisect_left(self._geometry.owners, owner) for owner in (number, number + 1))
                self._parts.set("range", (first, end))
                self._parts.set("to_world", normal_matrix(model_matrix(keys)).T)
                self._parts.set("colour", (*to_linear(keys.color[:3]), 1) if keys.color else (0, 0, 0, 0))
                GL.glUseProgram(self._parts.name)
                GL.glDispatchCompute(-(-(end - first) // 64), 1, 1)
                GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def _into_buffer(self, texture: Any) -> Slot:
        """Copy the vertices into the buffer, on a route that shares images and so delivers them as a texture."""
        ctx, image = self._ctx, texture.image
        if self._copy is None:
            copy = ctx.own(PixelPass(ctx.gl, [Code(_COPY)], {"source": image}, image))
            self._copy = copy, ctx.own(Slot(ctx.own(Buffer(ctx.gl, image.nbytes)), 0, image))
        self._copy[0].run([texture], self._copy[1])
        return self._copy[1]

"""`mesh`."""

from __future__ import annotations

import bisect
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from crossframe import (
    FORMATS,
    ArrayType,
    Colorimetry,
    CrossframeWarning,
    Frame,
    Image,
    MachineError,
    Node,
    NodeContext,
    PipelineError,
)
from crossframe.gl import GL, Buffer, BufferRange, Code, PixelPass, Program, Sampling

from .._values import is_hdr
from ._backs import BackCheck, undecided
from ._camera import View, model_matrix, normal_matrix
from ._links import find_links
from ._params import MeshParams
from ._points import LinkedVertices, picture_of, picture_pass
from ._raster import Rasteriser, glsl
from ._submesh import Numbers, Sampler, to_linear
from ._tables import layers, part_table, vertex_tables
from ._textures import LinkedTexture, TextureArray
from ._vertices import Indices, Vertices

_DATA = {"depth": "r32f", "position": "rgba32f", "normal": "rgba32f", "id": "r32f"}
_READ_ONCE = ("path", "shape", "detail", "texture", "cull", "id", "deform")


class Mesh(Node[MeshParams], type="mesh"):
    """Render 3D models and built-in shapes.

    Beside the colour, the node gives the pictures `depth`, `position`, `normal` and `id`, and its vertices and
    triangles as the arrays `points` and `indices`. Inputs named `vertices` and `texture` replace an object's own.

    Example:
        nodes:
          scene:
            type: mesh
            objects:
              floor: {shape: plane, scale: 20, color: "#e8e2d6"}
              ball:  {shape: sphere, position: [-1.3, 1, 0], color: "#ff6b4a"}
              ring:  {shape: torus, position: [1.3, 1, 0], rotation: [60, {expr: 90 * time}, 0], color: "#3aa6d9"}
            camera: {position: [0, 3, 5], target: [0, 0.8, 0]}
            light: [-3, 7, 3]
            background: "#14213d"
    """

    side = "gl"
    inputs = (0, None)
    fixed = (*_READ_ONCE, *(f"objects.*.{key}" for key in _READ_ONCE))
    takes_arrays = True
    pure = True

    def extra_inputs(self) -> dict[str, Node[Any]]:
        self._vertices = Vertices(self.params)
        return {"_placed": self._vertices, "indices": Indices(self._vertices)}

    def describe(self, ctx: NodeContext) -> dict[str, Image | ArrayType]:
        self._ctx, self._geometry = ctx, self._vertices.geometry(ctx)
        self._links = find_links(ctx, self.params, self._geometry)
        colour, points = ctx.output(ctx.default), ctx.inputs[-2]
        self._size = colour.size
        self._warn_of_colour(ctx, colour)
        if not ctx.varies("camera"):  # what stands in for a link may be no camera at all
            self._view_for(self.params)
        data = {name: Image(*colour.size, FORMATS[kind], "data", exact=name == "id") for name, kind in _DATA.items()}
        return {"color": colour, **data, "points": points, "vertices": picture_of(points)}

    def _warn_of_colour(self, ctx: NodeContext, colour: Image) -> None:
        problems = []
        if colour.colorimetry not in (None, Colorimetry(), Colorimetry("linear")):
            cause = f"the colour is called '{colour.colorspace}', but it is drawn linear, on sRGB's primaries"
            problems.append(ctx.error(cause, fix="Give the mesh `colorspace: linear`, and follow it with `convert`."))
        for index in self._links.textures.values():
            if is_hdr(ctx.inputs[index]) and (colour.colorspace == "srgb" or colour.dtype.kind != "f"):
                fix = "Put a `tonemap` before the mesh, or draw with `colorspace: linear` and `format: rgba16f`."
                problems.append(ctx.link_error(index, "is HDR, and its highlights are clipped", fix=fix))
        for problem in problems:
            warnings.warn(str(problem), CrossframeWarning, stacklevel=1)

    def _view_for(self, params: MeshParams) -> View:
        try:
            return View.of(params.camera, self._size, self._geometry.bounds)
        except PipelineError as error:
            raise self._ctx.error(error.cause, "camera", fix=error.fix) from None

    def setup(self, ctx: NodeContext) -> None:
        geometry, links, points = self._geometry, self._links, ctx.inputs[-2]
        *drawn, self._gives_points, gives_picture = ctx.outputs_read
        deformed = {number for number, entry in enumerate(self.params.entries()) if entry.keys.deform}
        self._check_room(ctx.inputs[-1].nbytes)
        self._merger = LinkedVertices(ctx, geometry, links.vertices, points) if links.vertices else None
        self._picture = ctx.own(picture_pass(ctx, points)) if gives_picture else None
        self._linked = [LinkedTexture(ctx, index) for index in links.textures.values() if drawn[0]]
        self._passes: dict[int, PixelPass] = {}
        if not any(drawn):
            return
        vertices, corners = vertex_tables(geometry, deformed | links.vertices.keys())
        normals = np.zeros((len(vertices), 4), "float32")
        culled = {number for number, entry in enumerate(self.params.entries()) if entry.keys.cull}
        # By their bindings in glsl/tables.glsl.
        tables = {1: part_table(geometry, list(links.textures), culled), 3: vertices, 4: corners, 5: normals}
        self._tables = {binding: self._buffer(rows) for binding, rows in tables.items()}
        holes = bool(tables[1]["cutoff"].any())
        has_samplers = any(part.material.sampler != Sampler() for part in geometry.parts)
        self._sampling = [Code(f"#define SAMPLERS {int(has_samplers)}"), glsl("sampling.glsl")]
        self._rasteriser = Rasteriser(ctx, self._sampling, holes=holes or bool(culled))
        triangles = self._rasteriser.triangles
        self._backs = BackCheck(ctx, geometry, self.params, triangles) if undecided(geometry, self.params) else None
        for index, name in enumerate(("color", *_DATA)):
            if drawn[index]:
                self._passes[index] = self._resolve(name, ctx.outputs[index])
        shades = drawn[0] or drawn[1 + list(_DATA).index("normal")]
        self._parts = self._compute("parts.comp") if shades or tables[1]["own_winding"].any() else None
        self._normals = self._compute("normals.comp") if shades else None
        self._shown: dict[int, object] = {}
        self._textures = ctx.own(TextureArray(ctx.gl, list(layers(geometry).values()) if drawn[0] or holes else []))
        self._sampler = Sampling("mipmap", "repeat").sampler(ctx.gl)
        self._applied: MeshParams | None = None

    def _check_room(self, nbytes: int) -> None:
        most = np.zeros(1, "int64")
        GL.glGetInteger64v(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE, most.ctypes)
        if nbytes > most[0]:
            raise MachineError(
                f"the mesh needs a table of {nbytes >> 20} MiB, and {self._ctx.gl.renderer} allows {most[0] >> 20}",
                fix="Use a lower `detail`, or simpler models.",
            )

    def _buffer(self, rows: Numbers) -> Buffer:
        self._check_room(rows.nbytes)
        return self._ctx.own(Buffer(self._ctx.gl, rows.nbytes, data=rows.tobytes()))

    def _compute(self, name: str) -> Program:
        code = [Code("#version 450 core"), glsl("tables.glsl"), glsl(name)]
        return self._ctx.own(Program(self._ctx.gl, compute=code))

    def _resolve(self, name: str, image: Image) -> PixelPass:
        nothing = "background" if name == "color" else "vec4(0.0)"
        switches = (
            f"#define OUTPUT {name}_of\n#define NOTHING {nothing}\n#define ENCODE {int(image.colorspace == 'srgb')}"
        )
        code = [Code(switches), Code(f"#define LINKED {len(self._linked)}")]
        code += [glsl("tables.glsl"), *self._sampling, glsl("resolve.glsl")]
        inputs = {"triangle_numbers": self._rasteriser.triangles.image}
        return self._ctx.own(PixelPass(self._ctx.gl, code, inputs, image, execution="compute"))

    def takes_slot(self, index: int) -> bool:
        return all(linked.copy.takes_slot(0) for linked in self._linked if linked.index == index)

    def gives_slot(self, index: int) -> bool:
        return True

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        *_, points, indices = inputs
        if self._merger:
            points = self._merger.merge(points, inputs, self.params)
        points.bind(0)
        if self._gives_points:
            outputs[-2].copy_from(points)
        if self._picture:
            self._picture.run([], outputs[-1])
            GL.glMemoryBarrier(
                GL.GL_ALL_BARRIER_BITS
            )  # a pass into a slot has none, and the next frame may reuse `points`
        if self._passes:
            if self.params is not self._applied:
                self._apply(self.params)
            frame.meta[self._ctx.name] = dict(self._facts)
            for linked in self._linked:
                linked.update(inputs[linked.index])
            self._bind_tables(indices)
            if self._parts:
                self._update_parts(self._parts)
            self._rasteriser.draw(points, indices, self._view)
            self._resolve_all(outputs)
            if self._backs:
                self._backs.after_drawing(self._view)

    def _bind_tables(self, indices: BufferRange) -> None:
        indices.bind(2)
        for binding, table in self._tables.items():
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, table.name)
        for unit, texture in enumerate([self._textures, *(linked.texture for linked in self._linked)], 1):
            GL.glBindTextureUnit(unit, texture.name)
            GL.glBindSampler(unit, self._sampler)

    def _resolve_all(self, outputs: Sequence[Any]) -> None:
        if self._normals:
            GL.glUseProgram(self._normals.name)
            GL.glDispatchCompute(-(-len(self._geometry.positions) // 1024), 1, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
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

    def _update_parts(self, program: Program) -> None:
        for number, (_, _, keys) in enumerate(self.params.entries()):
            if self._shown.get(number) != (state := (keys.rotation, keys.scale, keys.color)):
                self._shown[number] = state
                first, end = (bisect.bisect_left(self._geometry.owners, owner) for owner in (number, number + 1))
                program.set("range", (first, end))
                program.set("handedness", math.copysign(1, math.prod(keys.scale)))
                program.set("to_world", normal_matrix(model_matrix(keys)).T)
                program.set("colour", (*to_linear(keys.color[:3]), 1) if keys.color else (0, 0, 0, 0))
                GL.glUseProgram(program.name)
                GL.glDispatchCompute(-(-(end - first) // 64), 1, 1)
                GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

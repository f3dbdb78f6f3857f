"""`OwnShaders`: the user's vertex and fragment shaders.

Attributes are fetched from the arrays by a `main` of ours, not by GL, so that every type works and no index can reach
outside an array.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossframe import Frame, NodeContext, ShaderError, suggest
from crossframe.gl import GL, Code, Program, Sampling

from ..scene._camera import View
from ..shaders._clocks import FIRST_DATE
from ..shaders._fragment import OUTPUT, capture_output
from ..shaders._glsl.module import Module, Variable
from ..shaders._glsl.names import free_names, safe_name
from ..shaders._glsl.preprocessor import Preprocessor, read_code
from ..shaders._passes import take_samplers
from ..shaders._standard import Standard
from ..shaders._uniforms import Uniforms, shape_of
from ._columns import Column
from ._layers import Gather, Raster
from ._params import DrawParams
from ._primitives import Primitives, glsl


class OwnShaders:
    def __init__(self, ctx: NodeContext, params: DrawParams, size: tuple[int, int]) -> None:
        assert params.vertex
        assert params.fragment
        self._ctx = ctx
        self._modules = vertex, fragment = _read(ctx, params.vertex, "out"), _read(ctx, params.fragment, "in")
        self._uniforms = Uniforms(ctx, self._modules)
        self._uniforms.check(params.params)
        self._standard = Standard(ctx, size, FIRST_DATE, lambda: (0, 0, 0, 0))
        self._size = size
        samplers = {name: module for module in self._modules for name in take_samplers(module)}
        self.pure = all(self._standard.is_steady(module, samplers) for module in self._modules)
        attributes = {variable.name: variable for variable in vertex.declared("in", "attribute")}
        self._refuse_strays(params, [*attributes, *samplers])
        self._samplers = {name: self._input(module, name) for name, module in samplers.items()}
        self.sampled = list(self._samplers.values())
        for index in self.sampled:
            ctx.require_picture(index)
        self._attributes = [(variable, self._column(variable)) for variable in attributes.values()]
        self._per_vertex = [column for it, column in self._attributes if it.name not in params.per_instance]
        self._per_instance = [column for it, column in self._attributes if it.name in params.per_instance]
        if not self._per_vertex and params.vertices is None:
            raise ctx.error("no array says how many vertices there are", "vertex", fix="Set `vertices`.")
        self._check_rows(self._per_vertex, params.vertices, "vertices")
        self._check_rows(self._per_instance, params.instances, "instances")
        self.primitives = Primitives(ctx, params, next(iter(self._per_vertex), None))
        for variable in attributes.values():
            vertex.replace_statement(variable)
        vertex.rename("main", "cf_main")
        vertex.rename("gl_VertexID", "cf_VertexID")
        self._colour = capture_output(fragment)

    def _refuse_strays(self, params: DrawParams, known: Sequence[str]) -> None:
        for name in self._ctx.input_names:
            if name not in (*known, "background", "indices"):
                for module in self._modules:
                    module.suspect_syntax()
                fix = "Name the inputs, as in `inputs: {position: points}`." if name.isdecimal() else None
                cause = f"the shaders have no attribute or sampler '{name}'"
                raise self._ctx.error(cause, "inputs", name, fix=fix or suggest(name, known, "names"))
        for name in params.per_instance:
            if name not in self._ctx.input_names:
                fix = suggest(name, self._ctx.input_names, "inputs")
                raise self._ctx.error(f"there is no input '{name}'", "per_instance", fix=fix)

    def _input(self, module: Module, name: str) -> int:
        if name not in self._ctx.input_names:
            fix = f"Add it to the inputs, as in `inputs: {{{name}: ...}}`."
            raise module.token_of(name).error(f"the shader reads '{name}', and nothing feeds it", fix)
        return self._ctx.input_names.index(name)

    def _column(self, variable: Variable) -> Column:
        ctx, module = self._ctx, self._modules[0]
        if variable.sizes or not (shape := shape_of(variable.type)):
            cause = f"'{variable.name}' cannot be an attribute"
            raise module.tokens[variable.at].error(cause, "An attribute is one number, vector or matrix.")
        (scalar, components), index = shape, self._input(module, variable.name)
        kind, is_matrix = ctx.require_array(index), variable.type.startswith("mat")
        width = math.prod(kind.shape[1:] if is_matrix else kind.shape[1:][-1:])
        declared = f"is {kind}, but the attribute '{variable.name}' is declared as {variable.type}"
        if width > components or (is_matrix and width < components):
            raise ctx.link_error(index, declared, fix=f"Give it rows of {components}, or change the declaration.")
        if scalar != "float" and kind.dtype.kind == "f":
            raise ctx.link_error(index, declared, fix="Set `dtype: int32` where it is made, or change the declaration.")
        return Column.of(ctx, index, width)

    def _check_rows(self, columns: Sequence[Column], asked: int | None, key: str) -> None:
        if self._ctx.varies(key):
            return
        fixed = [column for column in columns if not column.type.ragged]
        for column in fixed:
            wanted = fixed[0].room if asked is None else asked
            if column.room < wanted or (asked is None and column.room > wanted):
                cause = f"is {column.type}, but there are {wanted} {key}"
                fix = "Give it a row for each." + " Or name it under `per_instance`." * (key == "vertices")
                raise self._ctx.link_error(column.index, cause, fix=fix)

    def gather(self, params: DrawParams) -> Gather:
        return "blend"

    def layer(self, params: DrawParams, gather: Gather, head: Sequence[Code]) -> tuple[Raster, list[Code]]:
        ctx, (vertex, fragment) = self._ctx, self._modules
        sizes = {name: (ctx.inputs[at].width, ctx.inputs[at].height, 1) for name, at in self._samplers.items()}
        supplied = {module: self._standard.supply(module, self._size, sizes) for module in self._modules}
        fetches = []
        for variable, column in self._attributes:
            row = "uint(gl_InstanceID)" if column in self._per_instance else "cf_at"
            components = (shape_of(variable.type) or ("", 0))[1]
            fetches.append(f"{safe_name(variable.name)} = {column.read(row, variable.type, components)};")

        def start(module: Module) -> list[Code]:
            units = enumerate(self._samplers)
            lines = [f"layout(binding = {unit}) uniform sampler2D {safe_name(name)};" for unit, name in units]
            lines += ["uniform mat4 to_clip;"] * ("to_clip" in module.names - module.own_names())
            ours = Code("\n".join([*lines, "#define cf_texture texture"]))
            return [Code("#version 450 core"), *module.source.extensions, supplied[module][0], ours]

        vertex_code = [
            *start(vertex),
            *(column.declare() for _, column in self._attributes),
            *(Code(f"{variable.type} {safe_name(variable.name)};") for variable, _ in self._attributes),
            *self.primitives.code(),
            Code(f"#define CF_FETCH {' '.join(fetches)}"),
            glsl("own.vert"),
            *vertex.code(),
        ]
        main = Code(f"out vec4 cf_target;\nvoid main() {{ cf_main(); cf_target = cf_paint({self._colour}); }}")
        fragment_code = [*start(fragment), *head, Code(OUTPUT), *fragment.code(), main]
        with vertex.quoting(), fragment.quoting():
            self._program = ctx.own(Program(ctx.gl, vertex=vertex_code, fragment=fragment_code))
        clocks = supplied[vertex][1] | supplied[fragment][1]
        self._clocks = {name: clock for name, clock in clocks.items() if name in self._program.uniforms}
        self._uniforms.warn_of_unset(self._program.uniforms, {*params.params, *clocks, "to_clip"})
        pictures = [ctx.inputs[index] for index in self.sampled]
        self._filters = [Sampling("nearest" if image.exact else "linear").sampler(ctx.gl) for image in pictures]
        return Raster(ctx, self._program, gather, params.blend, depth=params.tests_depth, own=True), list(head)

    def schema(self) -> dict[str, dict[str, Any]]:
        return self._uniforms.schema()

    def uniforms(self, params: DrawParams, view: View | None) -> dict[str, Any]:
        width, height = self._ctx.outputs[0].size
        to_clip = np.array([[2 / width, 0, 0, -1], [0, -2 / height, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]])
        if view:
            facts = view.facts()
            to_clip = np.array(facts["projection"]) @ facts["view"]
        own = {variable.name: variable.type for module in self._modules for variable in module.declared("uniform")}
        ours = {"to_clip": to_clip.T} if own.get("to_clip", "mat4") == "mat4" else {}
        return ours | self._uniforms.check(params.params)

    def bind(self, params: DrawParams, frame: Frame, inputs: Sequence[Any]) -> tuple[int, int]:
        for name, clock in self._clocks.items():
            if name not in params.params:
                self._program.set(name, clock(frame))
        for unit, (index, sampler) in enumerate(zip(self.sampled, self._filters, strict=True)):
            GL.glBindTextureUnit(unit, inputs[index].name)
            GL.glBindSampler(unit, sampler)
        vertices = self._bind_all(self._per_vertex, params.vertices, inputs)
        return vertices, self._bind_all(self._per_instance, params.instances, inputs)

    def _bind_all(self, columns: Sequence[Column], asked: int | None, inputs: Sequence[Any]) -> int:
        count = min((column.count(inputs) for column in columns), default=1) if asked is None else asked
        for column in columns:
            column.bind(self._ctx, inputs, count)
        return count


def _read(ctx: NodeContext, path: Path, varying: str) -> Module:
    """`varying` is what that old word means in this stage."""
    source, code = Preprocessor(ctx, {"__VERSION__": 450}), read_code(path)
    source.add(code, path.parent)
    module = Module(source)
    if not module.defines("main"):
        module.suspect_syntax()
        raise ShaderError("the shader has no `main`", where=code.origin, fix="Write `void main() { ... }`.")
    free_names(module)
    module.rename("varying", varying)
    return module

"""`Stages`: an ISF file's fragment shader and its optional vertex shader, ready to compile for any pass."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from crossframe import Image, Location, NodeContext, ShaderError
from crossframe.gl import Code, Execution, PixelPass

from .._feeds import Feed, glsl
from .._fragment import OUTPUT, UV, capture_output, supply_coordinates
from .._glsl.module import Module
from .._glsl.preprocessor import Preprocessor, read_code
from .._glsl.webgl import adapt, safe_name
from .._passes import compile_pixels, take_samplers
from .header import Header

_HOST = {"__VERSION__": 450}


class Stages:
    def __init__(self, ctx: NodeContext, path: Path, code: Code, header: Header) -> None:
        self._ctx = ctx
        pictures = [*(item.name for item in header.inputs if not item.glsl_type), *header.imported, *header.targets()]
        self._pictures = list(dict.fromkeys(pictures))
        declarations = Code(
            "".join(f"uniform {item.glsl_type} {item.name};" for item in header.inputs if item.glsl_type)
            + "".join(f"uniform sampler2D {name};" for name in self._pictures)
        )
        self.fragment, first = self._read(declarations, code, path)
        self._tail = f"{first} cf_main(); return {capture_output(self.fragment)};"
        self.vertex: Module | None = None
        beside = next((file for file in map(path.with_suffix, (".vs", ".vert")) if file.is_file()), None)
        if beside and beside != path:
            ctx.reads([beside])
            self.vertex, self._vertex_first = self._read(declarations, read_code(beside), beside)
            self.vertex.rename("main", "cf_main")
            self.vertex.rename("varying", "out")
            self.fragment.rename("varying", "in")
        else:
            supply_coordinates(self.fragment)
        self.modules = [module for module in (self.fragment, self.vertex) if module]
        self.used = [name for name in self._pictures if any(_uses(module, name) for module in self.modules)]
        """The pictures that the code reads."""

    def _read(self, declarations: Code, code: Code, path: Path) -> tuple[Module, str]:
        source = Preprocessor(self._ctx, _HOST)
        source.add(declarations, path.parent)
        source.add(code, path.parent)
        module = Module(source)
        if not module.defines("main"):
            raise ShaderError("the shader has no `void main()`", where=Location(str(path)))
        first = adapt(module, "main")
        for name in take_samplers(module):
            if name not in self._pictures:
                raise module.token_of(name).error(
                    f"nothing feeds the sampler '{name}'", 'List it under INPUTS with the TYPE "image" instead.'
                )
        return module, first

    def compile(self, index: int, feeds: Mapping[str, Feed], target: Image, execution: Execution) -> PixelPass:
        """The pass's number and size are constants, so that the compiler drops the other passes' code."""
        lines = [f"const int PASSINDEX = {index};", f"const vec2 RENDERSIZE = vec2{target.size};"]
        for name in feeds:  # hosts declare these beside each image, and some shaders have come to use them
            size = f"IMG_SIZE({safe_name(name)})"
            lines += [f"#define _{name}_imgSize {size}", f"#define _{name}_imgRect vec4(0.0, 0.0, {size})"]
            lines += [f"#define _{name}_flip false"]
        shared = [Code("\n".join(lines)), glsl("isf.glsl")]
        position = "in vec2 isf_FragNormCoord;" if self.vertex else f"vec2 isf_FragNormCoord = {UV};"
        vertex = []
        if self.vertex:
            samplers = (f"layout(binding = {n}) uniform sampler2D {safe_name(name)};" for n, name in enumerate(feeds))
            vertex = [
                Code("#version 450 core"),
                *self.vertex.source.extensions,
                Code("\n".join(["#define CF_VERTEX", "out vec2 isf_FragNormCoord;", *samplers])),
                glsl("legacy.glsl"),
                *shared,
                *self.vertex.code(),
                Code(f"void main() {{ isf_vertShaderInit(); {self._vertex_first} cf_main(); }}"),
            ]
        head = [Code(OUTPUT), Code(position), *shared]
        with self.modules[-1].quoting():
            return compile_pixels(
                self._ctx, self.fragment, head, self._tail, feeds, target, execution=execution, vertex=vertex
            )


def _uses(module: Module, name: str) -> bool:
    beside = (f"_{name}_{fact}" for fact in ("imgSize", "imgRect", "flip"))
    return module.words.count(name) > 1 or not module.names.isdisjoint(beside)

"""`shader`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from crossframe import Frame, Image, InputFile, Node, NodeContext, Params, suggest
from crossframe.gl import Code, Execution, PixelPass

_HEAD = "uniform float iTime;\nuniform int iFrame;\nconst vec3 iResolution = vec3(CF_SIZE, 1.0);"
_TAIL = "vec4 cf_pixel(vec2 at) { vec4 colour = vec4(0.0); mainImage(colour, at); return %s; }"


class ShaderParams(Params):
    file: InputFile | None = None
    code: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    opaque: bool | None = None
    execution: Execution = "auto"


class Shader(Node[ShaderParams], type="shader"):
    """Run a Shadertoy `mainImage`."""

    side = "gl"
    inputs = (0, 16)

    def describe(self, ctx: NodeContext) -> Image:
        if (self.params.file is None) == (self.params.code is None):
            raise ctx.error("a shader needs either `file` or `code`")
        return ctx.output(format=ctx.output().format.with_channels(4))

    def setup(self, ctx: NodeContext) -> None:
        params = self.params
        code = Code.read(params.file) if params.file else Code(params.code or "", ctx.locate_text("code"))
        opaque = not ctx.inputs if params.opaque is None else params.opaque
        pieces = [Code(_HEAD), code, Code(_TAIL % ("vec4(colour.rgb, 1.0)" if opaque else "colour"))]
        inputs = {f"iChannel{index}": image for index, image in enumerate(ctx.inputs)}
        self._pass = ctx.own(PixelPass(ctx.gl, pieces, inputs, ctx.outputs[0], execution=params.execution))
        for name in params.params:
            if name not in self._pass.uniforms:
                raise ctx.error(f"unknown parameter '{name}'", "params", name, fix=suggest(name, self._pass.uniforms))
        self._applied: object = None

    def takes_slot(self, index: int) -> bool:
        return self._pass.takes_slot(index)

    def gives_slot(self, index: int) -> bool:
        return self._pass.gives_slot()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._applied = self.params
            for name, value in self.params.params.items():
                self._pass.set(name, value)
        self._pass.set("iTime", frame.seconds)
        self._pass.set("iFrame", frame.index)
        self._pass.run(inputs, outputs[0])

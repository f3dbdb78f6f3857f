"""OpenColorIO's processors as GLSL functions."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from crossframe import Image, NodeContext, Params, PixelEffect, colour_config
from crossframe.gl import Code

from .._values import same_size, tagged

P = TypeVar("P", bound=Params)
Step = Any
"""An OpenColorIO processor, or the name of a GLSL function from vec3 to vec3."""

ACES_CONFIG = "ocio://studio-config-v4.0.0_aces-v2.0_ocio-v2.5"
"""Named in full, so that a newer OpenColorIO gives the same pictures."""
LINEAR = "Linear Rec.709 (sRGB)"
_ROW = 1024
"""Tables of every shape are laid out in rows of this length."""
_TETRAHEDRAL = re.compile(r"vec3 coords = outColor[^{}]*?vec3 v1 = texture\((\w+),.*?\+ \(f4 \* v4\);", re.DOTALL)
"""OpenColorIO's interpolation in a 3D table, whose six branches cost a GPU twice as much as ours."""


def conversion(ctx: NodeContext, have: str, want: str) -> list[Step]:
    """The steps from one colour space to another. `srgb` and `linear` mean the same in every configuration."""
    if have == want or "data" in (have, want):
        return []
    if have == "srgb":
        return ["srgb_to_linear", *conversion(ctx, "linear", want)]
    if want == "srgb":
        return [*conversion(ctx, have, "linear"), "linear_to_srgb"]
    import PyOpenColorIO as ocio

    config = colour_config()
    try:
        if have == "linear":
            return [ocio.Config.GetProcessorFromBuiltinColorSpace(LINEAR, config, want)]
        if want == "linear":
            return [ocio.Config.GetProcessorToBuiltinColorSpace(config, have, LINEAR)]
        return [config.getProcessor(have, want)]
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise ctx.error(f"'{have}' cannot be converted to '{want}': {error}", "colorspace") from None


def converted(ctx: NodeContext, **changes: Any) -> Image:
    """The output of a conversion, to which the source file's colour tags no longer apply."""
    return tagged(same_size(ctx, **changes), color=None, icc=None)


class ColourEffect(PixelEffect[P]):
    """The node's GLSL calls `vec3 transform(vec3)`, which takes the `steps` in order."""

    pure = True
    steps: list[Step]

    def code(self, ctx: NodeContext) -> list[Code]:
        pieces, call = [], "c"
        for number, step in enumerate(self.steps):
            if not isinstance(step, str):
                pieces.append(self._function(f"ocio{number}", step))
            call = f"{step}({call})" if isinstance(step, str) else f"ocio{number}(vec4({call}, 1.0)).rgb"
        if pieces:
            pieces = [Code.read(Path(__file__).with_name("tables.glsl")), *pieces]
        return [*pieces, Code("vec3 transform(vec3 c);"), *super().code(ctx), Code(_TRANSFORM % call)]

    def _function(self, name: str, processor: Any) -> Code:
        import PyOpenColorIO as ocio

        shader = ocio.GpuShaderDesc.CreateShaderDesc(ocio.GPU_LANGUAGE_GLSL_4_0, functionName=name, resourcePrefix=name)
        shader.setAllowTexture1D(False)
        flags = ocio.OPTIMIZATION_LOSSLESS.value | ocio.OPTIMIZATION_NO_DYNAMIC_PROPERTIES.value
        processor.getOptimizedGPUProcessor(ocio.OptimizationFlags(flags)).extractGpuShaderInfo(shader)
        text = _TETRAHEDRAL.sub(r"outColor.rgb = table_tetrahedral(\1, outColor.rgb);", shader.getShaderText())
        tables = [(table, "2D", (table.width, table.height, 1)) for table in shader.getTextures()]
        tables += [(table, "3D", (table.edgeLen,) * 3) for table in shader.get3DTextures()]
        for table, kind, size in tables:
            values = table.getValues().reshape(np.prod(size), -1)
            rows = np.zeros((-(-len(values) // _ROW), _ROW, 4), np.float32)
            rows.reshape(-1, 4)[: len(values), :3] = values
            self.add_table(table.textureName, rows[::-1])
            blends = str(table.interpolation != ocio.INTERP_NEAREST).lower()
            arguments = f"{table.textureName}_sampler, ivec3{size}, {blends}"
            declaration = f"uniform sampler{kind} {table.samplerName};"
            text = text.replace(declaration, f"#define {table.samplerName} {arguments}")
        return Code(text)


_TRANSFORM = "vec3 transform(vec3 c) { return %s; }"

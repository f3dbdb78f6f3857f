"""`draw`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from crossframe import Frame, Image, NodeContext, PipelineError, PixelEffect
from crossframe.gl import GL, PixelPass

from .._effect import define
from .._light import paint_code
from .._values import is_hdr
from ..scene._camera import View
from ._layers import Atomics, Gather, Raster
from ._own import OwnShaders
from ._params import DrawParams
from ._primitives import glsl
from ._shapes import Shapes

_CUBE = np.array([[-1.0] * 3, [1.0] * 3])
"""What a camera with no position sees. The positions themselves are on the GPU, and change."""


class Draw(PixelEffect[DrawParams], type="draw"):
    """Draw points, lines or triangles from arrays.

    The inputs go by name: `position`, and optionally `background`, `color`, `point_size` and `indices`. With `vertex`
    and `fragment`, the inputs feed your own GLSL instead.

    Example:
        size: 320x180
        nodes:
          night: {type: solid, color: "#14213d"}
          seeds: {type: python, function: spiral.py:spiral, shape: [300, 2]}
          drawn:
            type: draw
            inputs: {position: seeds, background: night}
            point_size: 5
            point_shape: round
            color: "#ffb347"

    With spiral.py:
        def spiral(frame):
            xp, n = frame.xp, frame.xp.arange(300)
            radius, angle = 4.8 * xp.sqrt(n), 2.4 * n + frame.seconds
            return xp.stack([160 + radius * xp.cos(angle), 90 + radius * xp.sin(angle)], axis=1)
    """

    inputs = (0, 16)
    takes_arrays = True
    measures_input = "background"
    fixed = ("primitive", "point_shape", "indices", "blend", "depth", "vertex", "fragment", "per_instance")

    def describe(self, ctx: NodeContext) -> Image:
        self.ctx = ctx
        self._background = [index for index, name in enumerate(ctx.input_names) if name == "background"]
        image = ctx.output(ctx.default)
        for back in map(ctx.require_picture, self._background):
            if ctx.size not in (None, back.size):
                raise ctx.error("a drawing has its background's size", "size", fix="Use a `resize` or `pad` node.")
            format = back.format if back.colorspace == "data" else back.format.with_channels(4)
            image = ctx.output(back, format=format, exact=False)
        self._size = image.size
        self._shaders = OwnShaders(ctx, self.params, image.size) if self.params.vertex else Shapes(ctx, self.params)
        self.pure = self._shaders.pure
        if not ctx.varies("camera"):
            self._view()
        return image

    def params_schema(self) -> dict[str, dict[str, Any]]:
        return self._shaders.schema() if isinstance(self._shaders, OwnShaders) else {}

    def _view(self) -> View | None:
        try:
            return View.of(self.params.camera, self._size, _CUBE) if self.params.camera else None
        except PipelineError as error:
            raise self.ctx.error(error.cause, "camera", fix=error.fix) from None

    def build(self, ctx: NodeContext) -> None:
        self._shaders.primitives.setup(ctx)
        self._layers: dict[Gather, tuple[Raster | Atomics, PixelPass]] = {}
        self._choose_layer()

    def _choose_layer(self) -> None:
        """An animated `color` may need another layer once it is no longer opaque."""
        ctx, params = self.ctx, self.params
        gather = self._shaders.gather(params)
        if gather not in self._layers:
            switches = define(**{f"CF_GATHER_{gather.upper()}": 1, f"CF_BLEND_{params.blend.upper()}": 1})
            layer, code = self._shaders.layer(params, gather, [switches, glsl("paint.glsl")])
            pictures = dict(
                [("background", ctx.inputs[index]) for index in self._background]
                + [("layer", texture.image) for texture in layer.textures]
            )
            on_hdr = int(is_hdr(ctx.outputs[0]))
            facts = define(BACKGROUND=len(self._background), RASTER=len(layer.textures), ON_HDR=on_hdr)
            self.add_pass([facts, *code, *paint_code(ctx), glsl("resolve.glsl")], pictures, ctx.outputs[0])
            self._layers[gather] = layer, self.passes[-1]
        self._layer, self._resolve = self._layers[gather]

    def takes_slot(self, index: int) -> bool:
        return index not in self._shaders.sampled and super().takes_slot(0)

    def uniforms(self) -> dict[str, Any]:
        self._choose_layer()
        ours = {"cf_tint": self.params.color, "cf_point_size": self.params.point_size}
        for name, value in (ours | self._shaders.uniforms(self.params, self._view())).items():
            for program in self._layer.programs:
                program.set(name, value)
        return ours

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        layer, primitives = self._layer, self._shaders.primitives
        vertices, instances = self._shaders.bind(self.params, frame, inputs)
        count = primitives.bind(inputs, vertices)
        for program in layer.programs:
            program.set("cf_vertices", vertices)
            program.set("cf_primitives", count)
        layer.draw(primitives.corners, count, instances)
        self._resolve.run([*(inputs[index] for index in self._background), *layer.textures], output)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

"""`shadow`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from crossframe import FORMATS, Array, CrossframeWarning, Frame, Image, Node, NodeContext, Params, ShadowTracer, store

from .._values import NonNegative
from ._params import Light


class ShadowParams(Params):
    mesh: str = Field(json_schema_extra={"control": "link"})
    """The `mesh` node whose surfaces cast and catch the shadows."""
    light: Light | None = None
    """A point [x, y, z], or the direction to a distant light [x, y, z, 0]. By default the mesh's own light."""
    radius: NonNegative = 0
    """The light's radius, or for a distant light its radius over its distance. 0 gives hard shadows."""
    samples: Annotated[int, Field(ge=1, le=4096)] = 16
    """How many rays are traced for each pixel, if the light has a radius."""
    bias: NonNegative | None = None
    """How far from the surface rays start. By default it follows the size of the coordinates."""


class Shadow(Node[ShadowParams], type="shadow"):
    """Trace the shadows of a `mesh` node, on OptiX or Embree.

    The result is a mask: 0 in shadow, and 1 where the light reaches. The node needs the extra `rays`.

    Example:
        nodes:
          scene:
            type: mesh
            objects:
              floor: {shape: plane, scale: 20, color: "#e8e2d6"}
              ring:  {shape: torus, position: [0, 1.2, 0], color: "#3aa6d9"}
            camera: {position: [0, 4, 4], target: [0, 0.5, 0]}
            light: [-3, 7, 1]
          shade: {type: shadow, mesh: scene, radius: 0.5}
          lit:   {type: composite, inputs: [scene, shade], mode: multiply, opacity: 0.6}
    """

    inputs = (0, 0)
    fixed = ("mesh",)

    def extra_inputs(self) -> dict[str, str]:
        return {"mesh": f"{self.params.mesh}.position", "vertices": f"{self.params.mesh}.vertices"}

    def describe(self, ctx: NodeContext) -> Image:
        positions, vertices = ctx.inputs
        if "indices" not in vertices.tags:
            raise ctx.error(f"'{self.params.mesh}' is no `mesh` node", "mesh")
        image = ctx.output(Image(positions.width, positions.height, FORMATS["r8"], "data"))
        if image.size != positions.size:
            raise ctx.error("a shadow has the size of its mesh", "size", fix=f"Set `size` on '{self.params.mesh}'.")
        return image

    def setup(self, ctx: NodeContext) -> None:
        if ctx.inputs[1].tags.get("holes"):
            cause = f"rays meet whole triangles, so the holes in '{self.params.mesh}' let no light through"
            warnings.warn(str(ctx.error(cause)), CrossframeWarning, stacklevel=1)
        self._tracer = ctx.own(ShadowTracer(ctx.inputs[1].tags["indices"], ctx.xp))

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        params, (positions, vertices) = self.params, inputs
        lit = self._tracer.trace(
            positions,
            vertices.reshape(-1, 4),
            params.light or frame.meta[params.mesh]["light"],
            radius=params.radius,
            samples=params.samples,
            seed=frame.seed,
            bias=params.bias,
        )
        store(outputs[0], lit)

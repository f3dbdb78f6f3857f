"""The keys of the `draw` node."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crossframe import InputFile, Params

from .._layout import OF_HEIGHT
from .._values import Colour
from ..scene._params import Camera

Primitive = Literal["points", "lines", "line-strip", "triangles"]
Blend = Literal["over", "add", "screen", "multiply", "lighten"]
_Pixels = Annotated[float, Field(ge=0, le=2048), OF_HEIGHT]
_Count = Annotated[int, Field(ge=0, le=1 << 28)]
_Index = Annotated[int, Field(ge=-(1 << 31), lt=1 << 31)]


class DrawParams(Params):
    primitive: Primitive = "points"
    """`lines` takes the vertices in twos and `triangles` in threes."""
    color: Colour = (1, 1, 1, 1)
    """The colour to draw in. It multiplies the `color` input, or the colour that `fragment` gives."""
    point_size: _Pixels = 1
    """The size of points, in pixels. It multiplies the `point_size` input."""
    point_shape: Literal["square", "round"] = "square"
    """The shape of each point."""
    line_width: _Pixels = 1
    """The width of lines, in pixels."""
    indices: list[_Index] | list[list[_Index]] | None = None
    """Which vertices to draw, in place of an `indices` input. By default all, in order."""
    blend: Blend = "over"
    """How a shape mixes with those before it and with the background."""
    camera: Camera | None = None
    """Makes the positions 3D. Its defaults take the cube from -1 to 1 as the scene, so `{}` sees all of that cube."""
    depth: bool | None = None
    """Whether nearer shapes hide further ones. By default they do with a `camera` and `blend: over`."""
    vertex: InputFile | None = None
    """Your own vertex shader. Arrays feed its attributes by name, and pictures its samplers."""
    fragment: InputFile | None = None
    """Your own fragment shader, which gives a colour with straight alpha."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Values for your shaders' uniforms."""
    vertices: _Count | None = None
    """How many vertices your shader draws. By default as many as its arrays have."""
    instances: _Count | None = None
    """How many times your shader draws them. By default once, or as often as the `per_instance` arrays have rows."""
    per_instance: list[str] = Field(default_factory=list)
    """The inputs that have a row for each instance, not for each vertex."""

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if (self.vertex is None) != (self.fragment is None):
            raise ValueError("`vertex` and `fragment` go together: give both files, or neither")
        own, built_in = ("params", "vertices", "instances", "per_instance"), ("point_shape", "line_width")
        for key in built_in if self.vertex else own:
            if getattr(self, key) != DrawParams.model_fields[key].get_default(call_default_factory=True):
                raise ValueError(f"`{key}` has no effect {'with' if self.vertex else 'without'} a `vertex` shader")
        if self.indices is not None:
            lengths = {len(row) if isinstance(row, list) else 1 for row in self.indices}
            if len(lengths) != 1 or 0 in lengths:
                raise ValueError("`indices` needs a list of whole numbers, or rows of them that have one length")
        return self

    @property
    def tests_depth(self) -> bool:
        return self.camera is not None and self.blend == "over" if self.depth is None else self.depth

"""`Submesh`: triangles that share one material, as a shape or a file gives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from crossframe.media import srgb_decode, srgb_encode

Numbers: TypeAlias = np.ndarray[Any, Any]


@dataclass
class Submesh:
    positions: Numbers
    triangles: Numbers
    normals: Numbers | None = None
    uvs: Numbers | None = None
    """(0, 0) is a texture's bottom left corner."""
    vertex_colours: Numbers | None = None
    colour: Numbers | None = None
    """Linear RGB, as the vertices' colours are."""
    texture: Numbers | None = None
    """An rgba8 frame in sRGB. Those that share a texture hold the same array."""
    name: str = ""
    """Within one object, parts of the same name get the same id."""


def to_linear(srgb: Any) -> Numbers:
    return srgb_decode(np.maximum(srgb, 0.0))


def to_srgb(linear: Any) -> Numbers:
    return srgb_encode(np.maximum(linear, 0.0))

"""What the two passes of resize.glsl need: along `AXIS` 0 into a premultiplied texture, then along `AXIS` 1."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from crossframe import Image, format_for

from .._values import centred, has_alpha

if TYPE_CHECKING:
    from crossframe.media import Fit

Filter = Literal["lanczos", "bilinear", "area", "nearest"]
SCALING = Path(__file__).with_name("resize.glsl")


def between(source: Image, output: Image) -> Image:
    # Half floats keep more than 8-bit frames need.
    shallow = source.format.dtype == output.format.dtype == "uint8"
    format = format_for("float16" if shallow else "float32", source.format.channels)
    return source.replace(width=output.width, format=format, premultiplied=has_alpha(source))


def bars(source: Image, color: tuple[float, ...] | None) -> tuple[float, ...]:
    return color or (0, 0, 0, 0 if source.tags.get("alpha", True) or source.exact else 1)


def rectangles(fit: Fit, source: Image, output: Image) -> dict[str, tuple[int, int]]:
    return {
        "from_corner": centred(fit.crop, source.size),
        "from_size": fit.crop,
        "to_corner": centred(fit.scaled, output.size),
        "to_size": fit.scaled,
    }

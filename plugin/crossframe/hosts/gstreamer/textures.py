"""`BufferTextures`: the copies between the textures of GStreamer's buffers and a pipeline's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...formats import Image
from ...gl import Code, Context, PixelPass, Texture
from ...run.calls import Caller

_FLIP = Path(__file__).with_name("flip.glsl")


class _Lent(NamedTuple):
    """What a `PixelPass` needs to know of a texture that is not ours."""

    name: int
    image: Image
    context: Context


class BufferTextures(Caller):
    """GStreamer stores the top row first and GL the bottom row, so each copy is one pass that flips."""

    def __init__(self) -> None:
        self.source = self.target = 0
        """The names of the RGBA8 textures for the frame in hand."""
        self._passes: dict[str, tuple[tuple[Image, Image], PixelPass]] = {}

    def fill(self, name: str, target: Texture) -> None:
        self._flip("in", _Lent(self.source, Image(*target.image.size), target.context), target)

    def take(self, position: int, frame: Texture) -> None:
        self._flip("out", frame, _Lent(self.target, Image(*frame.image.size), frame.context))

    def _flip(self, way: str, source: Any, target: Any) -> None:
        images, flip = self._passes.get(way, (None, None))
        if flip is None or images != (source.image, target.image):
            if flip:
                flip.close()
            divides = source.image.premultiplied and not target.image.premultiplied
            code = [Code("#define UNPREMULTIPLY" * divides), Code(_FLIP.read_text(encoding="utf-8"))]
            flip = PixelPass(target.context, code, {"source": source.image}, target.image)
            self._passes[way] = (source.image, target.image), flip
        flip.run([source], target)

"""`BufferTextures`: the copies between the textures of GStreamer's buffers and a pipeline's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...formats import Image
from ...gl import GL, Code, Context, PixelPass, Texture
from ...gl.api import FAST_GL
from ...run.calls import Caller

_FLIP = Path(__file__).with_name("flip.glsl")


class _Lent(NamedTuple):
    """What a `PixelPass` needs to know of a texture that is not ours."""

    name: int
    image: Image
    context: Context


class BufferTextures(Caller):
    """GStreamer stores the top row first and GL the bottom row, so each copy flips.

    That is one pass, or `by_rows` a copy of each row, which on a software renderer takes a quarter of the time.
    """

    def __init__(self, *, by_rows: bool) -> None:
        self._by_rows = by_rows
        self.source = self.target = 0
        """The names of the RGBA8 textures for the frame in hand."""
        self._passes: dict[str, tuple[tuple[Image, Image], PixelPass]] = {}

    def fill(self, name: str, target: Texture) -> None:
        self._flip("in", _Lent(self.source, Image(*target.image.size), target.context), target)

    def take(self, position: int, frame: Texture) -> None:
        self._flip("out", frame, _Lent(self.target, Image(*frame.image.size), frame.context))

    def _flip(self, way: str, source: Any, target: Any) -> None:
        divides = source.image.premultiplied and not target.image.premultiplied
        if self._by_rows and source.image.format == target.image.format and not divides:
            _copy_rows(source.name, target.name, *target.image.size)
            return
        images, flip = self._passes.get(way, (None, None))
        if flip is None or images != (source.image, target.image):
            if flip:
                flip.close()
            code = [Code("#define UNPREMULTIPLY" * divides), Code(_FLIP.read_text(encoding="utf-8"))]
            flip = PixelPass(target.context, code, {"source": source.image}, target.image)
            self._passes[way] = (source.image, target.image), flip
        flip.run([source], target)


def _copy_rows(source: int, target: int, width: int, height: int) -> None:
    copy, flat = FAST_GL.glCopyImageSubData, GL.GL_TEXTURE_2D
    for row in range(height):
        copy(source, flat, 0, 0, row, 0, target, flat, 0, 0, height - 1 - row, 0, width, 1, 1)

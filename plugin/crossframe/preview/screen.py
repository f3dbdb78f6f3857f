"""`Screen`: lays out and draws what the window shows, into a texture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..formats import FORMATS, Image
from ..gl import GL, Code, Context, Program, Texture
from ..gl.draw import draw, fullscreen_vertex
from . import lettering
from .levels import UNIT, Levels, display_uniforms, displayed

_FONT_SIZE = 14
_RED, _GREY = (0.45, 0.05, 0.05), (0.1, 0.1, 0.1)


class Area(NamedTuple):
    """A rectangle in the window's pixels, from the bottom left."""

    left: int
    bottom: int
    width: int
    height: int

    def fraction(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left) / self.width, (y - self.bottom) / self.height


class Notice(NamedTuple):
    text: str = ""
    is_error: bool = False


def shape_of(image: Image) -> tuple[float, float]:
    """The size with square pixels."""
    return image.width * float(image.tags.get("pixel_aspect", 1)), image.height


class Screen:
    """`scale` enlarges the text, for dense displays. Its GL objects are closed with the context."""

    def __init__(self, context: Context, scale: float = 1) -> None:
        self._context = context
        self._font_size = round(_FONT_SIZE * scale)
        self._column, self.bar_height = lettering.cell(self._font_size)
        fragment = Code.read(Path(__file__).parent / "glsl" / "screen.frag")
        self._program = Program(
            context, vertex=[fullscreen_vertex()], fragment=[Code("#version 450 core"), displayed(), fragment]
        )
        self._program.set("square", round(8 * scale))
        self._levels = Levels(context)
        self._textures: dict[str, Texture] = {}
        self._written: dict[str, object] = {}

    def area(self, image: Image, size: tuple[int, int]) -> Area:
        """Where the picture lies in a window of this size."""
        (width, height), room = shape_of(image), max(size[1] - self.bar_height, 1)
        zoom = min(size[0] / width, room / height)
        across, down = max(round(width * zoom), 1), max(round(height * zoom), 1)
        return Area((size[0] - across) // 2, self.bar_height + (room - down) // 2, across, down)

    def draw(
        self, size: tuple[int, int], picture: Texture | None, status: str, played: float, notice: Notice
    ) -> Texture:
        """The result is lent until the next call. `played` lights that share of the bar."""
        width, height = size
        levels = self._levels.of(picture) if picture else UNIT
        if picture and levels != UNIT:
            unit = picture.image.format.full_scale
            status += f"  black {levels[0] * unit:.5g}, white {levels[1] * unit:.5g}"
        rows = max((height - self.bar_height) * 2 // 3 // self.bar_height, 1)
        lines = lettering.wrap(notice.text, max(width // self._column - 2, 8), rows)
        bar, panel = self._text("bar", [status], width), self._text("notice", lines or [""], width)
        image = picture.image if picture else bar.image
        uniforms = {
            "area": self.area(image, size) if picture else (0, 0, 0, 0),
            **display_uniforms(image, levels),
            "played": played,
            "noticeFrom": height - len(lines) * self.bar_height,
            "noticeColour": _RED if notice.is_error else _GREY,
        }
        for name, value in uniforms.items():
            self._program.set(name, value)
        target = self._texture("window", Image(width, height))
        GL.glUseProgram(self._program.name)
        GL.glBindSamplers(0, 3, None)
        for unit, texture in enumerate((picture or bar, bar, panel)):
            GL.glBindTextureUnit(unit, texture.name)
        draw(target)
        return target

    def _texture(self, name: str, image: Image) -> Texture:
        if name in self._textures and self._textures[name].image != image:
            self._textures.pop(name).close()
        if name not in self._textures:
            self._textures[name] = Texture(self._context, image)
        return self._textures[name]

    def _text(self, name: str, lines: Sequence[str], width: int) -> Texture:
        texture = self._texture(name, Image(width, len(lines) * self.bar_height, FORMATS["r8"]))
        if self._written.get(name) != (lines, width):
            texture.write(lettering.mask(lines, width, self._font_size))
            self._written[name] = lines, width
        return texture

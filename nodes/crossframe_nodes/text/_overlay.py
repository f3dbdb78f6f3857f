"""`Overlay`: the base of nodes that keep painted text in textures, and lay it over each frame in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from crossframe import FORMATS, Frame, Image, NodeContext, PipelineError, PixelEffect
from crossframe.gl import GL, Code, Texture
from crossframe.media import srgb_encode

from .._effect import define
from .._light import paint_code, warn
from .._values import coloured
from ._block import Rgba
from ._captions import Caption, place
from ._fallback import font_to_install
from ._fonts import Font, choose_font
from ._keys import TextKeys
from ._lettering import Lettering, Mask, some_of

K = TypeVar("K", bound=TextKeys)
EMOJI_COLOUR = (1.0, 0.8, 0.0)
"""Stands for any emoji where a grey picture has to become RGBA."""
_BACKING_COLOURS = ("outline_color", "shadow_color", "box")


class Overlay(PixelEffect[K]):
    """A subclass sets `ctx` in `describe`. It calls `show` in `update`, which runs when the parameters change."""

    inputs = (0, 1)
    fixed: ClassVar[tuple[str, ...]] = ("font", "style", "font_size", "line_spacing")
    files = ("caption.glsl",)

    def __init__(self, params: K) -> None:
        super().__init__(params)
        self._updated_for: K | None = None
        self._painted: tuple[Sequence[Caption], Lettering] | None = None
        self._uploaded: Lettering | None = None
        self._textures: list[Texture] = []
        self._warned: set[str] = set()

    def update(self) -> None:
        raise NotImplementedError

    def with_colours(self, others: Iterable[Rgba | None]) -> Image:
        """The output, which must be able to hold the keys' colours and these."""
        ctx, keys = self.ctx, [getattr(self.params, key) for key in ("color", *_BACKING_COLOURS)]
        return coloured(ctx, super().describe(ctx), *keys, *others)

    def font(self, *, bold: bool = False, italic: bool = False) -> Font:
        """That of the keys `font` and `style`."""
        try:
            return choose_font(self.params.font, self.params.style, bold=bold, italic=italic)
        except PipelineError as error:
            raise self.ctx.error(error.cause, "font", fix=error.fix) from None

    def warn_once(self, topic: str, cause: str, fix: str, key: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(self.ctx, cause, fix, key)

    def code(self, ctx: NodeContext) -> list[Code]:
        switches = define(INPUTS=len(ctx.inputs), BACKING=len(ctx.inputs) + 1, LINEAR=self._is_linear)
        return [switches, *paint_code(ctx), *super().code(ctx)]

    @property
    def _is_linear(self) -> bool:
        light = self.ctx.outputs[0].colorimetry
        return light is not None and light.transfer == "linear"

    def painted_keys(self) -> K:
        """The parameters, less what the GPU applies: so a moving, fading or changing colour paints nothing anew."""
        params = self.params
        changes: dict[str, Any] = {"opacity": 1, "color": (1, 1, 1, int(params.color[3] >= 1))}
        if params.position:
            changes["position"] = (0, 0)
        for key in _BACKING_COLOURS if self._is_linear else ():
            if colour := getattr(params, key):
                changes[key] = (*srgb_encode(np.clip(colour[:3], 0, 1)).tolist(), colour[3])
        keys = params.model_copy()
        vars(keys).update(changes)  # `model_copy` would count them as given
        return keys

    def show_captions(self, captions: Sequence[Caption], key: str) -> None:
        """They have `painted_keys`, and `key` is where their text comes from."""
        from ._paint import paint

        position, size = self.params.position, self.ctx.outputs[0].size
        if self._painted is None or self._painted[0] != captions:
            placed = place(captions, size)
            self._painted = captions, paint(placed, None if position else size)
            for block, *_ in placed:
                self._warn_of_letters("no installed font has {}", block.missing, key)
                self._warn_of_letters("only the built-in monospace has {}, so it stands in", block.in_monospace, key)
        self.show(self._painted[1], position or (0, 0))

    def _warn_of_letters(self, cause: str, letters: Sequence[str], key: str) -> None:
        for fix in dict.fromkeys(map(font_to_install, letters)):
            named = some_of(each for each in letters if font_to_install(each) == fix)
            self.warn_once(cause + fix, cause.format(named), fix, key)

    def show(self, lettering: Lettering, point: Sequence[float]) -> None:
        shader = self.passes[0]
        if lettering is not self._uploaded:
            self._upload(0, lettering.mask)
            if lettering.backing is not None:
                self._upload(1, lettering.backing)
            shader.set("letters_size", lettering.mask.shape[::-1])
            shader.set("has_backing", lettering.backing is not None)
            self._uploaded = lettering
        shader.set("corner", (point[0] + lettering.corner[0], point[1] + lettering.corner[1]))

    def _upload(self, index: int, pixels: Mask) -> None:
        """Into the corner of a texture, top row first. The texture is replaced only when the pixels outgrow it."""
        textures, (height, width) = self._textures, pixels.shape[:2]
        old = textures[index] if index < len(textures) else None
        if old is None or width > old.image.width or height > old.image.height:
            if old:
                old.close()
            room = [1 << (side - 1).bit_length() if old else side for side in (width, height)]
            image = Image(room[0], room[1], FORMATS["rgba8" if index else "r8"], "data")
            textures[index : index + 1] = [Texture(self.ctx.gl, image)]
        layout = GL.GL_RGBA if index else GL.GL_RED
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        GL.glTextureSubImage2D(textures[index].name, 0, 0, 0, width, height, layout, GL.GL_UNSIGNED_BYTE, pixels.ctypes)

    def refresh(self) -> None:
        self.update()
        self._updated_for = self.params

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        if self.params is not self._updated_for:
            self.refresh()
        for unit, texture in enumerate(self._textures, len(inputs)):
            GL.glBindTextureUnit(unit, texture.name)
        super().run(frame, inputs, output)

    def close(self) -> None:
        while self._textures:
            self._textures.pop().close()

"""`Display`: makes pictures smaller and fit for a screen while they are in GL, so that little comes to the host."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from crossframe.formats import FORMATS, Image
from crossframe.gl import GL, Code, Context, Program, Slot, Texture
from crossframe.gl.objects import internal_format, transfer_format
from crossframe.preview.levels import Levels, display_uniforms, displayed
from crossframe.preview.player import fitted

_CHANNELS = {"red": 0, "green": 1, "blue": 2, "alpha": 3}


class Look(NamedTuple):
    channel: str = "all"
    """One of the four, `all`, or `colour` for all but alpha."""
    range: tuple[float, float] | None = None
    """The values to show as black and as white. By default as the preview window has them."""

    @property
    def is_one_channel(self) -> bool:
        return self.channel in _CHANNELS


def within(image: Image, width: int, height: int) -> tuple[int, int]:
    scale = min(width / image.width, height / image.height, 1)
    return max(round(image.width * scale), 1), max(round(image.height * scale), 1)


class Display:
    def __init__(self, context: Context) -> None:
        self._context, self.levels = context, Levels(context)
        self._programs: dict[str, Program] = {}
        self._targets: dict[bool, Texture] = {}

    def shrink(self, source: Texture | Slot, earlier: Texture | None, size: tuple[int, int]) -> Texture:
        """A smaller copy with the same values, in `earlier` if that fits. It does not wait for the GPU."""
        image, grey = source.image, source.image.format.channels == 1
        small = image.replace(width=size[0], height=size[1], format=FORMATS["r32f" if grey else "rgba32f"])
        target = fitted(earlier, self._context, small)
        self._run(source, target, "#define AS_IT_IS", {"mostTaps": 1 if image.exact else 2})
        return target

    def show(self, source: Texture, size: tuple[int, int], look: Look) -> tuple[PIL.Image.Image, tuple[float, float]]:
        """sRGB over a checkerboard, and the range that it shows."""
        is_alpha = look.channel == "alpha"
        levels = (0.0, 1.0) if is_alpha and not look.range else look.range or self.levels.of(source)
        uniforms = display_uniforms(source.image, levels) | {"channel": _CHANNELS.get(look.channel, -1), "mostTaps": 4}
        if look.range or is_alpha:  # a range then works as an exposure
            uniforms["isLinear"] = source.image.colorspace == "linear" and not is_alpha
        if look.channel != "all":
            uniforms |= {"isOpaque": True, "isPremultiplied": False}
        is_small = max(size) <= 256
        target = self._targets[is_small] = fitted(self._targets.get(is_small), self._context, Image(*size))
        self._run(source, target, "", uniforms)
        return PIL.Image.fromarray(target.read()).convert("RGB"), levels

    def _run(self, source: Texture | Slot, target: Texture, defines: str, uniforms: dict[str, Any]) -> None:
        defines += f"\n#define TARGET {target.image.format}" + "\n#define SLOT" * isinstance(source, Slot)
        if defines not in self._programs:
            own = Code.read(Path(__file__).with_name("display.glsl"))
            code = [Code(f"#version 450 core\n{defines}"), displayed(), own]
            self._programs[defines] = Program(self._context, compute=code)
        program, image = self._programs[defines], source.image
        for name, value in {**uniforms, "size": image.size, "isGrey": image.format.channels == 1}.items():
            program.set(name, value)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        GL.glUseProgram(program.name)
        GL.glBindSampler(0, 0)
        GL.glBindTextureUnit(0, source.name)
        GL.glBindImageTexture(0, target.name, 0, False, 0, GL.GL_WRITE_ONLY, internal_format(target.image.format.name))
        GL.glDispatchCompute(-(-target.image.width // 16), -(-target.image.height // 8), 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def read_pixels(texture: Texture, left: int, top: int, width: int, height: int) -> np.ndarray[Any, Any]:
    """The stored values in a rectangle inside the picture, as (height, width, channels), top row first."""
    image = texture.image
    rows = np.empty((height, width, image.format.channels), image.dtype)
    place = left, image.height - top - height, 0, width, height, 1
    GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
    GL.glGetTextureSubImage(texture.name, 0, *place, *transfer_format(image.format), rows.nbytes, rows.ctypes)
    return rows[::-1]

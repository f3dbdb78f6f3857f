"""The GL pass that moves a frame between a texture and shared memory."""

from __future__ import annotations

from pathlib import Path

from ..formats import Image
from ..gl import GL, Context, Program, Texture
from ..gl.objects import BITS, copy_images, internal_format
from ..gl.program import shared_compute

_SOURCE = Path(__file__).with_name("copy.comp")


class Copier:
    """Shared memory is a buffer texture, or with `fold` an image of that width. `split` gives it two texels a pixel."""

    def __init__(self, context: Context, image: Image, *, fold: int | None = None, split: bool = False) -> None:
        bits = BITS[image.format.pixel_bytes]
        shared_bits = BITS[image.format.pixel_bytes // 2] if split else bits
        self._image = image
        self._formats = internal_format(bits), internal_format(shared_bits)
        defines = f"#define BITS {bits}\n#define SHARED_BITS {shared_bits}\n"
        defines += (f"#define FOLD {fold}\n" if fold else "") + ("#define SPLIT\n" if split else "")
        self._store = shared_compute(context, defines + "#define STORE", _SOURCE)
        self._load = shared_compute(context, defines, _SOURCE)

    def store(self, texture: Texture, memory: int) -> None:
        self._run(self._store, texture, memory)

    def load(self, texture: Texture, memory: int) -> None:
        self._run(self._load, texture, memory)

    def _run(self, program: Program, texture: Texture, memory: int) -> None:
        GL.glUseProgram(program.name)
        copy_images((texture.name, self._formats[0]), (memory, self._formats[1]), self._image)

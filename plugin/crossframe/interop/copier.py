"""The GL pass that moves a frame between a texture and shared memory."""

from __future__ import annotations

from pathlib import Path

from ..formats import Image
from ..gl import GL, Code, Context, Program, Texture
from ..gl.objects import internal_format

_BITS = {1: "r8ui", 2: "r16ui", 4: "r32ui", 8: "rg32ui", 16: "rgba32ui"}


class Copier:
    """Shared memory is a buffer texture, or with `fold` an image of that width. `split` gives it two texels a pixel."""

    def __init__(self, context: Context, image: Image, *, fold: int | None = None, split: bool = False) -> None:
        bits = _BITS[image.format.pixel_bytes]
        shared_bits = _BITS[image.format.pixel_bytes // 2] if split else bits
        self._formats = internal_format(bits), internal_format(shared_bits)
        self._groups = (-(-image.width // 32), -(-image.height // 8), 1)
        head = f"#version 450 core\n#define BITS {bits}\n#define SHARED_BITS {shared_bits}\n"
        head += (f"#define FOLD {fold}\n" if fold else "") + ("#define SPLIT\n" if split else "")
        self._store = _program(context, head + "#define STORE")
        self._load = _program(context, head)

    def store(self, texture: Texture, memory: int) -> None:
        self._run(self._store, texture, memory)

    def load(self, texture: Texture, memory: int) -> None:
        self._run(self._load, texture, memory)

    def _run(self, program: Program, texture: Texture, memory: int) -> None:
        GL.glUseProgram(program.name)
        GL.glBindImageTexture(0, texture.name, 0, False, 0, GL.GL_READ_WRITE, self._formats[0])
        GL.glBindImageTexture(1, memory, 0, False, 0, GL.GL_READ_WRITE, self._formats[1])
        GL.glDispatchCompute(*self._groups)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def _program(context: Context, head: str) -> Program:
    body = Path(__file__).with_name("copy.comp")
    return context.shared(head, lambda: Program(context, compute=[Code(head), Code(body.read_text(encoding="utf-8"))]))

"""`tensor`'s one pass, for each place where its input may be. They agree to within the rounding of float32."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from crossframe import Array, store, to_float
from crossframe.gl import GL, BufferRange, Code, Context, Program, Texture

from ._recipe import LEAST_ALPHA, Recipe

_HERE = Path(__file__).parent
_GROUP = (16, 8)
_C_TYPES = {"uint8": "unsigned char", "uint16": "unsigned short", "float16": "__half", "float32": "float"}


def _groups(recipe: Recipe) -> tuple[int, int, int]:
    return -(-recipe.size[0] // _GROUP[0]), -(-recipe.size[1] // _GROUP[1]), 1


class GlPass:
    def __init__(self, context: Context, recipe: Recipe) -> None:
        head = "#version 450 core\nlayout(local_size_x = {}, local_size_y = {}) in;\n".format(*_GROUP)
        self._program = Program(context, compute=[Code(head + recipe.defines()), Code.read(_HERE / "tensor.comp")])
        self._groups, x, y = _groups(recipe), recipe.x, recipe.y
        self._program.set("corner", (x.source, recipe.source.height - 1 - y.source))
        for name in ("have", "want", "reach"):
            self._program.set(name, (getattr(x, name), getattr(y, name)))

    def run(self, source: Texture, target: BufferRange) -> None:
        GL.glUseProgram(self._program.name)
        GL.glBindTextureUnit(0, source.name)
        target.bind(0)
        GL.glDispatchCompute(*self._groups)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def close(self) -> None:
        self._program.close()


class CudaPass:
    def __init__(self, recipe: Recipe) -> None:
        import cupy

        types = f"#define SOURCE {_C_TYPES[recipe.source.dtype.name]}\n#define TARGET {_C_TYPES[recipe.dtype]}\n"
        code = types + recipe.defines() + (_HERE / "tensor.cu").read_text(encoding="utf-8")
        self._kernel, self._groups = cupy.RawKernel(code, "tensor"), _groups(recipe)

    def run(self, source: Array, target: Array) -> None:
        self._kernel(self._groups, _GROUP, (source, target))


class NumpyPass:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._matrices = recipe.y.matrix(), recipe.x.matrix()

    def run(self, source: Array, target: Array) -> None:
        recipe, x, y = self._recipe, self._recipe.x, self._recipe.y
        result: Array = np.zeros((*recipe.size[::-1], 3), np.float32)
        with np.errstate(all="ignore"):
            colour = self._scaled(source[y.source : y.source + y.have, x.source : x.source + x.have])
            result[y.target : y.target + y.want, x.target : x.target + x.want] = colour
            result = (result - np.array(recipe.mean, np.float32)) / np.array(recipe.std, np.float32)
        for channel, plane in enumerate(target if recipe.layout == "chw" else target.transpose(2, 0, 1)):
            store(plane, result[..., channel])

    def _scaled(self, crop: Array) -> Array:
        recipe, values = self._recipe, np.atleast_3d(to_float(crop))
        if recipe.weighs_by_alpha:
            np.maximum(values[..., 3], LEAST_ALPHA, out=values[..., 3])
            values[..., :3] *= values[..., 3:]
        for matrix in self._matrices:
            values = (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:]).swapaxes(0, 1)
        if recipe.weighs_by_alpha or recipe.unpremultiplies:
            return values[..., :3] / np.where(values[..., 3:] > 0, values[..., 3:], 1)
        return values[..., :3]

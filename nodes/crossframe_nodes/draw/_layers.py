"""The two ways to gather shapes into a layer, which `glsl/resolve.glsl` then lays over the background."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Literal

from crossframe import FORMATS, Image, NodeContext
from crossframe.gl import GL, Buffer, Code, GLObject, Program, Texture, TextureName, create, delete, framebuffer

from .._effect import define
from ._params import Blend
from ._primitives import glsl

Gather = Literal["count", "sum", "top", "blend"]
"""What a layer keeps for each pixel: how many shapes of one colour cover it; the sum or the maximum of their colours,
as whole numbers; the last or nearest opaque one; or the colours blended in order, which takes the rasteriser."""

_FACTORS = {"over": "ONE_MINUS_SRC_ALPHA", "screen": "ONE_MINUS_SRC_COLOR", "multiply": "ONE_MINUS_SRC_COLOR"}
_ZEROS, _ONE = (ctypes.c_float * 4)(), (ctypes.c_float * 1)(1)
_GROUP, _GROUPS_ACROSS = 256, 4096


class Raster:
    """GL's rasteriser, blending into floats. Depth is reversed, as in `mesh`, unless the shaders are the user's."""

    def __init__(
        self, ctx: NodeContext, program: Program, gather: Gather, blend: Blend, *, depth: bool, own: bool = False
    ) -> None:
        context, (width, height) = ctx.gl, ctx.outputs[0].size
        self._size = width, height
        self.programs = [program]
        image = Image(width, height, FORMATS["r32f" if gather == "count" else "rgba32f"], "data")
        self.textures = [ctx.own(Texture(context, image))]
        self._frame = ctx.own(framebuffer(context)).name
        GL.glNamedFramebufferTexture(self._frame, GL.GL_COLOR_ATTACHMENT0, self.textures[0].name, 0)
        if depth:
            depths = ctx.own(TextureName(context, GL.GL_TEXTURE_2D))
            GL.glTextureStorage2D(depths.name, 1, GL.GL_DEPTH_COMPONENT32F, *self._size)
            GL.glNamedFramebufferTexture(self._frame, GL.GL_DEPTH_ATTACHMENT, depths.name, 0)
        release = functools.partial(delete, GL.glDeleteVertexArrays)
        self._no_attributes = ctx.own(GLObject(context, create(GL.glCreateVertexArrays), release)).name
        blend = "add" if gather == "count" else blend
        self._factor = getattr(GL, f"GL_{_FACTORS.get(blend, 'ONE')}")
        self._equation = GL.GL_MAX if blend == "lighten" else GL.GL_FUNC_ADD
        self._depth, self._own = depth, own
        self._switches = [GL.GL_BLEND, *[GL.GL_DEPTH_TEST] * depth, *[GL.GL_PROGRAM_POINT_SIZE] * own]

    def draw(self, corners: int, primitives: int, instances: int) -> None:
        GL.glUseProgram(self.programs[0].name)
        GL.glBindVertexArray(self._no_attributes)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self._frame)
        GL.glViewport(0, 0, *self._size)
        GL.glClearNamedFramebufferfv(self._frame, GL.GL_COLOR, 0, _ZEROS)
        if self._depth:
            GL.glClearNamedFramebufferfv(self._frame, GL.GL_DEPTH, 0, _ONE if self._own else _ZEROS)
        for switch in self._switches:
            GL.glEnable(switch)
        GL.glBlendFunc(GL.GL_ONE, self._factor)
        GL.glBlendEquation(self._equation)
        if self._own:
            GL.glDepthFunc(GL.GL_LEQUAL)
            mode = (GL.GL_POINTS, GL.GL_LINES, GL.GL_TRIANGLES)[corners - 1]
            GL.glDrawArraysInstanced(mode, 0, primitives * corners, instances)
        else:
            GL.glDepthFunc(GL.GL_GEQUAL)
            GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
            GL.glDrawArrays(GL.GL_TRIANGLES, 0, primitives * (3 if corners == 3 else 6))
            GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glBlendEquation(GL.GL_FUNC_ADD)
        for switch in self._switches:
            GL.glDisable(switch)


class Atomics:
    """Points by atomic operations in a compute shader. The resolve pass leaves the buffer empty for the next frame."""

    textures: Sequence[Texture] = ()

    def __init__(self, ctx: NodeContext, code: Sequence[Code], gather: Gather, *, depth: bool) -> None:
        self._buffer = ctx.own(Buffer(ctx.gl, self.nbytes(ctx.outputs[0], gather)))
        GL.glClearNamedBufferData(self._buffer.name, GL.GL_R32UI, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None)
        self.programs = [
            ctx.own(Program(ctx.gl, compute=[*code, define(GROUP=_GROUP, FINDS_DEPTH=first), glsl("points.comp")]))
            for first in ((1, 0) if depth else (0,))
        ]

    @staticmethod
    def nbytes(image: Image, gather: Gather) -> int:
        return image.width * image.height * {"count": 4, "top": 8, "sum": 16}[gather]

    def draw(self, corners: int, primitives: int, instances: int) -> None:
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self._buffer.name)
        groups = -(-primitives // _GROUP)
        rows = -(-groups // _GROUPS_ACROSS)
        for program in self.programs if groups else ():
            GL.glUseProgram(program.name)
            GL.glDispatchCompute(-(-groups // rows), rows, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

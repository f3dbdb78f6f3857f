"""Running a program over every pixel of a target."""

from __future__ import annotations

import functools

from .api import GL, create, delete
from .context import Context, GLObject
from .objects import Slot, Texture
from .program import GLSL, Code


@functools.cache
def glsl(name: str) -> str:
    return (GLSL / name).read_text(encoding="utf-8")


def fullscreen_vertex() -> Code:
    return Code(glsl("fullscreen.vert"))


def framebuffer(context: Context) -> GLObject:
    """Make a framebuffer object with no attachments."""
    return GLObject(context, create(GL.glCreateFramebuffers), functools.partial(delete, GL.glDeleteFramebuffers))


def bind_empty_vertex_array(context: Context) -> None:
    """Bind a vertex array with no attributes, for vertex shaders that work from `gl_VertexID` alone."""
    release = functools.partial(delete, GL.glDeleteVertexArrays)
    GL.glBindVertexArray(
        context.shared("vao", lambda: GLObject(context, create(GL.glCreateVertexArrays), release)).name
    )


def draw(target: Texture | Slot, *, vertices: int = 3, clear: bool = False) -> None:
    """Draw a triangle strip with the program in use. A slot is only measured: the shader stores into it by itself."""
    context = target.context
    frame = context.shared("framebuffer", lambda: framebuffer(context)).name
    if isinstance(target, Slot):
        GL.glNamedFramebufferParameteri(frame, GL.GL_FRAMEBUFFER_DEFAULT_WIDTH, target.image.width)
        GL.glNamedFramebufferParameteri(frame, GL.GL_FRAMEBUFFER_DEFAULT_HEIGHT, target.image.height)
    else:
        if clear:
            target.clear()
        GL.glNamedFramebufferTexture(frame, GL.GL_COLOR_ATTACHMENT0, target.name, 0)
    GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, frame)
    GL.glViewport(0, 0, target.image.width, target.image.height)
    bind_empty_vertex_array(context)
    GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, vertices)
    # An attachment would keep the texture's memory alive after it is closed.
    GL.glNamedFramebufferTexture(frame, GL.GL_COLOR_ATTACHMENT0, 0, 0)

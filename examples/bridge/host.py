"""The GL program that the examples share: a glfw window and a few helpers, in plain PyOpenGL."""

import argparse
import contextlib
import itertools
from pathlib import Path

import glfw
import numpy as np
import OpenImageIO
from OpenGL import GL
from OpenGL.GL import shaders

HERE = Path(__file__).parent
WIDTH, HEIGHT = 640, 360


@contextlib.contextmanager
def window(title):
    """Open a window with an ordinary 3.3 core context, and give the frames' times."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("--frames", type=int, help="stop after this many (default: when the window is closed)")
    parser.add_argument("--save", type=Path, help="write each frame over this picture file")
    options = parser.parse_args()
    if not glfw.init():
        raise SystemExit("This example needs a display.")
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.RESIZABLE, False)
    handle = glfw.create_window(WIDTH, HEIGHT, title, None, None)
    glfw.make_context_current(handle)
    glfw.swap_interval(1)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    try:
        yield _times(handle, options)
    finally:
        glfw.terminate()


def _times(handle, options):
    for index in itertools.islice(itertools.count(), options.frames):
        yield index / 60
        if options.save:
            _save(options.save)
        glfw.swap_buffers(handle)
        glfw.poll_events()
        if glfw.window_should_close(handle):
            return


def _save(path):
    rows = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, 0)
    GL.glReadPixels(0, 0, WIDTH, HEIGHT, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    OpenImageIO.ImageBuf(rows[::-1].copy()).write(str(path))


def program(vertex, fragment):
    return shaders.compileProgram(
        shaders.compileShader((HERE / vertex).read_text(encoding="utf-8"), GL.GL_VERTEX_SHADER),
        shaders.compileShader((HERE / fragment).read_text(encoding="utf-8"), GL.GL_FRAGMENT_SHADER),
    )


class Scene:
    """Draws moving discs into `texture`, and shows that texture in the window."""

    def __init__(self):
        self.texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, WIDTH, HEIGHT, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        GL.glBindTexture(GL.GL_TEXTURE_2D, 0)
        self._framebuffer = GL.glGenFramebuffers(1)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, self.texture, 0)
        self._program = program("scene.vert", "scene.frag")

    def draw(self, seconds):
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glViewport(0, 0, WIDTH, HEIGHT)
        GL.glUseProgram(self._program)
        GL.glUniform1f(GL.glGetUniformLocation(self._program, "seconds"), seconds)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    def show(self):
        whole = (0, 0, WIDTH, HEIGHT)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, 0)
        GL.glBlitFramebuffer(*whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)

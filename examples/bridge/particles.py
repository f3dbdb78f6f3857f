"""CuPy moves particles inside a vertex buffer, with no copy, and GL draws them. With no GPU, NumPy does."""

from host import program, window
from OpenGL import GL

import crossframe

STEP = 1 / 60

with window("Particles in a vertex buffer") as times, crossframe.Bridge() as bridge:
    xp = bridge.xp
    count = 40_000 if bridge.device == "cpu" else 200_000
    vertices = GL.glGenBuffers(1)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices)
    GL.glBufferData(GL.GL_ARRAY_BUFFER, count * 16, None, GL.GL_DYNAMIC_DRAW)
    GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, False, 0, None)
    GL.glEnableVertexAttribArray(0)
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
    dots = program("particles.vert", "particles.frag")
    GL.glUseProgram(dots)
    GL.glUniform1f(GL.glGetUniformLocation(dots, "brightness"), 16_000 / count)

    shared = bridge.buffer(vertices, "complex64", (count, 2))  # a place and a velocity, each as x + iy
    with shared.map("write") as particles:  # two arms, each particle on a circular orbit
        rng = xp.random.default_rng(0)
        radius = 0.15 + 0.75 * rng.random(count)
        heading = xp.exp(1j * (0.25 * rng.standard_normal(count) + xp.pi * (xp.arange(count) % 2)))
        particles[:, 0], particles[:, 1] = radius * heading, 1j * heading

    for _ in times:
        with shared.map() as particles:
            place, velocity = particles[:, 0], particles[:, 1]
            velocity -= STEP * place / abs(place) ** 2
            place += STEP * velocity
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glDrawArrays(GL.GL_POINTS, 0, count)

"""A million particles that CuPy moves and `draw` adds up, beside moderngl with a copy through the host."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import moderngl
import numpy as np

import crossframe
from harness import Row, Unavailable, medians, seconds

COUNT, HD, LIGHT = 1_000_000, (1920, 1080), 16
VERTEX = """#version 450
in vec2 position;
void main() { gl_Position = vec4(position / vec2(960, 540) - 1.0, 0, 1); }"""
FRAGMENT = f"""#version 450
out vec4 colour;
void main() {{ colour = vec4({LIGHT} / 255.0); }}"""


class Swarm:
    """Each particle flies straight on, and comes back at the opposite edge."""

    def __init__(self) -> None:
        self._state: Any = None

    def __call__(self, frame: Any) -> Any:
        return self.step(frame.xp)

    def step(self, xp: ModuleType) -> Any:
        self._state = position, velocity, size = self._state or [xp.asarray(each, "float32") for each in start()]
        position += velocity
        position %= size
        return position


def start() -> list[Any]:
    rng = np.random.default_rng(0)
    return [rng.uniform(0, HD, (COUNT, 2)), rng.normal(0, 2, (COUNT, 2)), HD]


def share_right(red: Any, position: Any) -> float:
    """The share of pixels that are as bright as NumPy's count of the particles in them says."""
    x, y = np.floor(crossframe.to_numpy(position)).T
    counts = np.histogram2d(y + 0.5, x + 0.5, HD[::-1], [(0, HD[1]), (0, HD[0])])[0]
    return float(np.mean(crossframe.to_numpy(red) == np.minimum(LIGHT * counts, 255)))


@contextlib.contextmanager
def with_draw(frames: int) -> Iterator[Callable[[], float]]:
    inputs = {"position": "swarm", "background": "black"}
    nodes = {
        "swarm": {"type": "python", "function": Swarm, "shape": [COUNT, 2]},
        "black": {"type": "solid", "color": "#000000"},
        "light": {"type": "draw", "inputs": inputs, "blend": "add", "color": LIGHT / 255},
        "out": {"type": "discard", "input": "light"},
    }
    with crossframe.open_pipeline({"size": HD, "frames": frames, "nodes": nodes}) as pipeline:
        swarm = Swarm()
        for frame in pipeline.frames("light", frames=range(min(frames, 150))):
            position = swarm.step(pipeline.machine.xp)
            if frame.index % 7 == 0 and share_right(frame.array[..., 0], position) < 1:
                raise AssertionError(f"frame {frame.index} is wrong")
        yield lambda: pipeline.render().seconds / frames * 1e6


@contextlib.contextmanager
def with_moderngl(frames: int) -> Iterator[Callable[[], float]]:
    """Nothing waits for the drawing until the last frame."""
    with crossframe.Machine() as machine:
        with machine.current():
            gl = moderngl.create_context(standalone=True, backend="egl", require=450)
            buffer, target = gl.buffer(reserve=COUNT * 8, dynamic=True), gl.simple_framebuffer(HD)
            points = gl.vertex_array(gl.program(VERTEX, FRAGMENT), [(buffer, "2f", "position")])
            target.use()
            gl.enable(moderngl.BLEND)
            gl.blend_func = moderngl.ONE, moderngl.ONE
        swarm, position = Swarm(), None

        def loop() -> None:
            nonlocal position
            for _ in range(frames):
                position = crossframe.to_numpy(swarm.step(machine.xp))
                buffer.write(position)
                target.clear()
                points.render(moderngl.POINTS)
            gl.finish()

        def measure() -> float:
            with gl:
                taken = seconds(loop)
                red = np.frombuffer(target.read(components=1), "uint8").reshape(HD[::-1])
            if share_right(red, position) < 0.98:  # the rasteriser rounds positions, so some cross an edge
                raise AssertionError("moderngl's last frame is wrong")
            return taken / frames * 1e6

        yield measure


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable("it needs an NVIDIA GPU")
    with with_draw(4096) as ours, with_moderngl(128) as theirs:
        taken = medians({"ours": ours, "theirs": theirs}, rounds=3)
    work = "A million particles, moved by CuPy and drawn"
    return [Row(work, "moderngl with host copies", taken["ours"], taken["theirs"], at_least=8)]

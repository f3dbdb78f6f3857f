"""1080p ray-traced shadows over 100,000 deforming triangles, beside the same job with its buffers going by the host.

Each frame is deformed by CuPy, drawn by GL, traced by OptiX against a rebuilt structure, and shaded by GL.
"""

from __future__ import annotations

import functools
from contextlib import ExitStack
from unittest import mock

import numpy as np

import crossframe
from crossframe.gl import GL, Texture
from crossframe.gl.objects import transfer_format
from crossframe.interop.channel import Channel, as_frame
from crossframe.interop.routes import ROUTES
from harness import Row, Unavailable, medians

LIGHT = np.array([3, 7, 2])
SHADE = """void mainImage(out vec4 o, vec2 p) {
    o = texelFetch(iChannel0, ivec2(p), 0) * (0.4 + 0.6 * texelFetch(iChannel1, ivec2(p), 0));
}"""


def ripple(vertices, frame):
    xp = crossframe.namespace(vertices)
    vertices *= 1 + 0.12 * xp.sin(9 * vertices[:, 1:2] + 5 * vertices[:, :1] + 4 * frame.seconds)


def job(size: str) -> dict:
    ball = {"shape": "sphere", "detail": 318, "position": [0, 1.3, 0], "deform": ripple}  # 100,488 triangles
    scene = {
        "type": "mesh",
        "objects": [{"shape": "plane", "scale": 30}, ball],
        "camera": {"position": [0, 4, 4], "target": [0, 0.8, 0]},  # every pixel sees a surface, and sends a ray
        "light": LIGHT.tolist(),
    }
    nodes = {
        "scene": scene,
        "shadow": {"type": "shadow", "mesh": "scene"},
        "shaded": {"type": "shader", "code": SHADE, "inputs": ["scene", "shadow"]},
        "out": {"type": "discard", "input": "shaded"},
    }
    return {"size": size, "nodes": nodes}


class HostCopies(Channel):
    """What a program without interop does: read back and upload, through NumPy arrays that it allocates once."""

    route = "host-copies"
    copies = True

    def _open(self) -> None:
        self._host = np.zeros((self.count, *self.image.shape), self.image.format.dtype)
        self._layout = transfer_format(self.image.format)
        self._device = self.machine.xp.empty(self.image.shape, self.image.format.dtype)
        memory = [self.machine.xp.empty(self.stride, "uint8") for _ in self._host]
        self._pictures = [as_frame(each, self.image) for each in memory]
        self.arrays[:] = [as_frame(each, self.type) for each in memory]

    def store(self, index: int, texture: Texture) -> None:
        GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
        GL.glGetTextureImage(texture.name, 0, *self._layout, self.image.nbytes, self._host[index].ctypes)

    def load(self, index: int, texture: Texture) -> None:
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        GL.glTextureSubImage2D(texture.name, 0, 0, 0, *self.image.size, *self._layout, self._host[index].ctypes)

    def fetch(self, index: int) -> None:
        self._device.set(self._host[index])
        self._pictures[index][...] = self._device[::-1]  # rows are turned over on the GPU, where it costs least

    def publish(self, index: int) -> None:
        self._device[...] = self._pictures[index][::-1]
        self._device.get(out=self._host[index])


def checked_frame(pipeline: crossframe.Pipeline) -> np.ndarray:
    """A shaded frame, after testing 100 of its rays against every triangle in float64."""
    [frames] = pipeline.frames("shaded", "shadow", "scene.position", "scene.vertices", frames=[5])
    shaded, shadow, positions, vertices = (frame.array for frame in frames)
    xp = crossframe.namespace(shaded)
    a, b, c = vertices.reshape(-1, 4)[xp.asarray(frames[3].image.tags["indices"]), :3].astype(float).transpose(1, 0, 2)
    assert len(a) > 100_000 and positions[..., 3].all()
    rng = np.random.default_rng(0)
    for value in (0, 255):
        points = positions[shadow == value][:, :3]
        for point in points[xp.asarray(rng.integers(len(points), size=50))]:
            ray = xp.asarray(LIGHT) - point
            turn, normal = xp.cross(point - a, ray), xp.cross(b - a, c - a)
            products = (turn * (c - a), turn * (a - b), (point - a) * normal)
            u, v, t = (product.sum(1) / -(normal * ray).sum(1) for product in products)
            assert bool(((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 1e-4) & (t < 1)).any()) == (value == 0)
    return crossframe.to_numpy(shaded)


def microseconds(pipeline: crossframe.Pipeline, frames: int) -> float:
    return pipeline.render(range(frames)).seconds / frames * 1e6


def run() -> list[Row]:
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(ROUTES, {HostCopies.route: HostCopies}))
        pipelines = {
            route: stack.enter_context(crossframe.open_pipeline(job("1920x1080"), route=route))
            for route in ("auto", "bounce")
        }
        if not pipelines["auto"].machine.cuda:
            raise Unavailable("it needs an NVIDIA GPU")
        # Plain copies gain nothing from a window, and one frame stays in the CPU's cache better.
        pipelines["host"] = stack.enter_context(
            crossframe.open_pipeline(job("1920x1080"), route="host-copies", window=1)
        )
        first, *others = map(checked_frame, pipelines.values())
        assert all(np.array_equal(first, other) for other in others)
        frames = {"auto": 128, "bounce": 64, "host": 32}
        times = medians({name: functools.partial(microseconds, pipelines[name], frames[name]) for name in frames}, 3)
    rates = {name: f"{1e6 / time:.0f} frames a second" for name, time in times.items()}
    work = f"1080p shadows, 100,000 deforming triangles: {rates['auto']}"
    return [
        Row(work, f"copied through the host: {rates['host']}", times["auto"], times["host"], at_least=3),
        Row(work, f"our own pinned `bounce` route: {rates['bounce']}", times["auto"], times["bounce"]),
    ]

"""The round trip as an expert writes it by hand: compute shaders, a 16-byte in-place kernel, no needless wait."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from crossframe import Image, Machine
from crossframe.cuda import call, driver
from crossframe.gl import GL, Buffer, Code, Program, Texture

_HEAD = """#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(location = 0) uniform ivec4 job;  // width, height, frame, slot
layout(std430, binding = 0) buffer Frames { uint frames[]; };
layout(rgba8, binding = 0) uniform image2D shared_image;
layout(rgba8, binding = 1) uniform image2D result;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= job.x || p.y >= job.y) return;
    int i = (job.w * job.y + p.y) * job.x + p.x;
    uint code = uint(p.x * 3 + p.y * 4099 + job.z * 77);
"""
_BODIES = {
    "draw_image": "imageStore(shared_image, p, unpackUnorm4x8(code));",
    "pass_image": "imageStore(shared_image, p, imageLoad(shared_image, p).gbar);",
    "use_image": "imageStore(result, p, imageLoad(shared_image, p));",
    "draw_buffer": "frames[i] = code;",
    "use_buffer": "imageStore(result, p, unpackUnorm4x8(frames[i]));",
}
_INVERT = """extern "C" __global__ void invert(uint4* pixels, int count) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < count) { uint4 v = pixels[i]; pixels[i] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w); }
}"""
_SLOTS = 16


def expected(xp, size: tuple[int, int], frame: int, inversions: int = 1):
    """The last shader's frame, top row first. Each shader between two kernels turns the channels by one."""
    x, y = xp.arange(size[0], dtype="uint32"), xp.arange(size[1], dtype="uint32")[::-1, None]
    codes = x * 3 + y * 4099 + xp.uint32(frame * 77)
    pixels = (~codes if inversions % 2 else codes).view("uint8").reshape(size[1], size[0], 4)
    return xp.roll(pixels, -max(inversions - 1, 0), axis=2)


class Loops:
    """Each public method returns microseconds a frame, after checking its last frame. Needs the machine current."""

    def __init__(self, machine: Machine, size: tuple[int, int]) -> None:
        self.size, self.xp, self.stream = size, machine.xp, machine.cuda.stream
        self.device = machine.cuda
        self.pixels = size[0] * size[1]
        self.programs = {
            name: Program(machine.gl, compute=[Code(_HEAD + body + "}")]).name for name, body in _BODIES.items()
        }
        self.image, self.result = Texture(machine.gl, Image(*size)), Texture(machine.gl, Image(*size))
        self.ring, self.single = Buffer(machine.gl, self.pixels * 4 * _SLOTS), Buffer(machine.gl, self.pixels * 4)
        self.linear = self.xp.empty((_SLOTS, self.pixels), "uint32")
        self.kernel = self.xp.RawKernel(_INVERT, "invert")

    def _shade(self, name: str, frame: int, slot: int = 0) -> None:
        GL.glUseProgram(self.programs[name])
        GL.glUniform4i(0, *self.size, frame, slot)
        GL.glDispatchCompute(-(-self.size[0] // 32), -(-self.size[1] // 8), 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def _invert(self, array) -> None:
        self.kernel((-(-self.pixels // 1024),), (256,), (array, np.int32(self.pixels // 4)))

    def _time(
        self, step: Callable[[int], None], frames: int, inversions: int | None, buffer: Buffer | None = None
    ) -> float:
        for unit, texture in enumerate((self.image, self.result)):
            GL.glBindImageTexture(unit, texture.name, 0, False, 0, GL.GL_READ_WRITE, GL.GL_RGBA8)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, (buffer or self.ring).name)
        self.result.clear()
        GL.glFinish()
        started = time.perf_counter()
        for frame in range(frames):
            step(frame)
        self.stream.synchronize()
        GL.glFinish()
        taken = time.perf_counter() - started
        if inversions is not None:
            np.testing.assert_array_equal(
                self.result.read(), expected(np, self.size, frames - 1, inversions), strict=True
            )
        return taken / frames * 1e6

    def floor(self) -> float:
        """The three passes with no hand-over. Frames take turns in a ring, so that the cache does not hold them."""
        rows = list(self.linear)

        def shaders(frame: int) -> None:
            if frame % _SLOTS == 0:
                for name in ("draw_buffer", "use_buffer"):
                    for slot in range(_SLOTS):
                        self._shade(name, frame + slot, slot)

        return self._time(shaders, 512, 0) + self._time(lambda frame: self._invert(rows[frame % _SLOTS]), 512, None)

    def textbook(self, alternations: int = 1) -> float:
        """A registered image, mapped for each kernel, and copied to and from a CuPy array."""
        cu, linear, stream = driver(), self.linear[0], self.stream.ptr
        resource = call("cuGraphicsGLRegisterImage", self.image.name, GL.GL_TEXTURE_2D, 0)
        down, up = cu.CUDA_MEMCPY2D(), cu.CUDA_MEMCPY2D()
        down.srcMemoryType = up.dstMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_ARRAY
        down.dstMemoryType = up.srcMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_DEVICE
        down.dstDevice = up.srcDevice = linear.data.ptr
        down.dstPitch = up.srcPitch = down.WidthInBytes = up.WidthInBytes = self.size[0] * 4
        down.Height = up.Height = self.size[1]

        def step(frame: int) -> None:
            for turn in range(alternations):
                self._shade("pass_image" if turn else "draw_image", frame)
                cu.cuGraphicsMapResources(1, resource, stream)
                down.srcArray = up.dstArray = cu.cuGraphicsSubResourceGetMappedArray(resource, 0, 0)[1]
                cu.cuMemcpy2DAsync(down, stream)
                self._invert(linear)
                cu.cuMemcpy2DAsync(up, stream)
                cu.cuGraphicsUnmapResources(1, resource, stream)
            self._shade("use_image", frame)

        try:
            return self._time(step, 256 // alternations, alternations)
        finally:
            call("cuGraphicsUnregisterResource", resource)

    def cuda_core(self) -> float:
        """A storage buffer that the shaders use directly, mapped for each frame by `cuda.core.GraphicsResource`."""
        from cuda import core

        device = core.Device(self.device.ordinal)
        device.set_current()
        stream = device.create_stream(self.stream)
        resource = core.GraphicsResource.from_gl_buffer(self.single.name)

        def step(frame: int) -> None:
            self._shade("draw_buffer", frame)
            with resource.map(stream=stream) as mapped:
                self._invert(self.device.view(int(mapped.handle), mapped.size))
            self._shade("use_buffer", frame)

        try:
            return self._time(step, 256, 1, self.single)
        finally:
            resource.close()

    def host_copies(self) -> float:
        """Read back, upload to CuPy, download, upload to GL: what people write without interop."""

        def step(frame: int) -> None:
            self._shade("draw_image", frame)
            pixels = np.empty(self.pixels, "uint32")
            GL.glGetTextureImage(self.image.name, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels.nbytes, pixels.ctypes)
            array = self.xp.asarray(pixels)
            self._invert(array)
            GL.glTextureSubImage2D(
                self.image.name, 0, 0, 0, *self.size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, array.get().ctypes
            )
            self._shade("use_image", frame)

        return self._time(step, 16, 1)

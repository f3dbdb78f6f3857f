"""`Bridge` beside the loops that people write by hand: GL sets a word, a kernel inverts all, GL reads the word.

GL does next to nothing, so that the hand-over is all that is timed.
"""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import crossframe
from crossframe.cuda import call, driver
from crossframe.gl import GL, Buffer, Code, Program, Texture
from harness import Row, Unavailable, medians, seconds

FRAMES = 200
Step = Callable[[], None]
INVERT = """
extern "C" __global__ void invert(uint4* words, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) words[i] = make_uint4(~words[i].x, ~words[i].y, ~words[i].z, ~words[i].w);
}"""
TOUCH = """#version 450 core
layout(local_size_x = 1) in;
layout(binding = 0, r32ui) uniform uimage2D frame;
layout(binding = 1, r32ui) uniform uimage2D samples;
layout(location = 0) uniform uvec4 job;
void main() {
    if (job.w == 0u) imageStore(frame, ivec2(job.xy), job.zzzz);
    else imageStore(samples, ivec2(job.z, 0), imageLoad(frame, ivec2(job.xy)));
}"""


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
        kernel = machine.xp.RawKernel(INVERT, "invert")

        def invert(array: Any) -> None:
            kernel((-(-array.nbytes // 4096),), (256,), (array, np.int32(array.nbytes // 16)))

        rows = []
        with machine.current(), crossframe.Bridge() as bridge:
            for label, image in (("1080p", crossframe.Image(1920, 1080)), ("4K", crossframe.Image(3840, 2160))):
                for kind, beside, by_hand in (
                    (Frame, "the textbook loop", textbook),
                    (Vertices, "cuda.core's GraphicsResource", with_cuda_core),
                ):
                    ours, theirs = kind(machine, image), kind(machine, image)
                    with with_bridge(bridge, ours, invert) as one, by_hand(machine, theirs, invert) as other:
                        times = medians({"ours": timer(ours, one), "theirs": timer(theirs, other)})
                    work = f"Bridge, a {kind.what} of {label} RGBA8"
                    rows.append(Row(work, beside, times["ours"], times["theirs"], at_least=1 / 1.1))
        return rows


class Frame:
    """Shaders reach the pixel, because this driver's transfers of one pixel cost as much as those of a frame."""

    what = "texture"

    def __init__(self, machine: crossframe.Machine, image: crossframe.Image) -> None:
        self.image = image
        self.name = Texture(machine.gl, image).name
        self._samples = Texture(machine.gl, crossframe.Image(FRAMES, 1))
        self._program = Program(machine.gl, compute=[Code(TOUCH)])

    def _touch(self, index: int, word: int, sampling: bool) -> None:
        x, y = self.image.width - 1 - index, index * (self.image.height - 1) // (FRAMES - 1)
        GL.glUseProgram(self._program.name)
        for unit, name in enumerate((self.name, self._samples.name)):
            GL.glBindImageTexture(unit, name, 0, False, 0, GL.GL_READ_WRITE, GL.GL_R32UI)
        GL.glUniform4ui(0, x, y, index if sampling else word, sampling)
        GL.glDispatchCompute(1, 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def fill(self, index: int, word: int) -> None:
        self._touch(index, word, False)

    def sample(self, index: int) -> None:
        self._touch(index, 0, True)

    def samples(self) -> np.ndarray:
        return self._samples.read().view(np.uint32).ravel()


class Vertices:
    what = "buffer the size"

    def __init__(self, machine: crossframe.Machine, image: crossframe.Image) -> None:
        self.image = image
        self.name = Buffer(machine.gl, image.nbytes).name
        self._samples = Buffer(machine.gl, 4 * FRAMES)

    def _place(self, index: int) -> int:
        return 4 * (index * (self.image.nbytes // 4 - 1) // (FRAMES - 1))

    def fill(self, index: int, word: int) -> None:
        value = GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, ctypes.byref(ctypes.c_uint32(word))
        GL.glClearNamedBufferSubData(self.name, GL.GL_R32UI, self._place(index), 4, *value)

    def sample(self, index: int) -> None:
        GL.glCopyNamedBufferSubData(self.name, self._samples.name, self._place(index), 4 * index, 4)

    def samples(self) -> np.ndarray:
        words = np.empty(FRAMES, np.uint32)
        GL.glGetNamedBufferSubData(self._samples.name, 0, words.nbytes, words.ctypes)
        return words


def timer(target: Frame | Vertices, step: Step) -> Callable[[], float]:
    rng = np.random.default_rng(0)

    def measure() -> float:
        words = rng.integers(0, 2**32, FRAMES, np.uint32)

        def loop() -> None:
            for index, word in enumerate(words.tolist()):
                target.fill(index, word)
                step()
                target.sample(index)
            GL.glFinish()

        taken = seconds(loop)
        np.testing.assert_array_equal(target.samples(), ~words)
        return taken / FRAMES * 1e6

    return measure


@contextlib.contextmanager
def with_bridge(bridge: crossframe.Bridge, target: Frame | Vertices, invert: Any) -> Iterator[Step]:
    with (bridge.texture if isinstance(target, Frame) else bridge.buffer)(target.name) as shared:

        def step() -> None:
            with shared.map() as array:
                invert(array)

        yield step


@contextlib.contextmanager
def textbook(machine: crossframe.Machine, target: Frame, invert: Any) -> Iterator[Step]:
    """Register the texture; each frame map it once, and copy it to a CuPy array and back."""
    cu, stream = driver(), machine.cuda.stream.ptr
    resource = call("cuGraphicsGLRegisterImage", target.name, GL.GL_TEXTURE_2D, 0)
    linear = machine.xp.empty(target.image.shape, np.uint8)
    out, back = cu.CUDA_MEMCPY2D(), cu.CUDA_MEMCPY2D()
    out.srcMemoryType = back.dstMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_ARRAY
    out.dstMemoryType = back.srcMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_DEVICE
    out.dstDevice = back.srcDevice = linear.data.ptr
    out.dstPitch = back.srcPitch = out.WidthInBytes = back.WidthInBytes = linear.strides[0]
    out.Height = back.Height = len(linear)

    def step() -> None:
        cu.cuGraphicsMapResources(1, resource, stream)
        out.srcArray = back.dstArray = cu.cuGraphicsSubResourceGetMappedArray(resource, 0, 0)[1]
        cu.cuMemcpy2DAsync(out, stream)
        invert(linear)
        cu.cuMemcpy2DAsync(back, stream)
        cu.cuGraphicsUnmapResources(1, resource, stream)

    yield step
    call("cuGraphicsUnregisterResource", resource)


@contextlib.contextmanager
def with_cuda_core(machine: crossframe.Machine, target: Vertices, invert: Any) -> Iterator[Step]:
    try:
        from cuda.core import Device, GraphicsResource
    except ImportError:
        raise Unavailable("the package cuda-core is not installed") from None
    device = Device(machine.cuda.ordinal)
    device.set_current()
    stream = device.create_stream(machine.cuda.stream)
    resource = GraphicsResource.from_gl_buffer(target.name)

    def step() -> None:
        with resource.map(stream=stream) as buffer:
            invert(machine.cuda.view(int(buffer.handle), buffer.size))

    yield step
    resource.close()

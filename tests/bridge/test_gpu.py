"""What only a GPU can show: surfaces, streams and torch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crossframe
from bridge.glhost import buffer, contents, enum, noise, texels, texture
from crossframe.gl import GL
from crossframe.gl.api import create
from support import ROUTES, python, shader

pytestmark = pytest.mark.gpu

KERNELS = """
extern "C" __global__ void swap_red_and_blue(cudaTextureObject_t source, cudaSurfaceObject_t target) {
    uchar4 pixel = tex2D<uchar4>(source, threadIdx.x + 0.5f, threadIdx.y + 0.5f);
    surf2Dwrite(make_uchar4(pixel.z, pixel.y, pixel.x, pixel.w), target, threadIdx.x * 4, threadIdx.y);
}
extern "C" __global__ void between(cudaTextureObject_t source, float* red) { *red = tex2D<float4>(source, 1, 0.5f).x; }
extern "C" __global__ void dawdle() { for (long long start = clock64(); clock64() - start < 40000000;) {} }
"""


def kernel(name):
    import cupy

    return cupy.RawKernel(KERNELS, name)


def test_kernels_read_and_write_surfaces(bridge):
    rows = noise((3, 5, 4))
    source, target = bridge.texture(texture(rows)), bridge.texture(texture(0 * rows))
    for rows in noise((3, 3, 5, 4)):
        GL.glTextureSubImage2D(source.name, 0, 0, 0, 5, 3, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, rows.ctypes)
        with bridge.map_surface(source, target) as (a, b):
            kernel("swap_red_and_blue")((1,), (b.width, b.height), (a.texture, b.surface))
        assert_array_equal(texels(target.name, rows), rows[..., [2, 1, 0, 3]])
    with source.map_surface() as surface:
        red = bridge.xp.zeros(1, "f4")
        kernel("between")((1,), (1,), (surface.sampler("linear", as_float=True), red))
    assert_allclose(red.get(), rows[0, :2, 0].mean() / 255, atol=1e-3)
    with target.map("read") as array:
        assert_array_equal(array.get(), rows[::-1, :, [2, 1, 0, 3]])
    source.close()
    with pytest.raises(crossframe.UsageError, match="no longer mapped"):
        _ = surface.texture


@pytest.mark.parametrize("target", ["2D_ARRAY", "CUBE_MAP"])
def test_a_surface_of_one_level_and_layer(bridge, target):
    name, stack = create(GL.glCreateTextures, enum(f"TEXTURE_{target}")), noise((6, 4, 4, 4))
    if target == "CUBE_MAP":
        GL.glTextureStorage2D(name, 2, GL.GL_RGBA8, 8, 8)
    else:
        GL.glTextureStorage3D(name, 2, GL.GL_RGBA8, 8, 8, 6)
    GL.glTextureSubImage3D(name, 1, 0, 0, 0, 4, 4, 6, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, stack.ctypes)
    place = {"face": "-y"} if target == "CUBE_MAP" else {"layer": 3}
    with bridge.texture(name, level=1, **place).map_surface() as surface:
        linear = bridge.xp.empty(surface.shape, surface.dtype)
        surface.copy_to(linear)
        surface.copy_from(linear, flip=True)
    stack[3] = stack[3, ::-1].copy()
    assert_array_equal(texels(name, stack, level=1), stack)


def test_closing_frees_a_surface_for_new_storage(bridge):
    name = texture(noise((3, 5, 4)))
    with bridge.texture(name) as shared, shared.map_surface():
        pass
    assert bridge.texture(texture(noise((4, 6, 4)), name=name)).size == (6, 4)


@pytest.mark.parametrize("route", ROUTES)
def test_gl_sees_the_end_of_slow_work_on_another_stream(host, route):
    import cupy

    rows, stream = np.zeros((1080, 1920, 4), "u1"), cupy.cuda.Stream(non_blocking=True)
    name = texture(rows)
    with crossframe.Bridge(route=route) as bridge:
        shared = bridge.texture(name)
        for index in range(1, 6):
            GL.glClearTexImage(name, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, bytes([index] * 4))
            with shared.map() as array, stream:
                array *= 2
                kernel("dawdle")((1,), (1,), ())
                array += 1
            assert (texels(name, rows) == 2 * index + 1).all()


def test_the_block_keeps_the_callers_stream(bridge):
    with bridge.xp.cuda.Stream() as stream, bridge.buffer(buffer(noise(4))).map():
        assert bridge.xp.cuda.get_current_stream() is stream


def test_torch_works_on_the_same_memory(bridge):
    torch = pytest.importorskip("torch")
    rows, values = noise((30, 50, 4)), np.arange(8, dtype="f4")
    image, vertices = bridge.texture(texture(rows)), bridge.buffer(buffer(values), "f4")
    with bridge.map(image, vertices) as arrays, torch.cuda.stream(torch.cuda.Stream()):
        for array in arrays:
            tensor = torch.from_dlpack(array)
            assert tensor.data_ptr() == array.data.ptr
            torch.cuda._sleep(20_000_000)
            tensor += 1
    assert_array_equal(texels(image.name, rows), rows + 1)
    assert_array_equal(contents(vertices.name, values), values + 1)


def test_process_is_ordered_with_the_callers_stream():
    import cupy

    def slowly(image):
        kernel("dawdle")((1,), (1,), ())

    nodes = {"a": {"type": "input"}, "b": shader("o = 1.0 - texelFetch(iChannel0, ivec2(p), 0);", "a")}
    frame, totals = cupy.zeros((64, 64, 4), "u1"), []
    with crossframe.open_pipeline({"nodes": {**nodes, "c": python(slowly, "b")}}) as effect:
        stream = cupy.cuda.Stream(non_blocking=True)
        with stream:
            for index in range(5):
                kernel("dawdle")((1,), (1,), ())
                frame[...] = index
                totals.append(effect.process(a=frame).max())
                frame[...] = 99
            assert [int(total) for total in totals] == [255, 254, 253, 252, 251]

"""Images and buffers of a real Vulkan device, against Vulkan's own uploads and read-backs."""

import contextlib
import os

import numpy as np
import pytest

import crossframe
from crossframe import to_numpy
from crossframe.external import devices, external_format
from support import run_python

RGBA32F, D32 = "VK_FORMAT_R32G32B32A32_SFLOAT", "VK_FORMAT_D32_SFLOAT"
RED, BLUE = (1, 0, 0, 1), (0, 0.5, 4, 1)


def noise(format, width, height, seed=0):
    format, rng = external_format(format), np.random.default_rng(seed)
    shape = format.shape(width, height)
    if format.dtype.kind == "f":
        return rng.uniform(*((0, 1) if format.is_depth else (-9, 9)), shape).astype(format.dtype)
    limits = np.iinfo(format.dtype)
    return rng.integers(limits.min, limits.max, shape, format.dtype, endpoint=True)


def contents(resource):
    with resource.map("read") as array:
        return to_numpy(array).copy()


def fill(resource, values):
    with resource.map("write") as array:
        array[...] = crossframe.namespace(array).asarray(values)
    contents(resource)  # a copy to the host waits for the stream


@pytest.mark.parametrize("size", [(640, 480), (333, 77)])
def test_rendered_attachments_equal_vulkans_read_back(vulkan, imported, size):
    from renderer import Renderer

    width, height = size
    renderer = Renderer(vulkan, width, height, RGBA32F, D32)
    top_left = [(x, y, 0.25, 1, *RED) for x, y in ((-1, -1), (0, -1), (-1, 0))]
    ramp = [(x, y, 0.625 + x / 8, 1, *BLUE) for x, y in ((-1, -1), (3, -1), (-1, 3))]
    renderer.draw([top_left, ramp])
    vulkan.wait()
    colour = contents(imported(renderer.colour.memory, renderer.colour.size).image(*size, RGBA32F, render_target=True))
    depth = contents(imported(renderer.depth.memory, renderer.depth.size).image(*size, D32))

    assert colour.tobytes() == vulkan.read(renderer.colour, (height, width, 4), "float32").tobytes()
    assert depth.tobytes() == vulkan.read(renderer.depth, (height, width), "float32").tobytes()
    np.testing.assert_allclose([colour[1, 1], colour[-1, 1], colour[1, -1]], [RED, BLUE, BLUE], atol=1e-6)
    assert depth[1, 1] == 0.25
    np.testing.assert_allclose(depth[-1], 0.5 + (np.arange(width) + 0.5) / width / 4, atol=1e-5)


@pytest.mark.parametrize("size", [(640, 480), (333, 77), (5, 3)])
@pytest.mark.parametrize(
    "format",
    [
        *("D32_SFLOAT", "D16_UNORM", "R8G8B8A8_UNORM", "R8G8B8A8_SRGB", "R16G16B16A16_SFLOAT", "R32G32B32A32_SFLOAT"),
        *("R8_UNORM", "R16_SFLOAT", "R32_SFLOAT", "R32_UINT", "R16G16_SINT", "R32G32_SFLOAT", "R16G16B16A16_UNORM"),
    ],
)
def test_each_side_sees_what_the_other_wrote(vulkan, imported, format, size):
    theirs = vulkan.image(*size, f"VK_FORMAT_{format}")
    ours = imported(theirs.memory, theirs.size).image(*size, format, render_target=True)
    first, second = noise(format, *size, 1), noise(format, *size, 2)
    vulkan.write(theirs, first)
    np.testing.assert_array_equal(contents(ours), first, strict=True)
    fill(ours, second)
    np.testing.assert_array_equal(vulkan.read(theirs, second.shape, second.dtype), second)


def test_bgra_maps_as_rgba(vulkan, imported):
    theirs = vulkan.image(5, 3, "VK_FORMAT_B8G8R8A8_UNORM")
    ours = imported(theirs.memory, theirs.size).image(5, 3, "DXGI_FORMAT_B8G8R8A8_UNORM", render_target=True)
    vulkan.write(theirs, np.full((3, 5, 4), (10, 20, 30, 40), np.uint8))
    with ours.map() as array:
        assert array[2, 4].tolist() == [30, 20, 10, 40]
        array[..., 0] = 255
    contents(ours)
    assert vulkan.read(theirs, (3, 5, 4), "uint8")[2, 4].tolist() == [10, 20, 255, 40]


def test_every_mip_level(vulkan, imported):
    theirs = vulkan.image(333, 77, RGBA32F, levels=4)
    memory = imported(theirs.memory, theirs.size)
    levels = [noise(RGBA32F, *size) for size in ((333, 77), (166, 38), (83, 19), (41, 9))]
    for level, values in enumerate(levels):
        vulkan.write(theirs, values, level)
    for level, values in enumerate(levels):
        ours = memory.image(333, 77, RGBA32F, levels=4, level=level, render_target=True)
        np.testing.assert_array_equal(contents(ours), values)


@pytest.mark.parametrize("offset", [0, 1 << 17])
def test_an_image_in_memory_that_is_not_dedicated(vulkan, imported, offset):
    theirs = vulkan.image(333, 77, RGBA32F, dedicated=False, offset=offset)
    memory = imported(theirs.memory, theirs.size, dedicated=False)
    vulkan.write(theirs, values := noise(RGBA32F, 333, 77))
    if offset and memory.xp is np:
        with pytest.raises(crossframe.MachineError, match="llvmpipe cannot import an image at an offset"):
            memory.image(333, 77, RGBA32F, offset=offset)
    else:
        ours = memory.image(333, 77, RGBA32F, offset=offset, render_target=True)
        np.testing.assert_array_equal(contents(ours), values)


@pytest.mark.parametrize("dedicated", [False, "buffer"])
def test_buffers_at_offsets(vulkan, imported, dedicated):
    buffer, allocation, size = vulkan.shared_buffer(4096, dedicated=bool(dedicated))
    memory = imported(allocation, size, dedicated=dedicated)
    vulkan.write(buffer, expected := np.arange(1024, dtype=np.float32))
    first, second = memory.buffer("float32", (4, 3), offset=40), memory.buffer("float32", 12, offset=400)
    with memory.map(first, second, access=["read", "write"]) as (source, target):
        assert source[1].tolist() == [13, 14, 15]
        target[:] = -source.ravel()
    contents(second)
    assert memory.xp is np or memory.buffer("float32", (-1, 4), offset=16).shape == (size // 16 - 1, 4)
    expected[100:112] = -expected[10:22]
    np.testing.assert_array_equal(vulkan.read(buffer, 1024, "float32"), expected)


def test_another_process_changes_the_image_and_exits_without_closing(vulkan):
    theirs = vulkan.image(333, 77, D32)
    vulkan.write(theirs, values := noise(D32, 333, 77))
    fd = vulkan.memory_fd(theirs.memory)
    code = f"""
        import crossframe
        memory = crossframe.ExternalMemory({fd}, {theirs.size}, dedicated=True, device="{vulkan.uuid}")
        image = memory.image(333, 77, "D32_SFLOAT")
        with image.map() as depth:
            depth /= 2
        with image.map("read") as depth:
            print(float(depth.max()))
    """
    result = run_python(code, pass_fds=[fd])
    os.close(fd)
    assert (result.returncode, result.stderr, result.stdout) == (0, "", f"{float(values.max() / 2)}\n")
    np.testing.assert_array_equal(vulkan.read(theirs, values.shape, values.dtype), values / 2)


def test_a_read_only_or_failed_map_leaves_the_image_alone(vulkan, imported):
    theirs = vulkan.image(5, 3, D32)
    ours = imported(theirs.memory, theirs.size).image(5, 3, D32)
    vulkan.write(theirs, values := noise(D32, 5, 3))
    with ours.map("read") as array, contextlib.suppress(ValueError):  # NumPy refuses; CuPy cannot
        array[...] = 0
    with pytest.raises(ZeroDivisionError), ours.map() as array:
        array[...] = 0
        raise ZeroDivisionError
    np.testing.assert_array_equal(contents(ours), values)


@pytest.mark.gpu
@pytest.mark.parametrize("format", [D32, "VK_FORMAT_R32_SFLOAT"])
def test_a_kernel_changes_the_surface_in_place(vulkan, imported, format):
    import cupy

    halve = cupy.RawKernel(
        """extern "C" __global__ void halve(cudaSurfaceObject_t image) {
            surf2Dwrite(surf2Dread<float>(image, 4 * threadIdx.x, blockIdx.x) / 2, image, 4 * threadIdx.x, blockIdx.x);
        }""",
        "halve",
    )
    theirs = vulkan.image(333, 77, format)
    ours = imported(theirs.memory, theirs.size).image(333, 77, format, render_target=True)
    vulkan.write(theirs, values := noise(format, 333, 77))
    with ours.map_surface() as mapped:
        halve((77,), (333,), (mapped.surface,))
    cupy.cuda.get_current_stream().synchronize()
    np.testing.assert_array_equal(vulkan.read(theirs, values.shape, values.dtype), values / 2)


@pytest.mark.gpu
def test_slow_work_on_a_stream_of_its_own_is_copied_back(vulkan, imported):
    import cupy

    late = cupy.RawKernel(
        """extern "C" __global__ void late(float *pixels) {
            for (long long start = clock64(); clock64() - start < 50000000;);
            pixels[threadIdx.x] = 0.5f;
        }""",
        "late",
    )
    theirs = vulkan.image(5, 3, D32)
    ours = imported(theirs.memory, theirs.size).image(5, 3, D32)
    with ours.map("write") as array, cupy.cuda.Stream(non_blocking=True):
        late((1,), (15,), (array,))
    cupy.cuda.get_current_stream().synchronize()
    assert (vulkan.read(theirs, (3, 5), "float32") == 0.5).all()


@pytest.mark.gpu
@pytest.mark.parametrize("format", [D32, "VK_FORMAT_D16_UNORM", RGBA32F])
def test_a_gpu_without_cuda_gives_numpy_through_gl(vulkan, imported, monkeypatch, format):
    monkeypatch.setattr(devices.cuda, "list_devices", list)
    theirs = vulkan.image(333, 77, format)
    ours = imported(theirs.memory, theirs.size).image(333, 77, format)
    vulkan.write(theirs, values := noise(format, 333, 77))
    with ours.map("read") as array:
        assert isinstance(array, np.ndarray)
        np.testing.assert_array_equal(array, values)
    fill(ours, values[::-1])
    np.testing.assert_array_equal(vulkan.read(theirs, values.shape, values.dtype), values[::-1])

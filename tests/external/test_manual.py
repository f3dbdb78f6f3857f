"""The manual's three answers, run as they are written."""

import os

import numpy as np
import pytest

import crossframe
from crossframe import gl
from manual.reader import blocks

VULKAN, DIRECT3D, SHADOWS, *_ = blocks("guides/external.md", "python")


def run(code, **names):
    exec(code, names := {"crossframe": crossframe, **names})
    return names


def test_vulkan_depth(vulkan):
    image = vulkan.image(640, 480, "VK_FORMAT_D32_SFLOAT")
    vulkan.write(image, np.linspace(0.75, 0.25, 640 * 480, dtype=np.float32).reshape(480, 640))
    fd = vulkan.memory_fd(image.memory)
    assert run(VULKAN, fd=fd, size=image.size, device_uuid=vulkan.uuid.bytes)["nearest"] == 0.25
    os.close(fd)


@pytest.mark.gpu
def test_the_direct3d_steps_with_vulkans_handles(vulkan):
    code = DIRECT3D.replace('kind="d3d12-resource", ', "").replace('kind="d3d12-fence"', "timeline=True")
    image, fence = vulkan.image(640, 480, "VK_FORMAT_R32G32B32A32_SFLOAT"), vulkan.semaphore(timeline=True)
    vulkan.write(image, np.full((480, 640, 4), 1.5, np.float32))
    with vulkan.submit(signal=[(fence, 1)]):
        pass
    handles = {"texture_handle": vulkan.memory_fd(image.memory), "fence_handle": vulkan.semaphore_fd(fence)}
    run(code, size=image.size, luid=vulkan.uuid, **handles)
    with vulkan.submit(wait=[(fence, 2)]):
        pass
    assert (vulkan.read(image, (480, 640, 4), "float32") == (3, 3, 3, 1.5)).all()
    for fd in handles.values():
        os.close(fd)


def test_shadows(machine):
    """A square of side 2, half way up to the light, shades a square of side 4 on the floor."""
    pytest.importorskip("mitsuba")
    x, z = np.meshgrid(np.arange(8) - 3.5, np.arange(6) - 2.25)
    texture = gl.Texture(machine.gl, crossframe.Image(8, 6, crossframe.FORMATS["rgba32f"]))
    texture.write(np.dstack([x, 0 * x, z, 0 * x + 1]))
    vertices = np.float32([(-1, 2.5, -1), (1, 2.5, -1), (1, 2.5, 1), (-1, 2.5, 1)])
    arrays = {"vertex_buffer": vertices, "index_buffer": np.uint32([0, 1, 2, 0, 2, 3])}
    buffers = {name: gl.Buffer(machine.gl, data.nbytes, data=data.tobytes()).name for name, data in arrays.items()}
    lit = run(SHADOWS, positions_texture=texture.name, **buffers)["lit"]
    np.testing.assert_array_equal(crossframe.to_numpy(lit), (abs(x) > 2) | (abs(z) > 2))

"""Vulkan and CUDA taking turns on one image, with nothing but semaphores between them."""

import numpy as np
import pytest

import crossframe
from support import open_fds

pytestmark = pytest.mark.gpu
RGBA32F, D32 = "VK_FORMAT_R32G32B32A32_SFLOAT", "VK_FORMAT_D32_SFLOAT"


def stale_frames(vulkan, imported, count, *, timeline):
    """Frame `i` has the colour `i` and the depth `i / 1024` all over. Counts those that CUDA saw otherwise."""
    import cupy
    from renderer import Renderer

    size = 640, 480
    renderer = Renderer(vulkan, *size, RGBA32F, D32)
    colour = imported(renderer.colour.memory, renderer.colour.size).image(*size, RGBA32F, render_target=True)
    depth = imported(renderer.depth.memory, renderer.depth.size).image(*size, D32)
    their_drawn, their_read = (vulkan.semaphore(timeline=timeline) for _ in range(2))
    drawn, read = (imported(semaphore, timeline=timeline) for semaphore in (their_drawn, their_read))
    dawdle = cupy.RawKernel(
        'extern "C" __global__ void dawdle() { for (long long t = clock64(); clock64() - t < 10000000;); }', "dawdle"
    )
    with cupy.cuda.Stream(non_blocking=True):
        seen = cupy.zeros((count, 4), "float32")
        for index in range(count):
            cover = [(x, y, index / 1024, 1, *[index] * 4) for x, y in ((-1, -1), (3, -1), (-1, 3))]
            value = (index + 1,) if timeline else ()
            wait, signal = [(their_read, index)] * (index > 0), [(their_drawn, index + 1)]
            renderer.draw([cover], wait=wait, signal=signal)
            drawn.wait(*value)
            if index % 50 == 0:  # so that each side is sometimes the slower one
                dawdle((1,), (1,), ())
            with colour.map("read") as colours, depth.map("read") as depths:
                seen[index] = cupy.stack([colours.min(), colours.max(), depths.min() * 1024, depths.max() * 1024])
            read.signal(*value)
        errors = np.abs(seen.get() - np.arange(count)[:, None])
    vulkan.wait()
    return int((errors > 0.01).any(axis=1).sum())


@pytest.mark.parametrize("timeline", [False, True])
def test_no_frame_of_a_thousand_is_stale(vulkan, imported, timeline):
    assert stale_frames(vulkan, imported, 1000, timeline=timeline) == 0


def test_a_semaphore_closes_with_no_fd_left(vulkan, imported):
    theirs = vulkan.semaphore(timeline=True)
    imported(theirs, timeline=True).close()
    before = open_fds()
    for _ in range(20):
        with imported(theirs, timeline=True) as semaphore:
            semaphore.wait(0)
    assert open_fds() == before
    with pytest.raises(crossframe.UsageError, match="closed"):
        semaphore.wait(0)

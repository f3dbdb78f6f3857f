"""The routes that share memory outright."""

import contextlib
import os

import numpy as np
import pytest

from crossframe import FORMATS, Image, MachineError, to_numpy
from crossframe.cuda import Allocation
from crossframe.gl import GL, Code, PixelPass, Texture
from crossframe.interop.channel import Handover
from crossframe.interop.copier import Copier
from crossframe.interop.routes import ROUTES
from support import open_fds, random_frame

SLOW = """uniform int value;
vec4 cf_pixel(vec2 p) {
    uint state = uint(p.x);
    for (int i = 0; i < 4000; i++) state = state * 1664525u + (state >> 7) + 1u;
    return vec4(vec3(value) / 255.0, float(state & 1u));
}"""


@pytest.mark.gpu
def test_each_side_reads_what_the_other_wrote_with_no_copy(machine):
    image = Image(64, 64)
    with ROUTES["alias"](machine, image, 1) as channel:
        (slot,), (array,) = channel.slots, channel.arrays
        assert array.data.ptr == channel.allocation.pointer
        first, second, seen = (
            random_frame("rgba8", 64, 64, 1),
            random_frame("rgba8", 64, 64, 2),
            np.empty(image.shape, "u1"),
        )
        array.set(first)
        machine.cuda.stream.synchronize()
        GL.glGetNamedBufferSubData(slot.buffer.name, 0, image.nbytes, seen.ctypes)
        np.testing.assert_array_equal(seen, first)
        with Texture(machine.gl, image) as texture:
            texture.write(second)
            channel.store(0, texture)
            GL.glFinish()
        np.testing.assert_array_equal(to_numpy(array), second)


@pytest.mark.gpu
@pytest.mark.parametrize("ordered", [True, False])
def test_frames_are_stale_exactly_when_the_ordering_is_removed(machine, ordered):
    image = Image(1920, 1080)
    with ROUTES["alias"](machine, image, 1) as channel:
        slow = PixelPass(machine.gl, [Code(SLOW)], {}, image, execution="compute")
        stale = 0
        for value in range(1, 21):
            slow.set("value", value)
            slow.run([], channel.slots[0])
            with Handover(machine, [channel]).to_arrays() if ordered else contextlib.nullcontext():
                stale += bool((channel.arrays[0][..., 0] != value).any())
    assert (stale == 0) == ordered


@pytest.mark.gpu
def test_an_exported_allocation_is_the_same_memory(machine):
    with Allocation(machine.cuda, 1000) as first:
        fd = first.export_fd()
        with Allocation(machine.cuda, 1000, fd=fd) as second:
            first.bytes[:3] = 7
            assert first.pointer != second.pointer
            assert to_numpy(second.bytes[:3]).tolist() == [7, 7, 7]
        os.close(fd)


@pytest.mark.gpu
def test_dmabuf_either_works_or_says_which_step_was_refused(machine):
    machine.refusal("alias")
    before = open_fds()
    refusal = machine.refusal("dmabuf")
    if machine.cuda.capabilities["dma-buf"]:
        assert "DMA_BUF_SUPPORTED = 0" in refusal.cause
    elif refusal:
        assert refusal.cause.startswith("CUDA exported the dma-buf, but EGL refused to import it")
    with contextlib.suppress(MachineError):
        ROUTES["dmabuf"](machine, Image(64, 64), 2).close()
    assert open_fds() <= before + 1  # the driver may open its device once
    assert machine.choose_route("alias") == "alias"


@pytest.mark.gpu
def test_no_dmabuf_is_exported_where_the_attribute_is_off(machine, monkeypatch):
    real = machine.cuda.attribute
    monkeypatch.setattr(machine.cuda, "attribute", lambda name: name != "DMA_BUF_SUPPORTED" and real(name))
    monkeypatch.setattr(Allocation, "export_dmabuf", lambda self: pytest.fail("an export was tried"))
    assert "CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED = 0" in machine.refusal("dmabuf").cause


@pytest.mark.parametrize(
    ("format", "carrier"), [("r8", "r8"), ("rgba8", "rgba8"), ("rgba16f", "rgba16"), ("rgba32f", "rgba16")]
)
def test_folding_into_a_wide_image_keeps_packed_rows(machine, format, carrier):
    """The copy pass of `dmabuf`, with a plain texture where the imported one would be."""
    frame, image = random_frame(format, 7, 5), Image(7, 5, FORMATS[format])
    copier = Copier(machine.gl, image, fold=16, split=format == "rgba32f")
    source, target, memory = (
        Texture(machine.gl, image),
        Texture(machine.gl, image),
        Texture(machine.gl, Image(16, 5, FORMATS[carrier])),
    )
    source.write(frame)
    copier.store(source, memory.name)
    assert memory.read()[::-1].tobytes()[: image.nbytes] == frame.tobytes()
    copier.load(target, memory.name)
    np.testing.assert_array_equal(target.read(), frame)

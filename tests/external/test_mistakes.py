"""The classic mistakes and bad handles, on a real driver: each is named, and none leaks an fd."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crossframe import DriverError, ExternalMemory, ExternalSemaphore, MachineError, UsageError
from support import open_fds

D32 = "VK_FORMAT_D32_SFLOAT"


@pytest.fixture(scope="module")
def theirs(vulkan):
    return vulkan.image(64, 48, D32)


@pytest.fixture
def memory(imported, theirs):
    return imported(theirs.memory, theirs.size)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"levels": 0}, "zero mip levels(.|\n)*full chain, which is 7"),
        ({"levels": 8}, "mip levels of a 64x48 image must be a whole number, from 1 to 7"),
        ({"level": 1}, "mip level must be a whole number, from 0 to 0"),
        ({"width": 0}, "the width"),
        ({"height": 48.0}, "the height"),
        ({"width": 4096}, "too small for the 4096x48 VK_FORMAT_D32_SFLOAT image"),
        ({"offset": 256}, "dedicated image starts at offset 0"),
        ({"format": "VK_FORMAT_D32_FLOAT"}, "Did you mean 'D32_SFLOAT'"),
        ({"format": "VK_FORMAT_D24_UNORM_S8_UINT"}, "packed depth or stencil"),
        ({"format": "DXGI_FORMAT_R32_TYPELESS"}, "format of its view"),
        ({"format": 126}, "not a name"),
    ],
)
def test_a_wrong_image_is_named(memory, changes, message):
    with pytest.raises(UsageError, match=message):
        memory.image(**{"width": 64, "height": 48, "format": D32, **changes})


@pytest.mark.gpu
def test_a_size_that_leaves_no_room_for_the_tiles(vulkan, imported):
    small = vulkan.image(333, 77, D32)
    with pytest.raises((UsageError, DriverError), match="size"):
        imported(small.memory, 333 * 77 * 4).image(333, 77, D32)


def test_a_tiled_image_is_no_buffer(vulkan, imported, memory):
    with pytest.raises(UsageError, match="tiled image cannot be mapped as a linear buffer"):
        memory.buffer("float32", (48, 64))
    placed = vulkan.image(64, 48, "VK_FORMAT_R32_SFLOAT", dedicated=False)
    heap = imported(placed.memory, placed.size, dedicated=False)
    heap.image(64, 48, "R32_SFLOAT")
    with pytest.raises(UsageError, match=r"overlaps the 64x48 .* tiled image cannot be mapped as a linear buffer"):
        heap.buffer("float32", 16, offset=1024)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dtype": "float32", "shape": 1 << 24}, "too small for the float32 buffer"),
        ({"dtype": "float32", "offset": 2}, "not a multiple"),
        ({"offset": -4}, "the offset"),
        ({"shape": (-1, -1)}, "each length"),
        ({"dtype": D32}, "no number type"),
    ],
)
def test_a_wrong_buffer_is_named(vulkan, imported, arguments, message):
    _, allocation, size = vulkan.shared_buffer(4096)
    with pytest.raises(UsageError, match=message):
        imported(allocation, size, dedicated=False).buffer(**arguments)


def test_the_states_of_a_mapping(memory):
    image = memory.image(64, 48, D32)
    with pytest.raises(UsageError, match="no access mode"), image.map("rw"):
        pass
    with image.map():
        with pytest.raises(UsageError, match="already mapped"), image.map():
            pass
        with pytest.raises(UsageError, match="still mapped"):
            memory.close()
    with ThreadPoolExecutor(1) as pool, pytest.raises(UsageError, match="another thread"):
        pool.submit(image.map().__enter__).result()
    memory.close()
    with pytest.raises(UsageError, match="closed"), image.map():
        pass
    with pytest.raises(UsageError, match="closed"):
        memory.image(64, 48, D32)


def test_what_needs_cuda_says_so(vulkan, memory, theirs):
    if memory.xp is not np:
        pytest.skip("there is CUDA here")
    with pytest.raises(MachineError, match="surfaces need CUDA"), memory.image(64, 48, D32).map_surface():
        pass
    with open(os.devnull) as file, pytest.raises(MachineError, match="vkWaitForFences"):
        ExternalSemaphore(file.fileno())


def test_the_callers_fd_stays_open_and_ours_do_not(vulkan, theirs, memory):
    memory.image(64, 48, D32)  # the drivers open their own files once
    fd = vulkan.memory_fd(theirs.memory)
    before = open_fds()
    for device in (vulkan.uuid, vulkan.uuid.bytes, f"GPU-{vulkan.uuid}", "auto"):
        with ExternalMemory(fd, theirs.size, dedicated=True, device=device) as again:
            again.image(64, 48, D32)
    assert open_fds() == before
    os.close(fd)


def test_a_wrong_handle_leaks_nothing(memory, tmp_path):
    memory.image(64, 48, D32)
    (tmp_path / "notes.txt").write_text("no memory " * 2000)
    file, (pipe, other_end) = os.open(tmp_path / "notes.txt", os.O_RDONLY), os.pipe()
    os.close(other_end)
    before = open_fds()
    for handle, error, message in [
        (other_end, UsageError, f"fd {other_end} is not open"),
        (-1, UsageError, "an fd must be a whole number"),
        ("3", UsageError, "an fd must be a whole number"),
        (pipe, UsageError, "is a pipe"),
        (file, DriverError, "cannot be imported(.|\n)*exported memory from this same device"),
    ]:
        with pytest.raises(error, match=message), ExternalMemory(handle, 16384, dedicated=True) as wrong:
            wrong.image(64, 48, D32)
        with pytest.raises((error, MachineError)):
            ExternalSemaphore(handle)
    assert open_fds() == before
    os.close(file)
    os.close(pipe)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"size": 0}, UsageError, "the size"),
        ({"dedicated": "yes"}, UsageError, "`dedicated` is True"),
        ({"kind": "opaque_fd"}, UsageError, "Did you mean 'opaque-fd'"),
        ({"kind": "d3d12-resource"}, MachineError, "exist only on Windows"),
        ({"device": "gpu"}, UsageError, "'gpu' is no device"),
        ({"device": uuid.UUID(int=7)}, MachineError, "neither CUDA nor GL has the producer's device"),
    ],
)
def test_a_wrong_import_is_named(changes, error, message):
    with open(os.devnull) as file, pytest.raises(error, match=message):
        ExternalMemory(file.fileno(), **{"size": 4096, "dedicated": True, **changes})

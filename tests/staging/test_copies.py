"""Copies move exactly the lines asked for, between every kind of memory."""

import mmap

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import crossframe
from crossframe import FallbackWarning, MachineError, UsageError, to_numpy
from crossframe.cuda import driver
from crossframe.cuda.staging import StagingRing
from crossframe.gl import GL, Texture, list_devices
from support import random_frame

SLOW_FILL = """extern "C" __global__ void fill(unsigned char* bytes, int value) {
    for (long long start = clock64(); clock64() - start < 50000000;);
    bytes[threadIdx.x] = value;
}"""


@pytest.mark.parametrize("format", crossframe.FORMATS)
def test_a_frame_goes_up_is_changed_and_comes_down(staging, format):
    frame = random_frame(format, 5, 3)
    host, gpu = staging.allocate(frame.shape, frame.dtype), staging.wrap(staging.xp.empty(frame.shape, frame.dtype))
    host.array[...] = frame
    staging.copy(host, gpu)
    with staging.use(gpu):
        gpu.array[...] = gpu.array[::-1].copy()
    staging.copy(gpu, host)
    assert staging.wait()
    np.testing.assert_array_equal(host.array, frame[::-1])


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 9), st.integers(1, 410), st.integers(0, 67), st.integers(0, 67), st.booleans(), st.data())
def test_a_band_changes_only_its_own_bytes(staging, lines, width, host_gap, gpu_gap, upload, data):
    first = data.draw(st.integers(0, lines - 1))
    band = range(first, data.draw(st.integers(first + 1, lines)))
    near, far = random_frame("r8", width + host_gap, lines, 1), random_frame("r8", width + gpu_gap, lines, 2)
    memory, on_gpu = np.ndarray(near.shape, np.uint8, mmap.mmap(-1, near.nbytes)), staging.xp.array(far)
    memory[...] = near
    host, gpu = staging.bind(memory[:, :width]), staging.wrap(on_gpu[:, :width])
    staging.copy(*((host, gpu) if upload else (gpu, host)), lines=band)
    staging.unbind(host)
    source, target = (near, far) if upload else (far, near)
    target[band, :width] = source[band, :width]
    np.testing.assert_array_equal(memory, near)
    np.testing.assert_array_equal(to_numpy(on_gpu), far)


def test_parts_of_a_bound_buffer_can_be_bound_and_outlive_it(staging):
    memory = np.ndarray((2, mmap.PAGESIZE), np.uint8, mmap.mmap(-1, 2 * mmap.PAGESIZE))
    whole, part = staging.bind(memory), staging.bind(memory[1])
    staging.unbind(whole)
    staging.copy(staging.wrap(staging.xp.full(mmap.PAGESIZE, 7, np.uint8)), part)
    staging.wait(part)
    assert memory.sum(axis=1).tolist() == [0, 7 * mmap.PAGESIZE]
    assert part.pinned == (staging.device != "cpu")


def test_unbound_memory_can_be_unmapped(staging):
    with mmap.mmap(-1, 100) as memory:
        host = staging.bind(memory)
        staging.copy(staging.wrap(staging.xp.arange(100, dtype=np.uint8)), host)
        staging.unbind(host)
        assert memory[:] == bytes(range(100))


@pytest.fixture
def texture(device):
    if device == "cpu" and not any(found.software for found in list_devices()):
        pytest.skip("there is no software GL here")
    with crossframe.Machine(device) as machine, machine.gl.current(), crossframe.Bridge(device=device) as bridge:
        yield bridge.texture(Texture(machine.gl, crossframe.Image(5, 6)).name)


def rows_in_gl(shared):
    rows = np.empty(shared.shape, np.uint8)
    GL.glGetTextureImage(shared.name, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, rows.nbytes, rows.ctypes.data)
    return rows


def test_a_texture_takes_bands_top_row_first_and_keeps_what_gl_drew(texture, staging):
    frame = random_frame("rgba8", 5, 6)
    host, gpu = staging.allocate(frame.shape), staging.wrap(texture)
    host.array[...] = frame
    staging.copy(host, gpu)
    with staging.use(gpu):
        np.testing.assert_array_equal(rows_in_gl(texture), frame[::-1])
        GL.glClearTexImage(texture.name, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
    for band in (range(1), range(3, 5)):
        staging.copy(host, gpu, lines=band)
    back = staging.allocate(frame.shape)
    staging.copy(gpu, back)
    staging.wait()
    frame[[1, 2, 5]] = 0
    np.testing.assert_array_equal(back.array, frame)
    np.testing.assert_array_equal(rows_in_gl(texture), frame[::-1])


@pytest.mark.gpu
@pytest.mark.parametrize("device", [0])
class TestOnTheGpu:
    def test_a_mapped_surface_is_copied_in_place(self, texture, staging):
        frame = random_frame("rgba8", 5, 6)
        host = staging.allocate(frame.shape, stride=23)
        host.array[...] = frame
        with texture.map_surface() as surface:
            gpu = staging.wrap(surface)
            staging.copy(host, gpu, lines=range(4))
            staging.copy(host, gpu, lines=range(4, 6))
        np.testing.assert_array_equal(rows_in_gl(texture), frame)
        texture.close()
        with pytest.raises(UsageError, match="no longer mapped"):
            staging.copy(host, gpu)

    def test_a_cuda_array_gives_a_band(self, staging):
        cuda, frame = staging.xp.cuda, random_frame("r32f", 33, 7)
        channels = cuda.texture.ChannelFormatDescriptor(32, 0, 0, 0, cuda.runtime.cudaChannelFormatKindFloat)
        array, host = cuda.texture.CUDAarray(channels, 33, 7), staging.allocate(frame.shape, "float32")
        array.copy_from(frame)
        staging.copy(staging.wrap(array), host, lines=range(2, 5))
        staging.wait()
        frame[:2] = frame[5:] = 0
        np.testing.assert_array_equal(host.array, frame)

    def test_a_pointer_with_a_stride(self, staging):
        memory, host = staging.xp.arange(40, dtype=np.uint16), staging.allocate((4, 3), "uint16")
        staging.copy(staging.wrap_pointer(memory.data.ptr + 2, (4, 3), "uint16", stride=20), host)
        staging.wait()
        assert host.array.tolist() == [[1, 2, 3], [11, 12, 13], [21, 22, 23], [31, 32, 33]]
        for pointer, shape in [(0, 4), (-1, 4), (np.zeros(4).ctypes.data, 4), (memory.data.ptr, 1 << 45)]:
            with pytest.raises(UsageError, match="not device memory"):
                staging.wrap_pointer(pointer, shape)

    def test_a_torch_tensor_on_torchs_stream(self, staging):
        torch = pytest.importorskip("torch")
        tensor, stream = torch.zeros((4, 8), device="cuda"), torch.cuda.Stream()
        host, gpu = staging.allocate((4, 8), "float32"), staging.wrap(tensor)
        host.array[...] = 3
        staging.copy(host, gpu)
        with staging.use(gpu, stream=stream), torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            tensor *= 2
        staging.copy(gpu, host)
        staging.wait()
        assert (host.array == 6).all()

    @pytest.mark.parametrize(("ordered", "seen"), [(True, 9), (False, 0)])
    def test_a_download_waits_for_a_slow_stream_only_after_end(self, staging, ordered, seen):
        xp = staging.xp
        fill, stream = xp.RawKernel(SLOW_FILL, "fill"), xp.cuda.Stream(non_blocking=True)
        fill.compile()
        host, gpu = staging.allocate(32), staging.wrap(xp.zeros(32, np.uint8))
        staging.begin(gpu, stream=stream)
        fill((1,), (32,), (gpu.array, np.int32(9)), stream=stream)
        if ordered:
            staging.end(gpu, stream=stream)
        staging.copy(gpu, host)
        staging.wait()
        stream.synchronize()
        assert host.array.tolist() == [seen] * 32

    def test_memory_that_its_owner_pinned_stays_pinned(self, staging):
        memory = np.frombuffer(mmap.mmap(-1, 8192), np.uint8)
        staging.xp.cuda.runtime.hostRegister(memory.ctypes.data, memory.nbytes, 0)
        host = staging.bind(memory)
        assert host.pinned
        staging.unbind(host)
        staging.xp.cuda.runtime.hostUnregister(memory.ctypes.data)

    def test_copies_survive_a_refusal_to_pin(self, staging, machine, monkeypatch):
        counter, gpu = staging.counter(), staging.wrap(staging.xp.arange(8, dtype=np.uint8))
        monkeypatch.setattr(driver(), "cuMemHostRegister", lambda *_: (driver().CUresult.CUDA_ERROR_OUT_OF_MEMORY,))
        with pytest.warns(FallbackWarning, match="pageable.*OUT_OF_MEMORY"):
            host = staging.allocate(8)
        staging.copy(gpu, host)
        staging.wait()
        assert host.array.tolist() == list(range(8))
        with pytest.raises(MachineError, match="only a pinned buffer"):
            staging.copy(host, gpu, after=(counter, 1))
        ring = StagingRing(machine.cuda, 8, 2)
        ring.host[1][...] = 5
        ring.upload(1)
        ring.begin(1)
        assert ring.arrays[1].tolist() == [5] * 8
        ring.close()

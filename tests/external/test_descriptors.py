"""What reaches the driver for Direct3D 12 and other Windows handles. Calls are only recorded: no pixel moves."""

import contextlib
import ctypes
import importlib
from types import SimpleNamespace

import pytest

from crossframe import DriverError, ExternalMemory, ExternalSemaphore, MachineError, UsageError
from crossframe.external import devices, handles

cu = pytest.importorskip("cuda.bindings.driver")
HANDLE, STREAM, MIB = 0x1_0000_02A4, 0x77, 1 << 20
LUIDS = [bytes.fromhex("11d3000000000000"), bytes.fromhex("a5d3000000000000")]


class Recorder:
    """The real structs and constants, with functions that succeed unless they are the one named in `failing`."""

    def __init__(self):
        self.calls, self.failing, self.devices = [], None, []

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(cu, name)

        def function(*arguments):
            self.calls.append((name, arguments))
            if name == self.failing:
                return cu.CUresult.CUDA_ERROR_INVALID_VALUE, None
            return 0, *((LUIDS[arguments[0]], 1) if name == "cuDeviceGetLuid" else (0x1000,))

        return function

    def __getitem__(self, name):
        """The arguments of the only call of this function."""
        (arguments,) = (arguments for called, arguments in self.calls if called == name)
        return arguments

    def names(self):
        return [name for name, _ in self.calls if name != "cuCtxSynchronize"]


@pytest.fixture
def driver(monkeypatch):
    recorder = Recorder()
    stream = contextlib.nullcontext()
    stream.ptr = STREAM
    xp = SimpleNamespace(cuda=SimpleNamespace(get_current_stream=lambda ordinal: stream))

    class Machine(contextlib.nullcontext):
        def __init__(self, device):
            super().__init__(self)
            recorder.devices.append(device)
            self.xp, self.close = xp, lambda: None
            self.cuda = SimpleNamespace(xp=xp, ordinal=0, current=contextlib.nullcontext)

    monkeypatch.setattr(importlib.import_module("crossframe.cuda.driver"), "_load", lambda: recorder)
    monkeypatch.setattr(devices, "Machine", Machine)
    monkeypatch.setattr(devices.cuda, "list_devices", lambda: [SimpleNamespace(ordinal=index) for index in range(2)])
    monkeypatch.setattr(handles, "WINDOWS", True)
    return recorder


def test_a_committed_float_texture(driver):
    with ExternalMemory(ctypes.c_void_p(HANDLE), 8 * MIB, dedicated=True, kind="d3d12-resource") as memory:
        memory.image(640, 480, "DXGI_FORMAT_R32G32B32A32_FLOAT", levels=3, level=2, render_target=True)
    (handle,) = driver["cuImportExternalMemory"]
    assert handle.type == cu.CUexternalMemoryHandleType.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE
    assert (handle.handle.win32.handle, handle.handle.win32.name or None) == (HANDLE, None)
    assert (handle.size, handle.flags) == (8 * MIB, cu.CUDA_EXTERNAL_MEMORY_DEDICATED)
    _, mipmap = driver["cuExternalMemoryGetMappedMipmappedArray"]
    array = mipmap.arrayDesc
    assert (mipmap.offset, mipmap.numLevels, array.Width, array.Height, array.Depth) == (0, 3, 640, 480, 0)
    assert (array.Format, array.NumChannels) == (cu.CUarray_format.CU_AD_FORMAT_FLOAT, 4)
    assert array.Flags == cu.CUDA_ARRAY3D_SURFACE_LDST | cu.CUDA_ARRAY3D_COLOR_ATTACHMENT
    assert driver["cuMipmappedArrayGetLevel"][1] == 2
    assert driver.names()[-2:] == ["cuMipmappedArrayDestroy", "cuDestroyExternalMemory"]


@pytest.mark.parametrize(
    ("format", "element", "channels"),
    [
        ("DXGI_FORMAT_D32_FLOAT", "FLOAT", 1),
        ("DXGI_FORMAT_D16_UNORM", "UNSIGNED_INT16", 1),
        ("DXGI_FORMAT_R16G16B16A16_FLOAT", "HALF", 4),
        ("DXGI_FORMAT_B8G8R8A8_UNORM_SRGB", "UNSIGNED_INT8", 4),
        ("r32g32_sint", "SIGNED_INT32", 2),
    ],
)
def test_a_texture_placed_in_a_heap(driver, format, element, channels):
    with ExternalMemory(HANDLE, 8 * MIB, dedicated=False, kind="d3d12-heap") as memory:
        memory.image(333, 77, format, offset=65536, render_target="_D" in format)
    (handle,) = driver["cuImportExternalMemory"]
    assert (handle.type.name, handle.flags) == ("CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP", 0)
    _, mipmap = driver["cuExternalMemoryGetMappedMipmappedArray"]
    array = mipmap.arrayDesc
    assert (array.Format.name, array.NumChannels) == (f"CU_AD_FORMAT_{element}", channels)
    assert (mipmap.offset, mipmap.numLevels) == (65536, 1)
    assert array.Flags == cu.CUDA_ARRAY3D_SURFACE_LDST  # for depth, neither DEPTH_TEXTURE nor COLOR_ATTACHMENT


def test_buffers_share_one_mapping(driver):
    with ExternalMemory(HANDLE, MIB, dedicated="buffer", kind="d3d12-resource") as memory:
        memory.buffer("float32", 100)
        memory.buffer("uint32", 30, offset=400)
    assert driver["cuImportExternalMemory"][0].flags == cu.CUDA_EXTERNAL_MEMORY_DEDICATED
    _, buffer = driver["cuExternalMemoryGetMappedBuffer"]
    assert (buffer.offset, buffer.size, buffer.flags) == (0, MIB, 0)
    assert driver.names()[-2:] == ["cuMemFree", "cuDestroyExternalMemory"]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"kind": "d3d12-fence"}, "D3D12_FENCE"),
        ({"kind": "opaque-win32", "timeline": True}, "TIMELINE_SEMAPHORE_WIN32"),
    ],
)
def test_a_fence_waits_and_signals_on_the_current_stream(driver, options, name):
    with ExternalSemaphore(HANDLE, **options) as fence:
        fence.wait(2**40)
        fence.signal(2**40 + 1)
        with pytest.raises(UsageError, match="only goes up"):
            fence.signal(5)
        with pytest.raises(UsageError, match="a timeline's value"):
            fence.wait()
    (handle,) = driver["cuImportExternalSemaphore"]
    assert (handle.type.name, handle.handle.win32.handle) == (f"CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{name}", HANDLE)
    for function, value in (("cuWaitExternalSemaphoresAsync", 2**40), ("cuSignalExternalSemaphoresAsync", 2**40 + 1)):
        _, (parameters,), count, stream = driver[function]
        assert (parameters.params.fence.value, parameters.flags, count, stream) == (value, 0, 1, STREAM)
    assert driver.names()[-1] == "cuDestroyExternalSemaphore"


def test_a_binary_semaphore_has_no_value(driver):
    with ExternalSemaphore(HANDLE, kind="opaque-win32") as semaphore, pytest.raises(UsageError, match="has no value"):
        semaphore.wait(1)


def test_the_adapters_luid_picks_the_device(driver):
    ExternalSemaphore(HANDLE, kind="d3d12-fence", device=LUIDS[1]).close()
    assert driver.devices == [1]
    with pytest.raises(MachineError, match="no CUDA device has the LUID 0100000000000000"):
        ExternalSemaphore(HANDLE, kind="d3d12-fence", device=(1).to_bytes(8, "little"))


@pytest.mark.parametrize(
    ("handle", "options", "message"),
    [
        (HANDLE, {"kind": "d3d12-resource", "dedicated": False}, "committed resource must be marked dedicated"),
        (HANDLE, {"kind": "d3d12-heap", "dedicated": True}, "heap is never dedicated"),
        (0, {"kind": "d3d12-heap", "dedicated": False}, "an NT handle"),
        (ctypes.c_void_p(None), {"kind": "d3d12-heap", "dedicated": False}, "an NT handle"),
        (ctypes.c_void_p(-1), {"kind": "d3d12-heap", "dedicated": False}, "an NT handle"),
    ],
)
def test_a_mistake_never_reaches_the_driver(driver, handle, options, message):
    with pytest.raises(UsageError, match=message):
        ExternalMemory(handle, MIB, **options)
    assert driver.calls == []


def test_a_failure_half_way_frees_what_was_made(driver):
    driver.failing = "cuMipmappedArrayGetLevel"
    with (
        pytest.raises(DriverError, match=r"64x48 VK_FORMAT_R32_SFLOAT image cannot be imported.*INVALID_VALUE"),
        ExternalMemory(HANDLE, MIB, dedicated=True, kind="d3d12-resource") as memory,
    ):
        memory.image(64, 48, "R32_FLOAT")
    assert driver.names()[-2:] == ["cuMipmappedArrayDestroy", "cuDestroyExternalMemory"]

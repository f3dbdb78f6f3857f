"""The `python` and `kernel` nodes."""

import numpy as np
import pytest

import crossframe
from crossframe import MachineError, NodeError, PipelineError, namespace
from support import ROUTES, constant, python, random_frame, render, shader

FRAME = random_frame("rgba8", 5, 3)
FETCH = "o = texelFetch(iChannel0, ivec2(p), 0);"


def through(function, frame=FRAME, frames=None, **keys):
    return render({"a": constant(frame), "b": python(function, "a", **keys)}, "b", frames=frames)


def test_inputs_are_float32_unless_told():
    seen = []
    for input_format in (None, "rgba8", "r16"):
        through(
            lambda image: seen.append((image.dtype, image.shape, float(image.max()))),
            np.full((3, 5, 4), 51, "u1"),
            input_format=input_format,
        )
    assert seen == [("float32", (3, 5, 4), np.float32(0.2)), ("uint8", (3, 5, 4), 51), ("uint16", (3, 5), 13107)]


@pytest.mark.parametrize(
    ("dtype", "value"), [("uint8", 51), ("uint16", 13107), ("float16", 0.2), ("float32", 0.2), ("float64", 0.2)]
)
@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_any_result_becomes_the_nodes_format(dtype, value, channels):
    (result,) = through(lambda image: namespace(image).full((3, 5, *channels), value, dtype))
    assert result[2, 4].tolist() == [51, 51, 51, 51 if channels == (4,) else 255]


def test_floats_clamp_and_round_and_booleans_are_a_mask():
    values = np.array([[-1, np.nan, 0.4 / 255, 0.6 / 255, np.inf]] * 3, "float32")
    assert through(lambda image: values, format="r8")[0][0].tolist() == [0, 0, 0, 1, 255]
    assert through(lambda image: values > 0, format="r16")[0][0].tolist() == [0, 0, 65535, 65535, 65535]


@pytest.mark.parametrize(
    ("view", "size"),
    [
        (lambda a: a[::-1, ::-1], "5x3"),
        (lambda a: a[1:, 1:4], "3x2"),
        (lambda a: a.transpose(2, 0, 1).copy().transpose(1, 2, 0), "5x3"),
        (lambda a: a.transpose(1, 0, 2), "3x5"),
    ],
)
def test_a_view_equals_its_contiguous_copy(view, size):
    np.testing.assert_array_equal(through(view, size=size)[0], view(FRAME))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: a.astype("int64"), r"int64 is no frame format\n.*astype"),
        (lambda a: a[1:], "Set `size: 5x2`"),
        (lambda a: a[..., :2], "1, 3 or 4 channels"),
        (lambda a: a.transpose(2, 0, 1), "channels last"),
        (lambda a: {"x": a}, r"outputs: \[x\]"),
        (lambda a: 3, "returned a int"),
        (lambda a: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_wrong_result_names_the_fix(function, message):
    with pytest.raises(NodeError, match=message) as caught:
        through(function)
    assert caught.value.node == "b"


@pytest.mark.parametrize("keep", [lambda a: a, lambda a: a[1:, 2], lambda a: a.reshape(-1)[::2]])
@pytest.mark.parametrize("input_format", [None, "rgba8"])
def test_keeping_an_input_is_an_error(keep, input_format):
    kept = []
    with pytest.raises(NodeError, match="copy"):
        through(lambda image: kept.append(keep(image)), input_format=input_format)


def test_garbage_that_holds_an_input_is_no_error():
    def cycle(image):
        loop = [image]
        loop.append(loop)

    np.testing.assert_array_equal(through(cycle)[0], FRAME)


def test_changing_an_input_affects_no_other_node():
    def blacken(image):
        image[...] = 0

    nodes = {
        "a": constant(FRAME),
        "b": python(blacken, "a", input_format="rgba8"),
        "c": python(lambda a, b: a + b, "a", "b"),
    }
    np.testing.assert_array_equal(render(nodes, "c")[0], FRAME)


def test_params_are_checked_against_the_signature():
    seen = []

    def effect(image, count: int, label: str = "", gain=1.0, frame=None):
        seen.append((count, label, gain, frame.index))

    through(effect, params={"count": "3", "label": "x"})
    assert seen == [(3, "x", 1.0, 0)]
    for params, message in [
        ({"count": 1, "gian": 2}, "Did you mean 'gain'"),
        ({}, "'count' is missing"),
        ({"count": 1.5}, "integer"),
    ]:
        with pytest.raises(PipelineError, match=message):
            through(effect, params=params)


def test_several_outputs():
    split = python(
        lambda a: {"rgb": a[..., :3], "alpha": a[..., 3]}, "a", outputs={"rgb": None, "alpha": {"format": "r8"}}
    )
    nodes = {"a": constant(FRAME), "split": split, "grey": shader(FETCH, "split.alpha")}
    np.testing.assert_array_equal(render(nodes, "grey")[0][..., 1], FRAME[..., 3])
    np.testing.assert_array_equal(render(nodes, "split")[0][..., :3], FRAME[..., :3])
    with pytest.raises(PipelineError, match="Did you mean 'alpha'"):
        render(nodes, "split.alpa")


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_slow_work_on_the_nodes_own_stream_is_waited_for(route, library):
    import cupy

    spin = cupy.RawKernel(
        'extern "C" __global__ void k() { long long t = clock64(); while (clock64() - t < 20000000); }', "k"
    )

    def with_cupy(image):
        with cupy.cuda.Stream(non_blocking=True):
            copy = image.copy()
            spin((1,), (1,), ())
            return 1 - copy

    def with_torch(image):
        torch = pytest.importorskip("torch")
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor = torch.from_dlpack(image).permute(2, 0, 1).contiguous()
            torch.cuda._sleep(20_000_000)
            return (1 - tensor).permute(1, 2, 0)

    nodes = {
        "a": shader("o = vec4(float(iFrame) / 255.0);"),
        "b": python(with_cupy if library == "cupy" else with_torch, "a"),
        "c": shader(FETCH, "b"),
    }
    frames = render(nodes, "c", frames=6, route=route, size="256x256", window=2)
    assert [np.unique(frame[..., 0]).tolist() for frame in frames] == [[255 - index] for index in range(6)]


@pytest.mark.gpu
def test_torch_works_on_our_stream_within_a_node_and_gets_its_own_back():
    import cupy

    torch, streams = pytest.importorskip("torch"), []
    before = torch.cuda.current_stream()

    def look(image):
        streams.append((torch.cuda.current_stream().cuda_stream, cupy.cuda.get_current_stream().ptr))

    render({"a": shader("o = vec4(iFrame);"), "b": python(look, "a")}, "b", frames=2)
    assert [theirs == ours != before.cuda_stream for theirs, ours in streams] == [True, True]
    assert torch.cuda.current_stream() == before


@pytest.mark.gpu
def test_streams_are_joined_without_making_the_host_wait():
    with crossframe.Machine() as machine, machine.current():
        if machine.xp.cuda.runtime.driverGetVersion() < 12050:
            pytest.skip("it needs CUDA 12.5")
        code = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 2000000000;); }'
        with machine.xp.cuda.Stream(non_blocking=True):
            machine.xp.RawKernel(code, "spin")((1,), (1,), ())
        machine.cuda.join_streams()
        assert not machine.cuda.stream.record().done
        machine.cuda.stream.synchronize()


KERNEL = """
// void decoy(int a) {}
__global__ void __launch_bounds__(1024) grade(const uchar4* __restrict__ a, const float* mask, float4* out,
                                             int width, int height, float gain, int lift, float3 tint) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * width + x;
    if (x < width && y < height) out[i] = make_float4(a[i].x * gain + lift, mask[i], tint.x + tint.z, y);
}"""


def grade(**keys):
    kernel = {"type": "kernel", "inputs": ["a", "mask"], "code": KERNEL, "function": "grade", "format": "rgba32f"}
    params = {"lift": 3, "gain": 2, "tint": [1, 0, 0.5]}
    return {
        "a": constant(FRAME),
        "mask": constant(np.full((3, 5), 0.25, "f4")),
        "k": {**kernel, "params": params, **keys},
    }


@pytest.mark.gpu
@pytest.mark.parametrize("params", [{"lift": 3, "gain": 2, "tint": [1, 0, 0.5]}, {"a": 2, "b": 3, "c": [1, 0, 0.5]}])
def test_a_kernel_gets_numbers_in_the_types_that_it_declares(params):
    (result,) = render(grade(params=params), "k")
    np.testing.assert_array_equal(result[..., 0], FRAME[..., 0] * 2.0 + 3)
    assert result[2, 0, 1:].tolist() == [0.25, 1.5, 2]


@pytest.mark.gpu
def test_a_kernel_that_does_not_compile_names_its_line():
    with pytest.raises(PipelineError, match="gian") as caught:
        render(grade(code=KERNEL.replace("* gain", "* gian")), "k")
    assert caught.value.where.line == 6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"function": "grad"}, "Did you mean 'grade'"),
        ({"format": "rgba8"}, "'out' points at float4, but that frame is rgba8"),
        ({"inputs": ["a"]}, "must take 2 pointers"),
        ({"params": {"gain": 1, "lift": 1}}, "'tint' is missing"),
        ({"params": {"gain": 1, "lift": 1.5, "tint": [0, 0, 0]}}, "lift should be a valid integer"),
    ],
)
def test_a_kernel_that_would_misread_its_arguments_is_refused(keys, message):
    with pytest.raises(PipelineError, match=message):
        render(grade(**keys), "k")


def test_without_a_gpu_a_kernel_needs_its_cpu_function():
    with crossframe.Machine() as machine:
        options = {"device": "cpu" if machine.cuda else "auto"}
    with pytest.raises(MachineError, match="Add `cpu:"):
        render(grade(), "k", options=options)
    (result,) = render(grade(cpu=lambda a, mask, gain, lift, tint: mask * gain + lift), "k", options=options)
    assert result[0, 0].tolist() == [3.5, 3.5, 3.5, 1]

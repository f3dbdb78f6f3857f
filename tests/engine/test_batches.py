"""`batch:`, and classes that load once."""

import numpy as np
import pytest

from crossframe import NodeError, PipelineError, open_pipeline, to_numpy
from support import ROUTES, python, render, shader, write

INDEX = shader("o = vec4(float(iFrame) / 255.0, floor(p) / 255.0, 1);")
FETCH = "o = texelFetch(iChannel0, ivec2(p), 0);"


@pytest.mark.parametrize("window", [None, 1, 3, 4, 9])
def test_a_batch_has_its_size_whatever_the_window(window):
    calls = []

    def reds(images, frames):
        assert images.flags.c_contiguous
        calls.append([frame.index for frame in frames if not frame.warmup])
        assert (images.shape, images.dtype, len(frames)) == ((4, 6, 8, 4), np.float32, 4)
        for frame in frames:
            frame.meta["seen"] = [*frame.meta.get("seen", ()), frame.index]
        return images[:, 0, 0, 0] * 255

    nodes = {"a": INDEX, "b": python(reds, "a", batch=4, shape=[])}
    with open_pipeline({"size": "8x6", "frames": 10, "nodes": nodes}, window=window) as pipeline:
        frames = list(pipeline.frames("b"))
    assert [(round(float(frame.array)), frame.meta) for frame in frames] == [(n, {"seen": [n]}) for n in range(10)]
    assert [index for call in calls for index in call] == list(range(10))
    if window in (None, 4):
        assert list(map(len, calls)) == [4, 4, 2]


def in_place(images):
    images ^= 255


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("batch", [None, 2])
@pytest.mark.parametrize("size", [(16, 8), (5, 3)], ids=["side by side", "with gaps"])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (in_place, lambda image: image ^ 255),
        (lambda images: images, lambda image: image),
        (lambda images: images[..., ::-1, :], lambda image: image[:, ::-1]),
        (lambda images: images[..., 2::-1], lambda image: image[..., [2, 1, 0, 3]]),
        (lambda images: images[..., 1], lambda image: image[..., [1, 1, 1, 3]]),
    ],
)
def test_a_result_may_be_any_view_of_the_input_that_it_overwrites(route, batch, size, function, expected):
    nodes = {"a": INDEX, "b": python(function, "a", input_format="rgba8", batch=batch), "c": shader(FETCH, "b")}
    with open_pipeline({"size": size, "frames": 7, "nodes": nodes}, route=route, window=4) as pipeline:
        plan = pipeline.plan("c")
        assert plan.allocations[plan.graph["b"].outputs[0]].within.name == "a"
        for index, frame in enumerate(pipeline.frames("c")):
            y, x = np.mgrid[size[1] - 1 : -1 : -1, : size[0]]
            drawn = np.stack([0 * x + index, x, y, 0 * x + 255], -1).astype("uint8")
            np.testing.assert_array_equal(to_numpy(frame.array), expected(drawn))


@pytest.mark.parametrize("route", ROUTES)
def test_a_batch_of_tensors_from_gl_is_the_ring_itself(route):
    starts = []

    def first(x):
        assert (x.shape, x.flags.c_contiguous) == ((2, 3, 224, 224), True)
        starts.append(x.ctypes.data if isinstance(x, np.ndarray) else x.data.ptr)
        return x[:, 0, 0, 0]

    tensor = {"type": "tensor", "input": "a", "size": "224x224", "dtype": "float16"}
    nodes = {"a": INDEX, "x": tensor, "b": python(first, "x", batch=2, shape=[])}
    got = render(nodes, "b", frames=4, options={"route": route, "window": 4})
    np.testing.assert_allclose(got, np.arange(4) / 255, atol=1e-4)
    assert starts[1] - starts[0] == 2 * 3 * 224 * 224 * 2


def test_ragged_arrays_and_text_are_lists_in_a_batch():
    rows = {"shape": [5], "ragged": True}
    outputs = {"rows": rows, "name": {"dtype": "text"}}
    nodes = {
        "a": python(lambda frame: {"rows": [1] * frame.index, "name": "x" * frame.index}, outputs=outputs),
        "b": python(
            lambda rows, names: [row + len(name) for row, name in zip(rows, names, strict=True)],
            "a.rows",
            "a.name",
            batch=3,
            **rows,
        ),
    }
    assert [array.tolist() for array in render(nodes, "b", frames=4)] == [[], [2], [3, 3], [4, 4, 4]]


def test_a_number_that_is_set_holds_from_its_own_frame():
    nodes = {"a": python(lambda frames, add: [it.index + add for it in frames], batch=4, shape=[], params={"add": 0})}
    with open_pipeline({"nodes": nodes}) as pipeline, pipeline.processor("a") as processor:
        for values in (None, None, {"a.params.add": 10}, None):
            processor.submit(set=values)
        processor.flush()
        assert [float(frame.array) for frame in processor.receive()] == [0, 1, 12, 13]


@pytest.mark.parametrize(
    ("node", "kind", "message"),
    [
        (python(lambda x: x[0, 0, 0, :3], "a", batch=2, shape=[]), NodeError, "gave 'b' 3 results for a batch of 2"),
        (python(lambda x: 1.0, "a", batch=2, shape=[]), NodeError, "for a batch of 2"),
        (python(lambda x: np.zeros((2, 3)), "a", batch=2, shape=[4]), NodeError, r"shape \[3\], but is float32 \[4\]"),
        (python(lambda x: 1 / 0, "a", batch=2), NodeError, "at frame 0, .* raised ZeroDivisionError"),
        (python(lambda x, frame: x, "a", batch=2), PipelineError, "Name the parameter `frames`"),
        (python(lambda x, k: x, "a", batch=2, params={"k": {"expr": "time"}}), PipelineError, "within a batch"),
        (python(lambda x: x, "a", batch=0), PipelineError, "batch should be greater"),
    ],
)
def test_mistakes(node, kind, message):
    with pytest.raises(kind, match=message):
        render({"a": INDEX, "b": node}, "b")


NET = """
    from pathlib import Path

    def note(text):
        with Path(__file__).with_name("log").open("a") as log:
            print(text, file=log)

    class Net:
        def __init__(self, weights: Path, device, unused=1):
            self.scale = int(weights.read_text())
            note(f"load:{self.scale}:{device[:3]}")

        def __call__(self, frame, add=0):
            return self.scale * frame.index + add

        def close(self):
            note(f"close:{self.scale}")
"""
FILE = """
    nodes:
      net: {type: python, function: net.py:Net, params: {weights: weights}, shape: [], history: 0}
      out: {type: shader, file: out.glsl, params: {level: {link: net}}, format: r32f, size: 1x1}
"""


@pytest.fixture
def log(tmp_path):
    write(tmp_path / "net.py", NET)
    write(tmp_path / "weights", "2")
    write(tmp_path / "out.glsl", "uniform float level; void mainImage(out vec4 o, vec2 p) { o = vec4(level); }")
    write(tmp_path / "p.yaml", FILE)
    return lambda: (tmp_path / "log").read_text("utf-8").replace(":cud", "").replace(":cpu", "").split()


def test_one_instance_serves_every_call_until_its_code_or_arguments_change(tmp_path, log):
    with open_pipeline(tmp_path / "p.yaml") as pipeline:

        def third():
            return [float(frame.array) for frame in pipeline.frames("net", frames=[3])]

        assert third() == third() == [6]
        assert log() == ["load:2"]
        write(tmp_path / "weights", "10")
        assert third() == [30]
        write(tmp_path / "net.py", NET.replace("+ add", "+ add + 1"))
        assert third() == [31]
    assert log() == ["load:2", "close:2", "load:10", "close:10", "load:10", "close:10"]


def test_edits_elsewhere_a_seek_and_a_reset_load_nothing(tmp_path, log):
    with open_pipeline(tmp_path / "p.yaml") as pipeline, pipeline.processor("out") as processor:
        processor.submit()
        write(tmp_path / "out.glsl", "uniform float level; void mainImage(out vec4 o, vec2 p) { o = vec4(-level); }")
        processor.edit(tmp_path / "p.yaml")
        processor.submit()
        processor.edit(write(tmp_path / "p.yaml", FILE.replace("weights}", "weights, add: 5}")))
        processor.reset()
        processor.seek(1)
        processor.submit()
        processor.flush()
        assert [frame.array.item() for frame in processor.receive()] == [0, -2, -7]
        assert log() == ["load:2"]


def test_an_instance_that_another_run_still_uses_is_not_closed(tmp_path, log):
    with open_pipeline(tmp_path / "p.yaml") as pipeline:
        with pipeline.processor("net"):
            write(tmp_path / "weights", "30")
            list(pipeline.frames("net"))
            assert log() == ["load:2", "load:30"]
        assert log()[2:] == ["close:2"]


def test_with_state_each_run_has_its_own_instance_and_closes_it(tmp_path, log):
    with open_pipeline(tmp_path / "p.yaml", set={"net.history": None}) as pipeline:
        for _ in range(2):
            list(pipeline.frames("net"))
        assert log() == ["load:2", "close:2"] * 2


def test_a_class_with_no_arguments_is_made_for_each_run_and_never_closed():
    log = []

    class Plain:
        def __init__(self, unused=1):
            log.append("made")

        def __call__(self):
            return 1

        def close(self):
            log.append("closed")

    with open_pipeline({"nodes": {"a": python(Plain, shape=[], history=0)}}) as pipeline:
        for _ in range(2):
            list(pipeline.frames("a"))
    assert log == ["made", "made"]


class Scale:
    def __init__(self, scale: float):
        self.scale = scale

    def __call__(self):
        return self.scale


def test_setting_an_argument_of_init_makes_a_new_instance():
    nodes = {"a": python(Scale, params={"scale": 1}, shape=[])}
    with open_pipeline({"nodes": nodes}) as pipeline, pipeline.processor("a") as processor:
        processor.submit()
        processor.submit(set={"a.params.scale": 3})
        processor.flush()
        assert [float(frame.array) for frame in processor.receive()] == [1, 3]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "'scale' is missing"),
        ({"scale": "big"}, "valid number"),
        ({"scale": {"expr": "time"}}, "cannot be animated"),
    ],
)
def test_the_arguments_of_init_are_checked_when_planning(params, message):
    with pytest.raises(PipelineError, match=message):
        render({"a": python(Scale, params=params, shape=[])}, "a")

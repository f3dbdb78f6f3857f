"""Arrays on links: every type crosses whole, and a wrong one is an error that names the link."""

import numpy as np
import pytest

import crossframe
from crossframe import ArrayType, Node, NodeError, Params, PipelineError, UsageError, open_pipeline, to_numpy
from crossframe.gl import BufferRange
from support import ROUTES, cli, python, render, shader, write

BOXES = {"shape": [4, 2], "ragged": True}
DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128"


class ThroughGl(Node[Params]):
    """Copies an array within GL, and notes what it was given."""

    side = "gl"
    takes_arrays = True
    seen = None

    def describe(self, ctx):
        return ctx.require_array(0)

    def process(self, frame, inputs, outputs):
        assert isinstance(inputs[0], BufferRange)
        ThroughGl.seen = inputs[0].with_rows(inputs[0].type.shape[0]).read() if inputs[0].type.ragged else None
        outputs[0].copy_from(inputs[0])
        frame.set_rows(0, inputs[0].rows)


class Counting(Node[Params]):
    """A host source of `index` rows."""

    side = "host"
    inputs = (0, 0)

    def describe(self, ctx):
        return {"rows": ArrayType((4,), "int16", ragged=True), "name": ArrayType((), "text")}

    def process(self, frame, inputs, outputs):
        outputs[0][:], outputs[1][...] = frame.index, f"é{frame.index}"
        frame.set_rows(0, frame.index)


class Collecting(Node[Params]):
    side = "host"
    inputs = (1, None)
    takes_arrays = True

    def describe(self, ctx):
        self.got = []

    def process(self, frame, inputs, outputs):
        self.got.append([array.tolist() for array in inputs])


@pytest.fixture(autouse=True)
def own_types(monkeypatch):
    for name, kind in {"through_gl": ThroughGl, "counting": Counting}.items():
        monkeypatch.setitem(crossframe.node.registry.registry().types, name, kind)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", DTYPES.split())
def test_every_type_and_shape_crosses_both_ways_bit_for_bit(route, dtype):
    nodes, sent = {}, {}
    for number, shape in enumerate([(), (1,), (3, 5), (7, 1, 3), (70_001,)]):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        bits = np.random.default_rng(number).integers(0, 2 if dtype == "bool" else 120, size, np.uint8)
        array = sent[f"back{number}"] = bits.view(dtype).reshape(shape)
        nodes[f"a{number}"] = python(lambda array=array: array, shape=list(shape), dtype=dtype)
        nodes[f"back{number}"] = {"type": "through_gl", "input": f"a{number}"}
    with open_pipeline({"frames": 3, "nodes": nodes}, route=route, window=2) as pipeline:
        for step in pipeline.frames(*sent):
            got = [(frame.array.shape, to_numpy(frame.array).tobytes()) for frame in step]
            assert got == [(array.shape, array.tobytes()) for array in sent.values()]


@pytest.mark.parametrize("route", ROUTES)
def test_no_row_of_an_earlier_frame_is_left_in_a_ragged_array(route):
    nodes = {
        "a": python(lambda frame: np.full((4 - frame.index, 3), 7, "u1"), shape=[4, 3], dtype="uint8", ragged=True),
        "b": {"type": "through_gl", "input": "a"},
        "c": {"type": "through_gl", "input": "b"},
    }
    frames = render(nodes, "c", frames=4, options={"window": 1}, route=route)
    assert [frame.shape for frame in frames] == [(4, 3), (3, 3), (2, 3), (1, 3)]
    assert ThroughGl.seen.tolist() == [[7, 7, 7], [0, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_arrays_share_the_pictures_hand_over(monkeypatch):
    from crossframe.interop.channel import Handover

    calls, to_arrays = [], Handover.to_arrays
    monkeypatch.setattr(Handover, "to_arrays", lambda self: calls.append(len(self._channels)) or to_arrays(self))
    nodes = {
        "a": shader("o = vec4(iFrame);"),
        "b": python(lambda image: {"x": image, "y": [1, 2]}, "a", outputs={"x": None, "y": {"shape": [2]}}),
        "c": shader("o = texelFetch(iChannel0, ivec2(p), 0);", "b.x"),
        "d": {"type": "through_gl", "input": "b.y"},
        "out": {"type": "discard", "inputs": ["c", "d"]},
    }
    with open_pipeline({"size": "2x2", "frames": 12, "nodes": nodes}, window=4) as pipeline:
        pipeline.machine.choose_route()
        calls.clear()
        pipeline.render()
    assert calls == [3, 3, 3]


@pytest.mark.parametrize(
    ("keys", "result", "stored"),
    [
        ({"shape": []}, 2, 2.0),
        ({"shape": []}, np.float64(0.5), 0.5),
        ({"shape": []}, np.array([0.5]), 0.5),
        ({"shape": [1]}, 0.5, [0.5]),
        ({"dtype": "int64"}, 2**60 + 1, 2**60 + 1),
        ({"dtype": "bool"}, True, True),
        ({"shape": [2], "dtype": "uint8"}, (255, 0), [255, 0]),
        ({"shape": [2, 2]}, np.arange(4.0).reshape(2, 2).T, [[0, 2], [1, 3]]),
        ({"dtype": "text"}, "Łukasz {x}", "Łukasz {x}"),
        ({"dtype": "text"}, "", ""),
        ({"dtype": "text", "shape": [3], "ragged": True}, ["cat", "dog"], ["cat", "dog"]),
        (BOXES, [], []),
        (BOXES, np.zeros((0, 2)), []),
        ({**BOXES, "dtype": "int32"}, [], []),
        (BOXES, [[1, 2]], [[1, 2]]),
    ],
)
def test_plain_values_serve_and_reach_the_next_function_as_they_are(keys, result, stored):
    nodes = {"a": python(lambda: result, **keys), "b": python(lambda a: a, "a", **keys)}
    (array,) = render(nodes, "b")
    assert (array.tolist(), array.dtype) == (stored, ArrayType((), keys.get("dtype", "float32")).dtype)


def test_a_list_may_hold_numbers_that_are_still_on_the_device():
    nodes = {"a": shader("o = vec4(0.2);"), "b": python(lambda image: [image.max(), image.min()], "a", shape=[2])}
    assert render(nodes, "b")[0].tolist() == pytest.approx([1, 0.2])


@pytest.mark.parametrize(
    ("keys", "result", "message"),
    [
        (
            {"shape": [3]},
            np.zeros((2, 2)),
            r"'a.x' was given the shape \[2, 2\], but is float32 \[3\]\n.*shape: \[2, 2",
        ),
        ({"shape": [4, 2]}, np.zeros((3, 2)), "ragged: true"),
        (BOXES, np.zeros((5, 2)), "'a.x' was given 5 rows, but has room for 4\n.*raise the first number"),
        (BOXES, np.zeros((2, 3)), r"the shape \[2, 3\], but is float32 \[up to 4, 2\]"),
        (BOXES, [[1, 2], [3]], "rows of different lengths"),
        ({"dtype": "int32"}, 1.0, r"'a.x' was given float64, but is int32 \[\]\n.*round it"),
        ({"dtype": "uint8"}, 256, "was given 256, but is uint8"),
        ({"dtype": "uint8"}, -1, "was given -1, but is uint8"),
        ({"shape": []}, "cat", "was given text.*\n.*dtype: text"),
        ({"dtype": "text"}, 3, "was given int64, but is text"),
        ({"dtype": "text"}, "x" * 1025, "1025 characters"),
        ({"shape": []}, None, "'a.x' was given None"),
        (None, 0.5, "returned a float\n.*shape: \\[\\]"),
    ],
)
def test_a_wrong_result_names_the_link_and_the_fix(keys, result, message):
    with pytest.raises(NodeError, match=message):
        render({"a": python(lambda: {"x": result}, outputs={"x": keys})}, "a")


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"type": "blur", "input": "a"}, r"'a' is an array, float32 \[3\], but a picture is wanted"),
        ({"type": "through_gl", "input": "picture"}, "'picture' is a picture, but an array is wanted here\n.*tensor"),
        ({"type": "through_gl", "input": "name"}, "'name' is text"),
        (python(print, shape=[2], size="2x2"), "an array has no `size`"),
        (python(print, shape=[2], outputs=["x"]), "each has its own `shape`"),
        (python(print, ragged=True), "`ragged` needs a `shape`"),
        (python(print, shape=[0]), "shape.0 should be greater than or equal to 1"),
        (python(print, shape=[2**20, 2**20]), "up to 1 GiB"),
        (python(print, shape=[2], dtype="float"), "Did you mean 'float"),
    ],
)
def test_what_can_be_known_is_refused_when_planning(node, message):
    nodes = {"a": python(print, shape=[3]), "name": python(print, dtype="text"), "picture": {"type": "solid"}}
    with open_pipeline({"nodes": {**nodes, "b": node}}) as pipeline, pytest.raises(PipelineError, match=message):
        pipeline.plan("b")


def test_changing_or_keeping_an_array_harms_no_other_node():
    def spoil(array):
        array += 1

    nodes = {"a": python(lambda: [1, 2], shape=[2]), **{name: python(spoil, "a", shape=[2]) for name in "bc"}}
    assert render({**nodes, "d": python(lambda b, c: b + c, "b", "c", shape=[2])}, "d")[0].tolist() == [4, 6]
    kept = []
    with pytest.raises(NodeError, match="kept its input"):
        render({**nodes, "d": python(lambda a: kept.append(a) or 1, "a", shape=[])}, "d")


def test_host_nodes_give_and_take_ragged_arrays_and_text():
    sink = Collecting(Params())
    nodes = {"a": {"type": "counting"}, "b": {"type": "through_gl", "input": "a.rows"}}
    with open_pipeline({"frames": 5, "nodes": nodes}, window=2) as pipeline:
        pipeline.complete(pipeline.start(pipeline.plan(sinks={"sink": (sink, ["b", "a.name"])})))
    assert sink.got == [[[index] * index, f"é{index}"] for index in range(5)]


def test_a_program_gives_and_takes_arrays_numbers_and_text():
    nodes = {
        "points": {"type": "input", **BOXES},
        "gain": {"type": "input", "shape": []},
        "name": {"type": "input", "dtype": "text"},
        "scaled": python(lambda points, gain: points * gain, "points", params={"gain": {"link": "gain"}}, **BOXES),
        "sum": python(lambda points: points.sum(0), "scaled", shape=[2]),
        "said": python(str.upper, "name", dtype="text"),
    }
    with open_pipeline({"nodes": nodes}) as pipeline:
        scaled, said = pipeline.process("scaled", "said", points=np.ones((3, 2)), gain=2, name="cat")
        assert (scaled.tolist(), str(said)) == ([[2, 2]] * 3, "CAT")
        into = np.zeros(2, "float32")
        pipeline.process("sum", points=[[1, 2], [3, 4]], gain=0.5, into=into)
        assert into.tolist() == [2, 3]
        with pytest.raises(UsageError, match="'points' was given 5 rows"):
            pipeline.process("sum", points=np.ones((5, 2)), gain=1)
        with pytest.raises(UsageError, match=r"`into` is float32 \[3\], but the result is float32 \[2\]"):
            pipeline.process("sum", points=[], gain=1, into=np.zeros(3, "float32"))


def test_feedback_carries_arrays_and_text():
    nodes = {
        "before": {"type": "feedback", "input": "grown.rows"},
        "said": {"type": "feedback", "input": "grown.text"},
        "grown": python(
            lambda rows, text: {"rows": [*rows.tolist(), len(rows)], "text": text + "a"},
            "before",
            "said",
            outputs={"rows": {"shape": [9], "dtype": "int32", "ragged": True}, "text": {"dtype": "text"}},
        ),
    }
    assert render(nodes, "grown.rows", frames=[3])[0].tolist() == [0, 1, 2, 3]
    assert render(nodes, "grown.text", frames=[3])[0] == "aaaa"


def test_plan_shows_types_downloads_batches_and_constants(tmp_path):
    write(tmp_path / "f.py", "def f(image): ...")
    text = """
        nodes:
          a: {type: solid}
          b: {type: python, function: f.py:f, input: a, batch: 4, outputs: {n: {shape: []}, rows: {shape: [9, 2], ragged: true}}}
          c: {type: adjust, input: a, exposure: {link: b.n}}
          out: {type: discard, input: c}
    """  # noqa: E501
    output = cli("plan", write(tmp_path / "p.yaml", text)).stdout
    for part in ("srgb, once", "n float32 []; rows float32 [up to 9, 2] <- a, in batches of 4", "<- a, b.n"):
        assert part in output
    assert "b.n comes to the host" in output
    assert "bytes once" in output


FIND = """
extern "C" __global__ void find(const float2* points, const float* limit, int* total, float2* far,
                                int width, int height, int points_rows, int* far_rows, float scale) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= points_rows) return;
    atomicAdd(total, 1);
    if (points[i].x > *limit) far[atomicAdd(far_rows, 1)] = make_float2(points[i].x * scale, points[i].y);
}
"""


def finding(code=FIND, **keys):
    def on_cpu(points, limit, scale):
        return {"total": len(points), "far": points[points[:, 0] > limit] * [scale, 1]}

    room = {"shape": [1000, 2], "ragged": True}
    return {
        "points": python(lambda frame: np.arange(600.0 * frame.index).reshape(-1, 2), **room),
        "limit": python(lambda: 595, shape=[]),
        "find": {
            "type": "kernel",
            "code": code,
            "function": "find",
            "cpu": on_cpu,
            "inputs": {"limit": "limit", "points": "points"},
            "outputs": {"far": room, "total": {"dtype": "int32"}},
            "params": {"scale": 2},
            **keys,
        },
    }


@pytest.mark.parametrize("device", ["cpu", pytest.param(0, marks=pytest.mark.gpu)])
def test_a_kernel_reads_and_counts_rows(device):
    with open_pipeline({"frames": 4, "nodes": finding()}, device=device) as pipeline:
        for total, far in pipeline.frames("find.total", "find.far"):
            assert int(total.array) == 300 * total.index
            assert sorted(far.array.tolist()) == [[2 * x, x + 1] for x in range(596, 600 * far.index, 2)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("const float* limit", "const int* limit"), r"'limit' points at int, but 'limit' is float32 \[\]"),
        (("const float* limit", "const float2* limit"), "points at float2"),
        (("int* far_rows, ", ""), "'far' is ragged, but the kernel does not count its rows"),
        (("int points_rows", "float points_rows"), "'points_rows' cannot be a float"),
        (("int* total, ", ""), "must take 4 pointers"),
    ],
)
def test_a_kernel_that_does_not_match_its_arrays_is_refused(change, message):
    with pytest.raises(PipelineError, match=message):
        render(finding(FIND.replace(*change)), "find")

"""Arrays as buffer blocks: reading them in every kind of pass, and filling them in compute shaders."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crossframe
from crossframe import NodeError, PipelineError, ShaderError
from support import ROUTES, constant, python, random_frame, render

ONE = "layout(local_size_x = 1) in;"
BOXES = "buffer boxes { float box[][6]; }; uniform int boxes_rows;"
SUM = (
    "vec4 total() { float sum; for (int i; i < boxes_rows; i++) sum += box[i][5]; return vec4(sum, boxes_rows, 0, 0); }"
)
KINDS = {
    "mainImage": {"code": BOXES + SUM + "void mainImage(out vec4 o, vec2 p) { o = total(); }"},
    "main": {"code": BOXES + SUM + "void main() { gl_FragColor = total(); }"},
    "buffer": {
        "common": {"code": BOXES + SUM},
        "buffers": {"A": {"code": "void mainImage(out vec4 o, vec2 p) { o = total(); }"}},
        "code": "void mainImage(out vec4 o, vec2 p) { o = (texelFetch(iChannel0, ivec2(p), 0) + total()) / 2.; }",
        "channels": ["A"],
    },
}


def array(values, **keys):
    return python(lambda: values, shape=list(values.shape), dtype=values.dtype.name, **keys)


def boxes():
    """Frame n has n % 4 rows, each of which ends in n."""
    return python(lambda frame: np.ones((frame.index % 4, 6)) * frame.index, shape=[3, 6], ragged=True)


def compute(code, settings=None, name="s", given=None, **keys):
    nodes = {label: array(v) if isinstance(v, np.ndarray) else v for label, v in (given or {}).items()}
    node = {"type": "shader", "code": code, "inputs": {label: label for label in nodes}, **keys}
    return render({**nodes, "s": node}, name, **(settings or {}))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("keys", KINDS.values(), ids=KINDS)
def test_each_pass_reads_this_frames_rows(keys, route, execution):
    settings = {"frames": 11, "window": 3, "route": route}
    frames = compute(given={"boxes": boxes()}, settings=settings, format="rgba32f", execution=execution, **keys)
    for n, frame in enumerate(frames):
        assert (frame == [n % 4 * n, n % 4, 0, 1]).all()


@pytest.mark.parametrize("inputs", [["g", "a", "b"], ["a", "g", "b"], {"gain": "g", "x": "a", "y": "b"}])
@pytest.mark.parametrize("channels", [[], [0, 1]])
def test_arrays_take_no_channel_number(inputs, channels):
    code = """buffer gain { float gain; };
        void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p) * gain + texture(iChannel1, p); }"""
    nodes = {"a": constant(np.full((2, 3), 2, "f4")), "b": constant(np.full((2, 3), 1, "f4"))}
    nodes |= {"g": python(lambda: 10, shape=[]), "s": {"type": "shader", "code": code, "inputs": inputs}}
    nodes["s"]["channels"] = channels
    assert_array_equal(render(nodes, "s")[0][..., 0], np.full((2, 3), 21))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("listed", [False, True])
def test_a_histogram_by_atomics_beside_a_picture(route, listed):
    code = """layout(local_size_x = 4, local_size_y = 4) in;
        uniform sampler2D image; writeonly uniform image2D copy; buffer bins { uint bin[256]; };
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            if (any(greaterThanEqual(at, textureSize(image, 0)))) return;
            vec4 colour = texelFetch(image, at, 0);
            atomicAdd(bin[int(colour.r * 255. + .5)], 1u);
            imageStore(copy, at, colour.bgra);
        }"""
    pictures = [random_frame("rgba8", 37, 21, seed) for seed in range(7)]
    outputs = {"bins": {"shape": [256], "dtype": "uint32"}, **({"copy": None} if listed else {})}
    keys = {"given": {"image": python(lambda frame: pictures[frame.index], size="37x21", format="rgba8")}}
    keys |= {"outputs": outputs, "settings": {"frames": 7, "window": 2, "route": route}}
    counts = [np.bincount(picture[..., 0].ravel(), minlength=256) for picture in pictures]
    assert_array_equal(compute(code, name="s" if listed else "s.bins", **keys), counts)
    assert_array_equal(compute(code, name="s.copy" if listed else "s", **keys), np.array(pictures)[..., [2, 1, 0, 3]])


FILTER = """layout(local_size_x = 32) in;
    buffer values { int value[]; }; uniform int values_rows;
    buffer kept { int keep[]; }; buffer kept_rows { uint count; };
    void main() {
        int row = int(gl_GlobalInvocationID.x);
        if (row >= values_rows || value[row] >= iFrame) return;
        uint at = atomicAdd(count, 1u);
        if (at < keep.length()) keep[at] = value[row];
    }"""
VALUES = np.random.default_rng(0).permutation(100).astype("i4")
KEPT = {"shape": [6], "dtype": "int32", "ragged": True}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("keys", [KEPT, {"outputs": {"kept": KEPT}}, {**KEPT, "inputs": ["values"]}])
def test_a_ragged_output_counts_its_rows(route, keys):
    frames = compute(FILTER, {"frames": 7, "route": route, "window": 3}, given={"values": VALUES}, **keys)
    assert [sorted(frame) for frame in frames] == [list(range(n)) for n in range(7)]


def test_more_rows_than_fit():
    with pytest.raises(NodeError, match="'s' was given 7 rows, but has room for 6"):
        compute(FILTER, {"frames": 8}, given={"values": VALUES}, **KEPT)


@pytest.mark.parametrize("route", ROUTES)
def test_state_goes_round_through_feedback(route):
    code = """layout(local_size_x = 8) in; buffer before { vec2 old[]; }; buffer after { vec2 now[]; };
        uniform int after_rows;
        void main() { int i = int(gl_GlobalInvocationID.x); if (i < after_rows) now[i] = old[i] + vec2(i, 1); }"""
    given = {"before": {"type": "feedback", "input": "s"}}
    frames = compute(code, {"frames": 5, "route": route}, given=given, shape=[11, 2])
    assert_array_equal(frames, [[[i * n, n] for i in range(11)] for n in range(1, 6)])


@pytest.mark.parametrize(("rows", "local"), [(1_100_003, 16), (70_001, 1)])
def test_more_work_groups_than_one_dispatch_takes(rows, local):
    code = f"""layout(local_size_x = {local}) in; buffer ids {{ uint id[][3]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x;
            if (i < id.length()) id[i] = uint[](i, gl_WorkGroupID.x, gl_NumWorkGroups.x + uint(iFrame));
        }}"""
    ids = compute(code, {"frames": 2}, shape=[rows, 3], dtype="uint32")[1]
    row = np.arange(rows)
    assert_array_equal(ids, np.stack([row, row // local, np.full(rows, -(-rows // local) + 1)], 1))


@pytest.mark.parametrize(("threads", "count"), [(None, 9), (5, 5), ([3, 4], 12)])
def test_threads(threads, count):
    code = ONE + "buffer a { float x[]; }; buffer n { int n; }; void main() { atomicAdd(n, 1); }"
    assert compute(code, given={"a": np.zeros(9, "f4")}, shape=[], dtype="int32", threads=threads) == [count]


@pytest.mark.parametrize(
    ("shape", "dtype", "block", "last"),
    [
        ((5, 3), "f4", "buffer a { float v[][3]; };", "v[4][2]"),
        ((5, 3), "f4", "buffer a { float v[]; };", "v[14]"),
        ((5, 3), "f4", "const int N = 3; readonly buffer a { float[N] v[5]; } sample;", "sample.v[4][2]"),
        ((5, 3), "f4", "struct P { float x, y, z; }; buffer a { P input[]; };", "input[4].z"),
        ((5, 6), "f4", "struct P { vec2 at, to; float age, offset; }; buffer a { P p[]; } a;", "a.p[4].offset"),
        ((5, 4), "i4", "layout(std140, binding = 7) restrict buffer a { ivec4 v[]; };", "v[4].w"),
        ((2, 3, 4), "u4", "layout(std430) buffer a { uvec4 v[]; };", "v[5].w"),
        ((2, 4, 4), "f4", "buffer a { mat4 m[]; };", "m[1][3][3]"),
        ((3,), "f4", "buffer a { vec3 colour; };", "colour.b"),
        ((4,), "f4", "buffer a { vec3 colour; float alpha; };", "alpha"),
        ((3,), "f8", "buffer a { double v[]; };", "v[2]"),
        ((3,), "i8", "buffer a { uvec2 v[]; };", "v[2].x"),
        ((3,), "c8", "buffer a { vec2 v[]; };", "v[2].x"),
        ((7,), "u1", "buffer a { uint v[]; };", "bitfieldExtract(v[1], 16, 8)"),
        ((3, 3), "u1", "buffer a { uint v[3]; };", "bitfieldExtract(v[2], 0, 8)"),
        ((3,), "i2", "buffer a { uint v[]; };", "bitfieldExtract(int(v[1]), 0, 16)"),
        ((3, 2), "f2", "buffer a { uint v[]; };", "unpackHalf2x16(v[2]).y"),
    ],
)
def test_layouts_that_match(shape, dtype, block, last):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    code = f"{ONE} {block} buffer b {{ float result; }}; void main() {{ result = float({last}); }}"
    assert_allclose(compute(code, given={"a": values}, shape=[], threads=1), [values.size - 1])


@pytest.mark.parametrize(
    ("shape", "dtype", "block", "message"),
    [
        ((5, 3), "f4", "buffer a { vec3 v[]; };", "std430 pads each element of 'v' from 12 to 16"),
        ((5, 4), "f4", "buffer a { vec3 v[]; };", "std430 pads"),
        ((5,), "f4", "layout(std140) buffer a { float v[]; };", "std140 pads each element of 'v' from 4 to 16"),
        ((5, 3), "f4", "struct P { float x; vec2 y; }; buffer a { P p[]; };", "padding before 'y'"),
        ((5, 3), "f4", "struct P { vec2 y; float x; }; buffer a { P p[]; };", "padding after 'x'"),
        ((3, 3), "f4", "buffer a { mat3 m; };", "each column of a mat3"),
        ((5,), "i4", "buffer a { float v[]; };", "holds float, not int"),
        ((5,), "f8", "buffer a { float v[]; };", "holds float, not double"),
        ((5,), "f2", "buffer a { float v[]; };", "holds float, not uint"),
        ((5, 6), "f4", "buffer a { float v[][4]; };", "rows have 16 bytes, and the array's 24"),
        ((5, 4), "f4", "buffer a { vec2 v[]; };", "rows have 8 bytes"),
        ((5,), "f4", "buffer a { float v[6]; };", "has 24 bytes, and the array 20"),
        ((5, 2, 3), "f4", "buffer a { float v[][3][2]; };", "other lengths"),
        ((5,), "f4", "buffer a { float n; float v[]; };", "only member"),
        ((5, 2), "f4", "buffer a { float v[][int(2.)]; };", "plain number"),
        ((2,), "f4", "buffer a { float x; layout(offset = 16) float y; };", "`offset`"),
    ],
)
def test_layouts_that_do_not_match_are_refused_when_planning(shape, dtype, block, message):
    node = {"type": "shader", "code": f"\n{block}\nvoid main() {{}}", "inputs": {"a": "data"}}
    nodes = {"data": array(np.zeros(shape, dtype)), "s": node, "end": {"type": "discard", "input": "s"}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline, pytest.raises(ShaderError, match=message) as caught:
        pipeline.plan()
    assert "'data'" in caught.value.cause
    assert caught.value.where.line == 2
    suggested = caught.value.fix.split("`")[1]
    assert compute(suggested + "void main() {}", given={"a": np.zeros(shape, dtype)})[0].shape == (6, 8, 4)


A, B = "buffer a { int v[]; };", "buffer b { int w[]; };"
OUT = {"shape": [4], "dtype": "int32"}
IMAGE = "writeonly uniform image2D o;"


@pytest.mark.parametrize(
    ("code", "keys", "message"),
    [
        ("buffer aa { int v[]; }; void main() {}", {}, "(?s)'a' is an array.*no buffer block 'a'.*aa"),
        ("void main() {}", {"inputs": ["a"]}, r"(?s)no buffer block.*int value\[\]"),
        (A + B + "void main() {}", {}, "'b' is a block, and nothing feeds it"),
        (A + A + "void main() {}", {}, "two blocks"),
        ("buffer a { flaot v[]; }; void main() {}", {}, "unknown type"),
        ("uniform sampler2D a; void main() {}", {}, "a picture is wanted"),
        (A + "void main() {}", {"channels": ["a"]}, "a picture is wanted"),
        (A + "void main() {}", {"given": {"a": constant(np.zeros((2, 2), "f4"))}}, "an array is wanted"),
        (A + "void main() {}", {"given": {"a": python(lambda: "x", dtype="text")}}, "is text"),
        (A + "uniform vec2 a_rows; void main() {}", {}, "uniform int a_rows"),
        (A + "void main() { v[0] += 1; }", {}, "writes to the block 'a', which is the input 'a'"),
        (A + "void f(int a, out int b) {} void main() { f(v[0], v[1]); }", {}, "writes to the block 'a'"),
        (ONE + A + B + "void main() { atomicMax(v[0], 1); w[0]++; }", OUT, "writes to the block 'a'"),
        (A + B + "void main() {}", OUT, "`shape` is for a compute shader"),
        (A + "void main() {}", {"threads": 4}, "`threads` is for a compute shader"),
        (ONE + A + "void main() {}", OUT, "one buffer block, not 0"),
        (ONE + A + "void main() {}", {"outputs": {"a": OUT}}, "in place"),
        (ONE + A + B + "void main() {}", {"outputs": {"c": OUT}}, "no buffer block 'c'"),
        (ONE + A + B + "void main() {}", {"outputs": {"b": {"shape": [4]}}}, "holds int, not float"),
        (ONE + A + B + "void main() {}", {"outputs": {"b": {"dtype": "text"}}}, "cannot give text"),
        (ONE + A + B + IMAGE + "void main() {}", {"outputs": ["b"]}, "'b' has no `shape`"),
        (ONE + A + B + "void main() {}", {"outputs": {"b": OUT, "c": None}}, "'c' has no `shape`"),
        (ONE + A + B + IMAGE + "void main() {}", OUT, "beside its array"),
        (ONE + A + B + "void main() {}", {**OUT, "ragged": True}, "buffer b_rows { uint count; }"),
    ],
)
def test_mistakes(code, keys, message):
    with pytest.raises((PipelineError, ShaderError), match=message):
        compute(code, **{"given": {"a": VALUES}, **keys})


def test_a_local_may_have_a_members_name():
    code = ONE + A + B + "int f(int v) { v += 1; return v; } void main() { w[0] = f(v[0]); }"
    assert compute(code, given={"a": VALUES}, **OUT)[0][0] == VALUES[0] + 1


def test_too_many_blocks():
    code = "".join(f"buffer a{n} {{ int v{n}[]; }};" for n in range(9)) + "void main() {}"
    with pytest.raises(ShaderError, match="up to 8"):
        compute(code, given={f"a{n}": VALUES for n in range(9)})

"""`trace_shadows` on the caller's own arrays and buffers."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe import MachineError, ShadowTracer, UsageError, to_numpy, trace_shadows
from crossframe.gl import GL, Buffer, Texture
from support import run_python

ROOF = np.array([[0, 1, 0], [1, 1, 0], [0, 1, 1]], "float32")
TRIANGLE = np.array([[0, 1, 2]], "uint32")
SUN = (0, 1, 0, 0)
X, Z = np.meshgrid(np.linspace(-0.31, 1.2, 13), np.linspace(-0.23, 1.1, 7))
FLOOR = np.stack([X, 0 * X, Z, 1 + 0 * X], -1).astype("float32")
LIT = ~((X > 0) & (Z > 0) & (X + Z < 1))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 2**32))
def test_random_triangles_agree_with_linear_algebra(xp, seed):
    rng = np.random.default_rng(seed)
    points, vertices, light = rng.normal(size=(300, 3)), rng.normal(size=(12, 3)), rng.normal(size=3)
    indices = np.array([rng.permutation(12)[:3] for _ in range(6)])
    a, b, c = vertices[indices].transpose(1, 0, 2)
    matrices = np.stack(np.broadcast_arrays(b - a, c - a, (points - light)[:, None]), -1)
    u, v, t = np.linalg.solve(matrices, (points[:, None] - a)[..., None])[..., 0].transpose(2, 0, 1)
    depth = np.minimum.reduce([u, v, 1 - u - v, t, 1 - t]).max(1)  # above 0 if a triangle is in the way
    lit = to_numpy(trace_shadows(xp.asarray(points), vertices, indices, light))
    clear = np.abs(depth) > 2e-3
    assert clear.mean() > 0.9 and (lit[clear] == (depth[clear] < 0)).all()


LAYOUTS = {
    "flat": lambda p, v, i: (p, v.ravel(), i.ravel().astype("uint16")),
    "interleaved": lambda p, v, i: (p[..., :3], v[:, [0, 1, 2, 0, 0, 0, 0, 0]], i.astype("int64")),
    "transposed": lambda p, v, i: (p.T.copy().T, v.T.copy().T, i),
    "half": lambda p, v, i: (p.astype("float16"), v.astype("float16"), i),
    "unaligned": lambda p, v, i: (crossframe.namespace(p).append(p[0, 0, :1], p)[1:].reshape(p.shape), v, i),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(xp, layout):
    lit = trace_shadows(*LAYOUTS[layout](*map(xp.asarray, (FLOOR, ROOF, TRIANGLE))), SUN)
    assert crossframe.namespace(lit) is xp and lit.dtype == "float32" and (to_numpy(lit) == LIT).all()


@pytest.mark.parametrize("radius", [0, 0.01])
def test_no_surface_is_lit(xp, radius):
    points = xp.array([[0.2, 0, 0.2, 1], [0.2, 0, 0.2, 0], [np.nan, 0, 0, 1], [0, np.inf, 0, 1]], "float32")
    assert trace_shadows(points, ROOF, TRIANGLE, SUN, radius=radius).tolist() == [0, 1, 1, 1]
    assert trace_shadows(points[:1], ROOF, TRIANGLE, SUN, radius=radius).tolist() == [0]
    assert trace_shadows(points[:0], ROOF, TRIANGLE, SUN, radius=radius).shape == (0,)


def test_bias_passes_over_what_is_near(xp):
    assert trace_shadows(xp.asarray(FLOOR), ROOF, TRIANGLE, SUN, bias=1.1).all()


def test_a_tracer_holds_none_of_the_callers_memory(xp):
    floor, roof, triangle = map(xp.array, (FLOOR, ROOF, TRIANGLE))
    with ShadowTracer(triangle) as tracer:
        first = tracer.trace(floor, roof, SUN)
        triangle[...] = 0
        roof[:, 1] = -1
        assert (to_numpy(tracer.trace(floor, ROOF, SUN)) == LIT).all()
        assert tracer.trace(floor, roof, SUN).all()
        assert (to_numpy(first) == LIT).all()
    with pytest.raises(UsageError, match="closed"):
        tracer.trace(floor, roof, SUN)


def test_gl_texture_and_buffers_while_mapped(machine):
    texture = Texture(machine.gl, crossframe.Image(13, 7, crossframe.FORMATS["rgba32f"]))
    texture.write(FLOOR)
    buffers = [
        Buffer(machine.gl, data.nbytes, flags=GL.GL_DYNAMIC_STORAGE_BIT, data=data.tobytes())
        for data in (ROOF, TRIANGLE)
    ]
    with crossframe.Bridge() as bridge:
        shared = [
            bridge.buffer(b.name, data.dtype, data.shape) for b, data in zip(buffers, (ROOF, TRIANGLE), strict=True)
        ]
        with bridge.map(bridge.texture(texture.name), *shared) as (positions, vertices, indices):
            lit = trace_shadows(positions, vertices, indices, SUN)
            del positions, vertices, indices
    assert (to_numpy(lit) == LIT).all()


@pytest.mark.gpu
def test_optix_and_embree_agree_in_one_process(xp):
    torch = pytest.importorskip("torch")
    soft = {"light": (0.3, 4, 0.2), "radius": 1.0, "samples": 32, "seed": 5}
    on_gpu = trace_shadows(*(torch.tensor(a, device="cuda") for a in (FLOOR, ROOF, [[0, 1, 2]])), **soft)
    on_cpu = trace_shadows(FLOOR, ROOF, TRIANGLE, **soft)
    assert isinstance(on_gpu, xp.ndarray) and isinstance(on_cpu, np.ndarray) and len(np.unique(on_cpu)) > 10
    np.testing.assert_allclose(on_gpu.get(), on_cpu, atol=1.01 / 32)


@pytest.mark.gpu
def test_slow_work_on_the_callers_stream_is_waited_for(xp):
    source = 'extern "C" __global__ void wait() { for (long long t = clock64(); clock64() - t < 50000000;); }'
    floor, roof = xp.asarray(FLOOR), xp.asarray(ROOF)
    with ShadowTracer(TRIANGLE, xp) as tracer, xp.cuda.Stream(non_blocking=True):
        for height in (0, 2, 0, 2):
            xp.RawKernel(source, "wait")((1,), (1,), ())
            floor[..., 1] = height
            lit = tracer.trace(floor, roof, SUN)
            floor[...] = 0
            assert (lit.get() == (LIT | bool(height))).all()
            floor.set(FLOOR)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": np.array([0, 1, 3])}, "the index 3 is past the last of 3 vertices"),
        ({"indices": np.array([0, 1, 2**32 + 2])}, "the index 4294967298 is past"),
        ({"indices": np.array([0, 1, -1])}, "negative"),
        ({"indices": np.zeros((0, 3), int)}, "empty"),
        ({"indices": np.zeros((3, 4), int)}, "three to a triangle"),
        ({"indices": np.zeros(3)}, "Give integers"),
        ({"vertices": np.zeros((0, 3))}, "empty"),
        ({"vertices": np.zeros((3, 2))}, "x, y and z first"),
        ({"vertices": 7}, "expected an array"),
        ({"positions": np.zeros((5, 5))}, "last axis"),
        ({"positions": np.zeros((5, 4), "uint8")}, "Give floats"),
        *(({"light": light}, "is no light") for light in [(1, 2), (0, 0, 0, 0), (0, np.nan, 0), "sun", (0, 1, 0, 2)]),
        ({"radius": -1}, "radius"),
        ({"bias": np.nan}, "bias"),
        ({"samples": 10**6}, "from 1 to 4096"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_bad_arguments(xp, change, message):
    arguments = {"positions": FLOOR, "vertices": ROOF, "indices": TRIANGLE, "light": SUN, **change}
    with pytest.raises(UsageError, match=message):
        trace_shadows(**{**arguments, "positions": xp.asarray(arguments["positions"])})


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba", None)
    with pytest.raises(MachineError, match=r"\.\[rays\]"):
        trace_shadows(FLOOR, ROOF, TRIANGLE, SUN)


def test_a_program_keeps_its_variant_and_exits_in_silence():
    result = run_python("""
        import crossframe, mitsuba
        mitsuba.set_variant("scalar_rgb")
        xp = crossframe.Machine().xp
        tracer = crossframe.ShadowTracer(xp.arange(3))
        print(tracer.trace(xp.zeros((1, 3)), xp.eye(3), (1, 1, 1)).tolist(), mitsuba.variant())
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "[0.0] scalar_rgb\n", "")

"""`trace_shadows` and `ShadowTracer`: checking the caller's arrays, and deciding what may be kept of them."""

from __future__ import annotations

import contextlib
import math
import numbers
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Array, as_array, namespace, to_numpy
from ..cuda import Device
from ..errors import FallbackWarning, UsageError
from .devices import use_device
from .plain_scene import PlainScene
from .scene import SCALAR, Scene, choose_variant, lack_of_optix

_NO_LLVM = (
    "shadow rays are traced one at a time, which is very slow: Mitsuba did not find LLVM's shared library\n"
    "  Install it (on Debian or Ubuntu: apt-get install llvm-runtime), or name it in DRJIT_LIBLLVM_PATH."
)


def trace_shadows(
    positions: Array,
    vertices: Array,
    indices: Array,
    light: Sequence[float],
    *,
    radius: float = 0.0,
    samples: int = 16,
    seed: int = 0,
    bias: float | None = None,
) -> Array:
    """Trace shadow rays past a triangle mesh. Returns float32 for each position, from 0 in shadow to 1 in full light.

    `positions` is `(..., 3)`, or `(..., 4)` with 0 last where there is no surface. The result has the same shape
    without that axis, and is a CuPy array if `positions` is on the GPU. `vertices` has x, y and z first in each row,
    and `indices` has three vertex numbers for each triangle.

    `light` is a point, or `(x, y, z, 0)` for the direction to a distant light. With a `radius` the light is a ball,
    which gets `samples` rays from each position. Rays start `bias` away from the surface. No argument is kept after the
    call.
    """
    positions = as_array(positions)
    with ShadowTracer(indices, namespace(positions)) as tracer:
        return tracer.trace(positions, vertices, light, radius=radius, samples=samples, seed=seed, bias=bias)


class ShadowTracer:
    """Does `trace_shadows` for many frames of the same triangles, and rebuilds its scene only when vertices move.

    `xp` is `cupy` to trace on OptiX, or `numpy` for Embree. By default it is the module of `indices`. OptiX runs on the
    current CUDA device. Where OptiX cannot run, Embree traces copies of the arrays, with a `FallbackWarning`.
    """

    MAX_SAMPLES: ClassVar[int] = 4096
    """The most that `samples` may be."""

    def __init__(self, indices: Array, xp: ModuleType | None = None) -> None:
        indices = as_array(indices, xp)
        self._highest = _check_indices(indices)
        self._callers_xp = namespace(indices)
        ordinal = None if self._callers_xp is np else self._callers_xp.cuda.Device().id
        if ordinal is not None and (reason := lack_of_optix(ordinal)):
            warnings.warn(f"shadow rays are traced on the CPU, which is slower: {reason}", FallbackWarning, 1)
            ordinal, indices = None, to_numpy(indices)
        self._xp = namespace(indices)
        self._variant = choose_variant(ordinal)
        if self._variant == SCALAR:
            warnings.warn(_NO_LLVM, FallbackWarning, 1)
        self._scene: Scene | None = None
        self._vertices: Array = None
        self._indices = indices.astype("uint32", order="C").ravel()
        self._device = None if ordinal is None else Device(ordinal)

    def trace(
        self,
        positions: Array,
        vertices: Array,
        light: Sequence[float],
        *,
        radius: float = 0.0,
        samples: int = 16,
        seed: int = 0,
        bias: float | None = None,
    ) -> Array:
        """Trace one frame. The arguments and the result are as for `trace_shadows`.

        The work is ordered with the current CUDA stream, so mapped buffers may be unmapped straight after the call.
        """
        if self._indices is None:
            raise UsageError("the shadow tracer is closed", fix="Use it inside its `with` block, or make a new one.")
        xp = self._xp
        light = _check_light(light)
        _check_options(radius, samples, seed, bias)
        positions = as_array(positions, xp)
        if positions.shape[-1:] not in ((3,), (4,)) or positions.dtype.kind != "f":
            raise UsageError(
                f"the positions are {positions.dtype} of shape {positions.shape}",
                fix="Give floats, with x, y, z and perhaps w along the last axis.",
            )
        self._follow(as_array(vertices, xp))
        assert self._scene is not None
        result = xp.empty(positions.shape[:-1], "float32")
        if result.size:
            points = xp.ascontiguousarray(positions, "float32").ravel()
            if (points.ctypes.data if xp is np else points.data.ptr) % 16:  # Dr.Jit loads four floats at a time
                points = points.copy()
            with self._between_streams():
                lit = self._scene.visibility(
                    points, positions.shape[-1], light, float(radius), int(samples), int(seed) % 2**32, bias
                )
            with self._between_streams():  # Dr.Jit must not reuse the memory of `lit` before this copy has run
                result.ravel()[...] = xp.from_dlpack(lit)
        return as_array(result, self._callers_xp)

    def _follow(self, vertices: Array) -> None:
        """The builder gets a copy: the caller's memory may be mapped only for this call."""
        rows = _check_vertices(vertices, self._highest)
        own = rows[:, :3].astype("float32", order="C").ravel()
        if self._scene is None or not self._xp.array_equal(own, self._vertices):
            with self._between_streams():
                if self._scene is None:
                    self._scene = (PlainScene if self._variant == SCALAR else Scene)(self._variant, own, self._indices)
                else:
                    self._scene.move(own)
            self._vertices = own

    @contextlib.contextmanager
    def _between_streams(self) -> Iterator[None]:
        """Dr.Jit has a stream of its own. Order the block's work after all that went before, and before all after."""
        if self._device:
            use_device(self._device.ordinal)
            self._device.join_streams()
        try:
            yield
        finally:
            if self._device:
                self._device.join_streams()

    def close(self) -> None:
        """Release the scene. The end of a `with` block does the same."""
        self._scene = self._vertices = self._indices = None
        if self._device:
            self._device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _check_indices(indices: Array) -> int:
    """Returns the highest index."""
    if not indices.size:
        raise UsageError("the mesh is empty: there are no indices", fix="Give at least one triangle.")
    if indices.dtype.kind not in "iu" or indices.shape[1:] not in ((), (3,)) or indices.size % 3:
        raise UsageError(
            f"the indices are {indices.dtype} of shape {indices.shape}",
            fix="Give integers, three to a triangle: (triangles, 3), or flat. Split quads in two.",
        )
    if indices.dtype.kind == "i" and (lowest := int(indices.min())) < 0:
        raise UsageError(f"the index {lowest} is negative", fix="Indices count vertices from 0.")
    return int(indices.max())


def _check_vertices(vertices: Array, highest: int) -> Array:
    """Returns them as rows."""
    rows = vertices.reshape(-1, 3) if vertices.ndim == 1 and vertices.size % 3 == 0 and vertices.size else vertices
    if not rows.size:
        raise UsageError("the mesh is empty: there are no vertices", fix="Give at least one triangle.")
    if rows.ndim != 2 or rows.shape[1] < 3 or rows.dtype.kind != "f":
        raise UsageError(
            f"the vertices are {vertices.dtype} of shape {vertices.shape}",
            fix="Give floats, one row for each vertex, with x, y and z first.",
        )
    if highest >= len(rows):
        raise UsageError(
            f"the index {highest} is past the last of {len(rows)} vertices",
            fix="Indices count vertices from 0. Check the index buffer's type too: uint16 or uint32.",
        )
    return rows


def _check_light(light: Any) -> tuple[float, ...]:
    """Returns (x, y, z, 1) for a point, and (x, y, z, 0) of length 1 for a direction."""
    try:
        values = np.array(to_numpy(light) if hasattr(light, "__dlpack__") else light, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape == (3,):
        values = np.append(values, 1)
    if values.shape != (4,) or not np.isfinite(values).all() or values[3] not in (0, 1) or not values.any():
        raise UsageError(
            f"{light!r:.80} is no light",
            fix="Give a point (x, y, z), or the direction to a distant light (x, y, z, 0).",
        )
    return tuple((values if values[3] else values / np.linalg.norm(values)).tolist())


def _check_options(radius: Any, samples: Any, seed: Any, bias: Any) -> None:
    for name, value in (("radius", radius), ("bias", 0 if bias is None else bias)):
        if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
            raise UsageError(f"`{name}` must be a number from 0 up, not {value!r:.40}")
    if not isinstance(samples, numbers.Integral) or not 1 <= int(samples) <= ShadowTracer.MAX_SAMPLES:
        raise UsageError(f"`samples` must be a whole number from 1 to {ShadowTracer.MAX_SAMPLES}, not {samples!r:.40}")
    if not isinstance(seed, numbers.Integral):
        raise UsageError(f"`seed` must be a whole number, not {seed!r:.40}")

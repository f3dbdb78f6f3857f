"""All that touches Mitsuba and Dr.Jit: one triangle mesh, and the kernel that sends rays at it."""

from __future__ import annotations

import importlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import MachineError

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_RELATIVE_BIAS = 3e-5
"""Times the size of the coordinates: a few hundred float32 steps, which is enough until the light all but grazes."""


def load_mitsuba(on_gpu: bool) -> Any:
    """Mitsuba's module for one variant. Its types work whichever variant the host program has set."""
    try:
        import drjit
        import mitsuba  # noqa: F401
    except ImportError as error:
        raise MachineError(
            f"tracing rays needs Mitsuba: {error}", fix="Install the extra `rays`: pip install '.[rays]'"
        ) from None
    if on_gpu and not drjit.has_backend(drjit.JitBackend.CUDA):
        raise MachineError("Mitsuba cannot use this GPU", fix="Update the NVIDIA driver, or trace on the CPU.")
    if not on_gpu and not drjit.has_backend(drjit.JitBackend.LLVM):
        raise MachineError(
            "tracing rays on the CPU needs LLVM's shared library, which Mitsuba did not find",
            fix="Install it (on Debian or Ubuntu: apt-get install llvm-runtime), or name it in DRJIT_LIBLLVM_PATH.",
        )
    return importlib.import_module(f"mitsuba.{'cuda' if on_gpu else 'llvm'}_ad_rgb")


class Scene:
    """Takes flat, contiguous arrays and does not copy them: it keeps `vertices` and `indices`."""

    def __init__(self, mi: Any, vertices: Array, indices: Array) -> None:
        import mitsuba

        self._mi = mi
        variant = "llvm_ad_rgb" if isinstance(vertices, np.ndarray) else "cuda_ad_rgb"
        try:
            if mitsuba.variant() is None:  # the loader needs one, and Mitsuba cannot go back to having none
                mitsuba.set_variant(variant)
            with mitsuba.variant_context(variant):
                mesh = mi.Mesh("mesh", vertices.size // 3, indices.size // 3)
                mitsuba.traverse(mesh).update({"faces": mi.UInt32(indices), "vertex_positions": mi.Float(vertices)})
                self._scene = mitsuba.load_dict({"type": "scene", "mesh": mesh}, parallel=False, optimize=False)
                self._parameters = mitsuba.traverse(self._scene)
        except RuntimeError as error:
            raise MachineError(
                f"Mitsuba cannot build the scene: {error}",
                fix="OptiX comes with the NVIDIA driver. In a container, add `graphics` to NVIDIA_DRIVER_CAPABILITIES.",
            ) from None
        self._key = next(key for key in self._parameters.keys() if key.endswith("vertex_positions"))  # noqa: SIM118

    def move(self, vertices: Array) -> None:
        """Rebuild the acceleration structure round new vertices."""
        self._parameters.update({self._key: self._mi.Float(vertices)})

    def visibility(
        self,
        points: Array,
        channels: int,
        light: Sequence[float],
        radius: float,
        samples: int,
        seed: int,
        bias: float | None,
    ) -> Any:
        """The share of each point's rays that reach the light, evaluated on Dr.Jit's stream. `points` is not kept."""
        import drjit as dr

        mi = self._mi
        index = dr.arange(mi.UInt32, points.size // channels)
        point = dr.gather(mi.Vector4f if channels == 4 else mi.Vector3f, mi.Float(points), index)
        origin = mi.Vector3f(point.x, point.y, point.z)
        active = dr.all(dr.isfinite(origin))
        if channels == 4:
            active &= point.w != 0

        def variable(value: float) -> Any:
            """A literal would be compiled into the kernel, anew for every frame."""
            return dr.opaque(mi.Float, value)

        if bias is None:
            box = self._scene.bbox()
            extent = max((abs(side) for side in (*box.min, *box.max) if math.isfinite(side)), default=0.0)
            start = _RELATIVE_BIAS * (dr.max(dr.abs(origin)) + variable(extent))
        else:
            start = variable(bias)
        towards = mi.Vector3f(*map(variable, light[:3]))
        if light[3]:
            towards = towards - origin

        def reaches(to_light: Any, active: Any) -> Any:
            distance = dr.norm(to_light)
            direction = to_light / distance
            length = distance - 2 * start if light[3] else dr.largest(mi.Float)
            ray = mi.Ray3f(mi.Point3f(origin + direction * start), direction, length, 0.0, [])
            return dr.select(self._scene.ray_test(ray, False, active & (length > 0)), mi.Float(0), mi.Float(1))

        if radius:
            # A sunflower spiral over the light's disc, turned and stretched differently for each point.
            across, up = (axis * variable(radius) for axis in mi.coordinate_system(dr.normalize(towards)))
            noise = mi.sample_tea_32(index, dr.opaque(mi.UInt32, seed))
            turn, stretch = (mi.Float(bits >> 8) * 2.0**-24 for bits in noise)

            def add_sample(number: Any, total: Any) -> tuple[Any, Any]:
                sine, cosine = dr.sincos(mi.Float(number) * _GOLDEN_ANGLE + turn * math.tau)
                offset = (across * cosine + up * sine) * dr.sqrt((mi.Float(number) + stretch) / samples)
                return number + 1, total + reaches(towards + offset, True)

            state = dr.zeros(mi.UInt32, dr.width(index)), dr.zeros(mi.Float, dr.width(index))
            _, total = dr.while_loop(state, lambda number, _: active & (number < samples), add_sample)
            lit = dr.select(active & (total < samples), total / samples, 1.0)
        else:
            lit = reaches(towards, active)
        dr.eval(lit)
        return lit

"""Matrices. The world is right-handed with +y up, and a matrix acts on a column vector, as in glTF."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from crossframe import PipelineError

from ._params import Camera, Object
from ._submesh import Numbers

_DEFAULT_SIDE = np.array([0.48, 0.36, 0.8])
"""From the target towards a camera that has no position."""


def model_matrix(keys: Object) -> Numbers:
    """3x4, from an object's own space to the world."""
    angles = [math.radians(degrees) for degrees in keys.rotation]
    (sx, sy, sz), (cx, cy, cz) = map(math.sin, angles), map(math.cos, angles)
    x, y, z = keys.position
    matrix = [
        [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx, x],
        [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx, y],
        [-sy, cy * sx, cy * cx, z],
    ]
    return np.multiply(matrix, [*keys.scale, 1])


def is_unmoved(keys: Object) -> bool:
    return (keys.position, keys.rotation, keys.scale) == ([0, 0, 0], [0, 0, 0], [1, 1, 1])


def _cross(a: Any, b: Any) -> Numbers:
    """`np.cross` is made for large arrays, and slow for one vector in every frame."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]], float)


def normal_matrix(matrix: Numbers) -> Numbers:
    """The inverse transpose of the 3x3 part, but for its size and sign. Unlike that, it exists for a scale of 0."""
    x, y, z = matrix[:3, :3].tolist()
    cofactors = np.array([_cross(y, z), _cross(z, x), _cross(x, y)])
    return cofactors / (np.abs(cofactors).max() or 1)


@dataclass(frozen=True)
class View:
    """A camera for one frame."""

    position: Numbers
    axes: Numbers
    """Its rows point right, up and backwards."""
    size: tuple[int, int]
    focal: float
    """In pixels."""
    near: float
    far: float | None

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int], bounds: Numbers) -> View:
        """`bounds` has the lowest and the highest corner of what a default camera should see."""
        focal = size[1] / 2 / math.tan(math.radians(camera.fov) / 2)
        target = bounds.mean(0) if camera.target is None else np.array(camera.target, float)
        if camera.position is None:
            reach = math.hypot(*np.abs(bounds - target).max(0)) or 1
            position = target + _DEFAULT_SIDE * reach / math.sin(math.atan(min(size) / 2 / focal))
        else:
            position = np.array(camera.position, float)
        distance = math.dist(position, target)
        if not distance:
            raise PipelineError("the camera stands on its target", fix="Move its `position` or its `target`.")
        back = (position - target) / distance
        for up in [camera.up] if camera.up else [(0, 1, 0), (0, 0, -1)]:
            right = _cross(up, back)
            if math.hypot(*right) > 1e-9 * math.hypot(*up):
                break
        else:
            raise PipelineError("the camera's `up` points along its line of sight", fix="Give another, or none.")
        right /= math.hypot(*right)
        near = camera.near or min(distance, camera.far or math.inf) / 1000
        if camera.far is not None and camera.far <= near:
            raise PipelineError(f"the camera's `far`, {camera.far:g}, is not beyond its `near`, {near:g}")
        return cls(position, np.array([right, _cross(back, right), back]), size, focal, near, camera.far)

    @property
    def default_light(self) -> list[float]:
        return [*(np.array([-0.48, 0.6, 0.64]) @ self.axes).tolist(), 0.0]

    def _projection(self, at_near: float, at_far: float) -> Numbers:
        """The projection matrix that gives these depths, after the division by w, at the near and the far limit."""
        offset = (at_near - at_far) / (1 / self.near - 1 / (self.far or math.inf))
        x, y = (2 * self.focal / side for side in self.size)
        return np.array([[x, 0, 0, 0], [0, y, 0, 0], [0, 0, offset / self.near - at_near, offset], [0, 0, -1, 0]])

    def clip_matrix(self) -> Numbers:
        """To clip space, from a point less `position`. Depth falls from 1 to 0, where floats are densest."""
        rotation = np.eye(4)
        rotation[:3, :3] = self.axes
        return self._projection(1, 0) @ rotation

    def facts(self) -> dict[str, Any]:
        """What the camera puts into `frame.meta`."""
        view = np.eye(4)
        view[:3, :3], view[:3, 3] = self.axes, -self.axes @ self.position
        middle = [(side - 1) / 2 for side in self.size]
        return {
            "position": self.position.tolist(),
            "view": view.tolist(),
            "projection": self._projection(-1, 1).tolist(),
            "intrinsics": [[self.focal, 0.0, middle[0]], [0.0, self.focal, middle[1]], [0.0, 0.0, 1.0]],
        }

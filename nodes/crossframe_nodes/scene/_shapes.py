"""The built-in shapes. Each reaches from -1 to 1, with its axis along y."""

from __future__ import annotations

import numpy as np

from ._params import Shape
from ._submesh import Numbers, Submesh

_TUBE = 0.3
"""The radius of the torus's tube."""


def most_triangles(shape: Shape, detail: int) -> int:
    """Known without making the shape."""
    if shape in ("plane", "box"):
        return (2 if shape == "plane" else 12) * detail**2
    return {"cylinder": 3, "cone": 2}.get(shape, 1) * max(detail, 3) * (max(detail, 3) + 1)


def make_shape(shape: Shape, detail: int) -> Submesh:
    x, y, z = np.eye(3)
    steps = np.linspace(0, 1, detail + 1)
    if shape == "plane":
        return _square(0 * y, x, -z, steps)
    if shape == "box":
        sides = [(x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z)]
        return _join([_square(np.cross(right, up), right, up, steps) for right, up in sides])
    count = max(detail, 3)
    half = np.linspace(0, 1, (count + 1) // 2 + 1)
    if shape == "sphere":
        outline = np.column_stack([np.sin(np.pi * half), -np.cos(np.pi * half)])
        return _turn(outline, outline, count)
    if shape == "torus":
        outward = -np.column_stack([np.cos(2 * np.pi * half), np.sin(2 * np.pi * half)])
        return _turn((1 - _TUBE, 0) + _TUBE * outward, outward, count)
    corners = np.array([(0, -1), (1, -1), *([(1, 1)] if shape == "cylinder" else []), (0, 1)])
    pieces = []
    for start, way in zip(corners[:-1], np.diff(corners, axis=0), strict=True):
        normal = np.array([way[1], -way[0]]) / np.hypot(*way)
        pieces.append(_turn(start + half[:, None] * way, np.tile(normal, (len(half), 1)), count))
    return _join(pieces)


def _square(middle: Numbers, right: Numbers, up: Numbers, steps: Numbers) -> Submesh:
    along = (2 * steps - 1)[:, None]
    points = middle + along * right + (along * up)[:, None]
    return _grid(points, np.broadcast_to(np.cross(right, up), points.shape))


def _turn(outline: Numbers, normals: Numbers, count: int) -> Submesh:
    """Spin an outline of (radius, y) about the y axis. The texture's seam is at the back."""
    angles = np.linspace(-np.pi, np.pi, count + 1)

    def spin(pairs: Numbers) -> Numbers:
        radius, y = pairs[:, :1], pairs[:, 1:]
        return np.stack(np.broadcast_arrays(radius * np.sin(angles), y, radius * np.cos(angles)), -1)

    return _grid(spin(outline), spin(normals))


def _grid(points: Numbers, normals: Numbers) -> Submesh:
    """Triangles over rows of points, less those that have no area at a pole."""
    rows, columns = points.shape[:2]
    positions = points.reshape(-1, 3).round(9)  # so that both sides of a seam are the same points
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (first + np.array([[0, 1, columns + 1], [0, columns + 1, columns]])).reshape(-1, 3)
    wide = (positions[1:] != positions[:-1]).any(1)  # whether a point differs from the next in its row
    distinct = wide[first.reshape(-1, 1) + np.array([0, columns])].ravel()
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1).reshape(-1, 2)
    return Submesh(positions, triangles[distinct], normals.reshape(-1, 3).round(9), uvs)


def _join(parts: list[Submesh]) -> Submesh:
    starts = np.cumsum([0, *(len(part.positions) for part in parts[:-1])])
    positions, normals, uvs = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("positions", "normals", "uvs")
    )
    triangles = np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=True)])
    return Submesh(positions, triangles, normals, uvs)

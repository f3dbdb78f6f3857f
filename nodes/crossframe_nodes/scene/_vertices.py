"""The array-side half of `mesh`: it writes each frame's vertices into memory that GL then draws from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from crossframe import FORMATS, Array, Frame, Image, Node, NodeContext, NodeError, as_array, namespace

from ..code._function import UserFunction
from ._camera import model_matrix
from ._geometry import Geometry
from ._params import MeshParams, Object

_ROW = 4096
_UNMOVED = ([0, 0, 0], [0, 0, 0], [1, 1, 1])


class Vertices(Node[MeshParams]):
    """Gives (x, y, z, 1) in the world for each vertex, wrapped into rows and padded with zeros."""

    inputs = (0, 0)

    def describe(self, ctx: NodeContext) -> Image:
        self.geometry = Geometry(ctx, self.params)
        self._functions = {
            number: UserFunction(ctx, keys.deform, "deform", keys.params, 1, key)
            for number, (_, key, keys) in enumerate(self.params.entries())
            if keys.deform
        }
        self.history = None if any(function.stateful for function in self._functions.values()) else 0
        count = len(self.geometry.positions)
        tags = {"indices": self.geometry.triangles}
        return Image(min(count, _ROW), -(-count // _ROW), FORMATS["rgba32f"], "data", exact=True, tags=tags)

    def setup(self, ctx: NodeContext) -> None:
        rest = np.zeros(ctx.outputs[0].shape, "float32").reshape(-1, 4)
        rest[: len(self.geometry.positions)] = np.pad(self.geometry.positions, ((0, 0), (0, 1)), constant_values=1)
        self._rest = ctx.xp.asarray(rest)
        self._start = self._rest.copy()
        """What each frame starts from: rigid objects where they last stood, and the others at rest."""
        self._placed: list[object] = [_UNMOVED] * len(self.geometry.spans)
        for function in self._functions.values():
            function.start()

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        objects = [entry.keys for entry in self.params.entries()]
        for number, (keys, span) in enumerate(zip(objects, self.geometry.spans, strict=True)):
            if number not in self._functions and _placing(keys) != self._placed[number]:
                self._placed[number] = _placing(keys)
                _place(self._rest[span, :3], self._start[span, :3], keys)
        rows = outputs[0].reshape(-1, 4)
        rows[...] = self._start
        for number in self._functions:
            self._deform(frame, number, objects[number], rows[self.geometry.spans[number], :3])

    def _deform(self, frame: Frame, number: int, keys: Object, vertices: Array) -> None:
        def take(result: Any) -> None:
            if result is not None:
                if not hasattr(result, "__dlpack__") or tuple(result.shape) != vertices.shape:
                    raise NodeError(
                        f"`deform` returned a {type(result).__name__} of shape {tuple(getattr(result, 'shape', ()))}",
                        fix=f"Change the vertices in place, or return an array of their shape, {vertices.shape}.",
                    )
                vertices[...] = as_array(result, namespace(vertices)).copy()  # it may be a view of them

        self._functions[number].call(frame, keys.params, [vertices], take)
        if _placing(keys) != _UNMOVED:
            _place(vertices, vertices, keys)


def _placing(keys: Object) -> object:
    return keys.position, keys.rotation, keys.scale


def _place(source: Array, target: Array, keys: Object) -> None:
    """Plain products and sums, which round alike in NumPy and CuPy; a matrix product need not."""
    x, y, z, offset = namespace(source).asarray(model_matrix(keys).T.astype("float32", order="C"))
    target[...] = source[:, :1] * x + source[:, 1:2] * y + source[:, 2:] * z + offset

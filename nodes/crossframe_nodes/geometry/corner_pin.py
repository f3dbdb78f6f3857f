"""`corner_pin`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from crossframe import Frame, Image, NodeContext, Params, PixelEffect
from crossframe.gl import Code

from .._effect import AREA, define
from .._layout import Vertex
from .._values import tagged
from ._tags import moved, size_in_own_pixels
from ._thumbnail import Thumbnail, thumbnail_size

Floats = np.ndarray[Any, Any]
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_MOST_SHRINKING = 32
"""Up to this factor no pixel needs the thumbnail."""


class CornerPinParams(Params):
    corners: list[Vertex] = Field(min_length=4, max_length=4)
    """Where the picture's top left, top right, bottom right and bottom left corners go, each as [x, y]."""


class CornerPin(PixelEffect[CornerPinParams], type="corner_pin"):
    """Put a picture's corners at four points, in perspective.

    The result is a transparent frame of the node's `size`. Corners that cross, bend inwards or lie in a line are an
    error. If the corners are animated or follow a link, such a frame is empty instead.

    Example:
        nodes:
          card:   {type: test_pattern}
          screen: {type: corner_pin, input: card, corners: [[20%, 25%], [85%, 5%], [90%, 95%], [15%, 75%]]}
    """

    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        size_in_own_pixels(ctx)
        if not ctx.varies("corners") and not _is_convex(np.array(self.params.corners)):
            raise ctx.error(
                "the corners cross, bend inwards or lie in a line, so no view of a flat picture has them",
                "corners",
                fix="List them in order round the picture: top left, top right, bottom right, bottom left.",
            )
        source = ctx.inputs[0]
        format = source.format if source.colorspace == "data" else source.format.with_channels(4)
        return tagged(moved(ctx, ctx.output(format=format), None), alpha=True)

    def build(self, ctx: NodeContext) -> None:
        from crossframe.media import Fit

        source = ctx.inputs[0]
        self._thumbnail = Thumbnail(self, Fit(source.size, min(thumbnail_size(source.size), source.size, key=max)))
        code = [define(NEAREST=int(source.exact)), Code.read(AREA), *self.code(ctx)]
        self.add_pass(code, {"source": source, "thumbnail": self._thumbnail.image}, ctx.outputs[0])

    def takes_slot(self, index: int) -> bool:
        return self._thumbnail.takes_slot() and super().takes_slot(index)

    def uniforms(self) -> dict[str, Any]:
        corners, own = np.array(self.params.corners), _SQUARE * self.ctx.inputs[0].size
        self._needs_thumbnail = False
        if not _is_convex(corners):
            return {"is_shown": False}
        forward = _from_square(corners) / (*own[2], 1)
        back = np.linalg.inv(forward)
        for corner in own:
            steps = (back[:2, :2] - np.outer(corner, back[2, :2])) * (forward[2] @ (*corner, 1))
            self._needs_thumbnail |= bool(np.linalg.norm(steps) > _MOST_SHRINKING)
        return {"is_shown": True, "back": back.T, "depth": forward[2], "has_thumbnail": self._needs_thumbnail}

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        if self._needs_thumbnail:
            self._thumbnail.update(inputs[0])
        super().run(frame, [inputs[0], self._thumbnail.texture], output)


def _is_convex(corners: Floats) -> bool:
    """Whether the edges turn the same way at each corner, by more than rounding. Either way will do."""
    edges = np.roll(corners, -1, axis=0) - corners
    turns = np.linalg.det(np.stack([edges, np.roll(edges, -1, axis=0)], axis=1))
    return bool((turns * np.sign(turns[0]) > 1e-6 * max(np.abs(turns).max(), 1)).all())


def _from_square(corners: Floats) -> Floats:
    """The perspective matrix that takes the unit square to these corners."""
    origin, right, far, down = np.c_[corners, np.ones(4)]
    across, below, _ = np.linalg.solve(np.transpose([right, down, -far]), origin)
    return np.transpose([across * right - origin, below * down - origin, origin])

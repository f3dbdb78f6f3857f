"""The pictures that go into the HTML report: raw values, so that the page can show any pixel exactly."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

import numpy as np

from ..media.pixels import Pixels
from . import metrics
from .comparison import comparable, is_linear, kept_pixels
from .limits import ArrayLimits, Limits
from .pictures import Picture
from .results import FrameResult
from .values import Sample, Values

FRAMES_SHOWN = 4


class Gallery:
    """Keeps the first frame of a test that it is offered and the worst few, so that a long video fits in memory."""

    def __init__(self, limits: Limits | ArrayLimits, enabled: bool) -> None:
        self._limits = limits
        self._enabled = enabled
        self._kept: list[tuple[FrameResult, Picture | None, Picture | None]] = []

    def offer(self, frame: FrameResult, actual: Sample, expected: Sample | None) -> None:
        if self._enabled and isinstance(actual, Picture):
            rest = [*self._kept, (frame, actual, None if isinstance(expected, Values) else expected)]
            first = rest.pop(0)
            rest.sort(key=lambda kept: -kept[0].measures.get("outliers", np.inf))
            self._kept = [first, *rest[: FRAMES_SHOWN - 1]]

    def attach(self) -> None:
        """Put the kept pictures into their frames' results."""
        for frame, actual, expected in self._kept:
            assert isinstance(self._limits, Limits)
            sides = {"actual": actual, "expected": expected}
            data: dict[str, Any] = {
                side: _pack(picture.array) | {"linear": is_linear(actual or picture)}
                for side, picture in sides.items()
                if picture
            }
            if actual and expected and actual.image.size == expected.image.size:
                keep = kept_pixels(self._limits, actual.array.shape[:2])
                got, want, broken = comparable(actual, expected, keep)
                flip = np.maximum(metrics.flip_map(got, want, is_linear(actual)), broken)
                data["flip"] = _pack(np.rint(flip.clip(0, 1) * 255).astype(np.uint8))
                data["keep"] = _pack(keep.view(np.uint8))
                data["tolerance"] = self._limits.settled(labels=actual.image.exact).tolerance
            if frame.worst:
                data["worst"] = [frame.worst.x, frame.worst.y]
            frame.pictures = json.dumps(data)
        self._kept.clear()


def _pack(array: Pixels) -> dict[str, Any]:
    """Each byte is stored as its difference from the pixel before, which deflates about as well as a PNG."""
    height, width, channels = np.atleast_3d(array).shape
    array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else array.dtype)
    pixels = array.view(np.uint8).reshape(height * width, -1)
    steps = np.diff(pixels, axis=0, prepend=np.uint8(0))
    data = base64.b64encode(zlib.compress(steps.tobytes(), 3)).decode()
    return {"width": width, "height": height, "channels": channels, "type": array.dtype.name, "data": data}

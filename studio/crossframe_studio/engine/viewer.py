"""`Viewer`: sends what is on show, as pictures that suit the link, as exact values, and as tables."""

from __future__ import annotations

import io
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import PIL.Image

from crossframe.arrays import to_numpy
from crossframe.gl import Texture

from .display import Display, Look, read_pixels, within
from .results import Results

_STEPS = ((1, 88), (1, 65), (0.7, 60), (0.5, 55), (0.35, 50), (0.25, 45), (0.15, 40))
"""The scale and the JPEG quality of a moving picture, from the best."""
_REST = 0.2
"""Seconds without a new picture, after which the last is sent again without loss."""
_SHARP_SHARE = 8
"""How many moving pictures' bytes that may take."""
_LARGEST = 8192
_MOST_PIXELS = (40, 30)
TABLE = (100, 24)


class Viewer:
    def __init__(self, display: Display, results: Results, send: Callable[..., None]) -> None:
        self.look, self.room = Look(), (1280, 720)
        self.budget = 100_000
        """The bytes of one moving picture."""
        self.area: tuple[int, int, int, int] | None = None
        """Whose exact values are wanted: left, top, width and height."""
        self.corner = (0, 0)
        """The table's first row and column."""
        self._display, self._results, self._send = display, results, send
        self._step = self._serial = 0
        self._frame: Mapping[str, Any] = {}
        self._sharpen_at = math.inf
        self._lock, self._thread = threading.Lock(), ThreadPoolExecutor(1)

    def show(self, frame: Mapping[str, Any] | None = None) -> None:
        """Send a new frame, or the last one again."""
        self._frame = frame or self._frame
        with self._lock:
            self._serial += 1
        for view in (1, 0):
            link, value = self._results.kept.get((view, False), (None, None))
            if isinstance(value, Texture):
                picture, facts = self._picture(view, self.room)
                data, self._step = _fitting(picture, self.budget, self._step)
                self._send(f"view:{view}", facts, data)
            elif link:
                self._send(f"view:{view}", {**self._frame, "link": link, "table": _table(value, *self.corner)})
            else:
                self._send(f"view:{view}", None)
        self._sharpen_at = time.monotonic() + _REST
        if self.area:
            self.send_pixels()

    def _textures(self) -> dict[int, Texture]:
        kept = self._results.kept.items()
        return {view: it for (view, is_converted), (_, it) in kept if isinstance(it, Texture) and not is_converted}

    def _source(self, view: int) -> Texture:
        kept = self._results.kept
        return kept[view, (view, True) in kept and not self.look.is_one_channel][1]

    def _picture(self, view: int, room: tuple[int, int]) -> tuple[PIL.Image.Image, dict[str, Any]]:
        link, own = self._results.kept[view, False]
        image = own.image
        picture, levels = self._display.show(self._source(view), within(image, *room), self.look)
        facts = {"link": link, "type": str(image), "size": image.size, "fullScale": image.format.full_scale}
        return picture, {**self._frame, **facts, "range": levels, "aspect": image.tags.get("pixel_aspect", 1)}

    def extremes(self) -> tuple[float, float] | None:
        return self._display.levels.extremes(self._source(0)) if 0 in self._textures() else None

    def sharpen(self) -> None:
        """Encoding without loss takes long, so another thread does it."""
        if time.monotonic() >= self._sharpen_at:
            self._sharpen_at = math.inf
            for view in self._textures():
                self._thread.submit(self._send_sharp, view, *self._picture(view, (_LARGEST, _LARGEST)), self._serial)

    def _send_sharp(self, view: int, picture: PIL.Image.Image, facts: dict[str, Any], serial: int) -> None:
        if serial != self._serial:
            return
        picture.save(file := io.BytesIO(), "PNG", compress_level=1)
        fits = file.tell() <= _SHARP_SHARE * self.budget
        data = file.getvalue() if fits else _fitting(picture, _SHARP_SHARE * self.budget, 0)[0]
        with self._lock:
            if serial == self._serial:
                self._send(f"view:{view}", {**facts, "lossless": fits and picture.size == tuple(facts["size"])}, data)

    def send_pixels(self) -> None:
        """A wipe's second picture is stretched over the first, so only one of the same size has the same pixels."""
        textures = self._textures()
        if not (self.area and 0 in textures):
            return self._send("pixels", None)
        size = textures[0].image.size
        left, top = (min(max(at, 0), side - 1) for at, side in zip(self.area[:2], size, strict=True))
        width = max(min(self.area[2], _MOST_PIXELS[0], size[0] - left), 1)
        height = max(min(self.area[3], _MOST_PIXELS[1], size[1] - top), 1)
        views = [
            read_pixels(it, left, top, width, height).astype(str).tolist() if it.image.size == size else None
            for _, it in sorted(textures.items())
        ]
        self._send("pixels", {"left": left, "top": top, "views": views})


def _fitting(picture: PIL.Image.Image, budget: int, step: int) -> tuple[bytes, int]:
    """A JPEG within the budget, starting at this step, and the step for the next one."""
    while True:
        scale, quality = _STEPS[step]
        size = (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
        picture.resize(size, PIL.Image.Resampling.BOX).save(file := io.BytesIO(), "JPEG", quality=quality)
        if file.tell() <= budget or step == len(_STEPS) - 1:
            return file.getvalue(), max(step - (2.5 * file.tell() < budget), 0)
        step += 1


def _table(array: Any, row: int, column: int) -> dict[str, Any]:
    """A window on an array. All its axes but the first run along the columns."""
    flat = array.reshape(len(array) if array.ndim else 1, math.prod(array.shape[1:]))
    row, column = (at if at < count else 0 for at, count in zip((row, column), flat.shape, strict=True))
    cells = to_numpy(flat[row : row + TABLE[0], column : column + TABLE[1]])
    numbers = range(column, column + cells.shape[1])
    return {
        "shape": array.shape,
        "dtype": "text" if array.dtype.kind == "U" else array.dtype.name,
        "row": row,
        "column": column,
        "columns": [", ".join(map(str, np.unravel_index(at, array.shape[1:]))) for at in numbers],
        "cells": [list(map(str, line)) for line in cells],
    }

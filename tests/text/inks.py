"""Finding fonts, and measuring what was drawn."""

import functools
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest

from support import render

CAPITAL = 1462 / 2048
"""The height of Droid Sans's capitals, in font sizes."""


@functools.cache
def _font_files():
    built_in = map(Path, oiio.get_string_attribute("font_file_list").split(";"))
    return {file.stem: file for file in [*Path("/usr/share/fonts").rglob("*.ttf"), *built_in]}


def font_file(name):
    if name not in _font_files():
        pytest.skip(f"the font {name}.ttf is not installed")
    return _font_files()[name]


def drawn(text, size="200x100", **keys):
    """Text on a transparent frame."""
    return render({"out": {"type": "text", "text": text, "font_size": 20, **keys}}, "out", size=size)[0]


def bounds(picture):
    """Left, top, right and bottom of what is at least half covered, in a frame or a mask of booleans."""
    ys, xs = (picture if picture.ndim == 2 else picture[..., 3] >= 128).nonzero()
    return np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])


def lines(picture):
    """The bounds of each band of rows with ink, from the top."""
    ink = picture if picture.ndim == 2 else picture[..., 3] >= 128
    edges = np.diff(ink.any(axis=1), prepend=False, append=False).nonzero()[0].reshape(-1, 2)
    return [bounds(ink[top:bottom]) + np.array([0, top, 0, top]) for top, bottom in edges]


def coloured(picture, colour):
    return (np.abs(picture.astype(int) - colour) <= 40).all(axis=-1)

"""The CUDA kernels beside the nodes, compiled for one pair of formats when they are first used."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np

from crossframe import Image

from .._values import has_alpha

OPTIONS = ("--std=c++17", "--fmad=false")
"""A product is rounded before it is added, as in NumPy, unless the code calls `fmaf`."""
_THREADS = 256
_PIXELS_A_THREAD = 4


class Kernels:
    """Kernels that read frames like `source` and write frames like `target`. See `pixels.cuh`."""

    def __init__(self, source: Image, target: Image) -> None:
        self.size = np.int32(source.width), np.int32(source.height)
        self.pixels = np.int32(source.width * source.height)
        self._formats = {
            "CHANNELS": source.format.channels,
            "HAS_ALPHA": has_alpha(source),
            "FLOATS": source.format.is_float,
            "SOURCE_TYPE": source.dtype.name,
            "SOURCE_PREMULTIPLIED": source.premultiplied,
            "TARGET_CHANNELS": target.format.channels,
            "TARGET_TYPE": target.dtype.name,
            "TARGET_PREMULTIPLIED": target.premultiplied,
        }
        self._loaded: dict[tuple[object, ...], Any] = {}

    def get(self, file: str, name: str, **macros: int | str) -> Any:
        """A kernel, to be called with a grid, a block and a tuple of arguments."""
        key = (file, name, *macros.values())
        if key not in self._loaded:
            self._loaded[key] = _load(self.code(file, **macros), name)
        return self._loaded[key]

    def code(self, file: str, **macros: int | str) -> str:
        defined = self._formats | macros
        head = "".join(f"#define {name} {int(it) if isinstance(it, bool) else it}\n" for name, it in defined.items())
        return head + _text(file)

    def tiles(self, width: int, height: int) -> tuple[int, int]:
        """The grid that covers the frame with tiles of this size."""
        return -(-int(self.size[0]) // width), -(-int(self.size[1]) // height)

    def each_pixel(self, threads: int = _THREADS, most_blocks: int = 1 << 30) -> tuple[tuple[int], tuple[int]]:
        """The grid and the block for a kernel that calls `for_each_pixel`."""
        return (min(-(-int(self.pixels) // (_PIXELS_A_THREAD * threads)), most_blocks),), (threads,)


@functools.cache
def _text(file: str) -> str:
    """With its includes put in, since CuPy's cache on disk would not notice a change to one."""
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _text(match[1]), text, flags=re.MULTILINE)


@functools.cache
def _load(code: str, name: str) -> Any:
    import cupy

    return cupy.RawKernel(code, name, OPTIONS)

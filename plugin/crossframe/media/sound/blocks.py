"""A file's sound on a fixed grid of blocks, so that its samples are the same wherever reading begins.

Decoders make noise of their own, resamplers have a phase, and Matroska rounds its time stamps: all depend on where
decoding starts. So each block is always decoded from its own start, and fades in from the end of the one before.
"""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .decoder import Decoder
from .layouts import SoundFormat
from .stream import Recent, Samples, blend, pieces

_SECONDS = 10
_SEAM = 0.01
_MOST_KEPT = 3


class Blocks:
    """Samples are counted from the file's time stamp 0."""

    def __init__(self, path: Path, format: SoundFormat) -> None:
        self._size, self._seam = _SECONDS * format.rate, max(round(_SEAM * format.rate), 1)
        self._path, self._format = path, format
        self._spares: list[Any] = []
        self._blocks = Recent(self._block, _MOST_KEPT)

    def _block(self, number: int) -> _Block:
        decoder = Decoder(self._path, Fraction(0), self._format.rate, self._format.layout, spares=self._spares)
        return _Block(decoder, self._format, number * self._size, self._size + self._seam)

    def fill(self, target: Samples, first: int) -> None:
        size, seam = self._size, self._seam
        for number, skip, piece in pieces(target, first, size):
            end = skip + len(piece)
            piece[...] = self._blocks.get(number).until(end)[skip:]
            if number > 0 and skip < seam:
                before = self._blocks.get(number - 1).until(size + seam)[size:]
                piece[: seam - skip] = blend(before, self._blocks.get(number).until(seam))[skip:end]

    def close(self) -> None:
        self._blocks.close()
        while self._spares:
            self._spares.pop().close()


class _Block:
    """Decoded half a second at a time, as far as is asked for.

    Decoding begins a step early, since an MP3 frame at a low bit rate draws on that many earlier ones.
    """

    def __init__(self, decoder: Decoder, format: SoundFormat, first: int, count: int) -> None:
        self._decoder = decoder
        self._samples = np.empty((count, format.channels), np.float32)
        self._first, self._step, self._done = first, format.rate // 2 + 1, 0

    def until(self, end: int) -> Samples:
        if not self._done:
            self._decoder.fill(self._samples[:0], self._first - self._step)
        while self._done < end:
            piece = self._samples[self._done : self._done + self._step]
            piece[...] = 0
            self._decoder.fill(piece, self._first + self._done)
            if not np.isfinite(piece).all():
                np.nan_to_num(piece, copy=False, posinf=0, neginf=0)
            self._done += len(piece)
        if self._done == len(self._samples):
            self.close()
        return self._samples[:end]

    def close(self) -> None:
        self._decoder.close()

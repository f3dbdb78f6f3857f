"""`Backwards`: a video's frames in falling order. Each GOP is decoded forwards once, while the one after it is read."""

from __future__ import annotations

import bisect
import itertools
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .dealer import Decodes, close_decoders

_MARGIN = 16
"""How many frames stay after their turn: a blend, a replay or a deinterlacer looks at them again."""


class _Stretch:
    def __init__(self, indices: range, decoder: Decodes, thread: ThreadPoolExecutor) -> None:
        self.is_wanted, self.seconds = True, 0.0
        self.frames: Future[list[Any]] = thread.submit(self._decode, indices, decoder)

    def _decode(self, indices: range, decoder: Decodes) -> list[Any]:
        start = time.perf_counter()
        frames = list(itertools.takewhile(lambda _: self.is_wanted, decoder.frames(indices)))
        self.seconds = time.perf_counter() - start
        return frames


class Backwards:
    """As a `Dealer`, but it holds whole stretches: one for each decoder, and the one that is read.

    Frames may also rise for a while, as under a curve that turns.
    """

    def __init__(self, decoders: Sequence[Decodes], starts: Sequence[int], count: int, longest: int, expected: range):
        """A stretch begins at each of `starts`. A GOP of more than `longest` frames is decoded in several goes."""
        self._threads = {decoder: ThreadPoolExecutor(1, "crossframe-decode") for decoder in decoders}
        gops = itertools.pairwise(sorted({*starts, min(expected.stop, count), count}))
        self._edges = sorted({0, *(edge for start, stop in gops for edge in (start, *range(stop, start, -longest)))})
        self._expected, self.busy = expected, 0.0
        self._stretches: dict[int, _Stretch] = {}
        self._asked: deque[int] = deque(maxlen=2 * _MARGIN)

    def _indices(self, number: int) -> range:
        return range(*self._edges[number : number + 2]) if 0 <= number < len(self._edges) - 1 else range(0)

    def frame(self, index: int) -> Any:
        self._asked.append(index)
        number, way = bisect.bisect_right(self._edges, index) - 1, 1 if index > self._asked[0] + _MARGIN else -1
        coming = [number + way * step for step in range(len(self._threads) + 1)]
        for other in [other for other in self._stretches if other not in coming]:
            if not self._edges[other] - _MARGIN <= index < self._edges[other + 1] + _MARGIN:
                self._drop(other)
        place, own = index - self._edges[number], self._stretches.get(number)
        if own and own.frames.done() and place >= len(own.frames.result()):
            self._drop(number)
        for each in (each for each in coming if each not in self._stretches):
            indices = self._indices(each)
            if each == number or (indices and indices[0] < self._expected.stop and indices[-1] >= self._expected.start):
                self._stretches[each] = _Stretch(indices, *list(self._threads.items())[each % len(self._threads)])
        frames = self._stretches[number].frames.result()
        if way < 0:
            del frames[place + 2 * _MARGIN :]
        return frames[place]

    def _drop(self, number: int) -> None:
        stretch = self._stretches.pop(number)
        stretch.is_wanted = False
        stretch.frames.cancel()
        self.busy += stretch.seconds / len(self._threads)

    def close(self) -> None:
        for number in list(self._stretches):
            self._drop(number)
        close_decoders(self._threads)

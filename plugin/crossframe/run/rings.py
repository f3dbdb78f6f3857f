"""Rings: where each frame of a run finds one link's picture or array."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..arrays import Array, namespace
from ..errors import NodeError
from ..gl import BufferRange
from ..links import ArrayType
from ..plan.graph import Port


class Ring(Protocol):
    """Textures, slots, buffer ranges or arrays. Frame number `n` of a run uses item `n % len(ring)`."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Any: ...


class Rows:
    """How many rows one ragged output has in each of `count` frames in flight. The host always knows."""

    def __init__(self, port: Port, count: int) -> None:
        assert isinstance(port.type, ArrayType)
        self._type, self._name, self._counts = port.type, port.name, [0] * count

    def __getitem__(self, number: int) -> int:
        return self._counts[number % len(self._counts)]

    def keep(self, number: int, rows: int | None, output: Any) -> None:
        """Take the count that a node has set, and clear the other rows, so that no reader finds an earlier frame's."""
        if rows is None:
            raise NodeError(f"'{self._name}' is ragged, but got no count of rows", fix="Call `frame.set_rows`.")
        self._type.check_rows(rows, self._name)
        self._counts[number % len(self._counts)] = rows
        if rows < self._type.shape[0]:
            if isinstance(output, BufferRange):
                output.clear(rows)
            else:
                output[rows:].fill("" if self._type.is_text else 0)


class Trimmed:
    """A ragged link as its readers see it. Its length is such that a frame's number is its own index."""

    def __init__(self, ring: Ring, rows: Rows) -> None:
        self._ring, self._rows = ring, rows

    def __len__(self) -> int:
        return sys.maxsize

    def __getitem__(self, number: int) -> Any:
        item, rows = self._ring[number % len(self._ring)], self._rows[number]
        return item.with_rows(rows) if isinstance(item, BufferRange) else item[:rows]


class OtherClock:
    """A link from a node on another clock, as its reader sees it. A frame's number is its own index.

    `flights` has the reader's frames by number. `pick` says which of the frames that one reads is wanted. With a list
    the item is a list, and with None it is a list of them all.
    """

    def __init__(self, flights: Sequence[Any], clock: int, link: object, pick: int | Sequence[int] | None) -> None:
        self._flights, self._clock, self._link, self._pick = flights, clock, link, pick

    def __len__(self) -> int:
        return sys.maxsize

    def __getitem__(self, number: int) -> Any:
        frames, pick = self._flights[number % len(self._flights)].reads[self._clock], self._pick
        ring = frames[0].clock.storage.served[self._link]
        if isinstance(pick, int):
            return ring[frames[pick].number % len(ring)]
        return [ring[frame.number % len(ring)] for frame in (frames if pick is None else (frames[at] for at in pick))]


def side_by_side(arrays: Sequence[Array]) -> Array | None:
    """Arrays of one shape as one stack, with no copy, or None unless each begins where the one before it ends."""
    first, xp = arrays[0], namespace(arrays[0])
    starts = [array.ctypes.data for array in arrays] if xp is np else [array.data.ptr for array in arrays]
    if starts != list(range(starts[0], starts[0] + len(arrays) * first.nbytes, first.nbytes)):
        return None
    shape = (len(arrays), *first.shape)
    if xp is np:
        return np.lib.stride_tricks.as_strided(first, shape, (first.nbytes, *first.strides))
    return xp.ndarray(shape, first.dtype, first.data)


def stacked(arrays: Sequence[Array]) -> Array:
    stack = side_by_side(arrays)
    return namespace(arrays[0]).stack(arrays) if stack is None else stack

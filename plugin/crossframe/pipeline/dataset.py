"""`Dataset`: a pipeline's frames by index, for training."""

from __future__ import annotations

import operator
import os
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ..errors import CrossframeError, UsageError
from ..interop.machine import Machine
from ..spec.document import Document
from ..spec.nodes import input_nodes
from .collation import offer_to_torch
from .processor import Processor


class _Pipeline(Protocol):
    document: Document
    machine: Machine

    def _processor(self, links: Sequence[str | None]) -> Processor: ...


class Dataset:
    """A pipeline's frames by index, for a training loop. `Pipeline.dataset` makes it, and it closes with that pipeline.

    Each frame is what a full render gives. A pickled copy opens the pipeline again when it is first indexed, so each
    worker of a `DataLoader` has its own.
    """

    def __init__(self, pipeline: _Pipeline, reopen: Callable[[], _Pipeline], links: Sequence[str | None]) -> None:
        for name in input_nodes(pipeline.document):
            fix = "Use `pipeline.processor`, or make it a `read` node."
            raise UsageError("a dataset cannot give an `input` node its frames", fix=fix, node=name)
        self._pipeline: _Pipeline | None = pipeline
        self._reopen, self._links, self._process = reopen, links, os.getpid()
        self._cursor: _Cursor | None = _Cursor(pipeline._processor(links))
        self._length = self._cursor.length

    def __len__(self) -> int:
        """The number of frames in the pipeline."""
        return self._length

    def __getitem__(self, key: Any) -> Any:
        """The `RenderedFrame` at an index. For a slice or a list of indices, a list of frames in that order."""
        if type(key) is int and self._cursor and self._cursor.has_ready(key):
            return self._cursor.take_ready()
        if isinstance(key, slice):
            return self._frames(range(self._length)[key])
        if isinstance(key, list | tuple | range) or getattr(key, "ndim", 0) > 0:
            return self._frames([self._index(each) for each in key])
        return self._frames([self._index(key)])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """torch asks for a batch this way."""
        return self[list(indices)]

    def _index(self, key: Any) -> int:
        try:
            index = operator.index(key)
        except TypeError:
            raise TypeError(f"a dataset takes an index, a slice or a list of indices, not {key!r:.60}") from None
        if not -self._length <= index < self._length:
            raise IndexError(f"there is no frame {index}: the dataset has {self._length}, from 0")
        return index % self._length

    def _frames(self, indices: Sequence[int]) -> list[Any]:
        offer_to_torch()
        if self._pipeline is None:
            self._pipeline, self._process = self._reopen(), os.getpid()
        if self._process != os.getpid():
            fix = 'Spawn the workers: DataLoader(data, num_workers=4, multiprocessing_context="spawn").'
            raise UsageError("this process was forked, and the drivers do not survive that", fix=fix)
        self._pipeline.machine.owner.check()
        found = self._render(self._pipeline, sorted(set(indices))) if indices else {}
        return [found[index] for index in indices]

    def _render(self, pipeline: _Pipeline, indices: Sequence[int]) -> dict[int, Any]:
        cursor = self._cursor = self._cursor or _Cursor(pipeline._processor(self._links))
        try:
            return cursor.take(indices)
        except BaseException as error:
            self._cursor = None  # its stateful nodes may have missed a frame
            cursor.close()
            if not (cursor.reads_ahead and isinstance(error, CrossframeError)):
                raise
        return self._render(pipeline, indices)  # what failed may be a frame that nobody has asked for

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pipeline": None, "_cursor": None}


class _Cursor:
    """Renders only the frames that are asked for, until they come in sequence: then whole windows, ahead of need."""

    def __init__(self, processor: Processor) -> None:
        self._processor, self._editable, self.close = processor, processor._editable, processor.close
        weakref.finalize(self, setattr, self._editable.run, "abandoned", True)  # its pipeline then closes it
        self._owner = self._editable.run.machine.owner
        self.reads_ahead = False
        self._ready: deque[Any] = deque()
        self._next: int | None = None
        try:
            plan = self._editable.start().plan
            for node in (node for node in plan.whole if node.traits.stream):
                if node.name in plan.graph or plan.frames is None:
                    fix = "Go through it with `pipeline.frames`, or write it to a file first."
                    raise UsageError("a stream cannot be read by index", fix=fix, node=node.name)
        except BaseException:
            self.close()
            raise
        self.length, self._in_flight = len(plan.frames or ()), plan.window * plan.ages

    def has_ready(self, index: int) -> bool:
        """Whether this frame is the next, and finished. Going through in sequence, nearly all are."""
        return index == self._next and bool(self._ready) and self._owner.is_mine()

    def take_ready(self) -> Any:
        self._next = (self._next or 0) + 1
        return self._ready.popleft()

    def take(self, indices: Sequence[int]) -> dict[int, Any]:
        """`indices` rise."""
        if not self._is_next(indices):
            self._choose(indices, ahead=False)
        elif not self.reads_ahead:
            self._choose(range(indices[0], self.length), ahead=True)
        self._next = indices[-1] + 1
        return {index: self._wait_for(index) for index in indices}

    def _is_next(self, indices: Sequence[int]) -> bool:
        """Whether they follow the last ones, and skip no more frames than may be under way in any case."""
        if self._next is None or indices[0] < self._next:
            return False
        skipped = indices[-1] + 1 - self._next - len(indices)
        return skipped <= self._in_flight * self.reads_ahead

    def _choose(self, indices: Sequence[int], *, ahead: bool) -> None:
        self._editable.flush()
        self._editable.choose(indices)
        self._processor.receive()
        self._ready.clear()
        self.reads_ahead = ahead

    def _wait_for(self, index: int) -> Any:
        while True:
            while not self._ready:
                self._turn()
            item = self._ready.popleft()
            if (item[0] if type(item) is tuple else item).index == index:
                return item

    def _turn(self) -> None:
        run = self._editable.run
        if run.done:
            raise UsageError(f"a source ended before the {self.length} frames that it had promised")
        self._editable.turn()
        self._ready.extend(self._processor.receive())
        if self._ready and run.machine.cuda:
            run.machine.cuda.stream.synchronize()

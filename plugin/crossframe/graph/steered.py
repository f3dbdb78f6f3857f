"""`SteeredRun`: a run whose caller chooses each frame as it goes, in place of the plan's schedule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any

from ..arrays import Array
from .graph import Vertex
from .host import HostSource, outcome
from .node import EndOfStream
from .plan import Plan
from .run import Run
from .steps import Tick
from .time import Frame


class _SteeredSource(HostSource):
    """Keeps frame `i` in slot `i % depth`, so that asking for it again reads nothing.

    It reads ahead only while frames are asked for in order: a decoder that has gone too far has to seek.
    """

    def __init__(self, plan: Plan, vertex: Vertex) -> None:
        super().__init__(plan, vertex)
        self._length = None if plan.timeline.open_ended else plan.timeline.frames
        self._held: dict[int, tuple[int, Future[dict[str, Any]]]] = {}
        self._last = -1

    def advance(self, frame: Frame) -> None:
        wanted = self._request(frame.index)
        if frame.index == self._last + 1:
            for index in range(frame.index + 1, frame.index + 1 + self._node.threads):
                if self._length is None or index < self._length:
                    self._request(index)
        self._last = frame.index
        frame.meta.update(outcome(wanted))

    def _request(self, index: int) -> Future[dict[str, Any]]:
        slot = index % self._depth
        held, reading = self._held.get(slot, (None, None))
        if reading is None or held != index:
            if reading and not reading.cancel():
                wait([reading])
            reading = self._pool.submit(self._read, Tick(index, index, {}, False))
            self._held[slot] = index, reading
        return reading

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._count = frame.index
        super().process(frame, inputs, outputs)

    def _read_ahead(self) -> None:
        """`advance` has seen to that."""


class SteeredRun(Run):
    """For a plan in lockstep. The caller answers for giving stateful nodes and streams their frames in order."""

    _host_source = _SteeredSource

    def __init__(self, plan: Plan) -> None:
        assert plan.lockstep
        super().__init__(plan)
        self._count = 0

    def render(self, index: int, meta: Mapping[str, Any], *, warmup: bool = False) -> None:
        """Take one frame through every stage, inside `current()`. Raises `EndOfStream` if a stream has no more."""
        self._ticks = (tick for tick in [Tick(self._count, index, dict(meta), warmup)])
        self._count += 1
        self.turn()
        if self.done:
            raise EndOfStream

"""Host nodes. Sources run ahead of the stages and sinks behind them, in threads, through rings of pinned memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..arrays import Array, to_numpy
from ..cuda.staging import StagingRing
from ..formats import Image
from ..interop.channel import as_frame
from .graph import Vertex
from .node import EndOfStream
from .plan import Plan
from .steps import Tick, frame_maker
from .time import Frame
from .window import host_slots


def outcome(future: Future[Any]) -> Any:
    """Wait in short spells: a Ctrl-C that one of the drivers' threads receives does not wake this one."""
    while not future.done():
        wait([future], 0.25)
    return future.result()


class _Threaded:
    def __init__(self, plan: Plan, vertex: Vertex, images: Sequence[Image]) -> None:
        device, self._node = plan.machine.cuda, vertex.node
        self._depth = host_slots(vertex, plan.window)
        self._frame_of = frame_maker(plan, vertex)
        self._pending: deque[Future[Any]] = deque()
        self._count = 0
        self._xp = plan.machine.xp
        wire = self._node.wire
        with ExitStack() as undo:
            self._rings = []
            for image in images:
                self._rings.append(StagingRing(device, wire.nbytes if wire else image.nbytes, self._depth))
                undo.callback(self._rings[-1].close)
            pairs = list(zip(self._rings, images, strict=True))
            self._host = [
                [ring.host[slot] if wire else as_frame(ring.host[slot], image) for ring, image in pairs]
                for slot in range(self._depth)
            ]
            self._arrays = [
                [ring.arrays[slot] if wire else as_frame(ring.arrays[slot], image) for ring, image in pairs]
                for slot in range(self._depth)
            ]
            self._pool = ThreadPoolExecutor(
                self._node.threads, f"crossframe-{vertex.name}", device.bind if device else None
            )
            undo.callback(self._pool.shutdown, cancel_futures=True)
            self._undo = undo.pop_all()

    def _move(self, source: Array, target: Array) -> None:
        if self._node.wire:
            self._node.wire.convert(source, target)
        else:
            self._xp.copyto(target, source)

    def close(self) -> None:
        self._undo.close()
        self._arrays.clear()


class HostSource(_Threaded):
    def __init__(self, plan: Plan, vertex: Vertex) -> None:
        super().__init__(plan, vertex, vertex.ctx.outputs)
        self._schedule = enumerate(plan.schedule())
        self._started = self._ended = False
        if self._node.source and self._node.source.interrupt:
            self._undo.callback(self._node.source.interrupt)

    def advance(self, frame: Frame) -> None:
        """Wait until the thread has read this frame. Raises `EndOfStream` if there is none."""
        if not self._started:
            self._started = True
            for _ in range(self._depth):
                self._read_ahead()
        frame.meta.update(outcome(self._pending.popleft()))

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        slot = self._count % self._depth
        self._count += 1
        for ring, source, target in zip(self._rings, self._arrays[slot], outputs, strict=True):
            ring.begin(slot)
            self._move(source, target)
            ring.end(slot)
        self._read_ahead()

    def _read_ahead(self) -> None:
        if following := next(self._schedule, None):
            number, (index, warmup) = following
            self._pending.append(self._pool.submit(self._read, Tick(number, index, {}, warmup)))

    def _read(self, tick: Tick) -> dict[str, Any]:
        slot = tick.number % self._depth
        if self._ended:
            raise EndOfStream
        for ring in self._rings:
            ring.wait(slot)
        try:
            self._node.process(self._frame_of(tick), [], self._host[slot])
        except EndOfStream:
            self._ended = self._node.threads == 1
            raise
        for ring in self._rings:
            ring.upload(slot)
        return tick.meta


class HostSink(_Threaded):
    def __init__(self, plan: Plan, vertex: Vertex) -> None:
        super().__init__(plan, vertex, vertex.ctx.inputs)

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if len(self._pending) == self._depth:
            outcome(self._pending.popleft())
        slot = self._count % self._depth
        self._count += 1
        for ring, source, target in zip(self._rings, inputs, self._arrays[slot], strict=True):
            self._move(source, target)
            ring.download(slot)
        frame.meta = dict(frame.meta)  # later nodes may add to it while the thread reads
        self._pending.append(self._pool.submit(self._write, frame, slot))

    def _write(self, frame: Frame, slot: int) -> None:
        for ring in self._rings:
            ring.wait(slot)
        self._node.process(frame, self._host[slot], [])

    def drain(self) -> None:
        while self._pending:
            outcome(self._pending.popleft())


def through_host(plan: Plan, vertex: Vertex) -> Callable[..., None]:
    """A host node with both inputs and outputs: the stage waits for it."""
    if plan.machine.cuda is None:
        return vertex.node.process
    results = [np.empty(image.shape, image.format.dtype) for image in vertex.ctx.outputs]

    def process(frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        vertex.node.process(frame, [to_numpy(array) for array in inputs], results)
        for result, output in zip(results, outputs, strict=True):
            output.set(result)

    return process

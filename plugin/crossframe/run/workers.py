"""Host nodes. Sources run ahead of the stages and sinks behind them, in threads, through rings of pinned memory."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..arrays import Array, as_array, namespace, to_numpy
from ..cuda.staging import StagingRing
from ..cuda.staging.device_ring import DeviceRing
from ..interop.channel import as_frame
from ..interop.machine import Machine
from ..links import LinkType, is_ragged, is_text
from ..node.node import EndOfStream
from ..node.time import Frame
from ..node.traits import packing_of
from ..plan.schedule import Schedule
from .frames import FrameInFlight, NodeFrame, Viewpoint
from .instance import Instance
from .threads import PATIENCE, Threads, outcome


class _Worker:
    viewpoint: Viewpoint

    def __init__(
        self, machine: Machine, instance: Instance, process: Callable[..., None], images: Sequence[LinkType], depth: int
    ) -> None:
        assert instance.description
        device, traits = machine.cuda, instance.description.traits
        self._process, self.depth, self._traits = process, depth, traits
        self._ragged = [is_ragged(image) for image in images]
        self._packing = packing = packing_of(instance.node)
        with ExitStack() as undo:
            self._rings: list[StagingRing | DeviceRing] = []
            for image in images:
                nbytes = packing.nbytes if packing else image.nbytes
                if device and traits.threads_on_gpu and not is_text(image):
                    self._rings.append(DeviceRing(device, nbytes, depth))
                else:
                    self._rings.append(StagingRing(None if is_text(image) else device, nbytes, depth))
                undo.callback(self._rings[-1].close)
            pairs = list(zip(self._rings, images, strict=True))
            self._host = [
                [ring.host[slot] if packing else as_frame(ring.host[slot], image) for ring, image in pairs]
                for slot in range(depth)
            ]
            self._arrays = [
                [ring.arrays[slot] if packing else as_frame(ring.arrays[slot], image) for ring, image in pairs]
                for slot in range(depth)
            ]
            self._undo = undo.pop_all()
        begin = device.bind if device else None
        self._new_threads = functools.partial(Threads, name=f"crossframe-{instance.spec.name}", begin=begin)
        self._threads = self._new_threads(traits.threads)

    def _move(self, source: Array, target: Array) -> None:
        if self._packing:
            self._packing.convert(source, target)
        else:
            namespace(target).copyto(target, source)

    def _free(self) -> None:
        self._undo.close()
        self._arrays.clear()
        self._host.clear()
        self._rings.clear()

    def retire(self) -> None:
        """Make way for a worker with another depth. The node stays open."""
        self._threads.stop()
        self._free()

    def close(self, close_node: Callable[[], None]) -> None:
        """Stop the threads, then close the node. If the wait is interrupted, the node and the rings stay open."""
        self._threads.stop()
        with ExitStack() as stack:
            stack.callback(close_node)
            self._free()


class _Reading(NamedTuple):
    at: tuple[int, Fraction | None]
    slot: int
    frame: Future[NodeFrame]


class Reader(_Worker):
    """Runs a host source in threads. It reads ahead only while frames come as the schedule has them: a decoder that
    has gone too far must seek. The last frame stays in its slot, so asking for it again reads nothing."""

    schedule: Schedule

    def __init__(
        self, machine: Machine, instance: Instance, process: Callable[..., None], images: Sequence[LinkType], depth: int
    ) -> None:
        super().__init__(machine, instance, process, images, depth)
        self._free_slots = deque(range(depth))
        self._ahead: deque[_Reading] = deque()
        self._entered: deque[_Reading] = deque()
        self._latest: _Reading | None = None
        self._shown: _Reading | None = None
        self._coming: Iterator[tuple[int, bool]] = iter(())
        self._expected: Sequence[tuple[int, bool]] | None = None
        self._ended = False

    def follow(self, schedule: Schedule) -> None:
        self.schedule, self._coming, self._expected = schedule, iter(()), None

    def expect(self, frames: Sequence[tuple[int, bool]], is_new: bool) -> None:
        """In place of `follow`: read these ahead. The caller takes each off the front just before `advance`."""
        if is_new or frames is not self._expected:
            self._expected, ahead = frames, self._ahead
            while ahead and not (frames and ahead[0].at == (frames[0][0], None)):
                self._drop(ahead.popleft())
            right = [reading.at[0] == frame for reading, (frame, _) in zip(ahead, frames, strict=False)]
            while len(ahead) > [*right, False].index(False):
                self._drop(ahead.pop())
        self._read_ahead()

    def drop_unfinished(self) -> None:
        """Free the slots of frames that have entered, and will now never reach `process`."""
        if self._entered:
            self._free_slots.extend({reading.slot for reading in (*self._entered, self._shown) if reading})
            self._entered.clear()
            self._latest = self._shown = None

    def advance(self, flight: FrameInFlight) -> None:
        """Wait until a thread has read this frame. Raises `EndOfStream` if there is none."""
        at, latest = (flight.index, None if self._traits.stream else flight.time), self._latest
        if self._expected is not None:
            if self._ahead and self._ahead[0].at != at:
                self._drop(self._ahead.popleft())
                self._ahead.appendleft(self._start(at, flight.warmup))
            latest = self._latest = self._ahead.popleft() if self._ahead else self._start(at, flight.warmup)
        elif latest is None or latest.at != at:
            while self._ahead and self._ahead[0].at != at:
                self._drop(self._ahead.popleft())
            if len(self._ahead) <= 1:  # the schedule may have changed since, or have been left
                in_order = bool(self._ahead) or latest is None or latest.at[0] + 1 == flight.index
                goes_on = at[1] is None and not self.viewpoint.node.is_constant
                self._coming = iter(self.schedule.after(flight.index) if in_order and goes_on else ())
            latest = self._latest = self._ahead.popleft() if self._ahead else self._start(at, flight.warmup)
            self._read_ahead()
        self._entered.append(latest)
        read = outcome(latest.frame)._flight
        flight.notes.update(read.notes)
        flight.origins.update(read.origins)

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        before, reading = self._shown, self._entered.popleft()
        for ring, source, target in zip(self._rings, self._arrays[reading.slot], outputs, strict=True):
            ring.begin(reading.slot)
            self._move(source, target)
            ring.end(reading.slot)
        frame._rows, self._shown = reading.frame.result()._rows, reading
        if before and before is not reading:
            self._free_slots.append(before.slot)
            self._read_ahead()

    def _read_ahead(self) -> None:
        if self._expected is not None:
            most = int(self._latest is None) if self.viewpoint.node.is_constant else len(self._expected)
            while self._free_slots and len(self._ahead) < min(most, len(self._expected)):
                index, warmup = self._expected[len(self._ahead)]
                self._ahead.append(self._start((index, None), warmup))
        while self._free_slots and (following := next(self._coming, None)):
            self._ahead.append(self._start((following[0], None), following[1]))

    def _start(self, at: tuple[int, Fraction | None], warmup: bool) -> _Reading:
        slot = self._free_slots.popleft()
        return _Reading(at, slot, self._threads.submit(self._read, FrameInFlight(0, at[0], warmup, at[1]), slot))

    def _drop(self, reading: _Reading) -> None:
        if not reading.frame.cancel():
            wait([reading.frame])
        self._free_slots.append(reading.slot)

    def _read(self, flight: FrameInFlight, slot: int) -> NodeFrame:
        if self._ended:
            raise EndOfStream
        for ring in self._rings:
            ring.wait(slot)
        frame = NodeFrame(flight, self.viewpoint)
        try:
            self._process(frame, [], self._host[slot])
        except EndOfStream:
            self._ended = self._traits.threads == 1
            raise
        for ring in self._rings:
            ring.upload(slot)
        if frame.has_meta:
            frame.keep_meta()
        return frame

    def close(self, close_node: Callable[[], None]) -> None:
        if self._traits.source and self._traits.source.interrupt:
            self._traits.source.interrupt()
        super().close(close_node)


class Writer(_Worker):
    """Runs a host sink in threads. A frame is downloaded in the node's stage, and written after the last stage.

    Only then is the frame's meta whole.
    """

    def __init__(
        self, machine: Machine, instance: Instance, process: Callable[..., None], images: Sequence[LinkType], depth: int
    ) -> None:
        super().__init__(machine, instance, process, images, depth)
        assert instance.description
        self._may_stall = any(output.is_pipe for output in instance.description.files_written)
        self._downloaded: deque[tuple[int, list[Array]]] = deque()
        """Slots, each with its arrays in host memory."""
        self._pending: deque[Future[None]] = deque()
        self._count = 0

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if len(self._pending) + len(self._downloaded) == self.depth:
            outcome(self._pending.popleft())
        slot = self._count % self.depth
        self._count += 1
        targets, on_host = (self._trimmed(arrays[slot], inputs) for arrays in (self._arrays, self._host))
        for ring, source, target in zip(self._rings, inputs, targets, strict=True):
            self._move(source, target)
            ring.download(slot)
        self._downloaded.append((slot, on_host))

    def _trimmed(self, arrays: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        triples = zip(arrays, inputs, self._ragged, strict=True)
        return [array[: len(source)] if ragged else array for array, source, ragged in triples]

    def write(self, flight: FrameInFlight) -> None:
        frame = NodeFrame(flight, self.viewpoint)
        self._pending.append(self._threads.submit(self._write, frame, *self._downloaded.popleft()))

    def _write(self, frame: NodeFrame, slot: int, arrays: list[Array]) -> None:
        for ring in self._rings:
            ring.wait(slot)
        self._process(frame, arrays, [])

    def drain(self) -> None:
        while self._pending:
            outcome(self._pending.popleft())

    def finish(self, finish_node: Callable[[], None]) -> None:
        """What may wait on a pipe for ever stays off the caller's thread, so that Ctrl-C can end the wait."""
        self.drain()
        if self._may_stall:
            outcome(self._threads.submit(finish_node))
        else:
            finish_node()

    def close(self, close_node: Callable[[], None]) -> None:
        if not self._may_stall:
            super().close(close_node)
        elif self._threads.stop(PATIENCE):
            self._free()
            closer = self._new_threads(1)
            with contextlib.suppress(TimeoutError), ExitStack() as stack:
                stack.callback(closer.stop, 0)
                closer.submit(close_node).result(PATIENCE)


def through_host(process: Callable[..., None], outputs: Sequence[LinkType]) -> Callable[..., None]:
    """Wrap a host node that has both inputs and outputs, for a GPU. The stage waits for its copies."""
    results = [np.empty(image.shape, image.dtype) for image in outputs]

    def call(frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        process(frame, [to_numpy(array) for array in inputs], results)
        for result, output in zip(results, outputs, strict=True):
            output[...] = as_array(result, namespace(output))

    return call

"""`LiveWriter`: a host sink in a live run, which never makes the loop wait."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from ..arrays import Array
from ..errors import CrossframeError
from ..interop.machine import Machine
from ..links import LinkType
from ..node.time import Frame
from ..realtime import Health
from .faults import blame
from .frames import FrameInFlight, NodeFrame
from .instance import Instance
from .pacer import Delays
from .threads import PATIENCE
from .workers import Writer


class LiveWriter(Writer):
    """With no slot free, the frame is dropped for this output alone. After a `failure`, every frame is."""

    def __init__(
        self, machine: Machine, instance: Instance, process: Callable[..., None], images: Sequence[LinkType], depth: int
    ) -> None:
        super().__init__(machine, instance, process, images, depth)
        self.delays = Delays()
        self.failure: CrossframeError | None = None
        self.is_reported = False
        self._instance, self._dropped, self._lock = instance, 0, threading.Lock()
        self._kept: deque[bool] = deque()

    @property
    def health(self) -> Health:
        """The node's own, if it has one, with the frames that never reached it."""
        own = getattr(self._instance.node, "health", None)
        own = own if isinstance(own, Health) else Health(connections=1)
        return Health(own.dropped + self._dropped, own.away or bool(self.failure), own.connections)

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        while self._pending and self._pending[0].done():
            self._pending.popleft().result()
        self._kept.append(not self.failure and len(self._pending) + len(self._downloaded) < self.depth)
        if self._kept[-1]:
            super().process(frame, inputs, outputs)
        else:
            self._dropped += 1

    def write(self, flight: FrameInFlight) -> None:
        if self._kept.popleft():
            super().write(flight)

    def drop_unfinished(self) -> None:
        """Free the slots of frames that failed in a later stage."""
        self._count -= len(self._downloaded)
        self._downloaded.clear()
        self._kept.clear()

    def _write(self, frame: NodeFrame, slot: int, arrays: list[Array]) -> None:
        if not self.failure:
            self._guarded(lambda: super(LiveWriter, self)._write(frame, slot, arrays))
            with self._lock:
                self.delays.note(frame._flight.since)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            with blame(self._instance.spec):
                work()
        except CrossframeError as error:
            self.failure = self.failure or error

    def drain(self) -> None:
        """A pipe that nobody reads is not waited for."""
        if not self._is_stalled():
            super().drain()

    def _is_stalled(self) -> bool:
        return self._may_stall and bool(wait(self._pending, PATIENCE).not_done)

    def finish(self, finish_node: Callable[[], None]) -> None:
        if not self._is_stalled():
            super().finish(lambda: None if self.failure else self._guarded(finish_node))

    def close(self, close_node: Callable[[], None]) -> None:
        """A recording is kept when the run fails, so the frames that wait for the encoder are still written."""
        if not self._may_stall:
            wait(self._pending)
        super().close(close_node)

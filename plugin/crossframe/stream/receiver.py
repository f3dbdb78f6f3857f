"""`Receiver`: another process's frames, as arrays."""

from __future__ import annotations

import contextlib
import os
import uuid
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, TypeVar

from ..arrays import Array
from ..cuda import Device, call
from ..cuda.choose import open_device
from ..devices import device_name
from ..errors import FallbackWarning, MachineError, UsageError
from ..formats import Image
from ..gl.context import Owner
from . import messages as m
from .imports import GpuImport, import_host
from .link import Link, StreamError, StreamTimeout, close_all, connect, deadline_in, seconds_left, wait_until_readable

M = TypeVar("M", bound=m.Message)
_ANSWER_SECONDS = 30
"""For each step of the handshake, once the producer has made its offer."""


class ReceivedFrame:
    """One frame from a `Receiver`, lent until `release` or the end of its `with` block."""

    def __init__(self, receiver: Receiver, message: m.Filled) -> None:
        self.index = message.index
        """The frame's number in the producer's pipeline."""
        self.time = Fraction(*message.time)
        """When the frame starts, in seconds, as a `Fraction`."""
        self.meta = message.meta
        """What the producer sent of the frame's meta."""
        self.image = receiver.image
        """The `Image` that describes `array`."""
        self.slot = message.slot
        """Which buffer of the ring holds the frame."""
        self._receiver = receiver

    @property
    def array(self) -> Array:
        """The shared memory itself, top row first: CuPy where `Receiver.memory` is `cuda`, otherwise NumPy."""
        if self._receiver._held.get(self.slot) is not self:
            raise UsageError("this frame has been released", fix="To keep its pixels, take `frame.array.copy()` first.")
        if not self._receiver._arrays:
            raise MachineError(
                "this process cannot use the producer's GPU, so the frame is only a dma-buf",
                fix="Use `receiver.dmabufs[frame.slot]`, or leave out `dmabuf=True` to get NumPy arrays.",
            )
        return self._receiver._arrays[self.slot].view()

    def release(self, stream: Any = None) -> None:
        """Give the slot back once this process's GPU work so far is done, or only that on a CuPy or torch `stream`."""
        self._receiver._release(self, stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


class Receiver:
    """Receives the frames that an `alias` node in another process exports at `path`. Use it from one thread.

    On the producer's GPU the arrays are CuPy views of its buffers. Otherwise, or with `device="cpu"`, they are NumPy
    views of shared host memory. `image` describes the frames, `fps` is their rate, and `slots` is the size of the ring.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str | int = "auto",
        dmabuf: bool = False,
        connect_timeout: float | None = 10,
    ) -> None:
        device_name(device)
        self.dropped = 0
        """How many frames the producer has left out for this receiver so far."""
        self.dmabufs: list[int] = []
        """With `dmabuf=True`: a dma-buf fd for each slot."""
        self._owner = Owner("this receiver")
        self._device: Device | None = None
        self._arrays: list[Array] = []
        self._held: dict[int, ReceivedFrame] = {}
        self._stepped: ReceivedFrame | None = None
        self._end: m.End | StreamError | None = None
        with contextlib.ExitStack() as undo:
            self._link, self._offer = _open(path, connect_timeout, undo)
            undo.callback(close_all, self.dmabufs)
            undo.callback(lambda: self._arrays.clear())
            self.image, self.fps, self.slots = self._offer.image, self._offer.rate, self._offer.slots
            if dmabuf:
                self._request("dmabuf")
                self.dmabufs += self._link.fds
                self._link.fds.clear()
            self._import_gpu(device, undo)
            if not self._device and not dmabuf:
                self._request("host")
                self._arrays = import_host(self._link, self.image)
            close_all(self._link.fds)
            self._link.send(m.Ready())
            self._undo = undo.pop_all()
        self.memory = "cuda" if self._device else "dmabuf" if dmabuf else "host"
        """Where the frames are: `cuda`, `dmabuf` or `host`."""

    def _request(self, memory: str) -> int:
        """Returns the size of each buffer, and leaves their fds in the link."""
        link = self._link
        if memory not in self._offer.memory:
            fix = "Set `handle: dmabuf` on its `alias` node." if memory == "dmabuf" else None
            raise MachineError(f"{link.peer} offers no {memory} memory", fix=fix)
        link.send(m.Request(version=m.VERSION, memory=memory))
        answer = _next(link, deadline_in(_ANSWER_SECONDS), m.Buffers, m.Refusal)
        if isinstance(answer, m.Refusal):
            raise MachineError(f"{link.peer} cannot share {memory} memory: {answer.reason}")
        if not isinstance(answer, m.Buffers) or len(link.fds) != self.slots or answer.size < self.image.nbytes:
            raise link.nonsense(f"buffers that do not hold {self.slots} frames of {self.image}")
        return answer.size

    def _import_gpu(self, name: str | int, undo: contextlib.ExitStack) -> None:
        if "cuda" not in self._offer.memory or not self._offer.gpu:
            return
        theirs = uuid.UUID(self._offer.gpu)
        if device := open_device(name, prefer=theirs):
            undo.callback(device.close)
            try:
                if device.uuid != theirs:
                    raise MachineError(f"the producer is on another GPU, GPU-{theirs}")
                imported = GpuImport(device, self.image, self._request("cuda"), self._link.fds)
            except MachineError as error:
                warnings.warn(FallbackWarning(f"frames do not come as CuPy arrays, because {error}"), stacklevel=3)
            else:
                undo.callback(imported.close)
                self._device, self._arrays = device, imported.arrays

    def receive(self, timeout: float | None = None) -> ReceivedFrame | None:
        """The next frame, or None at the end of the stream. Raises `StreamTimeout` after `timeout` seconds."""
        self._owner.check()
        if self._end is None:
            if len(self._held) == self.slots:
                raise UsageError(
                    f"all {self.slots} frames of the ring are held, so no other can come",
                    fix="Release one first, or raise `slots` on the `alias` node.",
                )
            try:
                message = _next(self._link, deadline_in(timeout), m.Filled, m.End)
                if isinstance(message, m.Filled):
                    return self._lend(message)
                self._end = m.End()
            except StreamTimeout:
                raise
            except StreamError as error:
                self._end = error
            self._link.close()
        if isinstance(self._end, StreamError):
            raise StreamError(self._end.cause, fix=self._end.fix)
        return None

    def _lend(self, message: m.Filled) -> ReceivedFrame:
        if message.slot >= self.slots or message.slot in self._held:
            raise self._link.nonsense(f"a frame in slot {message.slot}, which is not free")
        self.dropped = message.dropped
        frame = self._held[message.slot] = ReceivedFrame(self, message)
        return frame

    def _release(self, frame: ReceivedFrame, stream: Any) -> None:
        if self._held.get(frame.slot) is frame:
            self._owner.check()
            if self._device and stream is not None:
                stream.synchronize()
            elif self._device:
                with self._device.current():
                    call("cuCtxSynchronize")
            del self._held[frame.slot]
            if self._end is None:
                self._link.send(m.Release(slot=frame.slot))

    def __iter__(self) -> Iterator[ReceivedFrame]:
        """Yield the frames. Each is released when the next is asked for, even if that is by a later loop."""
        while True:
            if self._stepped:
                self._stepped.release()
            self._stepped = self.receive()
            if self._stepped is None:
                return
            yield self._stepped

    def close(self) -> None:
        """Leave the stream, and release its memory."""
        if not self._owner.closed:
            self._owner.check()
            self._owner.closed = True
            self._held.clear()
            self._undo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def describe_stream(path: str | os.PathLike[str], connect_timeout: float | None = 10) -> tuple[Image, Fraction]:
    """The `Image` and the frame rate of the stream at `path`. The producer does not count this as a receiver."""
    with contextlib.ExitStack() as undo:
        _, offer = _open(path, connect_timeout, undo)
    return offer.image, offer.rate


def _open(path: str | os.PathLike[str], timeout: float | None, undo: contextlib.ExitStack) -> tuple[Link, m.Offer]:
    link = undo.enter_context(contextlib.closing(connect(Path(path).expanduser(), deadline_in(timeout))))
    link.check_user()
    return link, _next(link, deadline_in(timeout if timeout is None else max(timeout, 1)), m.Offer)


def _next(link: Link, deadline: float | None, *kinds: type[M]) -> M:
    while (message := link.receive()) is None:
        if not wait_until_readable([link.fd], seconds_left(deadline)):
            raise StreamTimeout(f"{link.peer} sent nothing in time", fix="Allow a longer timeout.")
    if isinstance(message, kinds):
        return message
    if isinstance(message, m.Failure):
        raise StreamError(f"{link.peer} gave up: {message.reason}")
    if isinstance(message, m.End):
        raise StreamError(f"{link.peer} had just ended", fix="Set `receivers:` on its `alias` node to make it wait.")
    raise link.nonsense(f"`{message.type}` out of turn")

"""`Publisher`: the producer's side of a stream."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..cuda import Device
from ..errors import CrossframeWarning, MachineError
from ..formats import Image
from . import messages as m
from .link import Disconnected, Link, Listener, StreamError, StreamTimeout, close_all, wait_until_readable
from .rings import GpuRing, HostRing

_MAX_META_BYTES = 60_000
_NOTICE_SECONDS = 5


class _Peer:
    """One receiver. It has a ring of its own, so that it can neither starve another one nor change its frames."""

    def __init__(self, link: Link, slots: int) -> None:
        self.link = link
        self.ring: GpuRing | HostRing | None = None
        self.asked: set[str] = set()
        self.free = deque(range(slots))
        self.ready = self.gone = False
        self.dropped = 0

    def close(self) -> None:
        self.gone = True
        self.link.close()
        if self.ring:
            self.ring.close()


class Publisher:
    """Offers frames to receivers in other processes at the socket `path`, as the `alias` node does.

    Each receiver gets a ring of `slots` frames. With `drop`, a receiver that has no free slot misses the frame;
    otherwise `publish` waits for it. `timeout` bounds each wait, in seconds. `device` is None to share only host
    memory.
    """

    def __init__(
        self,
        path: Path,
        image: Image,
        fps: Fraction,
        device: Device | None,
        *,
        slots: int,
        drop: bool,
        dmabuf: bool,
        timeout: float | None,
    ) -> None:
        self._path, self._device, self._drop, self._timeout = path, device, drop, timeout
        self._offer = m.Offer(
            version=m.VERSION,
            width=image.width,
            height=image.height,
            format=image.format.name,  # type: ignore[arg-type]
            colorspace=image.colorspace,
            premultiplied=image.premultiplied,
            primaries=image.primaries,
            curve=image.curve and tuple(image.curve),
            fps=fps.as_integer_ratio(),
            slots=slots,
            memory=["dmabuf"] * dmabuf + ["cuda"] * bool(device) + ["host"],
            gpu=device.uuid.hex if device else None,
        )
        self._peers: list[_Peer] = []
        self._joined = 0
        self._changed = threading.Condition()
        self._left_out: set[str] = set()
        self._failure: Exception | None = None
        with contextlib.ExitStack() as undo:
            self._listener = undo.enter_context(contextlib.closing(Listener(path)))
            undo.callback(self._say_goodbye, m.Failure(reason="it stopped before its last frame"))
            stopped, stop = map(undo.enter_context, socket.socketpair())
            thread = threading.Thread(
                target=self._answer, args=[stopped.fileno()], name="crossframe-alias", daemon=True
            )
            thread.start()
            undo.callback(thread.join)
            undo.callback(stop.send, b".")
            self._undo = undo.pop_all()

    def wait_for_receivers(self, count: int) -> None:
        """Wait until this many receivers have connected. Those that have left again count too."""

        def enough() -> bool:
            return self._joined >= count

        what = f"{count} receiver{'s' * (count != 1)} to connect to {self._path}"
        with self._changed:
            if self._timeout is None and not self._changed.wait_for(enough, _NOTICE_SECONDS):
                warnings.warn(f"waiting for {what}", CrossframeWarning, stacklevel=2)
            self._wait(enough, what)

    def publish(self, array: Array, index: int, time: Fraction, meta: Mapping[str, Any]) -> None:
        """Copy a frame to each receiver's ring, and announce it only once it is whole."""
        with self._changed:
            if self._failure:
                raise self._failure
            if peers := [peer for peer in self._peers if peer.ready]:
                frame = m.Filled(slot=0, index=index, time=time.as_integer_ratio(), meta=self._as_json(meta))
                for peer in peers:
                    peer.dropped += not self._send_frame(peer, array, frame)

    def _send_frame(self, peer: _Peer, array: Array, frame: m.Filled) -> bool:
        if not peer.free:
            self._serve(peer)  # the thread may not have had its turn
        if not self._drop:
            self._wait(lambda: peer.gone or bool(peer.free), "a receiver to release a frame")
        if peer.gone or not peer.free or not peer.ring:
            return False
        slot = peer.free[0]
        peer.ring.fill(slot, array)
        message = frame.model_copy(update={"slot": slot, "dropped": peer.dropped})
        if not self._drop:
            self._wait(lambda: peer.gone or peer.link.send(message), "a receiver to read its socket")
        elif not peer.link.send(message):
            return False
        peer.free.popleft()
        return True

    def _wait(self, done: Callable[[], bool], what: str) -> None:
        started = time.monotonic()
        while not done():
            if self._failure:
                raise self._failure
            if self._timeout is not None and time.monotonic() - started > self._timeout:
                raise StreamTimeout(
                    f"waited {self._timeout:g} s for {what}", fix="Raise `timeout`, or set `when_full: drop`."
                )
            self._changed.wait(0.02)  # room in a socket comes with no notice

    def _as_json(self, meta: Mapping[str, Any]) -> dict[str, Any]:
        kept, room = {}, _MAX_META_BYTES
        for key, value in meta.items():
            try:
                text = json.dumps({key: value}, allow_nan=False, default=_plain)
                if len(text) > room:
                    raise ValueError(f"a frame's meta may take {_MAX_META_BYTES} bytes")
            except (TypeError, ValueError) as error:
                if str(key) not in self._left_out:
                    self._left_out.add(str(key))
                    warnings.warn(f"meta[{key!r}] is not sent to receivers: {error}", CrossframeWarning, stacklevel=3)
            else:
                kept.update(json.loads(text))
                room -= len(text)
        return kept

    def _answer(self, stopped: int) -> None:
        try:
            while not wait_until_readable([stopped], 0):
                with self._changed:
                    self._admit()
                    for peer in list(self._peers):
                        self._serve(peer)
                    self._changed.notify_all()
                    fds = [peer.link.fd for peer in self._peers]
                wait_until_readable([stopped, self._listener.fd, *fds], None)
        except Exception as error:
            self._failure = error

    def _admit(self) -> None:
        if link := self._listener.accept():
            peer = _Peer(link, self._offer.slots)
            self._peers.append(peer)
            with self._blaming(peer):
                link.check_user()
                if len(self._peers) > m.MAX_RECEIVERS:
                    raise StreamError(f"a stream takes at most {m.MAX_RECEIVERS} receivers")
                link.send(self._offer)

    @contextlib.contextmanager
    def _blaming(self, peer: _Peer) -> Iterator[None]:
        """A receiver's fault ends only its own connection."""
        try:
            yield
        except StreamError as error:
            self._peers.remove(peer)
            with contextlib.closing(peer):
                if not isinstance(error, Disconnected):
                    warnings.warn(f"disconnected from {self._path}: {error}", CrossframeWarning, stacklevel=1)
                    peer.link.send_last(m.Failure(reason=error.cause))

    def _serve(self, peer: _Peer) -> None:
        with self._blaming(peer):
            while not peer.gone and (message := peer.link.receive()):
                if isinstance(message, m.Release) and peer.ready:
                    if message.slot >= self._offer.slots or message.slot in peer.free:
                        raise peer.link.nonsense(f"a release of slot {message.slot}, which it does not hold")
                    peer.free.append(message.slot)
                elif isinstance(message, m.Request) and not peer.ready:
                    self._grant(peer, message.memory)
                elif isinstance(message, m.Ready) and peer.ring and not peer.ready:
                    peer.ready = True
                    self._joined += 1
                else:
                    raise peer.link.nonsense(f"`{message.type}` out of turn")

    def _grant(self, peer: _Peer, memory: str) -> None:
        if memory not in self._offer.memory or memory in peer.asked:
            raise peer.link.nonsense(f"a request for {memory!r:.20} memory, which is not on offer, or a second one")
        peer.asked.add(memory)
        image, slots, device = self._offer.image, self._offer.slots, self._device
        fds: list[int] = []
        try:
            if peer.ring and isinstance(peer.ring, HostRing) != (memory == "host"):
                peer.ring.close()
                peer.ring = None
            ring = peer.ring = peer.ring or (
                GpuRing(device, image, slots) if device and memory != "host" else HostRing(device, image, slots)
            )
            for slot in range(slots):
                fds.append(ring.export(slot, memory))
            peer.link.send(m.Buffers(size=ring.size), fds)
        except (MachineError, OSError) as error:
            peer.link.send(m.Refusal(reason=getattr(error, "cause", str(error))))
        finally:
            close_all(fds)

    def _say_goodbye(self, message: m.Message) -> None:
        """Receivers keep their buffers, so there is no need to wait until they have read them."""
        with self._changed:
            while self._peers:
                with contextlib.closing(self._peers.pop()) as peer:
                    peer.link.send_last(message)

    def finish(self) -> None:
        """Tell the receivers that the stream is complete, and close."""
        self._say_goodbye(m.End())
        self.close()

    def close(self) -> None:
        """Stop publishing. Unless `finish` was called, the receivers are told that the stream has failed."""
        self._undo.close()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Fraction | os.PathLike):
        return str(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")

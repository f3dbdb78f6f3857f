"""`Dealer`: several decoders at work on one video, each on GOPs of its own. The frames still come in order."""

from __future__ import annotations

import bisect
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

_STEADY = 8
"""How many frames must be asked for in order before a second decoder starts."""
_READY = 3
_WORTH_A_START = 120
"""One more starts only if this many frames are left for each."""


class Decodes(Protocol):
    """One decoder. All methods are called from one thread, which is its own."""

    on_cpu: bool

    def start(self) -> None:
        """Do ahead of time what would hold up the first frame."""

    def frames(self, indices: range) -> Iterator[Any]: ...

    def close(self) -> None: ...


class _Share:
    """The frames that one decoder was dealt. Each is a task for its thread, so no thread ever waits for room."""

    def __init__(self, decoder: Decodes, thread: ThreadPoolExecutor, indices: range, ahead: int) -> None:
        self.decoder, self.left = decoder, indices
        self.seconds = 0.0
        self._thread, self._frames = thread, decoder.frames(indices)
        self.coming = deque(thread.submit(self._next) for _ in indices[:ahead])

    def _next(self) -> Any:
        start = time.perf_counter()
        frame = next(self._frames)
        self.seconds += time.perf_counter() - start
        return frame

    def take(self) -> Future[Any]:
        if len(self.coming) < len(self.left):
            self.coming.append(self._thread.submit(self._next))
        self.left = self.left[1:]
        return self.coming.popleft()


class Dealer:
    """It begins with one decoder, starts more while the reader has to wait, and goes back to one after a jump.

    A decoder gets its first share once it has started, and its next once the last has been read, so at most `ahead`
    frames wait for each. One that fails to start is left out. After any other error of a decoder, which `frame` raises
    when it comes to that frame, the dealer can only be closed.
    """

    def __init__(
        self, decoders: Sequence[Decodes], starts: Sequence[int], count: int, ahead: int, room: Callable[[], int]
    ) -> None:
        """`decoders` come best first. A share may begin at each of `starts`. `room` says how many may be out."""
        self._threads = {decoder: ThreadPoolExecutor(1, "crossframe-decode") for decoder in decoders}
        self._first = max(decoders, key=lambda each: each.on_cpu)  # the CPU is quickest to reach a frame after a jump
        self._starts, self._ahead, self._room = [*starts, count], ahead, room
        self.expected, self.loops = range(count), False
        """The frames that are worth decoding before they are asked for, and whether they go round."""
        self.busy = 0.0
        """The seconds of work behind the frames that have been read, for the average decoder."""
        self._shares: deque[_Share] = deque()
        self._starting: dict[Decodes, Future[None]] = {}
        self._started: set[Decodes] = set()
        self._in_order = self._following = 0
        self._shown: int | None = None
        self._frame: Any = None

    def get_ready(self) -> None:
        """Start the first few decoders now, before any frame is asked for."""
        for decoder in dict.fromkeys([self._first, *self._threads]):
            if len(self._starting) < _READY and self._is_worth_a_start():
                self._start(decoder)

    def frame(self, index: int) -> Any:
        if index == self._shown:
            return self._frame
        shares = self._shares
        while shares and not self._leads_to(shares[0], index):
            self._drop()
        if not shares:
            self._in_order, self._following = 0, index
            self._deal_to(self._first)
        while index in shares[0].left:
            coming = shares[0].take()
            self._in_order += shares[0].left.start > index
            if not coming.done() and self._in_order > _STEADY:
                self._start_more(on_cpu=False)
                self._start_more(on_cpu=True)
            self._frame, self._shown = coming.result(), shares[0].left.start - 1
        if not shares[0].left:
            self._drop()
        if self._in_order > _STEADY:
            self._deal()
        return self._frame

    def _gop(self, index: int) -> int:
        return bisect.bisect_right(self._starts, index) - 1

    def _leads_to(self, share: _Share, index: int) -> bool:
        """Whether reading on in a share is no more work than a seek."""
        return index in share.left and self._starts[self._gop(index)] <= share.left.start

    def _start_more(self, *, on_cpu: bool) -> None:
        """At most as many of a kind are starting as have started, so their number doubles while it is too small."""
        if self._is_worth_a_start():
            kind = [decoder for decoder in self._threads if decoder.on_cpu == on_cpu]
            started, starting = (sum(decoder in group for decoder in kind) for group in (self._started, self._starting))
            if starting < max(started, 1) and started + starting < len(kind):
                self._start(next(each for each in kind if each not in self._started and each not in self._starting))

    def _is_worth_a_start(self) -> bool:
        count = len(self._started) + len(self._starting)
        left = self.expected.stop - max(self._following, self.expected.start)
        return count < self._room() and (self.loops or left >= count * _WORTH_A_START)

    def _start(self, decoder: Decodes) -> None:
        self._starting[decoder] = self._threads[decoder].submit(decoder.start)

    def _deal(self) -> None:
        for decoder, start in list(self._starting.items()):
            if start.done() and not start.exception():
                del self._starting[decoder]
                self._started.add(decoder)
        shares = self._shares
        while len(shares) < min(len(self._started), max(self._room(), 1)):
            if self.loops and self._following == self.expected.stop:
                self._following = self.expected.start
            at_work = {share.decoder for share in shares}
            decoder = next(each for each in self._threads if each in self._started and each not in at_work)
            if self._following not in self.expected or (decoder.on_cpu and self._others_keep_up()):
                return
            self._deal_to(decoder)
            if decoder.on_cpu:  # the cores are better left to the rest of the job
                self._start_more(on_cpu=False)

    def _others_keep_up(self) -> bool:
        others = [share for share in self._shares if not share.decoder.on_cpu]
        return 2 * sum(not share.coming or share.coming[-1].done() for share in others) > len(others)

    def _deal_to(self, decoder: Decodes) -> None:
        start = self._following
        stop = self._starts[self._gop(start) + 1 if len(self._threads) > 1 else -1]
        self._following = min(stop, self.expected.stop) if start in self.expected else stop
        self._starting.pop(decoder, None)
        self._started.add(decoder)
        self._shares.append(_Share(decoder, self._threads[decoder], range(start, self._following), self._ahead))

    def _drop(self) -> None:
        share = self._shares.popleft()
        self.busy += share.seconds / len(self._threads)
        for future in reversed(share.coming):
            future.cancel()

    def close(self) -> None:
        while self._shares:
            self._drop()
        self._shown = self._frame = None
        close_decoders(self._threads)


def close_decoders(threads: Mapping[Decodes, ThreadPoolExecutor]) -> None:
    closing = [thread.submit(decoder.close) for decoder, thread in threads.items()]
    for thread in threads.values():
        thread.shutdown()
    for future in closing:
        future.result()

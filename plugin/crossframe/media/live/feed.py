"""`Feed`: the decoded frames of a live source, of which the pipeline takes those that are not too late."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from ...realtime import LATE_AFTER, Due, Health
from .following import MOST_BEHIND, Following
from .sound import LiveSound
from .stamps import Stamps

_CLOSEST = Fraction(1, 500)
"""Frames that are any closer would get the same stamp in a container that counts milliseconds."""
_FIRST_PATIENCE, _SECOND_PATIENCE = 3.0, 1.0
"""Seconds for which those frames wait for a decoder to catch up with its source."""
_OUT_OF_STEP = 0.05
"""Seconds, beyond one frame, by which sound may drift from its picture before it jumps."""
_SOUND_PATIENCE = 1
"""Seconds for which sound with no picture of its own must stay so far out."""


class Shot(NamedTuple):
    due: Due
    picture: Any


class Feed:
    """A `LiveSource`. One thread adds to it. With `holds`, it goes on at its rate while the source is away."""

    def __init__(self, fps: Fraction | None, holds: bool, begin: Callable[[], None]) -> None:
        """`begin` starts that thread, if it has not been."""
        self.health, self.period = Health(), 1 / (fps or Fraction(30))
        self.stamps = Stamps(float(self.period))
        self.sound: LiveSound | None = None
        self.picture: Any = None
        """The one that is shown."""
        self._started: float | None = None
        """When pictures began to be decoded."""
        self._caught_up_for, self._newest = -1, Fraction(0)
        self._each_tick = 1
        """How many of its frames pass in one of the pipeline's. Those that a lower rate leaves out are not late."""
        self._following = Following(self.period)
        self._holds, self._begin = holds, begin
        self._changed = threading.Condition()
        self._shots: deque[Shot] = deque()
        self._end: BaseException | None = None
        self._led: Fraction | None = None
        self._offered: Shot | None = None
        """What `wait` gave. One that holds has no picture."""
        self._shown = 0
        self._out_since: Fraction | None = None
        """When the sound fell out of step, in the pipeline's time."""
        self._counts_from = math.inf
        """Frames that came before the pipeline had rendered its first were never wanted."""

    def expect_pictures(self, fps: Fraction) -> None:
        """`fps` is the pipeline's."""
        self._each_tick = math.ceil(1 / (fps * self.period) - Fraction(1, 100))
        self._started = time.monotonic()

    @property
    def is_under_way(self) -> bool:
        """The first frame is done, so whatever wants the sound has opened it."""
        return self._shown > 1

    def add(self, due: Due, picture: Any) -> None:
        with self._changed:
            self._shots.append(Shot(due, picture))
            self._newest = due.stamp
            while self._shots[0].due.stamp < due.stamp - MOST_BEHIND - self.period:
                self.count_dropped(self._shots.popleft().due.since)
            self._changed.notify_all()

    def end(self, error: BaseException) -> None:
        """`EOFError` for a clean end. It is raised once the last frame has been taken."""
        with self._changed:
            self._end = error
            if self.sound:
                self.sound.has_ended = True
            self._changed.notify_all()

    def close(self) -> None:
        """Let go of the pictures, once the thread has stopped."""
        self._shots.clear()
        self.picture = self._offered = None
        self.end(EOFError())

    def count_dropped(self, since: float) -> None:
        with self._changed:
            self.health.dropped += since >= self._counts_from

    def _drop_late(self) -> None:
        """What came during the first frame is late too, or the run would begin with no time to spare."""
        shots, oldest = self._shots, time.monotonic() - float(LATE_AFTER * self.period)
        oldest = max(oldest, self._counts_from) if self._shown else oldest
        while len(shots) > 1 and shots[0].due.since < oldest:
            self.count_dropped(shots.popleft().due.since)

    def _catch_up(self) -> None:
        """Starting the decoder leaves it behind its source, and so may all that the first frame loads."""
        self._begin()
        if self._started and self._caught_up_for < min(self._shown, 1):
            self._caught_up_for = self._shown
            patience = _SECOND_PATIENCE if self._shown else self._started + _FIRST_PATIENCE - time.monotonic()
            self._changed.wait_for(self._is_abreast, patience)
        if self._shown:
            self._counts_from = min(self._counts_from, time.monotonic())

    def _is_abreast(self) -> bool:
        is_fresh = self._shots and time.monotonic() - self._shots[-1].due.since < LATE_AFTER * self.period
        return bool(is_fresh or self._end or self.health.away)

    def wait(self, seconds: float) -> Due | None:
        deadline = time.monotonic() + seconds
        with self._changed:
            self._catch_up()
            self._drop_late()
            while True:
                shots, now, pause = self._shots, time.monotonic(), math.inf
                while shots and self._led is not None and shots[0].due.stamp < self._led + _CLOSEST:
                    self.picture = shots.popleft().picture  # its time has gone by while the one before was held
                if shots:
                    self._offered = shots[0]
                    return shots[0].due
                if self._end:
                    raise self._end
                if self._holds and self._led is not None:
                    overdue = self.stamps.at(now) - self.stamps.patience - float(self._led)
                    if count := max(math.floor(overdue / self.period), 0):
                        self._offered = Shot(Due(self._led + count * self.period, now), None)
                        return self._offered.due
                    pause = float(self.period) - overdue
                if now >= deadline:
                    return None
                self._changed.wait(min(pause, deadline - now))

    def show(self, at: Fraction, since: float) -> None:
        with self._changed:
            offered, self._offered = self._offered, None
            shot = self._take(offered) if offered and offered.due.since == since else self._follow(at)
            self._shown += 1
        if shot:
            self.picture = shot.picture
        if self.sound and shot:
            self._keep_in_step(self.sound, shot.due.stamp - at, at, 0)
        elif self.sound and not self._started:  # `since` is as uneven as the leader's frames, which is no cause to jump
            patience = _SOUND_PATIENCE * (self._shown > 2)
            self._keep_in_step(self.sound, Fraction(self.stamps.at(since)) - at, at, patience)

    def _keep_in_step(self, sound: LiveSound, zero: Fraction, at: Fraction, patience: int) -> None:
        if sound.zero is not None and abs(zero - sound.zero) <= _OUT_OF_STEP + self.period:
            self._out_since = None
            return
        self._out_since = at if self._out_since is None else self._out_since
        if at - self._out_since >= patience:
            sound.zero, self._out_since = zero, None

    def _take(self, shot: Shot) -> Shot | None:
        self._led = shot.due.stamp
        if self._shots and self._shots[0] is shot:
            self._shots.popleft()
        elif shot.picture is not None:  # it has been counted as dropped since `wait` gave it
            self.health.dropped -= shot.due.since >= self._counts_from
        return None if shot.picture is None else shot

    def _follow(self, at: Fraction) -> Shot | None:
        self._catch_up()
        if self._end and not self._shots:
            raise self._end
        due, last = [], self._following.last_due(at, self._newest)
        while self._shots and self._shots[0].due.stamp <= last:
            due.append(self._shots.popleft())
        for late in due[: -max(self._each_tick, 1)]:
            self.count_dropped(late.due.since)
        return due[-1] if due else None

"""Learning what a live source gives, from its first packets."""

from __future__ import annotations

import contextlib
import itertools
import statistics
import time
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import av

from .faults import Lost
from .inbox import Inbox, Joined

_ENOUGH_STAMPS, _ENOUGH_SECONDS = 8, 1.5
KEY_PATIENCE = 30
"""Seconds for which packets may come without a picture that decodes."""
_USUAL = tuple(map(Fraction, (24, 25, 30, 50, 60)))


class Found(NamedTuple):
    joined: Joined
    frame: Any
    """None for a source that has only sound."""
    fps: Fraction | None


def probe(inbox: Inbox, is_device: bool) -> Found | Lost:
    """Wait for a picture, or for the connection to fail. It leaves the packets where they are."""
    began = None
    while True:
        lost, joined = inbox.lost, inbox.joined
        if joined and not joined.video:
            return Found(joined, None, None)
        if joined and joined.video:
            began = began or time.monotonic()
            with inbox.changed:
                stamps = sorted(set(inbox.stamps))
            is_enough = len(stamps) >= _ENOUGH_STAMPS or time.monotonic() > began + _ENOUGH_SECONDS
            if (is_enough or is_device or lost) and (frame := _first_frame(inbox, joined)):
                return Found(joined, frame, rate_of([] if is_device else stamps, joined.video.rates))
            if time.monotonic() > began + KEY_PATIENCE:
                return Lost(f"no picture has decoded in {KEY_PATIENCE} s", "Have it send key frames more often.")
        if lost:
            return lost if lost.cause else Lost("it ended before its first picture")
        time.sleep(0.02)


def _first_frame(inbox: Inbox, joined: Joined) -> Any:
    assert joined.video
    packets = [each.packet for each in itertools.dropwhile(lambda each: not each.is_key, inbox.pictures())]
    decoder = joined.video.decoder()
    for packet in [*packets, None] if packets else ():
        with contextlib.suppress(av.FFmpegError):
            for frame in decoder.decode(packet):
                return frame
    return None


def rate_of(stamps: Sequence[Fraction], claimed: Sequence[Fraction | None]) -> Fraction:
    """The first claim that rising stamps bear out. Cameras claim all sorts of rates, so else the stamps' own."""
    gaps = [b - a for a, b in itertools.pairwise(stamps)]
    if not gaps:
        return next((Fraction(rate) for rate in claimed if rate and rate <= 1000), Fraction(30))
    usual = statistics.median_low(gaps)
    measured = 1 / statistics.mean(gap for gap in gaps if usual / 1.5 < gap < usual * 1.5)
    near = [Fraction(rate) for rate in claimed if rate and abs(rate / measured - 1) < 0.1]
    near += [rate for rate in _USUAL if abs(rate / measured - 1) < 0.02]
    return near[0] if near else Fraction(round(measured)) if measured >= 1 else Fraction(1, round(1 / measured))

"""What a live run asks of its sources, and what they and its outputs report."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol

LATE_AFTER = 2
"""A frame that has waited for this many frames' time is dropped, if a newer one is there."""


@dataclass
class Health:
    """How a live source or output is doing. Its owner changes it, from any thread."""

    dropped: int = 0
    away: bool = False
    connections: int = 0
    """How often it has been connected."""


class Due(NamedTuple):
    """A frame that can be rendered."""

    stamp: Fraction
    """Seconds from any origin. Each is later than the last."""
    since: float
    """When it came, by `time.monotonic`."""


class LiveSource(Protocol):
    """What a node gives as `Source(fps, stream=True, live=...)` if its frames come in real time, wanted or not.

    A pipeline's first live source leads: it says when each frame is due, and `frame.time` keeps the gaps between its
    stamps.
    """

    health: Health
    """A dataclass with `dropped` (a count of frames), `away` (a bool) and `connections` (a count), for the status."""

    def wait(self, seconds: float) -> Due | None:
        """Return the next frame's stamp and arrival, or None if none comes within `seconds`.

        The result is a named tuple: `stamp`, a `Fraction` of seconds that rises from any origin, and `since`, when the
        frame came by `time.monotonic`. The same frame stays the next until `show`. Raises `EOFError` at the end. A
        source that does not lead is asked only before the first two frames, and may use that time to get ready.
        """

    def show(self, time: Fraction, since: float) -> None:
        """Before each frame, without waiting: choose what `process` will give for it. Raises `EOFError` at the end."""

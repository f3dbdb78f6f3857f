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
    """The first of a pipeline leads: it says when each frame is due. `frame.time` keeps the gaps between its stamps."""

    health: Health

    def wait(self, seconds: float) -> Due | None:
        """For the leader: the next frame, or None if none comes in that time. It stays the next until `show`.

        Raises `EOFError` at the end. The others are asked before the first two frames, and may take time to get ready.
        """

    def show(self, time: Fraction, since: float) -> None:
        """Before each frame, without waiting: choose what `process` will give for it. Raises `EOFError` at the end."""

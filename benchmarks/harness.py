"""What every benchmark shares: timing, and a row of the table."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

HD, UHD = (1920, 1080), (3840, 2160)
SIZES = {"1080p": HD, "4K": UHD}


@dataclass(frozen=True)
class Row:
    """Two measurements from one run, in the same unit, of which less is better."""

    work: str
    beside: str
    ours: float
    theirs: float
    unit: str = "µs a frame"
    at_least: float | None = None
    """The target for `theirs / ours`."""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        target = (
            ""
            if self.at_least is None
            else f"{self.at_least:.3g}, {'met' if self.ratio >= self.at_least else 'MISSED'}"
        )
        cells = self.work, f"{self.ours:,.1f}", self.beside, f"{self.theirs:,.1f}", self.unit, f"{self.ratio:.2f}"
        return f"| {' | '.join(cells)} | {target} |"


def print_table(rows: list[Row]) -> None:
    print("| Work | Crossframe | Beside | That | Unit | Times as good | Target |\n|---|--:|---|--:|---|--:|---|")
    print("\n".join(map(str, rows)), flush=True)


def medians(contenders: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """Take each contender's own measurement in turn, after one round to warm up, so that drift hits all alike."""
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(result[name] for result in results) for name in contenders}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Unavailable(Exception):
    """Raised by a benchmark's `run` when this machine lacks what it needs."""

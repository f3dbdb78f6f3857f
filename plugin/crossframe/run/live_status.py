"""How a live run is doing, and what becomes of it when an output fails."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import CrossframeError, CrossframeWarning, NodeError
from ..plan.plan import Plan
from .live_writer import LiveWriter
from .pacer import Pacer


@dataclass(frozen=True)
class LiveStatus:
    fps: float
    """Over the latest frames."""
    dropped: int
    """Frames of the sources, or of the wall clock, that came too late to be rendered."""
    delay: float
    """Seconds from a frame's coming until the slowest output has it: the median of the latest frames."""
    most_delay: float
    sources: dict[str, dict[str, Any]]
    """The `Health` of each live source."""
    outputs: dict[str, dict[str, Any]]
    """That of each output, with its own `delay`."""

    @classmethod
    def of(cls, pacer: Pacer, writers: Mapping[str, LiveWriter]) -> LiveStatus:
        delays = [pacer.delays, *(writer.delays for writer in writers.values())]
        return cls(
            round(pacer.delays.rate, 2),
            sum(source.health.dropped for source in (pacer.clock, *pacer.sources.values()) if source),
            round(max(each.usual for each in delays), 4),
            round(max(each.most for each in delays), 4),
            {name: dataclasses.asdict(source.health) for name, source in pacer.sources.items()},
            {
                name: dataclasses.asdict(it.health) | {"delay": round(it.delays.usual, 4)}
                for name, it in writers.items()
            },
        )

    def __str__(self) -> str:
        parts = [f"{self.fps:.1f} a second", f"{self.dropped} dropped", f"delay {self.delay * 1000:.0f} ms"]
        parts += [f"{name} dropped {it['dropped']}" for name, it in self.outputs.items() if it["dropped"]]
        parts += [f"{name} is away" for name, it in (self.sources | self.outputs).items() if it["away"]]
        return ", ".join(parts)


def _are_all(plan: Plan, names: list[str]) -> bool:
    return bool(names) and all(node.name in names for node in plan.graph if node.writes and not node.is_result)


def report_failures(plan: Plan, writers: Mapping[str, LiveWriter]) -> None:
    """Between frames: an output that has failed ends the run only if no other is left."""
    for writer in writers.values():
        if writer.failure and not writer.is_reported:
            writer.is_reported = True
            if _are_all(plan, [name for name, each in writers.items() if each.failure]):
                raise writer.failure
            warnings.warn(f"{writer.failure}\n  The other outputs go on.", CrossframeWarning, stacklevel=1)


def final_fault(plan: Plan, pacer: Pacer, writers: Mapping[str, LiveWriter]) -> tuple[CrossframeError | None, bool]:
    """At the end: why the run has failed, if it has, and whether its files are good all the same."""
    if failed := {name: writer.failure for name, writer in writers.items() if writer.failure}:
        return next(iter(failed.values())), not any(plan.graph[name].description.files_written for name in failed)
    if not pacer.delays.most:  # it was stopped before its first frame
        return None, True
    if pacer.sources and not any(source.health.connections for source in pacer.sources.values()):
        name, cause = next(iter(pacer.sources)), "nothing was read, since it was never connected"
    elif _are_all(plan, unreached := [name for name, writer in writers.items() if not writer.health.connections]):
        name, cause = unreached[0], "nothing was sent, since it was never connected"
    else:
        return None, True
    return NodeError(cause, where=plan.whole[name].spec.locate("path"), node=name), False

"""The steps that take a whole window at once: a batch, and the download of values that drive parameters."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, namespace, to_numpy
from ..links import is_ragged
from ..plan.graph import GraphNode
from ..spec.driven import for_curves
from .faults import fail
from .frames import FrameInFlight, NodeFrame, Viewpoint
from .instance import Instance
from .rings import Ring, Rows, side_by_side, stacked
from .steps import Step


def batch_step(
    viewpoint: Viewpoint,
    instance: Instance,
    process: Callable[..., None],
    inputs: Sequence[Ring],
    outputs: Sequence[Ring],
    ragged: Mapping[int, Rows],
) -> Step:
    """The step that calls a batched node. Frames that lie side by side in their rings are stacked with no copy."""
    planned, size = viewpoint.node, viewpoint.node.traits.batch or 1
    as_lists = [is_ragged(port.type) or bool(planned.traits.frame_offsets) for port in planned.inputs]
    applied = planned.spec

    def run_batch(flights: list[FrameInFlight]) -> None:
        last, missing = flights[-1], size - len(flights)
        frames = [NodeFrame(flight, viewpoint) for flight in (*flights, *(_padding(last) for _ in range(missing)))]
        sources = [[ring[flight.number % len(ring)] for flight in flights] for ring in inputs]
        targets = [[ring[flight.number % len(ring)] for flight in flights] for ring in outputs]
        given = [
            [*items, *(items[-1].copy() for _ in range(missing))] if as_list else stacked(items + items[-1:] * missing)
            for items, as_list in zip(sources, as_lists, strict=True)
        ]
        direct = [None if missing else side_by_side(items) for items in targets]
        results = [
            _empty(items[0], size) if stack is None else stack for items, stack in zip(targets, direct, strict=True)
        ]
        process(frames, given, results)
        for items, stack, result in zip(targets, direct, results, strict=True):
            if stack is None:
                _scatter(result, items)
        for at, flight in enumerate(flights):
            for position, rows in ragged.items():
                rows.keep(flight.number, frames[at]._rows.get(position), targets[position][at])
            if frames[at].has_meta:
                frames[at].keep_meta()

    def run(window: list[FrameInFlight]) -> None:
        nonlocal applied
        wanted = window if outputs else [flight for flight in window if not flight.warmup]
        for spec, alike in itertools.groupby(
            wanted, lambda flight: (flight.specs or {}).get(planned.name, planned.spec)
        ):
            if spec is not applied:
                instance.node.params, applied = spec.params, spec
            for flights in _in_batches(alike, size):
                try:
                    run_batch(flights)
                except Exception as error:
                    fail(spec, error, flights[0].index)

    return Step(run, planned, planned.name)


def _in_batches(flights: Iterator[FrameInFlight], size: int) -> Iterator[list[FrameInFlight]]:
    return iter(lambda: list(itertools.islice(flights, size)), [])


def _padding(real: FrameInFlight) -> FrameInFlight:
    """A copy of a frame that fills up a short batch. It sees the real frame's meta, and what it sets is never kept."""
    padding = copy.copy(real)
    padding.warmup, padding.origins = True, dict(real.origins)
    return padding


def _empty(like: Array, count: int) -> Array:
    return namespace(like).empty((count, *like.shape), like.dtype)


def _scatter(stack: Array, targets: Sequence[Array]) -> None:
    if (together := side_by_side(targets)) is not None:
        together[...] = stack[: len(targets)]
    else:
        for target, source in zip(targets, stack, strict=False):
            target[...] = source


class _Download:
    """One link's values for one window, on their way to the host."""

    def __init__(self, stack: Array) -> None:
        self._arrived: Any = None
        if isinstance(stack, np.ndarray) or not stack.size:
            self._host = to_numpy(stack).copy()
        else:
            import cupyx

            self._host = stack.get(out=cupyx.empty_pinned(stack.shape, stack.dtype), blocking=False)
            self._arrived = namespace(stack).cuda.get_current_stream().record()

    @functools.cached_property
    def _values(self) -> Any:
        if self._arrived:
            self._arrived.synchronize()
        return self._host.tolist() if self._host.ndim == 1 else for_curves(self._host)

    def value(self, position: Any) -> Any:
        return self._values[position]


def download_step(node: GraphNode, ring: Ring) -> Step:
    """The step that brings a window's driving values to the host. A ragged link's rows come down end to end."""
    link, ragged = node.spelled_links["0"], is_ragged(node.inputs[0].type)

    def run(window: list[FrameInFlight]) -> None:
        items = [ring[flight.number % len(ring)] for flight in window]
        download = _Download(namespace(items[0]).concatenate(items)[None] if ragged else stacked(items))
        start = 0
        for position, flight in enumerate(window):
            rows = slice(start, start := start + len(items[position])) if ragged else None
            flight.values[link] = functools.partial(download.value, (0, rows) if ragged else position)

    return Step(run, node, node.name)

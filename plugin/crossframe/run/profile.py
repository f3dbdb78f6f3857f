"""Where a run's time goes: CPU and GPU time for each node and crossing, and a Chrome trace."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..gl import GL, Context
from ..gl.api import create, delete
from ..gl.context import GLObject
from ..interop.machine import Machine
from ..plan.graph import GraphNode, StageSide
from ..plan.plan import Plan
from .observer import HandOver, Observer
from .steps import Step

HAND_OVER = "hand-over"
MAIN, GPU, OWN = "the main thread", "the GPU", "its own thread"
_LAG = 3
"""How many turns pass before a mark is read, so that reading does not wait for the GPU."""
MAX_TRACE_EVENTS = 200_000


@dataclass
class Cost:
    """Seconds over the whole run. `lane` is the thread that spends `cpu`."""

    name: str
    lane: str = MAIN
    cpu: float = 0.0
    gpu: float = 0.0
    threads: int = 1


class _GlClock:
    """Marks in GL's command stream. Reading one waits for it, and gives seconds since the first."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._spare: list[GLObject] = []
        self._zero = 0.0
        self._zero = self.read(self.mark())

    def mark(self) -> Any:
        if not self._spare:
            name = create(GL.glCreateQueries, GL.GL_TIMESTAMP)
            self._spare.append(GLObject(self._context, name, functools.partial(delete, GL.glDeleteQueries)))
        query = self._spare.pop()
        GL.glQueryCounter(query.name, GL.GL_TIMESTAMP)
        return query

    def read(self, mark: Any) -> float:
        nanoseconds = ctypes.c_uint64()
        GL.glGetQueryObjectui64v(mark.name, GL.GL_QUERY_RESULT, ctypes.byref(nanoseconds))
        self._spare.append(mark)
        return nanoseconds.value / 1e9 - self._zero


class _CudaClock:
    """Marks in the engine's CUDA stream. Reading one waits for it, and gives seconds since the first."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._last, self._time = self.mark(), 0.0
        self._last.synchronize()

    def mark(self) -> Any:
        return self._device.stream.record(self._device.xp.cuda.Event())

    def read(self, mark: Any) -> float:
        """Events measure in float32, so each is read against the one before."""
        mark.synchronize()
        self._time += self._device.xp.cuda.get_elapsed_time(self._last, mark) / 1e3
        self._last = mark
        return self._time


class Profile(Observer):
    """Timing costs microseconds a step, which `overhead` adds up."""

    def __init__(self) -> None:
        self.costs: dict[tuple[str, str], Cost] = {}
        self.trace_file: Path | None = None
        """Where to write the trace, once the nodes have finished."""
        self._events: list[dict[str, Any]] = []
        self.overhead = 0.0
        self._pending: deque[list[Callable[[], None]]] = deque([[]])
        """For each turn, what reads its marks."""
        self._sources: dict[str, Callable[[], float]] = {}
        self._lock = threading.Lock()

    def begin(self, plan: Plan, machine: Machine) -> None:
        self._software = plan.uses_gl and "llvmpipe" in machine.renderer
        self._gl = _GlClock(machine.gl) if plan.uses_gl and not self._software else None
        self._cuda = _CudaClock(machine.cuda) if machine.cuda else None
        self._zero = time.perf_counter()

    def _cost(self, name: str, lane: str = MAIN) -> Cost:
        return self.costs.setdefault((name, lane), Cost(name, lane))

    def _record(self, name: str, track: str, start: float, seconds: float) -> None:
        if len(self._events) < MAX_TRACE_EVENTS:
            self._events.append(
                {"name": name, "ph": "X", "pid": 1, "tid": track, "ts": start * 1e6, "dur": seconds * 1e6}
            )

    @contextlib.contextmanager
    def _on_cpu(self, cost: Cost, clock: Callable[[], float] = time.perf_counter) -> Iterator[None]:
        start, before = time.perf_counter(), clock()
        yield
        with self._lock:
            cost.cpu += clock() - before
            self._record(cost.name, threading.current_thread().name, start - self._zero, time.perf_counter() - start)

    def worker(self, node: GraphNode, process: Callable[..., None]) -> Callable[..., None]:
        cost = self._cost(node.name, OWN)
        cost.threads = node.traits.threads
        return self._on_cpu(cost)(process)

    def step(self, step: Step, side: StageSide) -> Step:
        is_gl = side == "gl"
        cost, clock = self._cost(step.label), self._gl if is_gl else self._cuda
        cpu_clock = time.perf_counter
        busy = step.label == step.node.name and step.node.traits.source and step.node.traits.source.busy
        if busy:
            self._sources[step.label] = busy
        if busy or step.node.executor == "worker":  # waiting for its threads is their time, on neither clock here
            cpu_clock, clock = time.thread_time, None

        def run(flight: Any) -> None:
            outer, start = time.perf_counter(), clock and clock.mark()
            with self._on_cpu(cost, cpu_clock):
                inner = time.perf_counter()
                step.run(flight)
                if is_gl and self._software:
                    GL.glFinish()
                inner -= time.perf_counter()
            if clock:
                self._pending[-1].append(functools.partial(read, start, clock.mark()))
            self.overhead += time.perf_counter() - outer + inner

        def read(*marks: Any) -> None:
            assert clock
            start, end = map(clock.read, marks)
            cost.gpu += end - start
            self._record(cost.name, "GL" if is_gl else "CUDA", start, end - start)

        return step._replace(run=run)

    def hand_over(self, to_arrays: HandOver) -> HandOver:
        return functools.partial(self._timed_hand_over, to_arrays)

    @contextlib.contextmanager
    def _timed_hand_over(self, to_arrays: HandOver) -> Iterator[None]:
        """Time a hand-over. On the GPU it costs what GL's clock sees pass, less what CUDA's does in between."""
        cost, gl, cuda = self._cost(HAND_OVER), self._gl, self._cuda
        with contextlib.ExitStack() as stack:
            outer = gl and cuda and gl.mark()
            with self._on_cpu(cost):
                stack.enter_context(to_arrays())
            inner = gl and cuda and cuda.mark()
            yield
            inner_end = gl and cuda and cuda.mark()
            with self._on_cpu(cost):
                stack.close()
        if gl and cuda:
            outer_end = gl.mark()

            def read() -> None:
                outside, inside = -gl.read(outer) + gl.read(outer_end), -cuda.read(inner) + cuda.read(inner_end)
                cost.gpu += max(outside - inside, 0.0)

            self._pending[-1].append(read)

    def turned(self) -> None:
        self._pending.append([])
        self._read(keep=_LAG)

    def _read(self, keep: int) -> None:
        started = time.perf_counter()
        while len(self._pending) > keep:
            for read in self._pending.popleft():
                read()
        self.overhead += time.perf_counter() - started

    def finished(self) -> None:
        """`costs` are then whole. More frames may follow."""
        self._pending.append([])
        self._read(keep=1)
        for name, busy in self._sources.items():
            self._cost(name, OWN).cpu = busy()
        if self.trace_file:
            self.trace_file.write_text(json.dumps(self.trace()), encoding="utf-8")

    def bottleneck(self) -> tuple[str, float]:
        """The largest cost on the busiest of the main thread, the GPU and nodes' threads, and that one's seconds."""
        costs = list(self.costs.values())
        main = [cost for cost in costs if cost.lane == MAIN]
        lanes = [
            (sum(cost.cpu for cost in main), max(main, key=lambda cost: cost.cpu).name, MAIN),
            (sum(cost.gpu for cost in costs), max(costs, key=lambda cost: cost.gpu).name, GPU),
            *((cost.cpu / cost.threads, cost.name, cost.lane) for cost in costs if cost.lane != MAIN),
        ]
        seconds, name, lane = max(lanes)
        return f"'{name}', on {lane}", seconds

    def trace(self) -> dict[str, Any]:
        """Chrome's trace event format, for Perfetto or chrome://tracing."""
        tracks = {name: number for number, name in enumerate(dict.fromkeys(event["tid"] for event in self._events), 1)}
        names = [
            {"name": "thread_name", "ph": "M", "pid": 1, "tid": tid, "args": {"name": name}}
            for name, tid in tracks.items()
        ]
        return {"traceEvents": names + [{**event, "tid": tracks[event["tid"]]} for event in self._events]}

"""`Run`: a plan set up on its machine, and the loop that takes windows of frames through its stages."""

from __future__ import annotations

import contextlib
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import NoReturn, Self

from ..errors import CrossframeError, NodeError, PipelineError
from ..gl.api import GL, check_gl
from ..interop.channel import Handover
from .graph import Vertex
from .host import HostSink, HostSource, through_host
from .node import EndOfStream
from .outputs import Outputs
from .plan import Plan
from .steps import Step, Tick, frame_maker
from .storage import Storage

Phase = list[tuple[int, list[Step]]]
"""One side's stages, latest first, each with the age in turns of the window that it works on."""


class Run:
    """Call `turn` until `done`, then `finish`; `close` in any case."""

    _host_source = HostSource

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.window = plan.window
        self.done = False
        self.frames = 0
        """How many kept frames have passed every stage."""
        self.after_turn: Callable[[], None] = lambda: None
        self._machine = plan.machine
        self._uses_gl = plan.uses_gl
        self._ticks = (Tick(number, index, {}, warmup) for number, (index, warmup) in enumerate(plan.schedule()))
        self._ages = plan.stages[-1].level // 2 + 1
        self._windows: deque[list[Tick]] = deque([[]] * self._ages, self._ages)
        self._gates: list[Step] = []
        self._sinks: dict[Vertex, HostSink] = {}
        self._files = Outputs()
        self._owned = ExitStack()
        self.closed = False
        self.abandoned = False
        """Nobody will turn it again, and it waits to be closed from the right thread."""
        try:
            with self.current():
                self._set_up()
        except BaseException:
            self.close()
            raise

    def current(self) -> AbstractContextManager[None]:
        return self._machine.current(with_gl=self._uses_gl)

    def _set_up(self) -> None:
        plan = self.plan
        self._owned.callback(self._files.close)
        for vertex in plan.dropped:
            if plan.writing and vertex.node.side == "gl":  # a shader that does not compile is an error wherever it is
                with self._machine.current(), ExitStack() as owner:
                    self._set_up_node(vertex, owner)
        for vertex in plan.vertices:
            self._set_up_node(vertex, self._owned)
        storage = Storage(plan, self._owned)
        self.channels, self.direct = storage.channels, storage.direct
        self.routes = sorted({channel.route for channel in self.channels.values()})
        self.to_arrays: Callable[[], AbstractContextManager[None]]
        self.to_arrays = Handover(self._machine, list(self.channels.values())).to_arrays
        processes = {vertex: self._process_of(vertex) for vertex in plan.vertices}
        staged = [(stage, storage.steps(stage, processes)) for stage in plan.stages]
        self.gl_phase: Phase = [(stage.level // 2, steps) for stage, steps in reversed(staged) if stage.is_gl]
        self.array_phase: Phase = [(stage.level // 2, steps) for stage, steps in reversed(staged) if not stage.is_gl]
        if self._machine.cuda:
            self._owned.callback(self._wait_quietly)

    def _set_up_node(self, vertex: Vertex, owner: ExitStack) -> None:
        vertex.ctx.files = self._files
        owner.callback(vertex.ctx.owned.close)
        owner.callback(vertex.node.close)
        with _blame(vertex):
            vertex.node.setup(vertex.ctx)
            if vertex.node.side == "gl":
                check_gl("setting up")

    def _process_of(self, vertex: Vertex) -> Callable[..., None]:
        node, frame_of = vertex.node, frame_maker(self.plan, vertex)
        process, advance = node.process, node.advance if node.source and node.source.stream else None
        if node.side == "host" and not vertex.inputs:
            source = self._owned.enter_context(contextlib.closing(self._host_source(self.plan, vertex)))
            process, advance = source.process, source.advance
        elif node.side == "host" and not vertex.outputs:
            self._sinks[vertex] = self._owned.enter_context(contextlib.closing(HostSink(self.plan, vertex)))
            process = self._sinks[vertex].process
        elif node.side == "host":
            process = through_host(self.plan, vertex)
        if advance:
            self._gates.append(Step(lambda tick: advance(frame_of(tick)), vertex, vertex.name))
        return process

    def turn(self) -> list[Tick]:
        """Let one window in and move every stage on by one. Returns the kept frames that have now passed them all.

        Call it inside `current()`. In lockstep those are the frames that came in.
        """
        entering = self._next_window()
        self._shift(entering)
        for _ in range(self._ages - 1 if self.plan.lockstep else 0):
            self._shift([])
        self.after_turn()
        left = [tick for tick in self._windows[-1] if not tick.warmup]
        self.frames += len(left)
        self.done = len(entering) < self.window and not any(itertools.islice(self._windows, self._ages - 1))
        return left

    def _next_window(self) -> list[Tick]:
        window: list[Tick] = []
        try:
            for tick in itertools.islice(self._ticks, self.window):
                _run(self._gates, [tick])
                window.append(tick)
        except EndOfStream:
            self._ticks.close()
            if self.plan.start and tick.index <= self.plan.start:
                raise PipelineError(
                    f"the stream ended before frame {self.plan.start}, the first that was asked for",
                    where=self._gates[0].vertex.spec.document.locate(),
                ) from None
        return window

    def _shift(self, entering: list[Tick]) -> None:
        windows = self._windows
        windows.appendleft(entering)
        if self._uses_gl:
            self._machine.gl.reclaim()
        for age, steps in self.gl_phase:
            _run(steps, windows[age])
        if any(windows[age] for age, _ in self.array_phase):
            with self.to_arrays():
                for age, steps in self.array_phase:
                    _run(steps, windows[age])

    def wait(self) -> None:
        """Block until both sides have done all that they were given."""
        if self._uses_gl:
            GL.glFinish()
            check_gl("rendering")
        if self._machine.cuda:
            self._machine.cuda.stream.synchronize()

    def _wait_quietly(self) -> None:
        with contextlib.suppress(CrossframeError, RuntimeError):  # a faulting kernel has been reported already
            self.wait()

    def finish(self) -> None:
        """Flush every node, then move the output files into place."""
        with self.current():
            self.wait()
            for vertex in self.plan.vertices:
                with _blame(vertex):
                    if vertex in self._sinks:
                        self._sinks[vertex].drain()
                    vertex.node.finish()
        self._files.commit()

    def close(self) -> None:
        if not self.closed:
            with self._machine.current(with_gl=self._uses_gl and self._machine.gl_started):
                self.closed = True
                self._owned.close()
            self.gl_phase = self.array_phase = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _run(steps: Sequence[Step], ticks: Sequence[Tick]) -> None:
    """The hot loop."""
    for tick in ticks:
        for run, vertex, _ in steps:
            try:
                run(tick)
            except Exception as error:
                _fail(vertex, error, tick)


def _fail(vertex: Vertex, error: Exception, tick: Tick | None = None) -> NoReturn:
    # A host node works in a thread, on another frame than the one at which its failure is noticed.
    at = f" at frame {tick.index}" if tick and vertex.node.side != "host" else ""
    with vertex.spec.blame():
        if isinstance(error, NodeError) and error.show_cause and at:
            error.cause = f"{at.strip()}, {error.cause}"
        if isinstance(error, CrossframeError | EndOfStream):
            raise error
        raise NodeError(f"failed{at}: {type(error).__name__}: {error}") from error


@contextlib.contextmanager
def _blame(vertex: Vertex) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _fail(vertex, error)

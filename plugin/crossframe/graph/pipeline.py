"""`open_pipeline`: a pipeline file as a library object."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, Self

from ..arrays import Array
from ..errors import CrossframeError, UsageError
from ..formats import Image
from ..gl.caller import CallerContext
from ..interop.borrow import callers_machine
from ..interop.machine import Machine
from ..limits import MAX_WINDOW
from .context import NodeContext
from .document import Document
from .effect import Effect
from .graph import Sink
from .node import Node
from .params import Params
from .plan import Frames, Plan, make_plan
from .run import Run
from .spec import Settings, read_settings
from .time import Frame

_TAP = "<frames>"


@dataclass(frozen=True)
class RenderedFrame:
    index: int
    time: Fraction
    meta: dict[str, Any]
    array: Array
    """In the node's own format, top row first: CuPy on a GPU, NumPy without one."""
    image: Image


@dataclass(frozen=True)
class Summary:
    """What a run did. `seconds` leaves out start-up."""

    frames: int
    seconds: float
    device: str
    routes: list[str]
    window: int


class Tap(Node[Params]):
    """Copies frames out of the engine's memory, which is mapped only while a stage runs."""

    inputs = (1, None)

    def __init__(self, *, copy: bool = True) -> None:
        super().__init__(Params())
        self.ready: deque[list[RenderedFrame]] = deque()
        self._reused: list[list[Array]] | None = None if copy else []

    def describe(self, ctx: NodeContext) -> None:
        self._images = ctx.inputs

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._reused is not None and len(self.ready) < len(self._reused):
            arrays = self._reused[len(self.ready)]
            for target, source in zip(arrays, inputs, strict=True):
                target[...] = source
        else:
            arrays = [source.copy() for source in inputs]
            if self._reused is not None:
                self._reused.append(arrays)
        pairs = zip(arrays, self._images, strict=True)
        self.ready.append([RenderedFrame(frame.index, frame.time, frame.meta, *pair) for pair in pairs])


class Pipeline:
    """See `open_pipeline`. Use it from the thread that opened it."""

    def __init__(self, document: Document, machine: Callable[[str | None], Machine], window: int | None) -> None:
        if window is not None and not (isinstance(window, int) and 1 <= window <= MAX_WINDOW):
            raise UsageError(f"the window must be from 1 to {MAX_WINDOW} frames, not {window!r}")
        self.document = document
        self.settings = read_settings(document)
        self.machine = machine(self.settings.route)
        self.last_run: Summary | None = None
        self._window = window
        self._runs: list[Run] = []
        self._effect: Effect | None = None

    @property
    def _borrowed(self) -> CallerContext | None:
        context = self.machine.gl if self.machine.gl_started else None
        return context if isinstance(context, CallerContext) else None

    def plan(self, *names: str, frames: Frames = None, sinks: Mapping[str, Sink] | None = None) -> Plan:
        """Check the whole graph and plan a run: of the named nodes, of the caller's `sinks`, or else of the outputs."""
        return self._plan(self.document, self.settings, {_TAP: (Tap(), names)} if names else sinks or {}, frames)

    def _plan(self, document: Document, settings: Settings, sinks: Mapping[str, Sink], frames: Frames) -> Plan:
        self.machine.owner.check()
        try:
            return make_plan(
                document,
                settings,
                self.machine,
                sinks=sinks,
                write=not sinks,
                frames=frames,
                window=self._window,
            )
        except CrossframeError as error:
            error.node = None if error.node in sinks else error.node
            raise

    def start(self, plan: Plan) -> Run:
        """Set a plan up. The run is closed with the pipeline, if not before."""
        for run in self._runs:
            if run.abandoned:
                run.close()
        self._runs = [run for run in self._runs if not run.closed]
        self._runs.append(Run(plan))
        return self._runs[-1]

    def render(self, frames: Frames = None, *, progress: Callable[[int, int | None], None] | None = None) -> Summary:
        """Render the pipeline's outputs. `progress` gets the frames done, and the total if it is known."""
        with self.start(self.plan(frames=frames)) as run:
            return self.complete(run, progress)

    def complete(self, run: Run, progress: Callable[[int, int | None], None] | None = None) -> Summary:
        """Take a run that `start` gave to its end."""
        total = None if run.plan.frames is None else len(run.plan.frames)
        with run.current():
            run.wait()
            started = time.perf_counter()
            while not run.done:
                if progress:
                    progress(run.frames, total)
                run.turn()
            run.finish()
        if progress:
            progress(run.frames, run.frames)
        return self._summarise(run, started)

    def frames(self, *names: str, frames: Frames = None, copy: bool = True) -> Iterator[Any]:
        """Yield a node's `RenderedFrame`s, or tuples of them for several names. None of the outputs is written.

        Each array is the caller's own. With `copy=False` it is lent until the next step.
        """
        if not names:
            raise UsageError(
                "`frames` needs the name of a node", fix=f"The nodes are: {', '.join(self.settings.nodes)}."
            )
        tap = Tap(copy=copy)
        return self._yield(self.start(self.plan(frames=frames, sinks={_TAP: (tap, names)})), tap)

    def _yield(self, run: Run, tap: Tap) -> Iterator[Any]:
        device, started = self.machine.cuda, time.perf_counter()
        try:
            while not run.done:
                with run.current():
                    if device:  # the caller may still be working on arrays whose memory is about to be reused
                        device.join_streams()
                    run.turn()
                    if device and tap.ready:
                        device.stream.synchronize()
                self._summarise(run, started)
                while tap.ready:
                    rendered = tap.ready.popleft()
                    yield rendered[0] if len(rendered) == 1 else tuple(rendered)
                    self.machine.owner.check()
            run.finish()
        except GeneratorExit:
            # This may be the garbage collector, in any thread or at exit: leave the drivers alone.
            run.abandoned = True
            raise
        except BaseException:
            if self.machine.owner.is_mine():
                run.close()
            raise
        run.close()

    def process(self, /, *names: str, into: Any = None, **inputs: Any) -> Any:
        """Feed the `input` nodes one array or texture each, and give the next frame of the named nodes.

        With no name that is the pipeline's end; several give a tuple. None of the outputs is written. The result goes
        `into` the caller's array or texture. Otherwise it is a new array, or, if a texture was given, the name of a
        texture that is lent until the next call. Raises `EndOfStream` once the pipeline has ended.
        """
        self._effect = self._effect or Effect(self, self._borrowed)
        return self._effect.process(names, into, inputs)

    def _summarise(self, run: Run, started: float) -> Summary:
        self.last_run = Summary(run.frames, time.perf_counter() - started, self.machine.name, run.routes, run.window)
        return self.last_run

    def close(self) -> None:
        if not self.machine.owner.closed:
            self.machine.owner.check()
            if context := self._borrowed:
                context.prepare_to_close()
            try:
                while self._runs:
                    self._runs.pop().close()
            finally:
                self.machine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_pipeline(
    source: str | os.PathLike[str] | Mapping[str, Any] | Document,
    *,
    set: Mapping[str, Any] | None = None,
    device: str | int = "auto",
    route: str | None = None,
    window: int | None = None,
    context: Literal["headless", "current"] = "headless",
) -> Pipeline:
    """Open a pipeline file, or a dict of the same shape. `set` overrides keys, as in `{"warp.params.amount": 1}`.

    With `context="current"` it works in the caller's GL context, and leaves that context's state as it finds it.
    """
    if context not in ("headless", "current"):
        raise UsageError(f"there is no context {context!r}", fix='Use "headless", or "current" for your own.')
    document = (source if isinstance(source, Document) else Document.load(source)).override(set or {})
    if context == "current":
        return Pipeline(document, lambda in_file: callers_machine(device, route or in_file)[0], window)
    return Pipeline(document, lambda in_file: Machine(device, route or in_file), window)

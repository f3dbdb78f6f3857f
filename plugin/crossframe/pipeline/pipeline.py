"""`open_pipeline`: a pipeline file as a library object."""

from __future__ import annotations

import functools
import os
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from ..errors import CrossframeError, CrossframeWarning, UsageError
from ..interop.borrow import callers_machine
from ..interop.machine import Machine
from ..limits import MAX_WINDOW
from ..node.node import Node
from ..node.params import Folder
from ..plan.plan import Plan, make_plan
from ..plan.request import Frames, Request, Wanted
from ..run.instances import Instances
from ..run.live_status import LiveStatus
from ..run.observer import Observer
from ..run.outputs import Outputs
from ..run.pacer import SPELL
from ..run.run import Run
from ..signals import uninterrupted
from ..spec.document import Document
from ..spec.nodes import NodeSpec, input_nodes
from ..spec.settings import read_settings
from .caller import CallersFrames, borrowed_context
from .dataset import Dataset
from .editable import EditableRun
from .processor import Processor

Progress = Callable[[int, int | None], None]


@dataclass(frozen=True)
class Summary:
    """What a render did.

    A live run's summary also has `fps`, `dropped`, `delay`, `most_delay`, `sources` and `outputs`.
    """

    frames: int
    """How many frames were rendered."""
    seconds: float
    """How long they took, without start-up."""
    device: str
    """The name of the GPU or the renderer, or `cpu`."""
    routes: list[str]
    """The routes by which frames crossed between GL and arrays."""
    window: int
    """How many frames went through each stage together."""


@dataclass(frozen=True)
class LiveSummary(LiveStatus, Summary):
    """What a live run did. Its `fps` is over the whole run."""


class Pipeline:
    """An open pipeline, as `open_pipeline` gives it. Use it from the thread that opened it.

    Where a method takes `frames`, a range or a slice is cut to the pipeline's length, other indices must all exist, and
    None means every frame. Where it takes `names`, each is a node's name, or `node.output`.
    """

    def __init__(self, document: Document, machine: Callable[[str | None], Machine], window: int | None) -> None:
        if window is not None and not (isinstance(window, int) and 1 <= window <= MAX_WINDOW):
            raise UsageError(f"the window must be from 1 to {MAX_WINDOW} frames, not {window!r}")
        self.document = document
        self.settings = read_settings(document)
        self.machine = machine(self.settings.route)
        """The `Machine` that the pipeline runs on."""
        self.last_run: Summary | None = None
        """What the latest `render` or `frames` did."""
        self._window = window
        self._overrides: Mapping[str, Any] = {}
        self._device: str | int = "auto"
        self._runs: list[Run] = []
        self._described: weakref.WeakKeyDictionary[Plan, Instances] = weakref.WeakKeyDictionary()
        """The nodes that answered for a plan. Its first run takes them over, since a pipe cannot be opened twice."""
        self._for_process: Processor | None = None

    def processor(self, *names: str, write: bool = False, frames: Frames = None) -> Processor:
        """Make a `Processor`, which renders one frame for each `submit`, and gives those of the named nodes.

        With `write` the pipeline's outputs are written too. Without `write`, no name means the pipeline's end.
        """
        links: Sequence[str | None] = _named(names) or ([] if write else [None])
        frames = list(frames) if isinstance(frames, Iterator) else frames  # each new plan reads them
        processor = self._processor(links, write=write, frames=frames, endless=True)
        if not input_nodes(self.document):
            _started(processor)  # or else the first frames that are given decide the plan
        return processor

    def _processor(self, links: Sequence[str | None], *, reuse: bool = False, **request: Any) -> Processor:
        frames = CallersFrames(self.machine, reuse=reuse)
        asked = Request(tuple(map(Wanted, links)), window=self._window, **request)
        editable = EditableRun(self.document, asked, self.machine, caller=frames)
        self._own(editable.run)
        return Processor(editable, frames, self._overrides)

    def _own(self, run: Run) -> Run:
        """Have a run closed with the pipeline, and close those that were abandoned."""
        self.machine.owner.check()
        for earlier in self._runs:
            if earlier.abandoned:
                earlier.close()
        self._runs = [*(earlier for earlier in self._runs if not earlier.closed), run]
        return run

    def render(self, frames: Frames = None, *, progress: Progress | None = None) -> Summary:
        """Render and write the pipeline's outputs. `progress` is called with the frames done, and the total or None."""
        with _started(self._processor([], write=True, frames=frames)) as run:
            return self.complete(run, progress)

    def frames(self, *names: str, frames: Frames = None, copy: bool = True) -> Iterator[Any]:
        """Yield a node's `RenderedFrame`s, or tuples of them for several names. None of the outputs is written.

        Each array is the caller's to keep. With `copy=False` it is valid only until the next frame is asked for. Frames
        come in rising order, each once; a `dataset` gives any order.
        """
        if not names:
            raise UsageError(
                "`frames` needs the name of a node", fix=f"The nodes are: {', '.join(self.settings.nodes)}."
            )
        frames = list(frames) if isinstance(frames, Iterator) else frames
        processor = self._processor(_named(names), reuse=not copy, frames=frames)
        run = _started(processor)
        if isinstance(frames, Iterable) and not isinstance(frames, range | Set) and list(frames) != run.plan.frames:
            message = "`frames` comes in rising order, each once. For your own order, index `pipeline.dataset(...)`."
            warnings.warn(message, CrossframeWarning, stacklevel=2)
        return self._yield(processor, run)

    def dataset(self, *names: str) -> Dataset:
        """Make a `Dataset` of a node's frames, or of tuples for several names. No name means the pipeline's end."""
        device = self.machine.cuda.ordinal if self.machine.cuda else self._device
        keys: dict[str, Any] = {"device": device, "route": self.machine.route, "window": self._window}
        return Dataset(self, functools.partial(open_pipeline, self.document, **keys), _named(names) or [None])

    def _yield(self, processor: Processor, run: Run) -> Iterator[Any]:
        device, started = self.machine.cuda, time.perf_counter()
        try:
            while not run.done:
                processor._editable.turn()
                finished = processor.receive()[::-1]
                if device and finished:
                    device.wait()
                self._summarise(run, started)
                while finished:
                    yield finished.pop()
                    self.machine.owner.check()
            processor.finish()
        except GeneratorExit:
            # This may be the garbage collector, in any thread or at exit: leave the drivers alone.
            run.abandoned = True
            raise
        except BaseException:
            if self.machine.owner.is_mine():
                run.close()
            raise

    def process(self, /, *names: str, into: Any = None, **inputs: Any) -> Any:
        """Feed the `input` nodes one array or texture each, and give the next frame of the named nodes.

        With no name that is the pipeline's end; several give a tuple. None of the outputs is written. The result goes
        `into` the caller's array or texture. Otherwise it is a new array, or, if a texture was given, the name of a
        texture that is lent until the next call. Raises `EndOfStream` once the pipeline has ended.
        """
        if not all(isinstance(name, str) for name in names):
            fix = f"Write process({[*input_nodes(self.document), 'camera'][0]}=...)."
            raise UsageError("inputs are given by their nodes' names", fix=fix)
        self._for_process = processor = self._for_process or self._processor([], endless=True, lockstep=True)
        processor._submit(names or [None], inputs, into)
        result = processor.receive()[-1]
        return tuple(frame.array for frame in result) if len(names) > 1 else result.array

    def plan(
        self, *names: str, frames: Frames = None, sinks: Mapping[str, tuple[Node[Any], Sequence[str]]] | None = None
    ) -> Plan:
        """Check the whole graph and plan a run: of the named nodes, of the caller's `sinks`, or else of the outputs.

        `sinks` maps a name to a node object of your own and the links that it reads. `plan`, `start` and `complete` are
        the three steps of `render`.
        """
        self.machine.owner.check()
        sinks = {} if names else sinks or {}
        specs = tuple(self._sink(name, *sink) for name, sink in sinks.items())
        results = tuple(map(Wanted, _named(names)))
        request = Request(results, not names and not sinks, specs, frames=frames, window=self._window)
        instances = Instances(self.machine, {name: node for name, (node, _) in sinks.items()})
        plan = make_plan(self.document, request, self.machine, instances)
        self._described[plan] = instances
        return plan

    def _sink(self, name: str, node: Node[Any], links: Sequence[str]) -> NodeSpec:
        labelled = {str(index): link for index, link in enumerate(links)}
        folder = Folder(self.document.folder)
        return NodeSpec(name, self.document, folder, type(node), links=labelled, params=node.params)

    def start(self, plan: Plan) -> Run:
        """Set up the nodes of a plan, which can be started more than once. The run is closed with the pipeline."""
        return start_run(self, plan)

    def complete(self, run: Run, progress: Progress | None = None) -> Summary:
        """Render all of a run that `start` gave. On Ctrl-C a live run first finishes its outputs."""
        total = None if run.plan.frames is None else len(run.plan.frames)
        stoppable: AbstractContextManager[list[int]]
        stoppable = uninterrupted(once=True) if run.plan.live else nullcontext([])
        with stoppable as stopped, run.current():
            run.wait()
            started = time.perf_counter()
            while not (run.done or stopped):
                if progress:
                    progress(run.frames, total)
                if run.is_due(SPELL):
                    run.turn()
            ended = time.perf_counter() if run.plan.live else None
            try:
                run.finish()
            except CrossframeError:
                stopped.clear()  # or the signal would hide it
                raise
            summary = self._summarise(run, started, ended)
        if progress:
            progress(run.frames, run.frames)
        return summary

    def _summarise(self, run: Run, started: float, ended: float | None = None) -> Summary:
        seconds = (ended or time.perf_counter()) - started
        self.last_run = Summary(run.frames, seconds, self.machine.name, run.routes, run.window)
        if status := run.status:
            whole = replace(status, fps=round(run.frames / seconds, 2))
            self.last_run = LiveSummary(**vars(self.last_run), **vars(whole))
        return self.last_run

    def close(self) -> None:
        """Release the nodes, the GL context and the CUDA device. Outputs that are not finished are dropped."""
        if not self.machine.owner.closed:
            self.machine.owner.check()
            if context := borrowed_context(self.machine):
                context.prepare_to_close()
            try:
                while self._runs:
                    self._runs.pop().close()
                for instances in list(self._described.values()):
                    instances.close()
            finally:
                self.machine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _named(names: Sequence[Any]) -> Sequence[str]:
    for name in names:
        if not isinstance(name, str):
            raise UsageError(f"expected a node's name, not {name!r:.60}", fix="Give each name as an argument.")
    return names


def _started(processor: Processor) -> Run:
    try:
        return processor._editable.start()
    except BaseException:
        processor.close()
        raise


def start_run(pipeline: Pipeline, plan: Plan, *, observer: Observer | None = None, files: Outputs | None = None) -> Run:
    """`Pipeline.start`, for the commands that watch a run or keep its files elsewhere."""
    machine = pipeline.machine
    instances = pipeline._described.get(plan) or Instances(machine)
    pipeline._described[plan] = Instances(machine, instances.callers)
    run = pipeline._own(Run(machine, instances, observer=observer, files=files))
    try:
        run.load(plan)
    except BaseException:
        run.close()
        raise
    return run


def complete_run(pipeline: Pipeline, run: Run, progress: Progress | None) -> Summary:
    """`Pipeline.complete`, for the commands: Ctrl-C is how a live run is meant to end, and so is no error there."""
    try:
        return pipeline.complete(run, progress)
    except KeyboardInterrupt:
        if not (run.plan.live and pipeline.last_run):
            raise
        return pipeline.last_run


def open_pipeline(
    source: str | os.PathLike[str] | Mapping[str, Any] | Document,
    *,
    set: Mapping[str, Any] | None = None,
    vars: Mapping[str, Any] | None = None,
    device: str | int = "auto",
    route: str | None = None,
    window: int | None = None,
    context: Literal["headless", "current"] = "headless",
) -> Pipeline:
    """Open a pipeline file, or a dict of the same shape. Use the result in a `with` block.

    `set` overrides keys, as in `{"warp.params.amount": 1}`, and `vars` gives values to the file's variables. `device`,
    `route` and `window` are as the command's flags of those names. With `context="current"` the pipeline works in the
    caller's GL context, and leaves that context's state as it finds it.
    """
    if context not in ("headless", "current"):
        raise UsageError(f"there is no context {context!r}", fix='Use "headless", or "current" for your own.')
    document = (source if isinstance(source, Document) else Document.load(source)).with_variables(vars or {})
    document = document.override(set or {})
    if context == "current":
        pipeline = Pipeline(document, lambda in_file: callers_machine(device, route or in_file)[0], window)
    else:
        pipeline = Pipeline(document, lambda in_file: Machine(device, route or in_file), window)
    pipeline._overrides, pipeline._device = dict(set or {}), device
    return pipeline

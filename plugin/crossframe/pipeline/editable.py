"""`EditableRun`: a run that follows edits and jumps in time, and makes anew only the nodes that it must."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from ..errors import CrossframeError, UsageError
from ..interop.machine import Machine
from ..node.time import DEFAULT_FPS, Timeline
from ..plan.graph import GraphNode
from ..plan.plan import Plan, make_plan
from ..plan.request import Request
from ..plan.schedule import Schedule, select_frames
from ..run.calls import Caller
from ..run.frames import FrameInFlight
from ..run.instances import Instances
from ..run.observer import Observer
from ..run.run import Run
from ..spec.document import Document
from ..spec.nodes import input_nodes
from ..spec.subgraphs import Flat, flatten
from ..values import snapshot
from .parameters import new_numbers


class EditableRun:
    """Nothing is planned before `start` or `update`. Frames in flight are finished before any change of plan.

    A turn moves every stage on by one window of frames.
    """

    def __init__(
        self,
        document: Document,
        request: Request,
        machine: Machine,
        *,
        caller: Caller,
        observer: Observer | None = None,
    ) -> None:
        self.document, self.request = document, request
        self._caller = caller
        self.run = Run(machine, Instances(machine), caller=caller, observer=observer)
        self._flat: Flat
        """`document`, flattened, while a plan is loaded."""
        self._resume: Schedule | None = None
        """Where to go on, while no plan is loaded."""
        self._renew: set[str] = set()
        """The nodes that the next load makes anew."""
        self._diverged = False
        """Stateful nodes may not hold what a render of the present file would have given them."""

    def start(self) -> Run:
        """The run, with a plan loaded."""
        self._require_open()
        if not self.run.loaded:
            self.update(self.document, self.request)
        return self.run

    @property
    def rest(self) -> Schedule:
        """The frames that have yet to come in."""
        if not self._waits_for_frames(self.document):
            return self.start().rest
        return self._resume or select_frames(
            self.request.frames, Timeline(DEFAULT_FPS, 1, open_ended=True), endless=True
        )

    def _waits_for_frames(self, document: Document) -> bool:
        """Whether no plan can be made yet, because the first frames that the caller gives will decide it."""
        return not self.run.loaded and not self.request.given and bool(input_nodes(document))

    def _require_open(self) -> None:
        self.run.machine.owner.check()
        if self.run.closed:
            raise UsageError("this processor is closed", fix="Make another with `pipeline.processor`.")

    def update(self, document: Document, request: Request, check: Callable[[Plan], None] | None = None) -> None:
        """Go on with this file and request. If it raises, as `check` may, the earlier ones still hold."""
        self._require_open()
        self.flush()
        run = self.run
        # A stream's reader holds frames that cannot be read again, in a ring as long as the window made it.
        asked = dataclasses.replace(request, window=run.window) if self._nodes(_is_stream) else request
        plan = make_plan(document, asked, run.machine, run.instances)
        if check:
            check(plan)
        renew = self._renew
        replaying = run.loaded and bool(run.rest.replay) and not request.write and not self._nodes(_is_stream)
        if replaying or (request.results, request.given) != (self.request.results, self.request.given):
            renew = renew | self._nodes(self.has_state)
        keep = run.instances.keepable(plan, renew)
        if request.write and (lost := {name.partition(".")[0] for name in self._nodes(_has_files)} - keep):
            raise UsageError(
                "this change would start its output again, and lose the frames so far",
                fix="Finish this processor, and make another.",
                node=min(lost),
            )
        if run.loaded:
            self._resume = dataclasses.replace(run.rest, following=0) if replaying else run.rest
        if (
            self._resume
            and not request.write
            and any(_is_stream(node) and node.name not in keep for node in plan.graph)
        ):
            self._resume = plan.schedule  # a stream that is opened again counts from its start
        self._diverged |= bool(run.instances.have_run()) and not replaying
        run.load(plan, keep)
        self.document, self._flat, self.request, self._renew = document, plan.flat, request, set()
        if self._resume:
            self._go_to(self._resume.start, self._resume.following)

    def has_state(self, node: GraphNode) -> bool:
        """Whether a node is made anew to go back in time."""
        return _has_state(node)

    def _nodes(self, test: Callable[[GraphNode], bool]) -> set[str]:
        """The names of the last plan's nodes that have had a frame, and pass the test."""
        ran = self.run.instances.have_run()
        return {node.name for node in (self.run.plan.graph if ran else ()) if node.name in ran and test(node)}

    def _go_to(self, index: int, following: int) -> None:
        schedule = self.run.plan.schedule.starting_at(index, following)
        if any(map(_is_stream, self.run.plan.graph)) and not self.request.given:
            schedule = dataclasses.replace(schedule, history=None)  # the frames on the way come, wanted or not
        self.run.follow(schedule)

    def set(self, values: Mapping[str, Any]) -> None:
        """Numbers reach the running nodes with the next frame that comes in. Any other change needs a new plan."""
        self._require_open()
        document = self.document.override(snapshot(values))
        if not self.run.loaded or (specs := new_numbers(self.run, self._flat, flat := flatten(document))) is None:
            self.edit(document)
            return
        family = (each.spec.name for spec in specs for each in self.run.instances[spec.name].family())
        if constant := {name for name in family if self.run.plan.graph[name].is_constant}:
            self.update(self.document, dataclasses.replace(self.request, varying=self.request.varying | constant))
        for spec in specs:
            self.run.set(spec)
        self.document, self._flat = document, flat
        self._diverged |= bool(specs)

    def edit(self, document: Document) -> None:
        self._require_open()
        if self._waits_for_frames(document):
            self.document = document
        else:
            self.update(document, self.request)

    def reset(self) -> None:
        """Make the stateful nodes anew."""
        self._require_open()
        self.flush()
        self._renew |= self._nodes(self.has_state)
        if self._renew and self.run.loaded:
            self.update(self.document, self.request)

    def renew(self, test: Callable[[GraphNode], bool]) -> None:
        """Have the next plan make these nodes anew."""
        self._renew |= self._nodes(test)

    def seek(self, index: int) -> None:
        """Have stateful nodes replay what they need of the frames before this one."""
        if self.request.write:
            raise UsageError("a processor that writes cannot seek", fix="Choose its frames with `frames=`.")
        if self._waits_for_frames(self.document):
            self._resume = self.rest.starting_at(index, 0)
            return
        rest = self.start().rest
        if index == rest.start and not self._diverged:
            return
        self.flush()
        streams, following = self._nodes(_is_stream), rest.following
        if streams and 0 < index < following:
            raise UsageError("a stream cannot go back, other than to frame 0", node=min(streams))
        if index < following or (self._diverged and not streams):
            self._renew |= streams
            self.reset()
            following = 0
        self._diverged = False
        self._go_to(index, following)

    def choose(self, frames: Sequence[int]) -> None:
        """Seek, and go on with only these frames, which are in rising order."""
        self.seek(frames[0])
        self.run.follow(dataclasses.replace(self.run.rest, frames=frames))

    def enter(self, time: Fraction | None, meta: Mapping[str, Any] | None) -> FrameInFlight | None:
        """Let the next frame in, and turn if it fills the window. None at the end."""
        self._diverged |= time is not None
        with self._moving() as run:
            entered = run.admit(1, time, meta)
            if not run.room:
                self._shift()
        return entered[0] if entered else None

    def turn(self) -> None:
        """Fill the window from the schedule, and turn."""
        with self._moving() as run:
            run.admit(run.room)
            self._shift()

    def flush(self) -> None:
        if self.run.loaded:
            with self._moving() as run:
                while run.in_flight:
                    self._shift()
                run.drain()

    def _shift(self) -> None:
        run = self.run
        device = run.machine.cuda if run.uses_arrays else None
        if device:  # the caller's arrays may be in use on any stream, before the turn and after it
            device.join_streams()
        finished = run.shift()
        if device:
            device.join_streams()
        self._caller.deliver(run.plan, finished)

    @contextlib.contextmanager
    def _moving(self) -> Iterator[Run]:
        """A failure drops the frames in flight. Only a live output can do without them, so it ends other writing."""
        run = self.run
        with run.current():
            try:
                yield run
            except BaseException as error:
                failed = error.node if isinstance(error, CrossframeError) else None
                if self.request.write and (not run.plan.live or failed in self._nodes(_has_files)):
                    run.close()
                    raise
                is_spoilt = self.has_state if run.plan.live else _is_spoilt_by_failure
                self._renew |= self._nodes(lambda node: node.name == failed or is_spoilt(node))
                # A stream cannot give the dropped frames again. A replay that was under way starts over.
                streams = self._nodes(_is_stream)
                rest = run.rest if streams else run.unfinished
                self._resume = rest.starting_at(rest.start, 0 if rest.replay and not streams else rest.start)
                run.unload()
                raise


def _is_stream(node: GraphNode) -> bool:
    return node.traits.stream


def _has_state(node: GraphNode) -> bool:
    return node.is_stateful and not _has_files(node)


def _is_spoilt_by_failure(node: GraphNode) -> bool:
    """It may be halfway through a frame. Only a stream in a worker is kept: a pipe cannot be opened again."""
    return _has_state(node) or _is_stream(node) != (node.executor == "worker")


def _has_files(node: GraphNode) -> bool:
    return bool(node.description.files_written)

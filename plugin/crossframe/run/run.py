"""`Run`: the nodes and storage for a plan, and the turns that take windows of frames through its stages."""

from __future__ import annotations

import contextlib
import itertools
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

from ..errors import CrossframeError, NodeError
from ..gl.api import GL, check_gl
from ..interop.channel import Channel
from ..interop.machine import Machine
from ..node.files import Part
from ..node.traits import ability
from ..plan.files import real_path
from ..plan.graph import Port
from ..plan.plan import Plan
from ..plan.schedule import Schedule
from ..spec.nodes import NodeSpec
from .calls import Caller
from .faults import blame
from .frames import FrameInFlight
from .fusion import Fusion
from .inner_clocks import InnerClocks
from .instance import Instance
from .instances import Instances
from .intake import Intake
from .live_status import LiveStatus, final_fault, report_failures
from .live_writer import LiveWriter
from .observer import Observer
from .outputs import Outputs
from .pacer import Pacer
from .running_clocks import RunningClocks


class Run:
    """`load` a plan, `turn` until `done`, then `finish`; `close` in any case. Frames move only inside `current()`."""

    plan: Plan

    def __init__(
        self,
        machine: Machine,
        instances: Instances,
        *,
        caller: Caller | None = None,
        observer: Observer | None = None,
        files: Outputs | None = None,
    ) -> None:
        self.machine, self.instances, self.files = machine, instances, files or Outputs()
        self.frames = 0
        """How many kept frames have passed every stage."""
        self.loaded = self.closed = False
        self.abandoned = False
        """True once the run's owner has dropped it. The pipeline then closes it, from the right thread."""
        self._caller, self._observer = caller or Caller(), observer or Observer()
        self._uses_gl = False
        self.pacer: Pacer | None = None
        """Keeps the time of a live plan. None for any other."""
        self._inner: InnerClocks | None = None
        self._following: Mapping[frozenset[Instance], int] = {}
        """Where the inner clocks were under the last plan, by their nodes that have state."""

    def current(self) -> AbstractContextManager[None]:
        return self.machine.current(with_gl=self._uses_gl)

    def load(self, plan: Plan, keep: Collection[str] = ()) -> None:
        """Go over to this plan, at the start of its schedule. Only the nodes in `keep` stay, with their helpers.

        Frames in flight are dropped. If it raises and the run is still `loaded`, the earlier plan stands.
        """
        self._uses_gl |= plan.uses_gl
        with self.current():
            self._settle()
            try:
                self.instances.set_up(plan, self.files, keep)
            except BaseException:
                if self.loaded and not self.instances.has_all_of(self.plan):
                    self.unload()
                raise
            self.unload()
            self.plan, self.window = plan, plan.window
            self._protect_inputs()
            self._observer.begin(plan, self.machine)
            self._prepare_steps()
        self.pacer = (self.pacer or Pacer()) if plan.live else None
        if self.pacer:
            self.pacer.follow(plan, self.instances)
        self._windows: deque[list[FrameInFlight]] = deque([[]] * plan.ages, plan.ages)
        self._intake = Intake(plan, self._root, self._inner, self.pacer)
        self.follow(plan.schedule)
        self.loaded = True

    def _prepare_steps(self) -> None:
        plan, machine = self.plan, self.machine
        self._clocks = RunningClocks(plan, machine, self.instances, self.files, self._caller, self._observer, self.wait)
        self._root = self._clocks.root
        self._inner = InnerClocks(plan, self._clocks, self._following) if plan.clocks[1:] else None

    @property
    def routes(self) -> list[str]:
        return self._clocks.routes

    @property
    def fusion(self) -> Fusion:
        """The fused passes of the pipeline's own clock."""
        return self._root.fusion

    @property
    def channels(self) -> dict[Port, Channel]:
        """The channel of each output that crosses between GL and arrays, on the clocks that are awake."""
        return {
            port: channel
            for running in self._clocks.awake.values()
            for port, channel in running.storage.channels.items()
        }

    @property
    def direct(self) -> Collection[Port]:
        return {port for running in self._clocks.awake.values() for port in running.storage.direct}

    @property
    def _live_writers(self) -> dict[str, LiveWriter]:
        return {name: it for name, it in self._root.calls.writers.items() if isinstance(it, LiveWriter)}

    @property
    def status(self) -> LiveStatus | None:
        """How a live run is doing."""
        return LiveStatus.of(self.pacer, self._live_writers) if self.pacer else None

    def _protect_inputs(self) -> None:
        """Keep outputs off the inputs that the plan knows, and off what the nodes have found or loaded since."""
        if self.plan.writing:
            self.files.declare(self.plan)
            for instance in self.instances.everyone():
                code = [path for scope in instance.scopes for path, digest in scope.sources.items() if digest]
                later = instance.files_found_later
                self.files.protect(dict.fromkeys(map(real_path, [*later, *code]), instance.spec.name))

    def follow(self, schedule: Schedule) -> None:
        """Take the coming frames from this schedule."""
        self._last_out: int | None = None
        self._intake.follow(schedule)

    @property
    def rest(self) -> Schedule:
        """The frames that have yet to come in."""
        return self._intake.rest

    @property
    def unfinished(self) -> Schedule:
        """The frames that have yet to pass every stage."""
        return self._intake.schedule if self._last_out is None else self._intake.schedule.after(self._last_out)

    def set(self, spec: NodeSpec) -> None:
        """Give a running node new parameters, from the next frame that comes in."""
        for node in (node for node in self.plan.graph if node.spec.own_name == spec.name):
            own = spec.copied(node.name) if node.spec.copy_of else spec
            self._intake.specs = {**self._intake.specs, **self.instances[node.name].adopt(own)}

    def admit(
        self, count: int, time: Fraction | None = None, meta: Mapping[str, Any] | None = None
    ) -> list[FrameInFlight]:
        """Add the schedule's next frames to the coming window, which must have `room`. Fewer come at the end."""
        return self._intake.admit(count, time, meta)

    def is_due(self, seconds: float) -> bool:
        """Whether `admit` would not wait for a live frame, after waiting at most so long for one."""
        return not self.pacer or self._intake.is_due(seconds)

    @property
    def uses_arrays(self) -> bool:
        return self._clocks.phases.uses_arrays

    @property
    def room(self) -> int:
        """How many more frames the coming window takes."""
        return 0 if self._inner and self._inner.ends_window else self.window - len(self._intake.entering)

    @property
    def in_flight(self) -> list[FrameInFlight]:
        """The frames that have come in and not yet passed every stage, oldest first."""
        windows = [self._intake.entering, *itertools.islice(self._windows, self.plan.ages - 1)]
        return [flight for window in reversed(windows) for flight in window]

    @property
    def done(self) -> bool:
        return self._intake.ended and not self.in_flight

    def turn(self) -> list[FrameInFlight]:
        """Fill the coming window from the schedule, and `shift`."""
        self._intake.admit(self.room, None, None)
        return self.shift()

    def shift(self) -> list[FrameInFlight]:
        """Let the coming window in and move every stage on by one. Returns the kept frames that have passed them all.

        In lockstep those are the frames that came in.
        """
        intake = self._intake
        entering, intake.entering = intake.entering, []
        self._run_stages(entering)
        for _ in range(self.plan.ages - 1 if self.plan.lockstep else 0):
            self._run_stages([])
        left = [flight for flight in self._windows[-1] if not flight.warmup]
        for writer in self._root.calls.writers.values():
            for flight in left:
                writer.write(flight)
        if self.pacer and left:
            if not self.frames:  # opening the outputs is part of starting
                self.drain()
            self.pacer.delays.note(left[0].since)
            report_failures(self.plan, self._live_writers)
        self._observer.turned()
        if self._inner:
            self._inner.turned()
        if left:
            self.frames, self._last_out = self.frames + len(left), left[-1].index
        return left

    def _run_stages(self, entering: list[FrameInFlight]) -> None:
        windows = self._windows
        windows.appendleft(entering)
        if self._uses_gl:
            self.machine.gl.reclaim()
        self._clocks.run(windows)

    def wait(self) -> None:
        """Block until both sides have done all that they were given."""
        if self._uses_gl:
            GL.glFinish()
            self.machine.gl.check_reset()
            check_gl("rendering")
        if self.machine.cuda:
            self.machine.cuda.wait()

    def drain(self) -> None:
        """Block until the host sinks have written all that they were given."""
        for name, writer in self._root.calls.writers.items():
            with blame(self.plan.graph[name].spec):
                writer.drain()

    def finish(self) -> None:
        """Flush every node, then move the output files into place."""
        with self.current():
            self.wait()
            writers = self._root.calls.writers
            for node in (
                node
                for node in self.plan.nodes
                if node.clock in self._clocks.awake or not self.plan.clocks[node.clock].top
            ):
                if node.name in writers:
                    with blame(node.spec):
                        writers[node.name].finish(self.instances[node.name].finish)
                elif node.has_instance:
                    self.instances[node.name].finish()
        fault, are_good = final_fault(self.plan, self.pacer, self._live_writers) if self.pacer else (None, True)
        if are_good:
            self._commit()
        if fault:
            raise fault

    def join(self, files: Mapping[tuple[str, Path], Sequence[Part]]) -> None:
        """In place of any frames and of `finish`: have each node join the parts of its files."""
        with self.current():
            for (name, path), parts in files.items():
                with self.instances[name].calling():
                    join = ability(self.instances[name].node, "join")
                    if join is None:
                        raise NodeError(f"cannot join the parts of {path}: it wrote a file, and has no `join`")
                    try:
                        join(path, parts)
                    except (OSError, NotImplementedError) as error:
                        raise NodeError(f"cannot join the parts of {path}: {error}") from None
        self._commit()

    def _commit(self) -> None:
        with self.current():
            self._observer.finished()
        self._protect_inputs()
        self.files.commit()

    def _settle(self) -> None:
        if self.loaded and self.machine.cuda:
            with contextlib.suppress(CrossframeError, RuntimeError):  # a faulting kernel has been reported already
                self.wait()

    def unload(self) -> None:
        """Drop the frames in flight and their storage, inside `current()`. The nodes stay."""
        self._settle()
        if self.loaded:
            self._following = self._inner.following if self._inner else {}
            self.loaded, self._inner, self._intake.inner = False, None, None
            self._clocks.close()

    def close(self) -> None:
        if not self.closed:
            with self.machine.current(with_gl=self._uses_gl and self.machine.gl_started), ExitStack() as stack:
                self.closed = True
                stack.callback(self.files.close)
                stack.callback(self.instances.close)
                self.unload()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

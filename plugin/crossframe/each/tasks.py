"""What a worker does with rows. It keeps one machine for them all, and with that its shaders and models."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cluster.identity import sources_used
from ..cluster.job import Job
from ..cluster.pools import TaskError
from ..errors import CrossframeError, DriverError, PipelineError
from ..gl.spare_programs import SparePrograms
from ..interop.machine import Machine
from ..node.loader import SHARED_FILES
from ..pipeline.pipeline import Pipeline, start_run
from ..plan.plan import Plan
from ..run.run import Run
from .clashes import Paths
from .journal import Journal, file_stamps, row_key
from .rows import Row

_AHEAD, _BEHIND = 2, 2
"""How many stills are read before their turn, and written after it."""
_SMALL_BYTES = 1 << 29
_MOST_PLANS = 256


@dataclass
class _Kept:
    """What a worker keeps from row to row."""

    machine: Machine | None = None
    modules: dict[Any, Any] = field(default_factory=dict)
    plans: dict[int, Plan] = field(default_factory=dict)
    """Those of stills, by the row's number: planning again takes a good part of their time."""


_KEPT: defaultdict[str, _Kept] = defaultdict(_Kept)
"""By the batch that it serves."""


class Task(NamedTuple):
    number: int
    row: Row
    key: str = ""


@dataclass
class Result:
    number: int
    error: CrossframeError | None = None
    key: str = ""
    paths: Paths | None = None
    """`key` and `paths` come from planning, and the others from rendering."""
    frames: int = 0
    device: str = ""


Results = Generator[Result, None, None]


def _open(job: Job, batch: str, row: Row) -> Pipeline:
    def machine(route: str | None) -> Machine:
        kept.machine = kept.machine or Machine(job.device, job.route or route)
        return kept.machine

    if row.fault:
        raise PipelineError(row.fault)
    kept = _KEPT[batch]
    return Pipeline(job.document.with_variables(row.values), machine, job.window)


def _start(job: Job, batch: str, task: Task) -> Run:
    pipeline = _open(job, batch, task.row)
    plan = _KEPT[batch].plans.pop(task.number, None) or pipeline.plan(frames=job.frames)
    if plan.uses_gl:
        context = pipeline.machine.gl
        context._spare_programs = context._spare_programs or SparePrograms()
    return start_run(pipeline, plan)


@contextmanager
def _sharing_modules(batch: str) -> Iterator[None]:
    token = SHARED_FILES.set(_KEPT[batch].modules)
    try:
        yield
    finally:
        SHARED_FILES.reset(token)


def close(job: Job, batch: str) -> None:
    if machine := _KEPT.pop(batch, _Kept()).machine:
        machine.close()


def survey(job: Job, batch: str, tasks: Sequence[Task]) -> Results:
    """Plan each row, to learn its files. A plan may hold a clip's index or sound, so only those of stills are kept."""
    for number, row, _ in tasks:
        try:
            with _sharing_modules(batch):
                plan = _open(job, batch, row).plan(frames=job.frames)
            plans = _KEPT[batch].plans
            if len(plans) < _MOST_PLANS and all(node.traits.pure for node in plan.whole if node.traits.source):
                plans[number] = plan
            paths = Paths.of(plan)
            yield Result(number, key=row_key(plan, paths.read, job.frames, job.device), paths=paths)
        except DriverError:
            raise
        except CrossframeError as error:
            yield Result(number, TaskError.like(error))


def render(job: Job, batch: str, tasks: Sequence[Task]) -> Results:
    """A still has no other frames for its threads to work on, so the rows of stills overlap instead."""
    started: deque[_RowRun] = deque()
    drawn: deque[_RowRun] = deque()
    try:
        for task in tasks:
            started.append(latest := _RowRun(job, batch, task))
            latest.attempt(latest.start)
            overlaps = latest.may_overlap and task is not tasks[-1]
            while len(started) > _AHEAD * overlaps:
                drawn.append(started.popleft())
                drawn[-1].attempt(drawn[-1].draw)
            while len(drawn) > _BEHIND * overlaps:
                drawn[0].attempt(drawn[0].finish)
                yield drawn.popleft().result
    finally:
        with ExitStack() as stack:
            for each in (*drawn, *started):
                stack.callback(each.close)


class _RowRun:
    def __init__(self, job: Job, batch: str, task: Task) -> None:
        self._job, self._batch, self._task = job, batch, task
        self.result, self.may_overlap = Result(task.number), False
        self._owned = ExitStack()

    def attempt(self, step: Callable[[], None]) -> None:
        """A failure ends this row alone, unless it is the driver's."""
        try:
            if not self.result.error:
                with _sharing_modules(self._batch):
                    step()
        except DriverError:
            raise
        except CrossframeError as error:
            self.result.error = TaskError.like(error)
            self.close()

    def start(self) -> None:
        self._run = run = self._owned.enter_context(_start(self._job, self._batch, self._task))
        instances, plan = list(run.instances.everyone()), run.plan
        self._inputs = file_stamps(path for instance in instances for path in instance.files_found_later)
        self.may_overlap = (
            len(plan.frames or ()) == 1
            and sum(port.type.nbytes for port in plan.allocations) <= _SMALL_BYTES
            and not any(instance.may_hold_a_device for instance in instances)
        )

    def draw(self) -> None:
        with self._run.current():
            while not self._run.done:
                self._run.turn()

    def finish(self) -> None:
        run = self._run
        run.finish()
        code = sources_used(run)
        self.close()
        Journal(self._job.document).add(self._task.key, self._inputs | file_stamps(run.files.written), code)
        self.result.frames, self.result.device = run.frames, run.machine.name

    def close(self) -> None:
        self._owned.close()

"""Running the tests of pipeline files."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..arrays import to_numpy
from ..errors import CrossframeError, MachineError, PipelineError, missing, suggest
from ..interop.machine import Machine
from ..links import ArrayType
from ..pipeline.pipeline import Pipeline, Summary, open_pipeline
from ..plan.plan import Plan
from . import discovery
from .baselines import baselines_in, folder_for, unused
from .checker import Checker, Update, compare_samples
from .comparison import Failure
from .gallery import FRAMES_SHOWN
from .limits import parse_array_limits, parse_limits
from .pictures import Picture
from .results import UNTRIED, FrameResult, Result, Results
from .spec import PipelineTest, frame_name, load_tests
from .values import Sample, Values, as_values

WINDOWS = (1, 7)
"""A hand-over for each frame, and a size that rarely divides a run."""


@dataclass(frozen=True)
class Options:
    update: Update | None = None
    all_routes: bool = False
    pictures: bool = False
    """Keep pictures for an HTML report."""
    device: str | int = "auto"


def run_paths(
    run: Results, paths: Sequence[Path], options: Options, only: Sequence[str], done: Callable[[Result], None]
) -> None:
    """Add the tests in files and folders to `run`. A file that cannot be used is one result, and stops no other."""
    tests = []
    files, orphans = _find(paths)
    for file in files:
        try:
            in_file = load_tests(file)
        except CrossframeError as error:
            run.results.append(Result(str(file), ""))
            run.results[-1].stop(error)
            done(run.results[-1])
        else:
            tests += in_file
            run.unused += map(str, unused_baselines(in_file))
    run.unused += map(str, orphans)
    names = {test.name for test in tests}
    for name in only:
        if name not in names and not run.results:
            raise PipelineError(f"there is no test '{name}'", fix=suggest(name, names, "tests"))
    for test in tests:
        if not only or test.name in only:
            device = [] if options.device == "auto" else [f"--device={options.device}"]
            accept = shlex.join(
                ["crossframe", "test", test.file.as_posix(), f"--only={test.name}", *device, "--update"]
            )
            run.results.append(run_test(test, options, accept + " "))
            done(run.results[-1])


def unused_baselines(tests: Sequence[PipelineTest]) -> list[Path]:
    """`tests` are all those of one file."""
    return unused(folder_for(tests[0].file), {path for test in tests for path in test.baselines()})


def _find(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The files to test, and the baselines of files that are gone or have no tests."""
    files: list[Path] = []
    orphans: list[Path] = []
    for path in paths:
        if not os.path.exists(path):
            raise PipelineError(missing(path))
        if not path.is_dir():
            files.append(path)
            continue
        for folder in discovery.folders_below(path):
            files += filter(discovery.has_tests, sorted(folder.glob("*")))
            for own in filter(discovery.is_orphaned, sorted(folder.glob(f"{discovery.BASELINES}/*"))):
                orphans += baselines_in(own)
    if not files:
        raise PipelineError(
            f"found no tests in {', '.join(map(str, paths))}",
            fix="A pipeline file has tests if it has a `tests:` section, such as tests: {edges: {frames: [0, 30]}}",
        )
    return list({os.path.abspath(file): file for file in files}.values()), list(dict.fromkeys(orphans))


def run_test(test: PipelineTest, options: Options, accept: str) -> Result:
    """`accept` is as for `Checker`."""
    result = Result(str(test.file), test.name, node=test.node)
    if test.spec.reason:
        result.notes.append(f"reason: {test.spec.reason}")
    start = time.perf_counter()
    try:
        _run(test, options, accept, result)
    except CrossframeError as error:
        if error.where in (None, test.document.locate()):
            error.where = test.document.locate("tests", test.name)
        result.stop(error)
    result.seconds = time.perf_counter() - start
    return result


def _run(test: PipelineTest, options: Options, accept: str, result: Result) -> None:
    with contextlib.ExitStack() as stack:
        with _open(test, options) as pipeline:
            machine = pipeline.machine
            if test.spec.requires == "cuda" and not machine.cuda:
                result.skipped = "it requires CUDA, which is not in use here"
                return
            plan = pipeline.plan(test.node)
            test = test.at_rate(plan.timeline.fps)
            _require_frames(test, plan)
            limits = test.limits(_gives_array(plan))
            result.renderer = _renderer(machine)
            folder = test.folder(result.renderer)
            checker = stack.enter_context(Checker(result, folder, limits, accept, options.update, options.pictures))
            first: dict[str, bytes] = {}
            for name, sample in _render(test, pipeline):
                checker.check(name, sample)
                if options.all_routes:
                    first[name] = _digest(sample)
            if len(result.frames) != len(test.spec.frames):
                _wrong_count(result, "the pipeline", len(result.frames), len(test.spec.frames))
            refusals = machine.try_routes() if options.all_routes else {}
        if checker.wants_second_render:
            with _open(test, options) as pipeline:
                for name, sample in _render(test, pipeline):
                    checker.confirm(name, sample)
        untried: dict[str, list[str]] = {}
        for route, refusal in refusals.items():
            if refusal:
                untried.setdefault(refusal.cause, []).append(route)
            else:
                _try_route(test, options, route, first, checker, result)
        result.notes += [f"{UNTRIED} {', '.join(routes)}: {cause}" for cause, routes in untried.items()]


def _open(test: PipelineTest, options: Options, route: str | None = None, window: int | None = None) -> Pipeline:
    return open_pipeline(test.pipeline(), device=options.device, route=route, window=window)


def _renderer(machine: Machine) -> str:
    arrays = f"CuPy on {machine.name}" if machine.cuda else "NumPy"
    try:
        return f"{machine.renderer}; {arrays}"
    except MachineError:  # a pipeline of array nodes needs no GL
        return arrays


def _gives_array(plan: Plan) -> bool:
    return any(isinstance(node.inputs[0].type, ArrayType) for node in plan.graph if node.is_result)


def _require_frames(test: PipelineTest, plan: Plan) -> None:
    timeline = plan.timeline
    if timeline.frames is not None and not timeline.open_ended and test.spec.frames[-1] >= timeline.frames:
        raise PipelineError(
            f"test '{test.name}' names frame {test.spec.frames[-1]}, but the pipeline has {timeline.frames}",
            fix=f"Frames count from 0, so the last is {timeline.frames - 1}.",
            where=test.document.locate("tests", test.name, "frames"),
        )


def _render(test: PipelineTest, pipeline: Pipeline, also: Sequence[int] = ()) -> Iterator[tuple[str, Sample]]:
    for frame in pipeline.frames(test.node, frames=sorted({*test.spec.frames, *also})):
        array = to_numpy(frame.array)
        sample = as_values(array) if isinstance(frame.image, ArrayType) else Picture(array, frame.image)
        yield frame_name(frame.index), sample


def _wrong_count(result: Result, source: str, count: int, wanted: int) -> None:
    result.failures.append(Failure("frames", f"{source} gave {count} of the test's {wanted} frames", count, wanted))


def _digest(sample: Sample) -> bytes:
    """What is kept of a frame to know its bytes again."""
    return hashlib.sha256(sample.array.tobytes()).digest()


def _try_route(
    test: PipelineTest, options: Options, route: str, first: dict[str, bytes], checker: Checker, result: Result
) -> None:
    """Demand the first render's bytes, and say what really ran: a plan may have no crossing, or need a window of 1."""
    runs: list[Summary] = []
    for window in WINDOWS:
        way, count = f"{route}, window {window}", 0
        differing: dict[str, Sample | None] = {}
        with _open(test, options, route, window) as pipeline:
            # A test often names too few frames to fill a window, so others are rendered with them.
            timeline = pipeline.plan(test.node).timeline
            length = window if timeline.open_ended or timeline.frames is None else min(window, timeline.frames)
            for name, sample in _render(test, pipeline, also=range(length)):
                if name not in first:
                    continue
                count += 1
                if _digest(sample) != first[name]:
                    differing[name] = sample if len(differing) < FRAMES_SHOWN else None
            runs += filter(None, [pipeline.last_run])
        if differing:
            _reject_route(test, options, way, differing, first, checker, result)
        if count != len(first):
            _wrong_count(result, way, count, len(first))
    used = {name for run in runs for name in run.routes}
    if used - {route}:
        result.failures.append(Failure("route", f"{route} was asked for, but {', '.join(sorted(used))} ran"))
    windows = " and ".join(map(str, sorted({run.window for run in runs})))
    crossing = "" if used else " (nothing crosses between GL and arrays)"
    result.notes.append(f"tried {route} with window {windows}{crossing}")


def _reject_route(
    test: PipelineTest,
    options: Options,
    way: str,
    differing: dict[str, Sample | None],
    first: dict[str, bytes],
    checker: Checker,
    result: Result,
) -> None:
    """Only digests of the first render were kept, so it is made again to show how the few kept frames differ."""
    message = f"the bytes by {way} differ from those of the first render"
    with _open(test, options) as pipeline:
        for name, again in _render(test, pipeline):
            if (sample := differing.get(name)) is None:
                continue
            parse = parse_array_limits if isinstance(sample, Values) else parse_limits
            comparison = compare_samples(sample, again, parse({"tolerance": 0, "outliers": 0}))
            unsteady = "" if _digest(again) == first[name] else ", and so do those of a second render by its own route"
            checker.reject("route", message + unsteady, comparison, sample, again, name=f"{name} by {way}")
            del differing[name]
    result.frames += [FrameResult(f"{name} by {way}", "failed", [Failure("route", message)]) for name in differing]

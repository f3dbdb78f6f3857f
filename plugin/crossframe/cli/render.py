"""`crossframe render`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import sys
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._options import frames_option, open_from, pipeline_options
from ._progress import progress_bar, say, status_line

if TYPE_CHECKING:
    from ..pipeline.pipeline import Summary
    from ..run.profile import Profile

_MAX_WORKERS = 256


def _length(ctx: click.Context, option: click.Parameter, text: str | None) -> int | Fraction | None:
    if text is None:
        return None
    from ..node.units import seconds

    return time if (time := seconds(text) or 0) > 0 else click.IntRange(1)(text, option, ctx)


@click.command("render")
@pipeline_options
@frames_option
@click.option(
    "--each", multiple=True, metavar="NAME=GLOB|TABLE", help="Render once for each file, or row of a .csv or .jsonl."
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option("--profile", "profiled", is_flag=True, help="Show the time of each node and crossing.")
@click.option("--trace", metavar="FILENAME", help="Profile, and write a Chrome trace.")
@click.option(
    "--workers", type=click.IntRange(1, _MAX_WORKERS), metavar="N", help="Split among N processes, over the GPUs."
)
@click.option("--scheduler", metavar="ADDRESS", help="Split among the workers of a Dask cluster.")
@click.option("--resume", is_flag=True, help="Keep finished frames or rows, and go on from those that were kept.")
@click.option(
    "--part-frames", callback=_length, metavar="N", help="Frames in each part of a split render, or seconds as in 10s."
)
def command(
    frames: slice | None,
    each: tuple[str, ...],
    as_json: bool,
    profiled: bool,
    trace: str | None,
    workers: int | None,
    scheduler: str | None,
    resume: bool,
    part_frames: int | Fraction | None,
    **options: Any,
) -> None:
    """Render a pipeline, headless."""
    spread = workers is not None or scheduler is not None
    if workers and scheduler is not None:
        raise click.UsageError("--workers starts a cluster and --scheduler uses yours: give one of them")
    if len(each) > 1 or (each and (profiled or trace or part_frames)):
        raise click.UsageError("give --each once, and without --profile, --trace or --part-frames")
    if (spread or resume) and (profiled or trace):
        raise click.UsageError("only a plain render can be profiled: leave out --workers, --scheduler and --resume")
    if part_frames and not (spread or resume):
        raise click.UsageError("--part-frames needs --workers, --scheduler or --resume")
    if spread or resume or each:
        from ..cluster.job import Job, Unsplittable, refuse_pipes
        from ..cluster.split import open_pool, render_split
        from ..spec.document import Document

        document = Document.load(options["file"]).with_variables(options["variables"]).override(options["overrides"])
        job = Job(document, frames, options["device"], options["route"], options["window"])
        if each:
            from ._each import render_rows

            return render_rows(job, each[0], workers, scheduler, resume, as_json)
        try:
            refuse_pipes(document)
            with open_pool(workers, scheduler, say) as pool, progress_bar() as progress:
                split = render_split(job, pool, resume=resume, part_frames=part_frames, say=say, progress=progress)
            return _report(split, as_json, earlier=split.resumed)
        except Unsplittable as reason:
            if spread:
                raise
            say(f"starting from the first frame, and keeping no parts: {str(reason).splitlines()[0]}")
    _render_whole(frames, as_json, profiled, trace, options)


def _render_whole(
    frames: slice | None, as_json: bool, profiled: bool, trace: str | None, options: dict[str, Any]
) -> None:
    # Standard output is for the JSON, or for frames: what the user's nodes print goes to standard error.
    with contextlib.redirect_stdout(sys.stderr), open_from(**options) as pipeline:
        from ..node.files import PIPE
        from ..pipeline.pipeline import complete_run, start_run
        from ..plan.files import require_writable
        from ..run.profile import Profile

        profile = Profile() if profiled or trace else None
        plan = pipeline.plan(frames=frames)
        piped = any(path == PIPE for node in plan.graph for path, _ in node.description.files_written)
        if piped and trace == "-":
            raise click.UsageError("standard output carries the frames, so give --trace a file")
        run = start_run(pipeline, plan, observer=profile)
        if profile and trace and trace != "-":
            require_writable(path := Path(os.path.expanduser(trace)))
            profile.trace_file = run.files.stage(path, "--trace")
        with status_line(run) if plan.live else progress_bar() as progress:
            summary = complete_run(pipeline, run, progress)
    if profile:
        click.echo(_table(profile, summary), err=True)
        if trace == "-":
            click.echo(json.dumps(profile.trace()))
    _report(summary, as_json, piped=piped)


def _report(summary: Summary, as_json: bool, *, piped: bool = False, earlier: int = 0) -> None:
    text = json.dumps(dataclasses.asdict(summary)) if as_json else _sentence(summary, summary.frames - earlier)
    click.echo(text, err=piped or not as_json)


def _sentence(summary: Summary, frames: int) -> str:
    from ..run.live_status import LiveStatus

    route = f" by {', '.join(summary.routes)}" if summary.routes else ""
    count = f"{frames}{' more' * (frames < summary.frames)} frame{'s' * (frames != 1)}"
    rate = summary if isinstance(summary, LiveStatus) else f"{frames / summary.seconds:.1f} a second"
    return f"{count} in {summary.seconds:.2f} s ({rate}) on {summary.device}{route}"


def _table(profile: Profile, summary: Summary) -> str:
    from ..run.profile import MAIN

    scale = 1e6 / max(summary.frames, 1)
    names = [cost.name + " (thread)" * (cost.lane != MAIN) for cost in profile.costs.values()]
    width = max(map(len, [*names, "µs a frame"]))
    rows = [
        f"{name:{width}} {cost.cpu * scale:10,.1f} {f'{cost.gpu * scale:,.1f}' if cost.gpu else '-':>10}"
        for name, cost in zip(names, profile.costs.values(), strict=True)
    ]
    piece, seconds = profile.bottleneck()
    verdict = [
        f"The bottleneck is {piece}. That is busy for {seconds * scale:,.1f} µs a frame, and the job takes "
        f"{summary.seconds * scale:,.1f}: it runs at {min(seconds / summary.seconds, 1):.0%} of that rate."
    ]
    if profile.overhead > 0.05 * summary.seconds:
        verdict.append(f"Timing itself took {profile.overhead * scale:,.1f} µs a frame on the main thread.")
    return "\n".join([f"{'µs a frame':{width}} {'CPU':>10} {'GPU':>10}", *rows, *verdict])

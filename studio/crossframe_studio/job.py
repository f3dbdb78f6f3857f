"""`python -m crossframe_studio.job render|test FILE DEVICE ROUTE REPORT [TEST]`: one job, with its progress."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError, printable
from crossframe.pipeline.pipeline import complete_run, open_pipeline
from crossframe.testing.report import save, to_html
from crossframe.testing.results import Result, Results
from crossframe.testing.runner import Options, run_paths
from crossframe.testing.spec import load_tests

from .messages import Parent

_GAP = 0.1
_IN_THE_PAGE = "<style>h1, .made, .accept, #index, .back { display: none }</style>"
"""The page has these parts of the report itself."""


def render(parent: Parent, file: str, device: str, route: str) -> dict[str, Any]:
    said = 0.0

    def progress(done: int, total: int | None) -> None:
        nonlocal said
        if time.monotonic() >= said + _GAP or done == total:
            said = time.monotonic()
            parent.send("progress", {"done": done, "total": total})

    with open_pipeline(file, device=device, route=route or None) as pipeline:
        plan = pipeline.plan()
        written = [it for node in plan.graph for it in node.description.files_written]
        summary = complete_run(pipeline, pipeline.start(plan), progress)
    outputs = [{"file": it.path, "isThere": it.path.is_file()} for it in written]
    return {"frames": summary.frames, "seconds": summary.seconds, "device": summary.device, "outputs": outputs}


def test(parent: Parent, file: str, device: str, report: str, accept: str | None) -> dict[str, Any]:
    """With `accept`, that test's baselines are written first."""
    path, results = Path(file), Results()
    total = len(load_tests(path))
    if accept is not None:
        run_paths(Results(), [path], Options("changed", device=device), [accept], lambda result: None)

    def done(result: Result) -> None:
        parent.send("progress", {"done": len(results.results), "total": total})

    parent.send("progress", {"done": 0, "total": total})
    run_paths(results, [path], Options(pictures=True, device=device), (), done)
    save(Path(report), to_html(results).replace("</head>", f"{_IN_THE_PAGE}</head>", 1))
    tests = [
        {"name": it.name, "status": it.status, "why": "" if it.ok else it.headline(), "canAccept": bool(it.accept)}
        for it in results.results
    ]
    return {"summary": results.summary(), "tests": tests}


def main(kind: str, file: str, device: str, route: str, report: str, accept: str | None = None) -> None:
    parent = Parent()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def wait_for_cancel() -> None:
        """Any message cancels it, and so does the server's end."""
        next(iter(parent), None)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=wait_for_cancel, daemon=True).start()
    with warnings.catch_warnings(record=True, action="default") as warned:
        try:
            found = (
                render(parent, file, device, route) if kind == "render" else test(parent, file, device, report, accept)
            )
            end = {"state": "done", **found}
        except CrossframeError as error:
            end = {"state": "failed", "error": error.users_traceback() + str(error)}
        except KeyboardInterrupt:
            end = {"state": "cancelled"}
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent.send("end", {**end, "warnings": [printable(str(it.message)) for it in warned[:20]]})
    sys.stderr.flush()
    os._exit(0)  # the thread above still reads


if __name__ == "__main__":
    main(*sys.argv[1:])

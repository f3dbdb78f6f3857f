"""Telling the user how far a command has come."""

from __future__ import annotations

import contextlib
import gc
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..run.run import Run

_ON_A_TERMINAL, _IN_A_LOG = 0.5, 5.0
"""Seconds between two status lines."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextlib.contextmanager
def status_line(run: Run) -> Iterator[Callable[[int, int | None], None]]:
    """For a live run: one line that a terminal keeps up to date, or else a new one every few seconds."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    on_terminal, started, shown, is_swept = sys.stderr.isatty(), time.monotonic(), 0, False
    line = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)

    def show(done: int, total: int | None) -> None:
        nonlocal shown, is_swept
        if done and not is_swept:  # or all that the first frame imported would be searched during a later one
            is_swept = True
            gc.collect()
        seconds = time.monotonic() - started
        if shown < (count := math.floor(seconds / (_ON_A_TERMINAL if on_terminal else _IN_A_LOG))):
            shown, text = count, f"live {int(seconds) // 60}:{int(seconds) % 60:02}, {done} frames, {run.status}"
            with contextlib.suppress(OSError):  # the show goes on when the reader of a log has gone
                line.update(Text(text), refresh=True) if on_terminal else say(text)

    with line if on_terminal else contextlib.nullcontext():
        yield show

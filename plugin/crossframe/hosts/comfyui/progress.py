"""`Progress`: ComfyUI's progress bar and its Cancel button. Outside ComfyUI it does nothing."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ...plan.graph import StageSide
from ...run.observer import Observer
from ...run.steps import Step


class _Interrupted(BaseException):
    """Carries ComfyUI's exception past the engine, which would take an `Exception` for a node's failure."""


class Progress(Observer):
    """A window may be the whole batch, so it looks for an interruption before each node's work on each frame."""

    def __init__(self) -> None:
        self._management = sys.modules.get("comfy.model_management")
        utilities = sys.modules.get("comfy.utils")
        self._bar = utilities.ProgressBar(1) if utilities else None

    def frame_done(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update_absolute(done, total)

    def step(self, step: Step, side: StageSide) -> Step:
        def run(flight: Any) -> None:
            try:
                check()
            except Exception as error:
                raise _Interrupted(error) from None
            step.run(flight)

        if not self._management:
            return step
        check = self._management.throw_exception_if_processing_interrupted
        return step._replace(run=run)

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        try:
            yield
        except _Interrupted as carrier:
            raise carrier.args[0] from None

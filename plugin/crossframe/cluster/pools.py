"""Where tasks run, and how their warnings and errors get back to the command."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import CrossframeError
from .job import Job, UnlikeEncoders, Unsplittable

Task = Callable[..., Any]


class TaskError(CrossframeError):
    """Any of our errors, as plain values: the original and its cause may not survive a pickle."""

    traceback = ""

    @classmethod
    def like(cls, error: CrossframeError) -> TaskError:
        copy = cls(error.cause, fix=error.fix, where=error.where, node=error.node)
        copy.exit_code, copy.traceback = error.exit_code, error.users_traceback()
        return copy

    def users_traceback(self) -> str:
        return self.traceback


@dataclass
class Outcome:
    value: Any = None
    error: CrossframeError | None = None
    warnings: list[tuple[str, type[Warning], str, int]] = field(default_factory=list)


def attempt(task: Task, job: Job, arguments: Sequence[Any]) -> Outcome:
    outcome = Outcome()
    # Standard output is for the JSON: what the user's nodes print goes to standard error.
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(sys.stderr):
        try:
            outcome.value = task(job, *arguments)
        except (Unsplittable, UnlikeEncoders) as error:
            return Outcome(error=error)
        except CrossframeError as error:
            outcome.error = TaskError.like(error)
    outcome.warnings = [(str(each.message), each.category, each.filename, each.lineno) for each in caught]
    return outcome


class Pool:
    """Runs tasks in this process, one after another."""

    workers = 1

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def call(self, task: Task, job: Job, *arguments: Any) -> Any:
        [result] = self.map(task, job, [arguments])
        return result

    def map(self, task: Task, job: Job, calls: Sequence[Sequence[Any]]) -> Iterator[Any]:
        """The results, as they come. Each warning is given once, however many parts meet it."""
        for outcome in self._outcomes(task, job, calls):
            for message, category, file, line in outcome.warnings:
                if message not in self._warned:
                    self._warned.add(message)
                    warnings.warn_explicit(message, category, file, line)
            if outcome.error:
                raise outcome.error
            yield outcome.value

    def _outcomes(self, task: Task, job: Job, calls: Sequence[Sequence[Any]]) -> Iterator[Outcome]:
        return (attempt(task, job, arguments) for arguments in calls)

    def everywhere(self, task: Task, job: Job, *arguments: Any) -> None:
        """Have every worker that lives on after this command do a task, such as letting go of something."""
        task(job, *arguments)

    def cancel(self) -> None:
        """Give up whatever is still to be done, and keep the workers."""

    def stop(self) -> None:
        """Give up whatever is still to be done, for good."""

"""The adapter for packs written for release 1e37e57, whose `Node` and `NodeContext` had these members too.

Such a pack may read them or call them through `super()`. The engine needs none of them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from .files import OutputFiles, OutputPath, Part
from .record import ContextRecord
from .time import Frame


class ReleasedNode:
    """A default for each member of each ability in `abilities.py`."""

    inputs: ClassVar[tuple[int, int | None]]
    live = False
    delayed = False
    route: str | None = None
    wire: Any = None
    """The earlier name of `packing`."""
    threads = 1
    unsplittable: str | None = None

    @classmethod
    def input_count(cls) -> str:
        return count_in_words(cls.inputs)

    def extra_inputs(self) -> Mapping[str, Any]:
        return {}

    def takes_slot(self, index: int) -> bool:
        return False

    def gives_slot(self, index: int) -> bool:
        return False

    def advance(self, frame: Frame) -> None: ...

    def remember(self, value: Any) -> None: ...

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        raise NotImplementedError("it wrote a file, and has no `join`")


def count_in_words(inputs: tuple[int, int | None]) -> str:
    fewest, most = inputs
    return f"{fewest}" if fewest == most else f"{fewest} or more" if most is None else f"{fewest} to {most}"


class ReleasedContext:
    """The engine's own records, which were attributes of the context."""

    name: str
    _record: ContextRecord

    @property
    def files_read(self) -> list[Path]:
        return self._record.files_read

    @files_read.setter
    def files_read(self, paths: list[Path]) -> None:
        self._record.files_read[:] = paths

    @property
    def files_written(self) -> list[OutputPath]:
        return self._record.files_written

    @files_written.setter
    def files_written(self, paths: list[OutputPath]) -> None:
        self._record.files_written[:] = paths

    @property
    def owned(self) -> ExitStack:
        return self._record.owned

    @property
    def files(self) -> OutputFiles:
        return self._record.facts["files"]

    @property
    def part_file(self) -> Callable[[Path], Path] | None:
        return functools.partial(self.files.stage, node=self.name) if self.files.is_part else None

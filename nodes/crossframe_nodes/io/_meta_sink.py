"""`frame.meta` as JSON Lines."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TextIO

from crossframe import Frame, NodeContext, NodeError

from ._sink import Sink
from ._write_params import WriteParams


class MetaSink(Sink):
    what = "JSON Lines"

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        super().__init__(params, ctx)
        self._file: TextIO | None = None
        ctx.will_write(params.path)

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        own = {"index": frame.index, "time": frame.seconds}
        meta = dict(frame.meta)
        for key in own.keys() & meta.keys():
            self.warn(f"each line has its own `{key}`, so frame.meta['{key}'] is written as `meta_{key}`.")
            meta.setdefault(f"meta_{key}", meta.pop(key))
        line = json.dumps(_plain(own | meta), ensure_ascii=False)
        with self._writing():
            if self._file is None:
                self._file = open(self.ctx.output_file(self.params.path), "w", encoding="utf-8")  # noqa: SIM115
            print(line, file=self._file)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NodeError(f"cannot write {self.params.path.name}: {error.strerror}") from None

    def finish(self) -> None:
        if self._file:
            with self._writing():
                self._file.close()

    def close(self) -> None:
        with contextlib.suppress(NodeError):
            self.finish()


def _plain(value: Any, key: str = "") -> Any:
    """Arrays become lists. JSON has no NaN or infinity, so those become null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(name): _plain(item, key or str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    fix = "Use numbers, text, lists, dicts and arrays."
    raise NodeError(f"frame.meta['{key}'] holds a {type(value).__name__}, which JSON cannot store", fix=fix)

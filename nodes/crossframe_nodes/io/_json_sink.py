"""Arrays and `frame.meta` as JSON Lines."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, TextIO

import numpy as np

from crossframe import ArrayType, Frame, NodeContext, NodeError

from ._sink import Sink
from ._write_params import WriteParams


class JsonSink(Sink):
    what = "JSON Lines"

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        super().__init__(params, ctx)
        self._file: TextIO | None = None
        self._arrays = _name_arrays(ctx)
        ctx.will_write(params.path)

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        own: dict[str, Any] = {"index": frame.index, "time": frame.seconds}
        own |= {name: _numbers(inputs[index]) for name, index in self._arrays.items()}
        meta = dict(frame.meta)
        for key in own.keys() & meta.keys():
            moved = f"meta_{key}"
            while moved in own:
                moved = f"meta_{moved}"
            self.warn(f"each line has its own `{key}`, so frame.meta['{key}'] is written as `{moved}`.")
            meta.setdefault(moved, meta.pop(key))
        line = json.dumps(own | _plain(meta), ensure_ascii=False)
        with self.writing():
            if self._file is None:
                # A file name that is not UTF-8 holds lone surrogates. Their escapes are JSON's too.
                path = self.ctx.output_file(self.params.path)
                self._file = open(path, "w", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
            print(line, file=self._file, flush=self.ctx.timeline.live)

    def finish(self) -> None:
        if self._file:
            with self.writing():
                self._file.close()

    def close(self) -> None:
        with contextlib.suppress(NodeError):
            self.finish()


def _name_arrays(ctx: NodeContext) -> dict[str, int]:
    """The position of each array input, by its key in a line: its name under `inputs:`, or else its link."""
    arrays: dict[str, int] = {}
    for index, (label, link, kind) in enumerate(zip(ctx.input_names, ctx.links, ctx.inputs, strict=True)):
        if isinstance(kind, ArrayType):
            name = link if label == str(index) else label
            if name in ("index", "time", *arrays):
                fix = f"Give it another name, as in `inputs: {{my_{name.replace('.', '_')}: {link}}}`."
                raise ctx.link_error(index, f"would be written as `{name}`, which each line already has", fix=fix)
            if kind.dtype.kind == "c":
                raise ctx.link_error(index, f"is {kind}, and JSON has no complex numbers", fix="Write .npy files.")
            arrays[name] = index
    return arrays


def _numbers(array: np.ndarray[Any, Any]) -> Any:
    """Nested lists. A float has the fewest digits that give it back in its own type, or is null if not finite."""
    if array.dtype.kind != "f":
        return array.tolist()
    values = array.astype(np.float64)
    if array.itemsize < values.itemsize:
        brief = array.astype(str).astype(np.float64)
        # A reader rounds twice, by way of float64, and for 7.038531e-26 that gives the next float32.
        values = np.where(brief.astype(array.dtype) == array, brief, values)
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()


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

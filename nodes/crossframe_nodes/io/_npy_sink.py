"""Arrays as `.npy` files, one for each frame."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from crossframe import Frame, NodeContext

from ._file_names import FileNames
from ._sink import Sink
from ._write_params import WriteParams


class NpySink(Sink):
    what = "an array"
    keys = ("first",)

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        super().__init__(params, ctx)
        self._names = FileNames(params, ctx)

    def setup(self) -> None:
        self._names.setup("array")

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        array = inputs[0]
        if array.dtype.kind == "U":  # a link has room for the longest text that there may be
            array = array.astype(f"U{np.char.str_len(array).max(initial=1)}")
        with self.writing(), open(self._names.staged(frame), "wb") as file:
            # Given the file itself, NumPy does not report why a write failed.
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)

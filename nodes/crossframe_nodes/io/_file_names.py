"""The names of an output that has one file for each frame."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path

from crossframe import CrossframeWarning, Frame, NodeContext
from crossframe.media import Pattern

from ._write_params import WriteParams


class FileNames:
    """A numbered sequence, or one plain name for a run of one frame. It is made in `describe`."""

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        self._params, self._ctx = params, ctx
        name, self._masked = params.path.name, params.path.with_name(ctx.masked_name(params.path))
        self._pattern = pattern = Pattern.parse(self._masked, loose=True)
        if pattern:
            self._pattern = replace(pattern, head=name[: len(pattern.head)], tail=name[len(name) - len(pattern.tail) :])
        ctx.will_write(params.path, self._pattern.matches if self._pattern else None)

    def setup(self, noun: str) -> None:
        """`noun` says what one file holds."""
        ctx, path = self._ctx, self._params.path
        is_several = ctx.frames is None or len(ctx.frames) > 1
        if self._pattern and not Pattern.parse(self._masked):  # such as C#.png, which is a plain name where it can be
            cause = f"{path.name} is taken for a sequence, and gives names such as {self._pattern.path(0).name}"
            if not is_several and not ctx.is_part:
                self._pattern, cause = None, f"{path.name} is taken for a plain name, so this frame gets no number"
            if self._pattern or ctx.frames != range(1) or ctx.timeline.frames != 1:  # all but a pipeline of one frame
                fix = "For a sequence, put %04d or #### where the number belongs."
                warnings.warn(str(ctx.error(cause, "path", fix=fix)), CrossframeWarning, stacklevel=1)
        if not self._pattern and is_several:
            count = "a stream of" if ctx.frames is None else len(ctx.frames)
            fix = f"Write a sequence, such as {path.stem}_%04d{path.suffix}, or pick one frame with --frames 0:1."
            raise ctx.error(f"{path.name} holds one {noun}, but there are {count} frames", "path", fix=fix)
        numbers = (source.details["first"] for source in ctx.timeline.sources.values() if "first" in source.details)
        own = ctx.inputs[0].tags.get("first")
        self._first = next(number for number in (self._params.first, own, *numbers, 0) if number is not None)

    def staged(self, frame: Frame) -> Path:
        """Where to write this frame."""
        path = self._pattern.path(self._first + frame.index) if self._pattern else self._params.path
        return self._ctx.output_file(path)

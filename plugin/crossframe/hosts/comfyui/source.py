"""`BatchSource`: what stands in for an `input` node when all its frames are known beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...arrays import Array, store
from ...formats import Image
from ...node.context import NodeContext
from ...node.node import Node
from ...node.params import Params
from ...node.time import Frame, Source
from ...pipeline.ports import CallersArray
from ...spec.document import Document


class _Batch:
    """The engine copies and compares arrays in a document, and shares any other object."""

    def __init__(self, frames: Array) -> None:
        self.frames = frames


class BatchParams(Params):
    batch: Any
    takes: Any = None
    """An `input` node's key, which means nothing here."""


class BatchSource(Node[BatchParams]):
    """A source like a clip, so it runs in windows, and can be reversed or read ahead. One frame is a still."""

    inputs = (0, 0)

    def describe(self, ctx: NodeContext) -> Image:
        frames = self.params.batch.frames
        given = CallersArray(frames[0]).image
        if ctx.size and ctx.size != given.size:
            cause = f"the batch is {given.width}x{given.height}, but this input has `size: {ctx.size[0]}x{ctx.size[1]}`"
            raise ctx.error(f"{cause}. Scale the batch, or take `size:` off the node", "size")
        self.source = Source(frames=len(frames) if len(frames) > 1 else None)
        return ctx.output(width=given.width, height=given.height, format=given.format)

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        frames = self.params.batch.frames
        store(outputs[0], frames[min(frame.index, len(frames) - 1)])


def with_batch(document: Document, name: str, frames: Array) -> Document:
    """A copy in which this `input` node gives these frames."""
    keys = {"type": f"{__name__}:{BatchSource.__name__}", "batch": _Batch(frames)}
    return document.override({f"nodes.{name}.{key}": value for key, value in keys.items()}, from_file=True)

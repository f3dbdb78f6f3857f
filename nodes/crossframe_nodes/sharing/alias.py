"""The `alias` node."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from crossframe import AnyPath, Array, Frame, Image, MachineError, Node, NodeContext, Params

if TYPE_CHECKING:
    from crossframe.stream import Publisher


class AliasParams(Params):
    export: AnyPath | None = None
    """A Unix socket at which to publish the frames, for a `receive` node or a `crossframe.Receiver`."""
    handle: Literal["opaque", "dmabuf"] = "opaque"
    """How the memory is offered. `dmabuf` also offers the buffers as dma-bufs, for consumers such as capture cards."""
    when_full: Literal["wait", "drop"] = "wait"
    """Whether to wait or to drop the frame when a receiver has no free slot."""
    slots: int = Field(4, ge=1, le=64)
    """How many frames a receiver may be behind."""
    receivers: int | None = Field(None, ge=0, le=16)
    """How many receivers must connect before the first frame. By default 1 with `when_full: wait`, and 0 with
    `drop`."""
    timeout: float | None = Field(None, gt=0)
    """Fail after waiting this many seconds for a receiver."""


class Alias(Node[AliasParams], type="alias"):
    """Publish frames to other processes, from memory that both GL and CUDA can address.

    The node passes its input on unchanged. Without `export`, it only holds the frame in such memory.

    Example:
        frames: 2s
        nodes:
          card:   {type: test_pattern}
          shared: {type: alias, input: card, export: frames.sock}
    """

    route = "dmabuf"
    fixed = tuple(AliasParams.model_fields)
    _publisher: Publisher | None = None

    def describe(self, ctx: NodeContext) -> Image:
        params, image = self.params, ctx.output()
        for key, changed in (
            ("size", image.size != ctx.inputs[0].size),
            ("format", image.format != ctx.inputs[0].format),
        ):
            if changed:
                raise ctx.error(f"`alias` cannot change the {key}", key, fix=f"Set `{key}:` on an earlier node.")
        if params.export is None:
            for key in sorted(params.model_fields_set - {"export"}):
                raise ctx.error(f"`{key}` means nothing without `export`", key, fix="Add `export: frames.sock`.")
            return image
        if str(params.export) == "-" or (os.path.exists(params.export) and not params.export.is_socket()):
            raise ctx.error(f"{params.export} is no socket", "export", fix="Give a new name, such as frames.sock.")
        ctx.will_write(params.export)
        self.writes, self.live = True, params.when_full == "drop"
        return image

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        if self.params.handle == "dmabuf" and ctx.writing:
            device = ctx.machine.cuda
            if reason := device.capabilities["dma-buf"] if device else ctx.machine.cuda_refusal.cause:
                raise MachineError(
                    f"dma-bufs cannot be exported here: {reason}",
                    fix="Leave out `handle`: Crossframe's own receivers need no dma-buf.",
                    where=ctx.locate("handle"),
                )

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = inputs[0]
        if self.writes and self._ctx.writing and not frame.warmup:
            (self._publisher or self._start()).publish(inputs[0], frame.index, frame.time, frame.meta)

    def _start(self) -> Publisher:
        from crossframe.stream import Publisher

        ctx, params = self._ctx, self.params
        assert params.export
        self._publisher = ctx.own(
            Publisher(
                params.export,
                ctx.outputs[0],
                ctx.timeline.fps,
                ctx.machine.cuda,
                slots=params.slots,
                drop=self.live,
                dmabuf=params.handle == "dmabuf",
                timeout=params.timeout,
            )
        )
        self._publisher.wait_for_receivers(int(not self.live) if params.receivers is None else params.receivers)
        return self._publisher

    def finish(self) -> None:
        if self._publisher:
            self._publisher.finish()

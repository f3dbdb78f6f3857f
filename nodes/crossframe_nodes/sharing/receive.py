"""The `receive` node."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from crossframe import (
    AnyPath,
    Array,
    CrossframeWarning,
    EndOfStream,
    Frame,
    Image,
    Node,
    NodeContext,
    Params,
    Source,
    StreamTimeout,
    store,
)

from .._light import OWN_SPACES
from .._values import is_hdr, whole_size

if TYPE_CHECKING:
    from crossframe.stream import Receiver


class ReceiveParams(Params):
    path: AnyPath
    """The socket that an `alias` node exports."""
    connect_timeout: float = Field(10, ge=0)
    """How many seconds to wait for the producer to start."""
    timeout: float | None = Field(None, gt=0)
    """Fail after waiting this many seconds for a frame."""


class Receive(Node[ReceiveParams], type="receive"):
    """Read the frames that another process publishes with an `alias` node.

    If `size` gives both the width and the height, the pipeline can be planned while the producer is not running.

    Example:
        nodes:
          frames: {type: receive, path: frames.sock, size: 1280x720}
          out:    {type: write, input: frames, path: out/copy.mp4}
    """

    inputs = (0, 0)
    live = True
    fixed = tuple(ReceiveParams.model_fields)
    _receiver: Receiver | None = None

    def describe(self, ctx: NodeContext) -> Image:
        from crossframe.stream import describe_stream

        image, fps = None, None
        if not whole_size(ctx):
            image, fps = describe_stream(self.params.path, self.params.connect_timeout)
            ctx.size_for(image)
        self.source = Source(fps=fps, stream=True)
        return ctx.output(image)

    def setup(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._count = self._skipped = 0

    def _connect(self) -> Receiver:
        from crossframe.stream import Receiver

        ctx, params = self._ctx, self.params
        device = ctx.machine.cuda.ordinal if ctx.machine.cuda else "cpu"
        self._receiver = ctx.own(Receiver(params.path, device=device, connect_timeout=params.connect_timeout))
        theirs, ours = self._receiver.image, ctx.outputs[0]
        if theirs.size != ours.size:
            fix = "Correct `size:`, or leave it out. To scale the frames, put a `resize` node after this one."
            raise ctx.error(f"the stream is {theirs}, not {ours}", "size", fix=fix)
        if not ctx.colorspace and theirs.replace(format=ours.format, exact=ours.exact) != ours:
            problem = ctx.error(
                f"the stream is {theirs}{', premultiplied' * theirs.premultiplied}, not {ours}",
                fix="Leave out `size:` to take everything from the stream, or set `colorspace:`.",
            )
            as_sdr = "srgb" if theirs.colorspace in OWN_SPACES and is_hdr(theirs) else theirs.colorspace
            if (as_sdr, theirs.premultiplied) != (ours.colorspace, ours.premultiplied):
                raise problem
            warnings.warn(str(problem), CrossframeWarning, stacklevel=1)
        return self._receiver

    def advance(self, frame: Frame) -> None:
        receiver = self._receiver or self._connect()
        while self._count <= frame.index:
            received = receiver.receive(self.params.timeout)
            if received is None:
                raise EndOfStream
            if self._count < frame.index:
                received.release()
            self._count += 1
            self._received = received
        if self._ctx.live and self._ctx.timeline.live:
            self._catch_up(receiver, frame)
        frame.meta.update(self._received.meta)

    def _catch_up(self, receiver: Receiver, frame: Frame) -> None:
        """Skip as many waiting frames as the run has dropped, so that the producer is not held back."""
        while self._count + self._skipped <= frame.time * self._ctx.timeline.fps and receiver.slots > 1:
            try:
                newer = receiver.receive(0)
            except StreamTimeout:
                return
            if newer is None:
                return
            self._received.release()
            self._received, self._skipped = newer, self._skipped + 1

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        device = self._ctx.machine.cuda
        store(outputs[0], self._received.array)
        if device:  # also for host memory, which CuPy may still be reading
            device.stream.synchronize()
        self._received.release(device and device.stream)

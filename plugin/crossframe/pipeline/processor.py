"""`Processor`: frames go in with `submit`, and come out of `receive`."""

from __future__ import annotations

import dataclasses
import numbers
import operator
import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, Self

from ..errors import PipelineError, UsageError, suggest
from ..links import ArrayType
from ..node.node import EndOfStream
from ..plan.request import Wanted
from ..spec.document import Document
from ..spec.nodes import input_nodes
from ..values import snapshot
from .caller import CallersFrames
from .editable import EditableRun


class Processor:
    """Renders a pipeline one frame at a time, for a program with its own loop. `Pipeline.processor` makes it.

    A `with` block that ends without an error calls `finish`. After a node fails, the frames in flight are dropped,
    `index` goes back to the first of them, and all state starts afresh. A processor that writes is then closed, unless
    it is live, and the files at its outputs' paths stay as they were.
    """

    def __init__(self, editable: EditableRun, frames: CallersFrames, set: Mapping[str, Any] | None = None) -> None:
        self._editable, self._frames, self._overrides = editable, frames, set or {}
        self._variables = editable.document.given

    @property
    def index(self) -> int:
        """The frame that the next `submit` renders."""
        return self._editable.rest.start

    @property
    def replay(self) -> range:
        """The earlier frames that the next `submit` must first render for stateful nodes, as after a `seek`."""
        return self._editable.rest.replay

    def submit(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        time: float | Fraction | None = None,
        set: Mapping[str, Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        into: Any = None,
    ) -> int:
        """Add the next frame, and return its index. Raises `EndOfStream` once the pipeline has ended.

        `inputs` has an array or a texture for each `input` node. `time`, in seconds, replaces the timeline's for this
        frame: shaders, animation and videos go by it. `set` is given to `Processor.set` first. `meta` starts the
        frame's meta. `into` is as for `Pipeline.process`. With `inputs` or `into` the frame is finished when the call
        returns.
        """
        when, meta = _seconds(time), _meta(meta)
        if not isinstance(inputs, Mapping | None):
            raise UsageError("inputs are given by their nodes' names", fix='Write submit({"camera": image}).')
        editable, before = self._editable, self._editable.document
        if set is not None:
            self.set(set)
        try:
            return self._submit([wanted.link for wanted in editable.request.results], inputs or {}, into, when, meta)
        except PipelineError:
            if set and not editable.run.loaded and not editable.request.given:  # only the first plan could check them
                editable.document = before
            raise

    def _submit(
        self,
        links: Sequence[str | None],
        inputs: Mapping[str, Any],
        into: Any,
        time: Fraction | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> int:
        editable, frames = self._editable, self._frames
        run, request = editable.run, editable.request
        arrays = self._input_types(inputs) if inputs else {}
        if into is not None and not request.lockstep:
            editable.flush()  # earlier frames must not go there
        with frames.holding(inputs, arrays, into, len(links)) as (given, sides):
            results, lockstep = tuple(map(Wanted, links, sides)), request.lockstep or into is not None
            if not run.loaded or (results, given, lockstep) != (request.results, request.given, request.lockstep):
                request = dataclasses.replace(request, results=results, given=given, lockstep=lockstep)
                editable.update(editable.document, request, frames.check)
            else:
                frames.check(run.plan)
            while flight := editable.enter(time, meta):
                if not flight.warmup:
                    return flight.index
        editable.flush()
        count = run.plan.frames[-1] + 1 if run.plan.frames and not run.rest.frames else run.rest.following
        raise EndOfStream(f"the pipeline ended after {count} frames")

    def _input_types(self, inputs: Mapping[str, Any]) -> Mapping[str, ArrayType | None]:
        """The type of each input that is no picture. Raises `UsageError` for a name that is no input."""
        run = self._editable.run
        if run.loaded and inputs.keys() <= self._editable.request.given.keys():
            types = {name: run.plan.whole[name].outputs[0].type for name in inputs}
            return {name: kind for name, kind in types.items() if isinstance(kind, ArrayType)}
        known = input_nodes(self._editable.document)
        for name in inputs:
            if name not in known:
                raise UsageError(f"there is no `input` node '{name}'", fix=suggest(str(name), known, "input nodes"))
        return known

    def warm_up(self, meta: Mapping[str, Any] | None = None) -> None:
        """Render the first frame of `replay`, if any. Call this in a loop to stay responsive, or `submit` does all."""
        if self.replay:
            self._editable.enter(None, _meta(meta))

    def receive(self) -> list[Any]:
        """The `RenderedFrame`s that are finished and not yet received, in order; tuples of them for several names."""
        return self._frames.finished()

    def flush(self) -> None:
        """Finish every frame that has been submitted, without waiting for a window to fill."""
        self._editable.flush()

    def set(self, values: Mapping[str, Any]) -> None:
        """Override keys from the next frame on, as in `{"blur.sigma": 3}`.

        A number that could be animated goes straight to its node. Any other change is an `edit`.
        """
        self._editable.set(values)

    def edit(self, source: str | os.PathLike[str] | Mapping[str, Any] | Document) -> None:
        """Go on with this file or dict. A node is kept, with its state, if its keys, files and inputs are the same.

        The overrides of `open_pipeline` still apply. Those of `set` do not.
        """
        document = source if isinstance(source, Document) else Document.load(source)
        self._editable.edit(document.with_variables(self._variables).override(self._overrides))

    def reset(self) -> None:
        """Forget the state of every node, as at a cut. The index goes on."""
        self._editable.reset()

    def seek(self, index: int) -> None:
        """Go on from this frame, which is then the same as in a render from the start. See `replay`."""
        if not isinstance(index, numbers.Integral) or index < 0:
            raise UsageError(f"cannot seek to {index!r:.60}", fix="Give a frame's index, from 0.")
        self._editable.seek(operator.index(index))

    def finish(self) -> None:
        """Flush, move the output files into place, and close. Finished frames can still be received."""
        run = self._editable.run
        with run:
            if run.closed or (run.instances.have_run() and (run.loaded or self._editable.request.write)):
                self._editable.start()
                self.flush()
                run.finish()

    def close(self) -> None:
        """Release the nodes. Outputs that `finish` has not moved into place are dropped."""
        self._editable.run.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and not self._editable.run.closed:
            self.finish()
        self.close()


def _seconds(time: Any) -> Fraction | None:
    if time is None:
        return None
    if not isinstance(time, numbers.Real) or not 0 <= float(time) < 2**31:
        raise UsageError(f"`time` cannot be {time!r:.60}", fix="Give seconds, from 0.")
    if isinstance(time, Fraction):
        return time
    return Fraction(float(time)).limit_denominator(1_000_000)  # the float 1/30 lies just before frame 1 at that rate


def _meta(meta: Any) -> Mapping[str, Any] | None:
    if not isinstance(meta, Mapping | None):
        raise UsageError(f"`meta` cannot be {meta!r:.60}", fix="Give a dict.")
    return meta and snapshot(dict(meta))

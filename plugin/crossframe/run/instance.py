"""`Instance`: one node object, and all that it was made from, so that an edit can tell whether it still serves."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Protocol

from ..errors import PipelineError, is_ours
from ..formats import Image
from ..gl.api import check_gl
from ..gl.state import OwnState
from ..interop.machine import Machine
from ..limits import MAX_WINDOW
from ..links import ArrayType, SoundType, check_limits
from ..node.context import NodeContext
from ..node.files import stamp
from ..node.loader import Scope
from ..node.node import Node
from ..node.traits import Traits, ability
from ..node.units import RelativeSize
from ..plan.describer import Description, Outline, Question
from ..plan.files import real_path
from ..spec.nodes import NodeSpec
from ..values import same
from .faults import blame

_MAY_CALL_GL = ("setup", "build", "advance", "process", "run", "remember")


class Worker(Protocol):
    def close(self, close_node: Callable[[], None]) -> None: ...


class Instance:
    def __init__(self, spec: NodeSpec, machine: Machine, node: Node[Any] | None = None) -> None:
        self.spec = spec
        self.description: Description | None = None
        self.is_set_up = self.closed = self.has_run = False
        self.worker: Worker | None = None
        self._machine = machine
        self._placement: object = None
        self._read_in_setup: set[str] = set()
        self._own_state: OwnState | None = None
        self._since = time.time_ns()
        self._stamps: dict[Path, object] = {}
        self._generations: dict[Scope, int] = {}
        self._scope = min(spec.folder.scopes, key=lambda scope: scope.folder, default=None)
        self._note_sources(spec.folder.read, spec.folder.scopes)
        with self.calling():
            self.node = spec.kind(spec.params) if node is None else node
            extras: Mapping[str, Any] = (ability(self.node, "extra_inputs") or dict)()
        self._outline_traits = Traits.of(self.node)
        self._shared = {label for label, extra in extras.items() if getattr(extra, "params", None) is self.node.params}
        self._extras = dict(extras)
        self.helpers = {
            label: Instance(self._helper_spec(spec, label), machine, extra)
            for label, extra in extras.items()
            if isinstance(extra, Node)
        }

    def family(self) -> Iterator[Instance]:
        """The node and its helpers. They may share state, so they are kept or made anew together."""
        yield self
        for helper in self.helpers.values():
            yield from helper.family()

    @property
    def may_hold_a_device(self) -> bool:
        """Whether it may have what only one node can have at a time: a port, a camera, the end of a stream."""
        return any(
            (each.description and each.description.traits.stream) or not is_ours(each.node.setup)
            for each in self.family()
        )

    def outline(self, spec: NodeSpec) -> Outline:
        helpers = {label: self._helper_spec(spec, label) for label in self.helpers}
        return Outline(self._outline_traits, {**self._extras, **helpers})

    def _helper_spec(self, spec: NodeSpec, label: str) -> NodeSpec:
        helper = self._extras[label]
        own = NodeSpec(f"{spec.name}.{label}", spec.document, spec.folder, type(helper), spec.key, history=spec.history)
        own = dataclasses.replace(own, names=spec.names, copy_of=spec.copy_of and f"{spec.copy_of}.{label}")
        if label in self._shared:
            own = dataclasses.replace(own, values=spec.values, curves=spec.curves, drivers=spec.drivers)
            return dataclasses.replace(own, parent=spec, params=spec.params)
        return dataclasses.replace(own, parent=spec, params=helper.params)

    def adopt(self, spec: NodeSpec) -> dict[str, NodeSpec]:
        """Stand for a newer spec from now on. Gives that spec and those of the helpers, by name."""
        self.spec, specs = spec, {spec.name: spec}
        if self.description:
            self.ctx._spec = spec
        for label, helper in self.helpers.items():
            specs |= helper.adopt(self._helper_spec(spec, label))
        return specs

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """Wrap a call to the node outside the loop: it gets its own modules and GL state, and its errors name it."""
        with blame(self.spec), self._scope or contextlib.nullcontext(), self._own_state or contextlib.nullcontext():
            yield

    def guarded(self, method: Callable[..., None]) -> Callable[..., None]:
        """Wrap one of the node's methods for the loop, in its own modules and GL state if it has those."""
        if self._own_state:
            method = self._checking_gl(method)
        for guard in (self._scope, self._own_state):
            method = _within(guard, method) if guard else method
        return method

    def _checking_gl(self, method: Callable[..., None]) -> Callable[..., None]:
        """So that a failed GL call is blamed on the node that made it."""

        def call(*arguments: Any) -> None:
            method(*arguments)
            self._machine.gl.check_reset()
            check_gl("one of its GL calls")

        return call

    def describe(self, question: Question) -> Description:
        for helper in self.helpers.values():
            if helper.description is None:
                helper.describe(Question({}, question.default))
        self.description, self._question = None, question
        self.ctx = ctx = NodeContext(
            self.spec,
            self._machine,
            question.inputs,
            question.default,
            question.times,
            question.has_size,
            question.live,
        )
        with self.calling():
            for index, kind in enumerate(ctx.inputs):
                if not getattr(self.node, "takes_sound" if isinstance(kind, SoundType) else "takes_arrays", False):
                    ctx.require_picture(index)
            describe_given = ability(self.node, "describe_given") if question.given else None
            described = describe_given(ctx, question.given) if describe_given else self.node.describe(ctx)
            is_one = isinstance(described, Image | ArrayType | SoundType)
            images: dict[str, Any] = {"": described} if is_one else dict(described or {})  # type: ignore[arg-type]
            for kind in images.values():
                check_limits(kind)
            if len({isinstance(kind, SoundType) for kind in images.values()}) > 1:
                raise PipelineError("a node cannot give both sounds and frames", fix='Tag a picture with its "audio".')
            self._check_batch()
        ctx.outputs, record = list(images.values()), ctx._record
        written, paths = tuple(record.files_written), frozenset(self.paths_named())
        self.description = Description(Traits.of(self.node), images, tuple(record.files_read), written, paths)
        self._note_sources(self.files_to_watch(), record.folder.scopes)
        return self.description

    def _check_batch(self) -> None:
        traits = Traits.of(self.node)
        if traits.batch is None:
            return
        if traits.side != "array" or traits.delayed or not 1 <= traits.batch <= MAX_WINDOW:
            raise PipelineError(f"only an array node can take batches, of 1 to {MAX_WINDOW} frames")
        for key in self.spec.curves:
            fix = "One call has one value. Link it under `inputs:`, work it out from `frames`, or leave `batch` out."
            raise self.ctx.error(f"'{'.'.join(map(str, key))}' cannot change within a batch", *key, fix=fix)

    def set_up(self, facts: Mapping[str, Any], placement: object, *, on_gl: bool) -> None:
        """Call the node's `setup`.

        `facts` are what its context says of the pipeline, such as `timeline`. If an edit changes one that the node has
        read, or changes `placement`, the node must be made anew.
        """
        self.is_set_up, self._placement, self._on_gl = True, placement, on_gl
        self.tell(facts)
        if on_gl and not all(is_ours(method) for name in _MAY_CALL_GL if (method := ability(self.node, name))):
            self._own_state = OwnState()
        with self.calling():
            self.node.setup(self.ctx)
            if on_gl:
                check_gl("setting up")
        self._read_in_setup = set(self.ctx._record.asked)
        self._note_sources(self.files_to_watch(), ())

    def restart(self) -> None:
        """Make the node anew, between two frames. A helper and its parent share state, so each is only set up anew."""
        facts, question = self.ctx._record.facts, self._question
        self._close_node()
        self.is_set_up = False
        if not (self.helpers or self.spec.parent):
            with self.calling():
                self.node = self.spec.kind(self.spec.params)
        self.describe(question)
        self.set_up(facts, self._placement, on_gl=self._on_gl)

    def tell(self, facts: Mapping[str, Any]) -> None:
        """Update what the context says: before `setup`, and again if the node outlives an edit."""
        self.ctx._record.facts |= facts

    @property
    def files_read(self) -> list[Path]:
        """The node's input files. It may declare more in `setup`."""
        return self.ctx._record.files_read

    @property
    def files_found_later(self) -> list[Path]:
        """Those of them that its description does not have."""
        return self.files_read[len(self.description.files_read) if self.description else 0 :]

    @property
    def scopes(self) -> Iterable[Scope]:
        return self._generations

    def paths_named(self) -> set[Path]:
        """The paths in its parameters that the node has declared as neither inputs nor outputs. It may read them."""
        record = self.ctx._record
        named = {path: real_path(path) for path in record.folder.named.difference(record.files_read)}
        written = record.files_written
        return {path for path, real in named.items() if not any(real == it.path or it.covers(real) for it in written)}

    def files_to_watch(self) -> list[Path]:
        """Files whose change makes the node stale. Of a source's many files, the first and last stand for all."""
        assert self.description
        files, paths = self.files_read, self.paths_named()
        return [*(files[:1] + files[-1:] if self.description.traits.source else files), *filter(os.path.isfile, paths)]

    def _note_sources(self, files: Iterable[Path], scopes: Iterable[Scope]) -> None:
        for path in files:
            if path not in self._stamps:
                saved = stamp(path)
                self._stamps[path] = object() if saved and self._since <= saved[0] <= time.time_ns() else saved
        self._generations |= {scope: scope.generation for scope in scopes}

    def serves(self, spec: NodeSpec) -> bool:
        """Whether a node made from this spec now would be made from the same keys, files and code."""
        if self.closed or not self.spec.means_the_same(spec):
            return False
        if spec is self.spec and not self.is_set_up:  # it was made for the plan in hand
            return True
        for scope in self.scopes:
            scope.refresh()
        return all(stamp(path) == saved for path, saved in self._stamps.items()) and all(
            scope.generation == generation for scope, generation in self._generations.items()
        )

    def answers(self, question: Question) -> bool:
        """Whether its description holds for these inputs."""
        if self.description is None:
            return False
        old, asked = self._question, self.ctx._record.asked
        return (
            same((old.inputs, old.given), (question.inputs, question.given))
            and ("default" not in asked or same(old.default, question.default))
            and (old.has_size == question.has_size or not isinstance(self.spec.size, RelativeSize))
            and ("live" not in asked or old.live == question.live)
            and ("_times" not in asked or same(old.times, question.times))
        )

    def fits(self, facts: Mapping[str, Any], placement: object) -> bool:
        """Whether all that it has read since `setup` began is still true."""
        record = self.ctx._record
        relied_on = (self._read_in_setup | (record.asked - {"sole_reader"})) & facts.keys()
        return placement == self._placement and all(same(record.facts[name], facts[name]) for name in relied_on)

    def finish(self) -> None:
        with self.calling():
            self.node.finish()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            if self.worker:
                self.worker.close(self._close_node)
            elif self.is_set_up:
                self._close_node()
            elif hasattr(self, "ctx"):
                self.ctx._record.owned.close()

    def _close_node(self) -> None:
        with self.calling(), ExitStack() as stack:
            stack.callback(self.ctx._record.owned.close)
            self.node.close()


def _within(guard: AbstractContextManager[None], method: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        with guard:
            method(*arguments)

    return call

"""`Effect`: a pipeline that a program drives, one frame a call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from ..errors import UsageError, suggest
from ..gl import GL, Texture
from ..gl.caller import CallerContext
from ..gl.foreign import ForeignImage, gl_name
from ..interop.mapping import claimed
from ..interop.shared import SharedImage
from .context import NodeContext
from .document import Document
from .graph import build_graph
from .node import EndOfStream, Node, Side
from .params import Params
from .plan import Plan
from .ports import CallersArray, CallersTexture, is_texture
from .run import Run
from .spec import read_node, read_settings
from .time import Frame

if TYPE_CHECKING:
    from .pipeline import Pipeline

Port = CallersArray | CallersTexture
_ENDLESS = 2**31


class Outlet(Node[Params]):
    """Hands each frame of one node to `take`."""

    live = True

    def __init__(self, side: Side, take: Callable[[Any], None]) -> None:
        super().__init__(Params())
        self.side = side
        self._take = take

    def describe(self, ctx: NodeContext) -> None:
        self.image = ctx.inputs[0]

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._take(inputs[0])


class Effect:
    """Plans for what it is given, and plans again when that changes, as when a window is resized."""

    def __init__(self, pipeline: Pipeline, context: CallerContext | None) -> None:
        self._pipeline = pipeline
        self._machine = pipeline.machine
        self._context = context
        entries = pipeline.settings.nodes.items()
        self._specs = {
            name: read_node(pipeline.document, name, entry) for name, entry in entries if entry.get("type") == "input"
        }
        self._index = 0
        self._end: int | None = None
        self._run: Run | None = None
        self._planned_for: object = None
        self._outlets: list[Outlet] = []
        self._ports: dict[str | int, Port] = {}
        """During a call: inputs by name, and `into` by position."""
        self._links: dict[str | int, CallersTexture] = {}
        self._textures: dict[int, tuple[Texture, CallersTexture]] = {}
        """The results that the caller gave no place for."""
        self._results: list[Any] = []

    def process(self, names: Sequence[str], into: Any, inputs: Mapping[str, Any]) -> Any:
        targets = self._check_call(names, into, inputs)
        self._refuse_end()
        values: dict[str | int, Any] = {**inputs, **dict(enumerate(targets))}  # type: ignore[dict-item]
        textures = any(map(is_texture, values.values()))
        if textures and self._context is None:
            raise UsageError(
                "a texture was given, but the pipeline has a GL context of its own",
                fix='Open it with context="current", or give arrays.',
            )
        with self._machine.current(with_gl=textures), self._opened(values):
            run = self._prepare(tuple(names), list(inputs), max(len(names), 1))
            self._check_sizes(len(targets))
            self._results = list(targets) or [None] * len(self._outlets)
            self._turn(run)
        results, self._results = self._results, []
        return tuple(results) if len(names) > 1 else results[0]

    def _check_call(self, names: Sequence[str], into: Any, inputs: Mapping[str, Any]) -> Sequence[Any]:
        for name in inputs:
            if name not in self._specs:
                raise UsageError(f"there is no `input` node '{name}'", fix=suggest(name, self._specs, "input nodes"))
        if not all(isinstance(name, str) for name in names):
            example = next(iter(self._specs), "camera")
            raise UsageError("inputs are given by their nodes' names", fix=f"Write process({example}=...).")
        targets = () if into is None else into if isinstance(into, tuple | list) else (into,)
        if targets and len(targets) != max(len(names), 1):
            raise UsageError(f"`into` has {len(targets)} places for {max(len(names), 1)} results")
        return targets

    @contextmanager
    def _opened(self, values: Mapping[str | int, Any]) -> Iterator[None]:
        """Nothing of the caller's is kept past the call."""
        with ExitStack() as held:
            held.callback(self._ports.clear)
            held.enter_context(claimed(list({value: None for value in values.values() if _is_shared(value)})))
            for key, value in values.items():
                try:
                    self._ports[key] = self._link(key, value, held) if is_texture(value) else CallersArray(value)
                except UsageError as error:
                    error.node = key if isinstance(key, str) else None
                    raise
            yield

    def _link(self, key: str | int, value: Any, held: ExitStack) -> CallersTexture:
        assert self._context
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)  # the caller's shaders may have stored into it
        if _is_shared(value):
            foreign = value._for_gl()
        else:
            foreign = ForeignImage(self._context, "texture", gl_name(value, "texture"))
            held.callback(foreign.close)
        if key not in self._links or not self._links[key].fits(foreign):
            link = CallersTexture(self._context, foreign)
            if key in self._links:
                self._links[key].close()
            self._links[key] = link
        self._links[key].foreign = foreign
        return self._links[key]

    def _prepare(self, names: tuple[str, ...], given: list[str], count: int) -> Run:
        sides = {key: _side(port) for key, port in self._ports.items()}
        usual: Side = "gl" if any(sides[name] == "gl" for name in given) else "array"
        wanted = [sides.get(position, usual) for position in range(count)]
        situation = names, wanted, {name: (self._ports[name].image, sides[name]) for name in given}
        if self._run is None or self._run.closed or situation != self._planned_for:
            plan, outlets = self._plan(self._describe_inputs(given), names, wanted)
            self._check_sizes(count, outlets)
            if self._run:
                self._run.close()
            self._run = self._pipeline.start(plan)
            self._planned_for, self._outlets = situation, outlets
            self._end = plan.frames[-1] + 1 if plan.frames else None
        return self._run

    def _describe_inputs(self, given: list[str]) -> Document:
        """The pipeline with the keys of its `input` nodes filled in. The first given sets the default size."""
        keys: dict[str, Any] = {}
        for name in given:
            port, spec = self._ports[name], self._specs[name]
            if spec.size not in (None, port.image.size):
                with spec.blame("size"):
                    raise UsageError(
                        f"it was given {port.image.width}x{port.image.height}, but has `size: {_spell(spec.size)}`",
                        fix="Give that size, or take `size:` off the node so that it follows what it is given.",
                    )
            keys[f"{name}.size"] = _spell(port.image.size)
            keys[f"{name}.format"] = (spec.format or port.image.format).name
            keys[f"{name}.takes"] = "texture" if _side(port) == "gl" else "array"
            keys.setdefault("size", _spell(self._pipeline.settings.size or port.image.size))
        return self._pipeline.document.override(keys)

    def _plan(self, document: Document, names: Sequence[str], sides: Sequence[Side]) -> tuple[Plan, list[Outlet]]:
        outlets = [Outlet(side, self._taker(position)) for position, side in enumerate(sides)]
        links = names or [self._only_end(document)]
        sinks = {
            f"<result {at}>": (outlet, [link]) for at, (outlet, link) in enumerate(zip(outlets, links, strict=True))
        }
        plan = self._pipeline._plan(document, read_settings(document), sinks, range(self._index, _ENDLESS))
        plan.history = 0  # earlier inputs are gone, so state starts afresh
        for vertex in plan.vertices:
            if vertex.name in self._specs:
                if vertex.name not in self._ports:
                    raise UsageError(
                        "it was given no frame", fix=f"Add {vertex.name}=... to the call.", node=vertex.name
                    )
                vertex.node.fill = self._filler(vertex.name)  # type: ignore[attr-defined]
        return plan, outlets

    def _only_end(self, document: Document) -> str:
        """What the pipeline's outputs read, or else the node that nothing reads."""
        order = build_graph(document, read_settings(document), self._machine, {})
        read = {feed for vertex in order for feed, _ in vertex.feeds}
        unread = [vertex.name for vertex in order if vertex not in read and vertex.outputs]
        ends = sorted({value.name for vertex in order if not vertex.outputs for value in vertex.inputs})
        ends = ends or [name for name in unread if name not in self._specs] or unread
        if len(ends) != 1:
            raise UsageError(
                f"the pipeline ends in {', '.join(ends)}" if ends else "the pipeline has no end",
                fix=f'Say which node you want: process("{(ends or [order[-1].name])[0]}", ...).',
            )
        return ends[0]

    def _check_sizes(self, count: int, outlets: Sequence[Outlet] = ()) -> None:
        for position, outlet in enumerate((outlets or self._outlets)[:count]):
            port = self._ports.get(position)
            if port and port.image.size != outlet.image.size:
                raise UsageError(
                    f"`into` is {_spell(port.image.size)}, but the result is {_spell(outlet.image.size)}",
                    fix="Give a place of that size, or end the pipeline with a `resize` node.",
                )
            if isinstance(port, CallersArray):
                port.check_writable()

    def _filler(self, name: str) -> Callable[[Any], None]:
        return lambda target: self._ports[name].read_into(target)

    def _taker(self, position: int) -> Callable[[Any], None]:
        def take(frame: Any) -> None:
            if port := self._ports.get(position):
                port.write_from(frame)
            else:
                self._results[position] = self._keep(position, frame) if isinstance(frame, Texture) else frame.copy()

        return take

    def _keep(self, position: int, frame: Texture) -> int:
        if position not in self._textures or self._textures[position][0].image != frame.image:
            texture = Texture(frame.context, frame.image)
            link = CallersTexture(frame.context, ForeignImage(frame.context, "texture", texture.name))
            for old in self._textures.get(position, ()):
                old.close()
            self._textures[position] = texture, link
        texture, link = self._textures[position]
        link.write_from(frame)
        return texture.name

    def _refuse_end(self) -> None:
        if self._index == self._end:
            raise EndOfStream(f"the pipeline ended after {self._index} frames")

    def _turn(self, run: Run) -> None:
        device = self._machine.cuda if run.array_phase else None
        try:
            with run.current():
                if device:  # the caller's arrays may be in use on any stream, before the call and after it
                    device.join_streams()
                rendered = run.turn()
                if device:
                    device.join_streams()
        except BaseException:
            self._planned_for = None  # a frame is stuck between the stages
            raise
        if not rendered:
            self._end = self._index
            self._refuse_end()
        self._index += 1


def _is_shared(value: Any) -> bool:
    return isinstance(value, SharedImage)


def _side(port: Port) -> Side:
    return "gl" if isinstance(port, CallersTexture) else "array"


def _spell(size: Any) -> str:
    return f"{size[0]}x{size[1]}"

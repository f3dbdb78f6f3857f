"""`CallersFrames`: the arrays and textures that a program hands to a processor, and those that it gets back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..arrays import Array, to_numpy
from ..errors import UsageError
from ..formats import Image
from ..gl import GL, Texture
from ..gl.caller import CallerContext
from ..gl.foreign import ForeignImage, gl_name
from ..interop.machine import Machine
from ..interop.mapping import claimed
from ..interop.shared import SharedImage
from ..links import ArrayType
from ..node.time import Origin
from ..node.traits import ability
from ..plan.graph import StageSide
from ..plan.plan import Plan
from ..plan.request import Given
from ..run.calls import Caller
from ..run.frames import FrameInFlight, Viewpoint
from ..values import snapshot
from .notebook import as_png
from .ports import CallersArray, CallersTexture, CallersValue, is_texture


@dataclass(frozen=True)
class RenderedFrame:
    """One frame of one node, as a program gets it. `torch.from_dlpack(frame)` takes its array."""

    index: int
    """The frame's number on the timeline, from 0."""
    time: Fraction
    """When the frame starts, in seconds."""
    meta: dict[str, Any]
    """What the nodes have put into `frame.meta`."""
    array: Array
    """The values, in the node's own format and top row first: CuPy on a GPU, otherwise NumPy. Text is always NumPy."""
    image: Any
    """The `Image` or the `ArrayType` that describes `array`."""
    origin: Origin | None = None
    """The file that the frame came from, traced through each node's first input."""

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.array.__dlpack_device__()

    def _repr_png_(self) -> bytes | None:
        """A notebook shows this, or the frame's text if it is None."""
        return as_png(to_numpy(self.array), self.image) if isinstance(self.image, Image) else None


def borrowed_context(machine: Machine) -> CallerContext | None:
    context = machine.gl if machine.gl_started else None
    return context if isinstance(context, CallerContext) else None


class CallersFrames(Caller):
    """Fills inputs from the caller's frames, and collects results. With `reuse` those are lent until the next turn."""

    side: StageSide = "array"
    """Where results are taken, unless the caller's own frames say otherwise."""

    def __init__(self, machine: Machine, *, reuse: bool = False) -> None:
        self._machine = machine
        self._ports: dict[str | int, Any] = {}
        """During a call: inputs by name, and `into` by position. Each is one of the classes in `ports.py`."""
        self._into: Sequence[Any] = ()
        self._links: dict[str | int, CallersTexture] = {}
        self._textures: dict[int, tuple[Texture, CallersTexture]] = {}
        """For the results that the caller gave no place for."""
        self._spare: dict[int, list[Array]] | None = {} if reuse else None
        self._finished: list[Any] = []
        self._viewpoints: tuple[Plan, list[Viewpoint]] | None = None
        self._checked: Plan | None = None

    @contextmanager
    def holding(
        self, inputs: Mapping[str, Any], arrays: Mapping[str, ArrayType | None], into: Any, count: int
    ) -> Iterator[tuple[dict[str, Given], list[StageSide]]]:
        """Gives what each input is, and the side of each of `count` results. Nothing is kept past the block.

        `arrays` has the type of each input that is no picture.
        """
        targets = () if into is None else into if isinstance(into, tuple | list) else (into,)
        if targets and len(targets) != count:
            raise UsageError(f"`into` has {len(targets)} places for {count} results")
        values: dict[str | int, Any] = {**inputs, **dict(enumerate(targets))}  # type: ignore[dict-item]
        with ExitStack() as held:
            held.callback(self._let_go)
            for name in inputs:
                if kind := arrays.get(name):
                    self._ports[name] = CallersValue(values.pop(name), kind, name)
            if inputs or targets:
                self._hold(values, held)
            self._into, ports = targets, self._ports
            given = {name: Given(ports[name].image, ports[name].side) for name in inputs}
            usual = "gl" if any(each.side == "gl" for each in given.values()) else self.side
            yield given, [ports[position].side if targets else usual for position in range(count)]

    def _hold(self, values: Mapping[str | int, Any], held: ExitStack) -> None:
        textures = any(map(is_texture, values.values()))
        if textures and borrowed_context(self._machine) is None:
            raise UsageError(
                "a texture was given, but the pipeline has a GL context of its own",
                fix='Open it with context="current", or give arrays.',
            )
        held.enter_context(self._machine.current(with_gl=textures))
        held.enter_context(claimed(list({value: None for value in values.values() if isinstance(value, SharedImage)})))
        for key, value in values.items():
            try:
                self._ports[key] = self._link(key, value, held) if is_texture(value) else CallersArray(value)
                if isinstance(key, str):
                    _ = self._ports[key].image  # which checks that it is one
            except UsageError as error:
                error.node = key if isinstance(key, str) else None
                raise

    def _let_go(self) -> None:
        self._ports, self._into = {}, ()

    def _link(self, key: str | int, value: Any, held: ExitStack) -> CallersTexture:
        context = borrowed_context(self._machine)
        assert context
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)  # the caller's shaders may have stored into it
        if isinstance(value, SharedImage):
            foreign = value._for_gl()
        else:
            foreign = ForeignImage(context, "texture", gl_name(value, "texture"))
            held.callback(foreign.close)
        if key not in self._links or not self._links[key].fits(foreign):
            link = CallersTexture(context, foreign)
            if key in self._links:
                self._links[key].close()
            self._links[key] = link
        self._links[key].foreign = foreign
        self._links[key].upside_down = isinstance(value, SharedImage) and value._origin == "bottom"
        return self._links[key]

    def check(self, plan: Plan) -> None:
        """Raise `UsageError` unless the frames in hand are what the plan needs."""
        for node in plan.graph if plan is not self._checked else ():
            if node.executor != "caller" and ability(node.spec.kind, "describe_given"):
                raise UsageError("it was given no frame", fix=f"Add {node.name}=... to the call.", node=node.name)
        self._checked = plan
        for position in range(len(self._into)):
            port, result = self._ports[position], plan.results[position].inputs[0].type
            if isinstance(result, ArrayType):
                if not isinstance(port, CallersArray):
                    raise UsageError(f"`into` is a texture, but the result is {result}", fix="Give an array.")
                port.check_room(result)
            elif port.image.size != result.size:
                raise UsageError(
                    f"`into` is {port.image.width}x{port.image.height}, "
                    f"but the result is {result.width}x{result.height}",
                    fix="Give a place of that size, or end the pipeline with a `resize` node.",
                )
            if isinstance(port, CallersArray):
                port.check_writable()

    def fill(self, name: str, target: Any) -> int | None:
        return self._ports[name].read_into(target)

    def take(self, position: int, frame: Any) -> Any:
        if self._into:
            self._ports[position].write_from(frame)
            return self._into[position]
        if isinstance(frame, Texture):
            return self._keep(position, frame)
        if self._spare and self._spare[position] and (array := self._spare[position].pop()).shape == frame.shape:
            array[...] = frame
            return array
        return frame.copy()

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

    def deliver(self, plan: Plan, flights: Sequence[FrameInFlight]) -> None:
        if self._viewpoints is None or self._viewpoints[0] is not plan:
            self._viewpoints = plan, [Viewpoint(plan, node) for node in plan.results]
        for flight in flights if plan.results else ():
            time = plan.timeline.time(flight.index) if flight.time is None else flight.time
            frames = tuple(
                RenderedFrame(
                    flight.index,
                    time,
                    snapshot(viewpoint.meta(flight)),
                    flight.results.pop(viewpoint.node.name),
                    viewpoint.node.inputs[0].type,
                    viewpoint.origin(flight),
                )
                for viewpoint in self._viewpoints[1]
            )
            self._finished.append(frames if len(frames) > 1 else frames[0])
            if self._spare is not None:
                for position, frame in enumerate(frames):
                    self._spare.setdefault(position, []).append(frame.array)

    def finished(self) -> list[Any]:
        finished, self._finished = self._finished, []
        return finished

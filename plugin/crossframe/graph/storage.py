"""Where each value lives, and the steps that fill it and move it between the sides."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from ..formats import Image
from ..gl import Texture
from ..interop.channel import Channel
from .graph import Value, Vertex
from .plan import Plan, first_route, shared_values
from .stages import Stage, home_readers, private_windows, shared_windows
from .steps import Ring, Step, node_step, remember_step, slot_step


class Storage:
    """A value that outlives its stage gets a ring. Any other gets a single frame, reused after its last read."""

    def __init__(self, plan: Plan, owner: ExitStack) -> None:
        self._plan = plan
        self._owner = owner
        self.channels: dict[Value, Channel] = {}
        self.direct: set[tuple[Value, Vertex]] = set()
        """Where a shader reads or writes the shared memory itself."""
        self._rings: dict[Value, Ring] = {}
        self._fetched: set[Value] = set()
        self._spare: defaultdict[tuple[bool, Image], list[Ring]] = defaultdict(list)
        for value in shared_values(plan.stages):
            channel = plan.machine.channel(value.image, self._length(shared_windows(value)), first_route(value))
            self.channels[value] = owner.enter_context(channel)

    def _length(self, windows: int) -> int:
        return 1 if self._plan.lockstep else windows * self._plan.window

    def _allocate(self, is_gl: bool, image: Image) -> Any:
        machine = self._plan.machine
        if is_gl:
            return self._owner.enter_context(Texture(machine.gl, image))
        return machine.xp.empty(image.shape, image.format.dtype)

    def steps(self, stage: Stage, processes: Mapping[Vertex, Callable[..., None]]) -> list[Step]:
        """Call this for the stages in order, once their nodes are set up."""
        self._steps: list[Step] = []
        self._is_gl = stage.is_gl
        self._borrowed: dict[Value, Ring] = {}
        remembering = [vertex for vertex in processes if vertex.node.delayed and vertex.read_level == stage.level]
        reading = [vertex for vertex in stage.vertices if not vertex.node.delayed]
        reads_left = Counter(value for vertex in (*reading, *remembering) for value in vertex.inputs)
        for vertex in stage.vertices:
            read = [] if vertex.node.delayed else vertex.inputs
            inputs = [self._input(vertex, index) for index in range(len(read))]
            outputs = [self._output(value, index) for index, value in enumerate(vertex.outputs.values())]
            self._steps.append(node_step(self._plan, vertex, processes[vertex], inputs, outputs))
            for value in vertex.outputs.values():
                self._share(value)
            reads_left.subtract(read)
            for value in (*read, *vertex.outputs.values()):
                if not reads_left[value]:
                    self._give_back(value)
        for vertex in remembering:
            self._steps.append(remember_step(vertex, self._input(vertex, 0)))
        for value in list(self._borrowed):
            self._give_back(value)
        return self._steps

    def _borrow(self, value: Value) -> Ring:
        spare = self._spare[self._is_gl, value.image]
        self._borrowed[value] = spare.pop() if spare else [self._allocate(self._is_gl, value.image)]
        return self._borrowed[value]

    def _give_back(self, value: Value) -> None:
        if value in self._borrowed:
            self._spare[self._is_gl, value.image].append(self._borrowed.pop(value))

    def _input(self, vertex: Vertex, index: int) -> Ring:
        value = vertex.inputs[index]
        if (vertex.level - value.producer.level) % 2 == 0:
            return self._rings[value]
        channel, label = self.channels[value], f"{value.name} -> {'GL' if self._is_gl else 'arrays'}"
        if not self._is_gl:
            if channel.copies and value not in self._fetched:
                self._fetched.add(value)
                self._steps.append(slot_step(vertex, label, channel.fetch, channel.count))
            return channel.arrays
        if channel.slots and vertex.node.takes_slot(index):
            self.direct.add((value, vertex))
            return channel.slots
        if value not in self._borrowed:
            self._steps.append(slot_step(vertex, label, channel.load, channel.count, self._borrow(value)))
        return self._borrowed[value]

    def _output(self, value: Value, index: int) -> Ring:
        channel = self.channels.get(value)
        ring: Ring
        if channel and not self._is_gl:
            ring = channel.arrays
        elif channel and channel.slots and not home_readers(value) and value.producer.node.gives_slot(index):
            self.direct.add((value, value.producer))
            ring = channel.slots
        elif windows := private_windows(value):
            ring = [self._allocate(self._is_gl, value.image) for _ in range(self._length(windows))]
        else:
            ring = self._borrow(value)
        self._rings[value] = ring
        return ring

    def _share(self, value: Value) -> None:
        channel, ring = self.channels.get(value), self._rings[value]
        if channel and self._is_gl and ring is not channel.slots:
            self._steps.append(slot_step(value.producer, f"{value.name} -> arrays", channel.store, channel.count, ring))
        elif channel and not self._is_gl and channel.copies:
            self._steps.append(slot_step(value.producer, f"{value.name} -> GL", channel.publish, channel.count))

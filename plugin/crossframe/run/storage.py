"""Where each output lives, and the steps that fill it and move it between the sides."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any

from ..formats import Image
from ..gl import Texture
from ..interop.channel import Channel
from ..interop.machine import Machine
from ..plan.graph import GraphNode, Port, Stage
from ..plan.plan import Plan
from .calls import NodeCalls
from .steps import Ring, Step, slot_step


class Storage:
    """An output that outlives its stage gets a ring. Any other gets a single frame, reused after its last read."""

    def __init__(self, plan: Plan, machine: Machine, calls: NodeCalls, owner: ExitStack) -> None:
        self._plan, self._machine, self._calls, self._owner = plan, machine, calls, owner
        self.channels: dict[Port, Channel] = {}
        self.direct: set[Port] = set()
        """Where a shader reads or writes the shared memory itself."""
        self._rings: dict[Port, Ring] = {}
        self._fetched: set[Port] = set()
        self._spare: defaultdict[tuple[bool, Image], list[Ring]] = defaultdict(list)
        for port in (port for node in plan.nodes for port in node.outputs):
            if (allocation := plan.allocations[port]).shared_windows:
                channel = machine.channel(port.image, self._length(allocation.shared_windows), allocation.first_route)
                self.channels[port] = owner.enter_context(channel)

    def _length(self, windows: int) -> int:
        return 1 if self._plan.lockstep else windows * self._plan.window

    def _allocate(self, image: Image) -> Any:
        if self._is_gl:
            return self._owner.enter_context(Texture(self._machine.gl, image))
        return self._machine.xp.empty(image.shape, image.format.dtype)

    def steps(self, stage: Stage) -> list[Step]:
        """Call this for the stages in order, once their nodes are set up."""
        self._steps: list[Step] = []
        self._is_gl = stage.side == "gl"
        self._borrowed: dict[Port, Ring] = {}
        graph = self._plan.graph
        nodes = [node for node in graph if node.stage == stage]
        remembering = [node for node in graph if node.traits.delayed and node.read_stage == stage]
        reading = [node for node in nodes if not node.traits.delayed]
        reads_left = Counter(port for node in (*reading, *remembering) for port in node.inputs)
        for node in nodes:
            read = () if node.traits.delayed else node.inputs
            inputs = [self._input(node, index) for index in range(len(read))]
            outputs = [self._output(node, index) for index in range(len(node.outputs))]
            self._steps.append(self._calls.process(node, inputs, outputs))
            for port in node.outputs:
                self._share(node, port)
            reads_left.subtract(read)
            for port in (*read, *node.outputs):
                if not reads_left[port]:
                    self._give_back(port)
        for node in remembering:
            self._steps.append(self._calls.remember(node, self._input(node, 0)))
        for port in list(self._borrowed):
            self._give_back(port)
        return self._steps

    def _borrow(self, port: Port) -> Ring:
        spare = self._spare[self._is_gl, port.image]
        self._borrowed[port] = spare.pop() if spare else [self._allocate(port.image)]
        return self._borrowed[port]

    def _give_back(self, port: Port) -> None:
        if port in self._borrowed:
            self._spare[self._is_gl, port.image].append(self._borrowed.pop(port))

    def _input(self, node: GraphNode, index: int) -> Ring:
        port = node.inputs[index]
        if node.side == self._plan.graph[port.node].side:
            return self._rings[port]
        channel, label = self.channels[port], f"{port.name} -> {'GL' if self._is_gl else 'arrays'}"
        if not self._is_gl:
            if channel.copies and port not in self._fetched:
                self._fetched.add(port)
                self._steps.append(slot_step(node, label, channel.fetch, channel.count))
            return channel.arrays
        if channel.slots and self._calls.uses_slot(node, "takes_slot", index):
            self.direct.add(port)
            return channel.slots
        if port not in self._borrowed:
            self._steps.append(slot_step(node, label, channel.load, channel.count, self._borrow(port)))
        return self._borrowed[port]

    def _output(self, node: GraphNode, index: int) -> Ring:
        port = node.outputs[index]
        channel = self.channels.get(port)
        read_at_home = any(reader.side == node.side for reader in self._plan.graph.readers(port))
        ring: Ring
        if channel and not self._is_gl:
            ring = channel.arrays
        elif channel and channel.slots and not read_at_home and self._calls.uses_slot(node, "gives_slot", index):
            self.direct.add(port)
            ring = channel.slots
        elif windows := self._plan.allocations[port].private_windows:
            ring = [self._allocate(port.image) for _ in range(self._length(windows))]
        else:
            ring = self._borrow(port)
        self._rings[port] = ring
        return ring

    def _share(self, node: GraphNode, port: Port) -> None:
        channel, ring = self.channels.get(port), self._rings[port]
        if channel and self._is_gl and ring is not channel.slots:
            self._steps.append(slot_step(node, f"{port.name} -> arrays", channel.store, channel.count, ring))
        elif channel and not self._is_gl and channel.copies:
            self._steps.append(slot_step(node, f"{port.name} -> GL", channel.publish, channel.count))

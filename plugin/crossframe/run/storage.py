"""Where each output lives, and the steps that fill it and move it between the sides."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..formats import Image
from ..gl import Buffer, BufferRange, Texture
from ..interop.channel import Channel, as_picture
from ..interop.machine import Machine
from ..links import ArrayType, LinkType, is_ragged, is_text
from ..plan.graph import GraphNode, Port, Stage
from ..plan.plan import Plan
from .calls import NodeCalls
from .rings import Ring, Rows, Trimmed
from .steps import Step, for_each_frame, slot_step
from .window_steps import download_step


class Storage:
    """An output that outlives its stage gets a ring. Any other gets a single frame, reused after its last read."""

    def __init__(self, plan: Plan, machine: Machine, calls: NodeCalls, owner: ExitStack) -> None:
        self._plan, self._machine, self._calls, self._owner = plan, machine, calls, owner
        self.channels: dict[Port, Channel] = {}
        """An output that overwrites another has that one's."""
        self.direct: set[Port] = set()
        """Where a shader reads or writes the shared memory itself."""
        self._rings: dict[Port, Ring] = {}
        self._rows: dict[Port, Rows] = {}
        self._fetched: set[Port] = set()
        self._loaded: dict[Port, Ring] = {}
        """The constants that GL has taken out of shared memory."""
        self._spare: defaultdict[tuple[bool, LinkType], list[Ring]] = defaultdict(list)
        for port in (port for node in plan.nodes for port in node.outputs):
            allocation = plan.allocations[port]
            if allocation.within:
                self.channels[port] = self.channels[allocation.within]
            elif allocation.shared_windows:
                count = self._length(port, allocation.shared_windows)
                self.channels[port] = owner.enter_context(machine.channel(port.type, count, allocation.first_route))
            if is_ragged(port.type):
                self._rows[port] = Rows(port, self._length(port, plan.ages))

    def changing_channels(self) -> list[Channel]:
        """Those that each turn must hand over. A constant's is among them only if arrays can read it only mapped."""
        graph = self._plan.graph
        return list(
            {
                channel: None
                for port, channel in self.channels.items()
                if not self._is_constant(port)
                or (channel.resources and any(it.side == "array" and not it.is_constant for it in graph.readers(port)))
            }
        )

    def _length(self, port: Port, windows: int) -> int:
        return 1 if self._plan.lockstep or self._plan.allocations[port].is_constant else windows * self._plan.window

    def _allocate(self, kind: LinkType, count: int = 1, *, side_by_side: bool = False) -> list[Any]:
        if self._stage.side == "gl":
            return [self._allocate_in_gl(kind) for _ in range(count)]
        xp = np if is_text(kind) else self._machine.xp
        if side_by_side:
            block = xp.empty((count, *kind.shape), kind.dtype)
            return [block[index, ...] for index in range(count)]
        return [xp.empty(kind.shape, kind.dtype) for _ in range(count)]

    def _allocate_in_gl(self, kind: LinkType) -> Texture | BufferRange:
        if isinstance(kind, Image):
            return self._owner.enter_context(Texture(self._machine.gl, kind))
        buffer = self._owner.enter_context(Buffer(self._machine.gl, as_picture(kind).nbytes))
        return BufferRange.of(buffer, kind)

    def steps(self, stage: Stage) -> list[tuple[Step, bool]]:
        """Each step, and whether it is a constant's. Call this for the stages in order, once their nodes are set up."""
        self._steps: list[tuple[Step, bool]] = []
        self._stage = stage
        self._borrowed: dict[Port, Ring] = {}
        graph = self._plan.graph
        nodes = [self._calls.fusion.as_run(node) for node in graph if node.stage == stage]
        remembering = [node for node in graph if node.traits.delayed and node.read_stage == stage]
        reading = [node for node in nodes if not node.traits.delayed]
        reads_left = Counter(port for node in (*reading, *remembering) for port in node.inputs)
        for node in nodes:
            read = () if node.traits.delayed else node.inputs
            for step in self._node_steps(node, len(read)):
                self._steps.append((step, node.is_constant))
            for port in node.outputs:
                self._share(node, port)
            reads_left.subtract(read)
            for port in (*read, *node.outputs):
                if not reads_left[port]:
                    self._give_back(port)
        for node in remembering:
            self._steps.append((self._calls.remember(node, self._input(node, 0)), False))
        for port in list(self._borrowed):
            self._give_back(port)
        return self._steps

    def _node_steps(self, node: GraphNode, input_count: int) -> list[Step]:
        if node.is_download:
            return [download_step(node, self._whole_input(node, 0), self._rows.get(node.inputs[0]))]
        inputs = [self._input(node, index) for index in range(input_count)]
        outputs = [self._output(node, index) for index in range(len(node.outputs))]
        if node.name in self._calls.fusion.of:
            return self._calls.fused(node.name, inputs, outputs)
        ragged = {position: self._rows[port] for position, port in enumerate(node.outputs) if port in self._rows}
        return [self._calls.process(node, inputs, outputs, ragged)]

    def _move(
        self, node: GraphNode, port: Port, to: str, method: Callable[..., None], ring: Ring | None = None
    ) -> None:
        """Add a step that calls one of the port's channel's methods."""
        step = slot_step(node, f"{port.name} -> {to}", method, self.channels[port].count, ring)
        self._steps.append((for_each_frame(step) if self._stage.by_window else step, self._is_constant(port)))

    def _is_constant(self, port: Port) -> bool:
        return self._plan.allocations[port].is_constant

    def _borrow(self, port: Port) -> Ring:
        spare = self._spare[self._stage.side == "gl", port.type]
        self._borrowed[port] = spare.pop() if spare else self._allocate(port.type)
        return self._borrowed[port]

    def _give_back(self, port: Port) -> None:
        if port in self._borrowed:
            self._spare[self._stage.side == "gl", port.type].append(self._borrowed.pop(port))

    def _input(self, node: GraphNode, index: int) -> Ring:
        ring, rows = self._whole_input(node, index), self._rows.get(node.inputs[index])
        return Trimmed(ring, rows) if rows else ring

    def _whole_input(self, node: GraphNode, index: int) -> Ring:
        port = node.inputs[index]
        if node.side == self._plan.graph[port.node].side and not self._plan.allocations[port].only_shared:
            return self._rings[port]
        channel, is_array = self.channels[port], isinstance(port.type, ArrayType)
        if node.side == "array":
            if channel.copies and port not in self._fetched:
                self._fetched.add(port)
                self._move(node, port, "arrays", channel.fetch)
            return channel.arrays
        if channel.slots and (is_array or self._calls.uses_slot(node, "takes_slot", index)):
            self.direct.add(port)
            return channel.slots
        held = self._loaded if self._is_constant(port) else self._borrowed
        if port not in held:
            held[port] = self._allocate(port.type) if held is self._loaded else self._borrow(port)
            self._move(node, port, "GL", channel.load_range if is_array else channel.load, held[port])
        return held[port]

    def _output(self, node: GraphNode, index: int) -> Ring:
        port = node.outputs[index]
        channel, readers = self.channels.get(port), self._plan.graph.readers(port)
        ring: Ring
        if channel and node.side == "array":
            ring = channel.arrays
        elif channel and channel.slots and self._writes_slots(node, index):
            self.direct.add(port)
            ring = channel.slots
        elif windows := self._plan.allocations[port].private_windows:
            stacks = any(each.by_window for each in (node, *readers))
            ring = self._allocate(port.type, self._length(port, windows), side_by_side=stacks)
        else:
            ring = self._borrow(port)
        self._rings[port] = ring
        return ring

    def _writes_slots(self, node: GraphNode, index: int) -> bool:
        port = node.outputs[index]
        if isinstance(port.type, ArrayType):
            return True
        read_in_gl = any(reader.side == "gl" for reader in self._plan.graph.readers(port))
        needs_texture = read_in_gl and not self._plan.allocations[port].only_shared
        return not needs_texture and self._calls.uses_slot(node, "gives_slot", index)

    def _share(self, node: GraphNode, port: Port) -> None:
        channel, ring = self.channels.get(port), self._rings[port]
        if channel and node.side == "gl" and ring is not channel.slots:
            self._move(
                node, port, "arrays", channel.store_range if isinstance(port.type, ArrayType) else channel.store, ring
            )
        elif channel and node.side == "array" and channel.copies and self._is_published(port):
            self._move(node, port, "GL", channel.publish)

    def _is_published(self, port: Port) -> bool:
        """An output may be in shared memory only because it overwrites one that came from GL."""
        return not self._plan.allocations[port].within or any(it.side == "gl" for it in self._plan.graph.readers(port))

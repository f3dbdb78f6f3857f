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
from ..plan.clocks import Clock
from ..plan.graph import GraphNode, Port, Stage
from ..plan.plan import Plan
from .calls import NodeCalls
from .frames import FrameInFlight
from .rings import OtherClock, Ring, Rows, Trimmed
from .steps import Step, for_each_frame, slot_step
from .window_steps import download_step


class Storage:
    """For the nodes of one clock.

    An output that outlives its stage, or that another clock reads, gets a ring. Any other gets a single frame, reused
    after its last read.
    """

    def __init__(self, plan: Plan, clock: Clock, machine: Machine, calls: NodeCalls, owner: ExitStack) -> None:
        self._plan, self._clock, self._machine, self._calls, self._owner = plan, clock, machine, calls, owner
        self._nodes = nodes = plan.on_clock[clock.number]
        readers = (reader for node in nodes for port in node.outputs for reader in plan.graph.readers(port))
        self._guests = [reader for reader in dict.fromkeys(readers) if reader.clock != clock.number]
        self.stages = sorted({node.stage for node in nodes} | {node.read_stage for node in (*nodes, *self._guests)})
        self.served: dict[tuple[str, int], Ring] = {}
        """The rings that nodes on other clocks read, by such a node's name and the place of its input."""
        self._flights: list[Any] = [None] * (plan.window * (plan.ages + 1))
        self.channels: dict[Port, Channel] = {}
        """An output that overwrites another has that one's."""
        self.direct: set[Port] = set()
        """Where a shader reads or writes the shared memory itself."""
        self._rings: dict[Port, Ring] = {}
        self._rows: dict[Port, Rows] = {}
        self._fetched: set[Port] = set()
        self._loaded: dict[object, Ring] = {}
        """The constants, and the frames for other clocks, that GL has taken out of shared memory."""
        self._spare: defaultdict[tuple[bool, LinkType], list[Ring]] = defaultdict(list)
        for port in (port for node in nodes for port in node.outputs):
            allocation = plan.allocations[port]
            if allocation.within:
                self.channels[port] = self.channels[allocation.within]
            elif allocation.shared_windows:
                count = self._length(port, allocation.shared_windows)
                self.channels[port] = owner.enter_context(machine.channel(port.type, count, allocation.first_route))
            if is_ragged(port.type):
                self._rows[port] = Rows(port, self._length(port, plan.ages))

    def note(self, flight: FrameInFlight) -> None:
        """In a pipeline with several clocks, this frame has come in."""
        self._flights[flight.number % len(self._flights)] = flight

    def forget(self) -> None:
        """Let go of the arrays and the frames."""
        for held in (self.served, self._rings, self._loaded, self._spare, self._steps, self._flights):
            held.clear()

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
        allocation = self._plan.allocations[port]
        if allocation.is_constant:
            return 1
        return max(allocation.held + (0 if self._plan.lockstep else windows * self._plan.window), 1)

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
        nodes = [self._calls.fusion.as_run(node) for node in self._nodes if node.stage == stage]
        remembering = [node for node in self._nodes if node.traits.delayed and node.read_stage == stage]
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
        for guest in (guest for guest in self._guests if guest.read_stage == stage):
            for index in (index for index, port in enumerate(guest.inputs) if self._is_own(port)):
                self.served[guest.name, index] = self._input(guest, index)
        for port in list(self._borrowed):
            self._give_back(port)
        return self._steps

    def _node_steps(self, node: GraphNode, input_count: int) -> list[Step]:
        if node.is_download:
            return [download_step(node, self._input(node, 0))]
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
        if not self._is_own(node.inputs[index]):
            return self._from_other_clock(node, index)
        ring, rows = self._whole_input(node, index), self._rows.get(node.inputs[index])
        return Trimmed(ring, rows) if rows else ring

    def _is_own(self, port: Port) -> bool:
        return self._plan.graph[port.node].clock == self._clock.number

    def _from_other_clock(self, node: GraphNode, index: int) -> OtherClock:
        clock, pick = self._plan.graph[node.inputs[index].node].clock, None
        if (near := self._clock.neighbours.get(clock)) is not None:
            pick = [offset - near.start for offset in node.traits.frame_offsets] or -near.start
        return OtherClock(self._flights, clock, (node.name, index), pick)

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
        lasts = self._is_constant(port) or node.clock != self._clock.number
        key = port if self._is_constant(port) else (port, self._stage)
        if (ring := self._loaded.get(key) if lasts else self._borrowed.get(port)) is None:
            ring = self._allocate(port.type, self._length(port, 0)) if lasts else self._borrow(port)
            if lasts:
                self._loaded[key] = ring
            self._move(node, port, "GL", channel.load_range if is_array else channel.load, ring)
        return ring

    def _output(self, node: GraphNode, index: int) -> Ring:
        port = node.outputs[index]
        channel, readers = self.channels.get(port), self._plan.graph.readers(port)
        ring: Ring
        if channel and node.side == "array":
            ring = channel.arrays
        elif channel and channel.slots and self._writes_slots(node, index):
            self.direct.add(port)
            ring = channel.slots
        elif (windows := self._plan.allocations[port].private_windows) or self._is_held(port):
            stacks = any(each.by_window for each in (node, *readers))
            ring = self._allocate(port.type, self._length(port, windows), side_by_side=stacks)
        else:
            ring = self._borrow(port)
        self._rings[port] = ring
        return ring

    def _is_held(self, port: Port) -> bool:
        """Whether a node on another clock reads the port's own frames, and not those in shared memory."""
        maker, readers = self._plan.graph[port.node], self._plan.graph.readers(port)
        at_home = any(reader.clock != maker.clock and reader.side == maker.side for reader in readers)
        return at_home and not self._plan.allocations[port].only_shared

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

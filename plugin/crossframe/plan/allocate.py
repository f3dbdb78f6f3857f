"""The last pass: how many windows of each output must exist at once, and where."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from ..links import ArrayType, is_ragged
from .graph import Graph, GraphNode, Port


@dataclass(frozen=True)
class Allocation:
    """How many windows of one output exist at once. With none, a single frame serves: its own stage reads it."""

    shared_windows: int
    """In memory that GL and arrays share. Array nodes read it there too, whichever side made it."""
    private_windows: int
    """In textures, buffers or arrays of their own."""
    first_route: str | None
    is_constant: bool = False
    """In place of any number of windows there is one frame, which stays."""
    within: Port | None = None
    """The output whose shared memory this one overwrites. It has none of its own."""
    only_shared: bool = False
    """GL made this picture, and its later stages read it from shared memory too, which saves a copy."""
    held: int = 0
    """How many frames it has beside its windows, for nodes on other clocks: they may read one again, or several."""


def allocate(graph: Graph, reach: Sequence[int]) -> dict[Port, Allocation]:
    """`reach` is that of each clock."""
    found = {port: _allocation(node, port, graph.readers(port)) for node in graph for port in node.outputs}
    for port, allocation in found.items():
        clock = graph[port.node].clock
        if any(reader.clock != clock for reader in graph.readers(port)):
            found[port] = dataclasses.replace(allocation, held=reach[clock])
    for node in graph:
        if home := _overwritten(graph, node, found):
            port, made = node.outputs[0], graph[home.node].stage
            windows = [reader.read_stage.age - made.age + 1 for reader in graph.readers(port)]
            found[home] = dataclasses.replace(found[home], shared_windows=max([found[home].shared_windows, *windows]))
            found[port] = Allocation(0, 0, None, within=home)
    return found


def _allocation(producer: GraphNode, port: Port, readers: Sequence[GraphNode]) -> Allocation:
    across = [reader for reader in readers if reader.side != producer.side]
    at_home = [reader for reader in readers if reader.side == producer.side]
    route = next((node.traits.route for node in (producer, *readers) if node.traits.route), None)
    is_array = isinstance(port.type, ArrayType)
    come_later = bool(at_home) and all(reader.read_stage.age > producer.stage.age for reader in at_home)
    if producer.side == "gl" and across and come_later and not (is_array or producer.is_constant):
        # Passes on shared memory have no barrier between them, so no turn may write the window that it reads.
        shared = max(_windows_held(producer, across), _windows_held(producer, at_home) + 1)
        return Allocation(shared, 0, route, only_shared=True)
    if producer.side == "gl":  # shaders can read an array where it is shared as soon as it is made
        sharing = readers if across and is_array else across
        shared, private = _windows_held(producer, sharing), _windows_held(producer, at_home)
    elif across or producer.traits.route:
        shared, private = max(_windows_held(producer, readers), 1), 0
    else:
        shared, private = 0, max(_windows_held(producer, at_home), producer.stage.by_window)
    if producer.is_constant and (producer.side == "gl" or not shared):
        private = max(private, any(not reader.is_constant for reader in at_home))
    return Allocation(shared, private, route, producer.is_constant)


def _windows_held(producer: GraphNode, readers: Sequence[GraphNode]) -> int:
    """How many windows of an output must exist for its last reader to find its own.

    On each side the older stages run first, so a window is read just before it would be overwritten. But all GL's
    stages run before the arrays', so a GL output that arrays read needs one window more.
    """
    made = producer.stage
    return max(
        (
            max(read.age - made.age + (made.side == "gl" and read.side == "array"), read != made)
            for read in (reader.read_stage for reader in readers)
        ),
        default=0,
    )


def _overwritten(graph: Graph, node: GraphNode, found: dict[Port, Allocation]) -> Port | None:
    """Where a node can put its first output over its first input, which came from GL and which it alone reads."""
    if not (node.traits.may_overwrite_input and node.memory == "device" and node.inputs and node.outputs):
        return None
    source, target = node.inputs[0], node.outputs[0]
    home = found[source].within or source
    is_alike = (source.type.shape, source.type.dtype) == (target.type.shape, target.type.dtype)
    is_plain = not (is_ragged(source.type) or is_ragged(target.type) or found[target].first_route)
    is_plain = is_plain and not (found[source].held or found[target].held)
    is_free = graph[home.node].side == "gl" and not found[home].is_constant and len(graph.readers(source)) == 1
    return home if is_alike and is_plain and is_free and not node.traits.delayed else None


def live_slots(node: GraphNode) -> int:
    """How many frames a writer holds in a live run, before it drops one. A recording may take its time."""
    return 3 if node.traits.live else max(8, node.traits.threads + 1)


def worker_slots(node: GraphNode, window: int, ages: int) -> int:
    """The length of a worker's ring: what is in flight, and one more window for its threads to work on.

    A source's frames are in flight until its stage. A sink's are until the last stage, when their meta is whole.
    """
    if node.is_constant:
        return 2
    in_flight = ages - node.stage.age if node.inputs else node.stage.age + 1
    return max(window * (in_flight + 1), window * in_flight + node.traits.threads)

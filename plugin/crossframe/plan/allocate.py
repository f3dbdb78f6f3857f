"""The last pass: how many windows of each output must exist at once, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .graph import Graph, GraphNode, Port


@dataclass(frozen=True)
class Allocation:
    """How many windows of one output exist at once. With none, a single frame serves: its own stage reads it."""

    shared_windows: int
    """In memory that GL and arrays share. Array nodes read it there too, whichever side made it."""
    private_windows: int
    """In textures or arrays of their own."""
    first_route: str | None


def allocate(graph: Graph) -> dict[Port, Allocation]:
    return {port: _allocation(node, graph.readers(port)) for node in graph for port in node.outputs}


def _allocation(producer: GraphNode, readers: Sequence[GraphNode]) -> Allocation:
    across = [reader for reader in readers if reader.side != producer.side]
    at_home = [reader for reader in readers if reader.side == producer.side]
    route = next((node.traits.route for node in (producer, *readers) if node.traits.route), None)
    if producer.side == "gl":
        return Allocation(_windows_held(producer, across), _windows_held(producer, at_home), route)
    if across or producer.traits.route:
        return Allocation(max(_windows_held(producer, readers), 1), 0, route)
    return Allocation(0, _windows_held(producer, at_home), route)


def _windows_held(producer: GraphNode, readers: Sequence[GraphNode]) -> int:
    """How many windows of an output must exist for its last reader to find its own.

    On each side the later stages run first, so a window is read just before it would be overwritten. But all GL's
    stages run before the arrays', so a GL output that arrays read needs one window more.
    """
    made = producer.stage
    return max(
        (reader.read_stage.age - made.age + (made.side == "gl" and reader.side == "array") for reader in readers),
        default=0,
    )


def worker_slots(node: GraphNode, window: int, ages: int) -> int:
    """The length of a worker's ring: what is in flight, and one more window for its threads to work on.

    A source's frames are in flight until its stage. A sink's are until the last stage, when their meta is whole.
    """
    in_flight = ages - node.stage.age if node.inputs else node.stage.age + 1
    return max(window * (in_flight + 1), window * in_flight + node.traits.threads)

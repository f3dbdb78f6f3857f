"""Grouping nodes into stages.

Stages alternate by level: GL, arrays, GL, ... The runner staggers them, so that in one turn the pair of levels
`2k` and `2k + 1` works on the window that entered `k` turns ago. However often a graph alternates, all its GL stages
then run together and all its array stages together: one round trip a turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .graph import Value, Vertex


@dataclass
class Stage:
    level: int
    vertices: list[Vertex]

    @property
    def is_gl(self) -> bool:
        return self.level % 2 == 0


def on_gl(vertex: Vertex) -> bool:
    """Host nodes are reached from the array side, and `any` follows the first input."""
    seen = set()
    while vertex.node.side == "any" and vertex.inputs and vertex not in seen:
        seen.add(vertex)
        vertex = vertex.inputs[0].producer
    return vertex.node.side == "gl"


def assign_levels(order: Sequence[Vertex]) -> bool:
    """Give each node the earliest level that it can have. Returns whether a loop passes through both sides."""
    delayed = [vertex for vertex in order if vertex.node.delayed]
    parity = {vertex: 0 if on_gl(vertex) else 1 for vertex in order}

    def settle(floors: dict[Vertex, int]) -> None:
        for vertex in order:
            level = max((before.level for before in vertex.before), default=floors.get(vertex, 0))
            vertex.level = vertex.read_level = level + (level + parity[vertex]) % 2

    def source_levels() -> dict[Vertex, int]:
        return {vertex: max(value.producer.level for value in vertex.inputs) for vertex in delayed}

    # A delayed node must not run before the stage that makes its input, or it could not see the previous frame of
    # the same window. Moving it there moves its input too only if the loop crosses sides.
    settle({})
    mixed = True
    for _ in range(len(delayed) + 1):
        if not (mixed := any(level > vertex.level for vertex, level in source_levels().items())):
            break
        settle(source_levels())
    if mixed:
        settle({})
        for vertex, level in source_levels().items():
            vertex.read_level = max(vertex.level, level + (level + parity[vertex]) % 2)
    for vertex in order:
        readers = [reader.read_level for value in vertex.outputs.values() for reader in value.readers]
        if readers and not vertex.inputs:  # a source waits until it is needed, so that its frames are not held
            vertex.level = vertex.read_level = min(readers) - (min(readers) + parity[vertex]) % 2
    return mixed


def group(order: Sequence[Vertex]) -> list[Stage]:
    levels = sorted({level for vertex in order for level in (vertex.level, vertex.read_level)})
    stages = {level: Stage(level, []) for level in levels}
    for vertex in order:
        stages[vertex.level].vertices.append(vertex)
    return list(stages.values())


def windows_held(value: Value, readers: Sequence[Vertex]) -> int:
    """How many windows of a value must exist at once for these readers; 0 if each frame is read in its own stage.

    Within a turn later stages run first, so a window is read just before it would be overwritten.
    """
    return max(((reader.read_level - value.producer.level + 1) // 2 for reader in readers), default=0)


def crossing_readers(value: Value) -> list[Vertex]:
    return [reader for reader in value.readers if (reader.level - value.producer.level) % 2]


def home_readers(value: Value) -> list[Vertex]:
    return [reader for reader in value.readers if not (reader.level - value.producer.level) % 2]


def shared_windows(value: Value) -> int:
    """How many windows of a value lie in shared memory. Array nodes read it there too, whichever side made it."""
    if value.producer.level % 2 == 0:
        return windows_held(value, crossing_readers(value))
    if crossing_readers(value) or value.producer.node.route:
        return max(windows_held(value, value.readers), 1)
    return 0


def private_windows(value: Value) -> int:
    """How many windows of a value lie in textures or arrays of their own."""
    return 0 if value.producer.level % 2 and shared_windows(value) else windows_held(value, home_readers(value))

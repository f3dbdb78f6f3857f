"""`Graph`: nodes and their links. It never changes: each pass gives a new one, with more known of each node."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..formats import Image
from ..node.traits import Traits
from ..spec.nodes import NodeSpec
from .describer import Description, Question

Memory = Literal["gl", "device", "host"]
"""Where a node's frames are. Without a GPU the device's memory is the host's."""
Executor = Literal["inline", "worker", "caller"]
"""Who does a node's work: the loop, the node's own threads, or the program that gives or takes its frames."""
StageSide = Literal["gl", "array"]


class Link(NamedTuple):
    node: str
    output: str | None = None
    """None for the node's first."""


@dataclass(frozen=True)
class Port:
    """One output of one node."""

    node: str
    label: str
    image: Image = field(compare=False)

    @property
    def name(self) -> str:
        return f"{self.node}.{self.label}".rstrip(".")


@functools.total_ordering
@dataclass(frozen=True)
class Stage:
    """In each turn a stage works on the window that came in `age` turns ago. GL's work comes before the arrays'."""

    age: int = 0
    side: StageSide = "gl"

    def __lt__(self, other: Stage) -> bool:
        return (self.age, self.side == "array") < (other.age, other.side == "array")

    def next_on(self, side: StageSide) -> Stage:
        """The earliest stage on that side that is not before this one."""
        return Stage(self.age + (Stage(self.age, side) < self), side)

    def last_on(self, side: StageSide) -> Stage:
        """The latest stage on that side that is not after this one."""
        return Stage(self.age - (Stage(self.age, side) > self), side)


@dataclass(frozen=True, eq=False)
class GraphNode:
    spec: NodeSpec
    spelled_links: Mapping[str, str]
    """Each input's label and link: the file's own, then those that the node adds."""
    description: Description
    links: tuple[Link, ...] = ()
    is_result: bool = False
    """It stands for the caller, who takes its input."""

    # From `describe` on:
    question: Question | None = None
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()

    # From `place` on:
    memory: Memory = "device"
    executor: Executor = "inline"

    # From `stage` on:
    stage: Stage = field(default_factory=Stage)
    read_stage: Stage = field(default_factory=Stage)
    """Where the inputs are read. Only for a delayed node can this be later than `stage`."""
    depth: int = 0
    """How many links the longest path to the node has."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def traits(self) -> Traits:
        return self.description.traits

    @property
    def side(self) -> StageSide:
        """Host memory is reached from the array side."""
        return "gl" if self.memory == "gl" else "array"

    @property
    def before(self) -> list[str]:
        """The nodes that must come first in each frame."""
        return [] if self.traits.delayed else [link.node for link in self.links]

    @property
    def rank(self) -> tuple[Stage, int, bool]:
        """A frame passes the nodes in this order. Those of one rank are siblings: no order holds between them."""
        return self.stage, self.depth, not self.outputs

    @property
    def writes(self) -> bool:
        return self.traits.writes or not self.outputs

    @property
    def is_stateful(self) -> bool:
        return self.traits.delayed or self.traits.history != 0 or bool(self.spec.history)

    def link_key(self, index: int) -> tuple[str | int, ...]:
        """The key in the file that holds a link."""
        label = list(self.spelled_links)[index]
        if self.spec.locate("inputs") == self.spec.locate():
            return ("input",)
        return ("inputs", int(label) if label.isdecimal() else label)

    def replace(self, **changes: Any) -> GraphNode:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: tuple[GraphNode, ...]
    """Each comes after those that must run before it."""

    @classmethod
    def of(cls, nodes: Iterable[GraphNode]) -> Graph:
        return cls(tuple(nodes))

    def __iter__(self) -> Iterator[GraphNode]:
        return iter(self.nodes)

    def __getitem__(self, name: str) -> GraphNode:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @functools.cached_property
    def _by_name(self) -> Mapping[str, GraphNode]:
        return {node.name: node for node in self}

    @functools.cached_property
    def _readers(self) -> Mapping[Port, list[GraphNode]]:
        found: dict[Port, list[GraphNode]] = {port: [] for node in self for port in node.outputs}
        for node in self:
            for port in node.inputs:
                found[port].append(node)
        return found

    def readers(self, port: Port) -> list[GraphNode]:
        """The nodes that read an output, once for each link."""
        return self._readers.get(port, [])

    def upstream(self, roots: Iterable[str], *, same_frame: bool = False) -> list[str]:
        """The roots and all that they read, each after its inputs, in an order that no name affects.

        With `same_frame`, what a delayed node reads is left out.
        """
        found: dict[str, None] = {}
        seen: set[str] = set()
        waiting = [(name, False) for name in reversed(list(roots))]
        while waiting:
            name, inputs_done = waiting.pop()
            if inputs_done:
                found[name] = None
            elif name not in seen:
                seen.add(name)
                earlier = self[name].before if same_frame else [link.node for link in self[name].links]
                waiting += [(name, True), *((each, False) for each in reversed(earlier))]
        return list(found)

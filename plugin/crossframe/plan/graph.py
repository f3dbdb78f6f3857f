"""`Graph`: nodes and their links. It never changes: each pass gives a new one, with more known of each node."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..links import LinkType, SoundType
from ..node.time import Upstream
from ..node.traits import Traits
from ..spec.nodes import NodeSpec
from .describer import Description, Question

Memory = Literal["gl", "device", "host"]
"""Where a node's frames are. Without a GPU the device's memory is the host's."""
Executor = Literal["inline", "worker", "caller"]
"""Who does a node's work: the loop, the node's own threads, or the program that gives or takes its frames."""
StageSide = Literal["gl", "array"]


def download_name(link: str, clock: int = 0) -> str:
    return f"<value of {link}{f' on clock {clock}' if clock else ''}>"


class Link(NamedTuple):
    node: str
    output: str | None = None
    """None for the node's first."""


@dataclass(frozen=True)
class Port:
    """One output of one node."""

    node: str
    label: str
    type: LinkType = field(compare=False)

    @property
    def image(self) -> Any:
        """The earlier name of `type`."""
        return self.type

    @property
    def name(self) -> str:
        return f"{self.node}.{self.label}".rstrip(".")


@functools.total_ordering
@dataclass(frozen=True)
class Stage:
    """In each turn a stage works on the window that came in `age` turns ago. GL's work comes before the arrays'."""

    age: int = 0
    side: StageSide = "gl"
    part: int = 0
    """Array stages of one age run in this order."""

    def __lt__(self, other: Stage) -> bool:
        return (self.age, self.side == "array", self.part) < (other.age, other.side == "array", other.part)

    @property
    def by_window(self) -> bool:
        """Each node gets the whole window before the next one does. Otherwise each frame passes every node in turn."""
        return self.part % 2 == 1

    def next_on(self, side: StageSide, *, by_window: bool = False) -> Stage:
        """The earliest stage of that side and kind that is not before this one."""
        first = self if side == self.side else Stage(self.age + (side == "gl"), side)
        return Stage(first.age, side, first.part + (first.by_window != by_window))

    def last_on(self, side: StageSide) -> Stage:
        """The latest stage on that side that goes frame by frame, and is not after this one."""
        if side == self.side:
            return Stage(self.age, side, self.part - self.by_window)
        return Stage(self.age - (side == "array"), side)


@dataclass(frozen=True, eq=False)
class GraphNode:
    spec: NodeSpec
    spelled_links: Mapping[str, str]
    """Each input's label and link: the file's own, then those that the node adds."""
    description: Description
    links: tuple[Link, ...] = ()
    is_result: bool = False
    """True for a node that stands for the caller, and hands its input over as a result."""
    is_download: bool = False
    """True for a node that brings its input to the host, where the value drives parameters."""

    # From `describe` on:
    question: Question | None = None
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()

    # From `give_clocks` on:
    clock: int = 0
    """The index of the node's clock in the plan's `clocks`."""
    positions: tuple[int, ...] = ()
    """Links that are only listened to are gone. This is where each of the others stands in `ctx.inputs`."""

    # From `place` on:
    memory: Memory = "device"
    executor: Executor = "inline"

    # From `find_constants` on:
    is_constant: bool = False
    """The node's outputs never change, so it runs for the first frame only."""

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
    def has_instance(self) -> bool:
        """False for the nodes whose work the engine does itself."""
        return not self.is_result and not self.is_download

    @property
    def by_window(self) -> bool:
        return self.is_download or bool(self.traits.batch)

    @property
    def reads(self) -> list[str]:
        """The nodes of its inputs, and those that download what drives its parameters."""
        downloads = (download_name(link, self.clock) for link in self.spec.drivers)
        return [*(link.node for link in self.links), *downloads]

    @functools.cached_property
    def heard(self) -> frozenset[int]:
        """The positions in `ctx.inputs` of which only the sound is wanted."""
        types = self.question.inputs.values() if self.question else ()
        return self.traits.listens_to | {at for at, kind in enumerate(types) if isinstance(kind, SoundType)}

    @functools.cached_property
    def mapped(self) -> frozenset[int]:
        """The positions in `ctx.inputs` that its time map has."""
        return frozenset(
            at for it in (self.traits.time_map.inputs if self.traits.time_map else ()) for at in it.positions
        )

    @property
    def in_step(self) -> list[str]:
        """Before `give_clocks`: those of `reads` whose frames it takes with no time map."""
        return [name for at, name in enumerate(self.reads) if at not in self.heard and at not in self.mapped]

    @property
    def upstream(self) -> Upstream:
        """What the node itself adds to a timeline: its source, and the sounds that it listens to.

        A picture whose sound only goes into a file sets no length.
        """
        types = list(self.question.inputs.values()) if self.heard and self.question else []
        heard = (kind for at, kind in enumerate(types) if at in self.heard)
        counted = (kind for kind in heard if self.outputs or isinstance(kind, SoundType))
        lengths = (getattr(kind.tags.get("audio"), "duration", None) for kind in counted)
        sources = {self.name: self.traits.source} if self.traits.source else {}
        return Upstream(sources, max(filter(None, lengths), default=None))

    @property
    def before(self) -> list[str]:
        """The nodes that must come first in each frame."""
        return self.reads[len(self.links) :] if self.traits.delayed else self.reads

    @property
    def rank(self) -> tuple[Stage, int, bool]:
        """A frame passes the nodes in this order. Those of one rank are siblings: no order holds between them."""
        return self.stage, self.depth, not self.outputs

    @property
    def writes(self) -> bool:
        return self.traits.writes or not (self.outputs or self.is_download)

    @property
    def is_stateful(self) -> bool:
        return self.traits.delayed or self.traits.history != 0 or bool(self.spec.history)

    def link_key(self, index: int) -> tuple[str | int, ...]:
        """The key in the file that holds a link."""
        label = list(self.spelled_links)[index]
        if label not in self.spec.links and (key := label.partition(".")[0]) in self.spec.values:
            return (key,)  # the node has added the link, and labelled it with the key that names it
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
                earlier = self[name].before if same_frame else self[name].reads
                waiting += [(name, True), *((each, False) for each in reversed(earlier))]
        return list(found)

    def in_step(self, roots: Iterable[str]) -> set[str]:
        """The roots, and all whose frames they take with no time map between."""
        return reachable(roots, lambda name: self[name].in_step)

    def reads_other_clock(self, node: GraphNode) -> bool:
        return any(self[link.node].clock != node.clock for link in node.links)

    def downstream(self, roots: Iterable[str]) -> set[str]:
        """The roots and all that read them, through any number of nodes."""
        readers: dict[str, list[str]] = {node.name: [] for node in self}
        for node in self:
            for name in node.reads:
                readers[name].append(node.name)
        return reachable(roots, readers.__getitem__)


def reachable(roots: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += following(name)
    return found

"""The pass that keeps what the outputs need, and gives each node a clock.

All that is upstream of a time map runs on a clock of its own, so a node that two maps reach is made twice. All that is
upstream of a node that wants neighbouring frames runs on a clock that has the same timeline, and may be ahead.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import PipelineError
from ..limits import MAX_NESTING, MAX_OFFSET, MAX_RUNNING_NODES
from ..node.time import Timeline
from ..node.time_map import MappedInputs, TimeMap
from ..node.traits import ability
from .graph import Graph, GraphNode, Link, Port, download_name


class Mapped(NamedTuple):
    """A node with a time map, and the clock of each of the map's `inputs`."""

    node: str
    time_map: TimeMap
    clocks: Sequence[int]


@dataclass(eq=False)
class Clock:
    """A count of frames that some nodes share. Clock 0 is the pipeline's. A clock comes after those that read it."""

    number: int
    timeline: Timeline
    lineage: tuple[int, ...] = ()
    """The clocks that lead to it, from 0."""
    top: int = 0
    """Itself, or the clock whose neighbouring frames it gives. Those with one `top` live together."""
    shown: tuple[tuple[GraphNode, MappedInputs], ...] = ()
    """The time maps that lead to it, from clock 0."""
    reach: int = 1
    """How many of its latest frames can still be read."""
    maps: list[Mapped] = field(default_factory=list)
    neighbours: dict[int, range] = field(default_factory=dict)
    """For each clock of the same timeline that it reads: at which distances from its own frame."""
    history: int | None = 0
    is_stream: bool = False

    @property
    def duration(self) -> float | None:
        """In seconds. What has no length of its own, such as a still, lasts as long as a time map shows it."""
        timeline = self.timeline
        if timeline.duration is None and self.shown and self.shown[-1][1].end is not None:
            return float(timeline.time(self.shown[-1][1].frames.stop))
        return None if timeline.duration is None else float(timeline.duration)

    @property
    def backwards(self) -> bool:
        return any(inputs.order == "backwards" for _, inputs in self.shown)


class _Group(NamedTuple):
    """The nodes that share a timeline, and the name that each has there."""

    clock: Clock
    names: Mapping[str, str]


def give_clocks(whole: Graph, roots: Collection[str], timeline: Timeline) -> tuple[Graph, list[Clock]]:
    return _Splitter(whole).split(roots, timeline)


class _Splitter:
    def __init__(self, whole: Graph) -> None:
        self._whole, self._order = whole, {node.name: at for at, node in enumerate(whole)}
        self._clocks: list[Clock] = []
        self._nodes: list[tuple[int, GraphNode]] = []
        self._made: Counter[str] = Counter()
        self._waiting: deque[_Group] = deque()

    def split(self, roots: Collection[str], timeline: Timeline) -> tuple[Graph, list[Clock]]:
        self._add_group(roots, timeline, None, ())
        while self._waiting:
            self._fill(self._waiting.popleft())
        return Graph.of(node for _, node in sorted(self._nodes, key=lambda pair: pair[0])), self._clocks

    def _new_clock(self, timeline: Timeline, parent: Clock | None, blamed: GraphNode | None) -> Clock:
        number = len(self._clocks)
        self._clocks.append(Clock(number, timeline, (*parent.lineage, parent.number) if parent else (), number))
        if blamed and len(self._clocks[-1].lineage) > MAX_NESTING:
            with blamed.spec.blame():
                raise PipelineError(f"more than {MAX_NESTING} nodes in a row change time or want neighbouring frames")
        return self._clocks[-1]

    def _add_group(
        self,
        roots: Collection[str],
        timeline: Timeline,
        parent: Clock | None,
        shown: tuple[tuple[GraphNode, MappedInputs], ...],
    ) -> _Group:
        members = sorted(self._whole.in_step(roots), key=self._order.__getitem__)
        members = [name for name in members if not self._whole[name].is_download]
        if any(node.name in members for node, _ in shown):
            raise _loop_through(shown[-1][0])
        if self._made.total() + len(members) > MAX_RUNNING_NODES:
            with shown[-1][0].spec.blame():
                raise PipelineError(
                    f"a node is made once for each time map that reaches it, which here makes over {MAX_RUNNING_NODES}",
                    fix="Write a part of the edit to a file, and read that.",
                )
        families = {family: self._name_for(family) for family in dict.fromkeys(map(self._family, members))}
        names = {name: families[self._family(name)] + name.removeprefix(self._family(name)) for name in members}
        sources = {names.get(name, name): source for name, source in timeline.sources.items()}
        clock = self._new_clock(dataclasses.replace(timeline, sources=sources), parent, shown[-1][0] if shown else None)
        clock.shown, clock.reach = shown, shown[-1][1].at_once if shown else 1
        self._waiting.append(_Group(clock, names))
        return self._waiting[-1]

    def _family(self, name: str) -> str:
        return name.partition(".")[0] if self._whole[name].spec.parent else name

    def _name_for(self, family: str) -> str:
        while True:
            self._made[family] += 1
            name = family if self._made[family] == 1 else f"{family} ({self._made[family]})"
            if name == family or name not in self._whole:
                return name

    def _fill(self, group: _Group) -> None:
        clocks = self._by_lead(group)
        downloads: dict[str, tuple[GraphNode, Clock]] = {}
        for name, clock in clocks.items():
            node = self._whole[name]
            self._check(node, clock)
            self._add(node, group, clocks, clock)
            for link in node.spec.drivers:
                downloads[download_name(link, clock.number)] = self._whole[download_name(link)], clock
        for name, (node, clock) in downloads.items():
            self._add(node, group, clocks, clock, name)
        spans = {group.clock.number: range(group.clock.reach)}
        for clock in sorted(set(clocks.values()), key=lambda each: each.number):
            own = spans[clock.number]
            clock.reach, clock.neighbours = len(own), dict(sorted(clock.neighbours.items()))
            for number, offsets in clock.neighbours.items():
                spans[number] = _hull(spans.get(number, own), range(own[0] + offsets[0], own[-1] + offsets.stop))
            if own[-1] >= group.clock.reach:
                _refuse_looking_ahead([self._whole[name] for name, each in clocks.items() if each is clock])

    def _by_lead(self, group: _Group) -> dict[str, Clock]:
        """Each node's clock goes by how many nodes that want neighbouring frames stand in a row below it."""
        askers = [self._whole[name] for name in group.names if self._whole[name].traits.frame_offsets]
        leads = dict.fromkeys(group.names, 0)
        clocks = [group.clock]
        while askers:
            for node in askers:
                if max(map(abs, node.traits.frame_offsets)) > MAX_OFFSET:
                    with node.spec.blame():
                        raise PipelineError(f"a neighbouring frame may be at most {MAX_OFFSET} away")
            above = self._whole.in_step(name for node in askers for name in node.in_step if name in leads)
            if not above:
                break
            if all(node.name in above for node in askers):
                raise _loop_through(askers[0])
            clocks.append(self._new_clock(group.clock.timeline, clocks[-1], askers[0]))
            clocks[-1].top, clocks[-1].shown = group.clock.number, group.clock.shown
            leads |= dict.fromkeys(above & leads.keys(), len(clocks) - 1)
            askers = [node for node in askers if node.name in above]
        return {name: clocks[lead] for name, lead in leads.items()}

    def _add(self, node: GraphNode, group: _Group, clocks: Mapping[str, Clock], clock: Clock, name: str = "") -> None:
        name = name or group.names[node.name]
        makers = self._add_mapped(node, name, clock)
        positions = tuple(at for at in range(len(node.links)) if at not in node.heard)
        for at in (at for at in positions if at not in makers):
            maker = node.links[at].node
            makers[at] = group.names[maker]
            if (other := clocks[maker].number) != clock.number:
                wanted = _hull(range(1), node.traits.frame_offsets)
                clock.neighbours[other] = _hull(clock.neighbours.get(other, wanted), wanted)
        labels = list(node.spelled_links.items())
        renamed = name if node.is_download else name.partition(".")[0]
        made = node.replace(
            spec=node.spec if name == node.name else node.spec.copied(renamed),
            spelled_links=dict(labels[at] for at in positions),
            links=tuple(Link(makers[at], node.links[at].output) for at in positions),
            inputs=tuple(Port(makers[at], node.inputs[at].label, node.inputs[at].type) for at in positions),
            outputs=tuple(Port(name, port.label, port.type) for port in node.outputs),
            clock=clock.number,
            positions=positions,
        )
        self._nodes.append((self._order[node.name], made))

    def _add_mapped(self, node: GraphNode, name: str, clock: Clock) -> dict[int, str]:
        """Make the clocks of a node's time map. Gives the name of the node behind each mapped input."""
        makers: dict[int, str] = {}
        numbers = []
        for inputs in node.traits.time_map.inputs if node.traits.time_map else ():
            roots = {at: node.links[at].node for at in inputs.positions}
            group = self._add_group(roots.values(), inputs.timeline, clock, (*clock.shown, (node, inputs)))
            makers |= {at: group.names[root] for at, root in roots.items()}
            numbers.append(group.clock.number)
        if node.traits.time_map:
            clock.maps.append(Mapped(name, node.traits.time_map, numbers))
        return makers

    def _check(self, node: GraphNode, clock: Clock) -> None:
        """Refuse what cannot be upstream of a time map."""
        if not clock.shown or node.traits.time_map:
            return
        mapper = clock.shown[-1][0].name
        goes_back = next((each.name for each, inputs in clock.shown if inputs.order != "forwards"), None)
        to_file = "Write it to a file first, and read that."
        with node.spec.blame():
            if ability(node.spec.kind, "describe_given"):
                cause = f"it gets one frame for each of the pipeline's, so '{mapper}' cannot change its time"
                raise PipelineError(cause, fix="Read a file in its place, or choose the frames that you give.")
            if node.traits.writes:
                cause = f"it writes, so it cannot be upstream of '{mapper}', which changes time"
                raise PipelineError(cause, fix=f"Put it after '{mapper}', or in a pipeline of its own.")
            if node.traits.source and node.traits.source.live:
                fix = "Lay the other pictures over it, with `at:` on a `composite`."
                raise PipelineError(f"it is live, so '{mapper}' cannot change its time", fix=fix)
            if node.traits.stream and goes_back:
                raise PipelineError(f"it is a stream, so '{goes_back}' cannot go back in it", fix=to_file)
            if node.traits.stream and self._made[self._family(node.name)] > 1:
                raise PipelineError(f"it is a stream, so '{mapper}' cannot read it at a second time", fix=to_file)


def _hull(*spans: Collection[int]) -> range:
    numbers = list(itertools.chain(*spans))
    return range(min(numbers), max(numbers) + 1)


def _loop_through(node: GraphNode) -> PipelineError:
    cause = "a feedback loop cannot pass through a node that changes time or wants neighbouring frames"
    return PipelineError(cause, fix="Close the loop before this node.", where=node.spec.locate(), node=node.name)


def _refuse_looking_ahead(nodes: Sequence[GraphNode]) -> None:
    for node in nodes:
        if node.traits.stream or ability(node.spec.kind, "describe_given"):
            with node.spec.blame():
                raise PipelineError(
                    "its frames come one at a time, so no node can ask for a later one",
                    fix="Use offsets up to 0, as in [-2, -1, 0].",
                )

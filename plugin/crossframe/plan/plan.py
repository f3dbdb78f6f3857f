"""`Plan`: which nodes run, on which frames, in which stages, and how their frames cross."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from ..errors import CrossframeError, PipelineError, UsageError
from ..interop.machine import Machine
from ..node.time import Timeline
from ..node.traits import ability
from ..spec.document import Document
from ..spec.names import DURATION
from ..spec.settings import Settings
from ..spec.subgraphs import Flat, flatten
from .allocate import Allocation, allocate
from .check import check_graph
from .clocks import Clock, give_clocks
from .describer import Describer
from .expand import result_name
from .files import input_files, refuse_overwrites, refuse_unwritable
from .graph import Graph, GraphNode, Port, Stage
from .live import Live, go_live
from .place import find_constants, place
from .request import Request
from .schedule import Schedule, in_frames, refuse_reversed_state, replays, select_frames
from .stages import loops_through_stages, stage
from .surprises import warn_of_idle_overrides, warn_of_length, warn_of_short_parts
from .timeline import timeline_of
from .window import choose_window


@dataclass(frozen=True, eq=False, repr=False)  # the file's values may hold passwords
class Plan:
    """All that a run needs to know, as frozen data. A plan holds no live node, and can be started many times."""

    settings: Settings
    flat: Flat
    whole: Graph
    """Every node of the file, described."""
    graph: Graph
    """The nodes that run, placed and staged."""
    allocations: Mapping[Port, Allocation]
    inputs: Mapping[Path, str]
    """The real path of each file that is read, and who reads it."""
    timeline: Timeline
    schedule: Schedule
    window: int
    lockstep: bool
    """Each frame passes through every stage before the next one enters."""
    writing: bool
    clocks: Sequence[Clock] = ()
    live: Live | None = None

    @property
    def frames(self) -> Sequence[int] | None:
        return self.schedule.frames

    @property
    def start(self) -> int:
        return self.schedule.start

    @property
    def history(self) -> int | None:
        return self.schedule.history

    @functools.cached_property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(sorted({each for node in self.graph for each in (node.stage, node.read_stage)}))

    @functools.cached_property
    def ages(self) -> int:
        """How many turns a frame takes through all the stages."""
        return self.stages[-1].age + 1

    @property
    def nodes(self) -> tuple[GraphNode, ...]:
        """The nodes that run, stage by stage."""
        return self.graph.nodes

    @property
    def vertices(self) -> tuple[GraphNode, ...]:
        """The earlier name of `nodes`."""
        return self.nodes

    @functools.cached_property
    def results(self) -> tuple[GraphNode, ...]:
        """The nodes that stand for the caller's results, in the order of the request."""
        return tuple(self.graph[result_name(at)] for at in range(sum(node.is_result for node in self.graph)))

    @property
    def dropped(self) -> list[GraphNode]:
        """The nodes that do not run."""
        return [node for node in self.whole if node.name not in self.graph and node.has_instance]

    @functools.cached_property
    def needed(self) -> frozenset[str]:
        """The file's nodes that run, or whose sound is heard."""
        return frozenset(self.whole.upstream(node.name for node in self.graph if node.name in self.whole))

    @functools.cached_property
    def on_clock(self) -> Sequence[Sequence[GraphNode]]:
        """`nodes`, for each clock."""
        found: list[list[GraphNode]] = [[] for _ in self.clocks]
        for node in self.graph:
            found[node.clock].append(node)
        return found

    def frames_of(self, clock: Clock) -> Sequence[int] | None:
        return clock.shown[-1][1].frames if clock.shown else self.frames

    @property
    def uses_gl(self) -> bool:
        shares = any(allocation.shared_windows for allocation in self.allocations.values())
        return shares or any(node.side == "gl" for node in self.graph)


def make_plan(document: Document, request: Request, machine: Machine, describer: Describer) -> Plan:
    flat = flatten(document)
    settings = flat.settings
    if any(wanted.link is None for wanted in request.results):
        end = next(iter(settings.outputs.values()), None)
        end = end or _only_end(check_graph(flat, dataclasses.replace(request, results=()), describer))
        request = dataclasses.replace(request, results=tuple(wanted._replace(link=end) for wanted in request.results))
    whole = check_graph(flat, request, describer)
    inputs = input_files(whole, flat)
    refuse_overwrites(whole, inputs)
    try:
        roots = [node.name for node in whole if node.writes and (request.write or not node.spec.key)]
        if not roots:
            fix = "Add a `write` node, or a `discard` to compute and drop."
            raise PipelineError("the pipeline has no output", fix=fix)
        settings, timeline = timeline_of(whole, flat, roots)
        is_asked = settings.live and request.write
        timeline, live = go_live(whole, list(flat.entries), roots, timeline, flat.settings.frames, is_asked)
        request = dataclasses.replace(request, frames=in_frames(request.frames, timeline))
        counted = dataclasses.replace(timeline, frames=live.frames) if live else timeline
        schedule = select_frames(request.frames, counted, endless=request.endless)
    except CrossframeError as error:
        error.where = document.locate()
        raise
    graph, clocks = give_clocks(whole, roots, timeline)
    refuse_reversed_state(graph, clocks)
    warn_of_length(whole, settings, request, timeline)
    if request.write:
        _try_last_frames(graph, clocks, schedule)
        warn_of_short_parts(graph, clocks)
        refuse_unwritable(graph)
        warn_of_idle_overrides(flat.document, settings, whole, whole.upstream(roots))
    graph = stage(find_constants(place(graph, request.given), request.varying))
    allocations = allocate(graph, [clock.reach for clock in clocks])
    routes = {machine.choose_route(each.first_route) for each in allocations.values() if each.shared_windows}
    if machine.route:
        machine.choose_route()

    handed_in = any(node.name in request.given for node in graph)  # such frames are gone, and cannot be replayed
    streams = {node.clock for node in graph if node.traits.stream and not node.traits.time_map}
    for number, history in replays(graph).items():
        clocks[number].history, clocks[number].is_stream = history, number in streams
        if handed_in and not clocks[number].shown:
            clocks[number].history = 0
    schedule = dataclasses.replace(schedule, history=clocks[0].history)
    is_urgent = bool(live) or request.lockstep or handed_in or any(node.traits.live for node in graph)
    lockstep = is_urgent or loops_through_stages(graph)
    kept = schedule.frames
    count = None if kept is None else len(kept) if schedule.history == 0 else kept[-1] + 1
    asked = 1 if lockstep else request.window or settings.window
    window = choose_window(graph, clocks, allocations, machine, asked, count, bounces="bounce" in routes)
    return Plan(
        settings,
        flat,
        whole,
        graph,
        MappingProxyType(allocations),
        MappingProxyType(inputs),
        timeline,
        schedule,
        window,
        lockstep,
        request.write,
        tuple(clocks),
        live,
    )


def _only_end(graph: Graph) -> str:
    """What the pipeline's outputs read, or else the node that nothing reads."""
    unread = [node for node in graph if node.outputs and not any(map(graph.readers, node.outputs))]
    ends = sorted({port.name for node in graph if not node.outputs and node.writes for port in node.inputs})
    ends = ends or [node.name for node in unread if not ability(node.spec.kind, "describe_given")]
    ends = ends or [node.name for node in unread]
    if len(ends) != 1:
        raise UsageError(
            f"the pipeline ends in {', '.join(ends)}" if ends else "the pipeline has no end",
            fix=f'Say which node you want: process("{(ends or [graph.nodes[-1].name])[0]}", ...), '
            "or `output:` in the file.",
        )
    return ends[0]


def _try_last_frames(graph: Graph, clocks: Sequence[Clock], schedule: Schedule) -> None:
    """An animation that outgrows its range should not fail an hour into the render."""
    if not schedule.frames or any(source.stream for source in clocks[0].timeline.sources.values()):
        return
    last = {0: schedule.frames[-1]}
    for clock in clocks:
        for mapped in clock.maps if clock.top in last else ():
            for at, (inputs, number) in enumerate(zip(mapped.time_map.inputs, mapped.clocks, strict=True)):
                own = last[clock.top]
                index = min(own, clock.timeline.index_at(inputs.end, before=True)) if inputs.end else own
                wanted = mapped.time_map.frames_at(clock.timeline.time(index)).get(at)
                if wanted and (clock.top or index >= schedule.start):
                    last[number] = wanted[0]
    for node in graph:
        if node.spec.curves and not node.spec.drivers and (clock := clocks[node.clock]).top in last:
            node.spec.params_at(
                float(clock.timeline.time(last[clock.top])), last[clock.top], {DURATION: clock.duration}
            )

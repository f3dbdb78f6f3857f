"""What planning tells of a pipeline, for the page: sides, types, crossings, fusion and clips."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError, PipelineError
from crossframe.formats import Image
from crossframe.links import SoundType
from crossframe.node.traits import ability
from crossframe.plan.files import real_path
from crossframe.plan.graph import Graph, GraphNode
from crossframe.plan.place import place
from crossframe.plan.plan import Plan, make_plan
from crossframe.plan.request import Request
from crossframe.run.fusion import Fusion
from crossframe.run.instance import Instance
from crossframe.run.run import Run

from ..catalog import describe_type
from ..outline import Outline
from .pruning import Healthy


def facts_of(healthy: Healthy, outline: Outline, run: Run) -> dict[str, Any]:
    graph, instances = place(healthy.graph, {}), {each.spec.name: each for each in run.instances.everyone()}
    running = {node.name: node for node in run.plan.graph} if run.loaded else {}
    nodes = {name: _node(graph[name], instances.get(name)) for name in healthy.flat.entries}
    for name in nodes.keys() & running.keys():
        nodes[name] |= {
            "constant": running[name].is_constant,
            "ownTime": bool(run.plan.clocks[running[name].clock].top),
        }
    return {
        "nodes": nodes,
        "leftOut": sorted(healthy.document.left_out),
        "standsFor": dict(_stand_ins(healthy, outline)),
        "crossings": list(_crossings(graph, run)),
        "tracks": list(_tracks(run.plan)) if run.loaded else [],
    }


def files_of(healthy: Healthy, run: Run) -> list[str]:
    """Those that the nodes have read or will write."""
    files = [it.path for node in healthy.graph for it in node.description.files_written if not it.is_pipe]
    for instance in run.instances.everyone():
        files += _files_read(instance)
    return sorted({str(real_path(path)) for path in files})


def _files_read(instance: Instance) -> Iterator[Path]:
    modules = (path for scope in instance.scopes for path, digest in scope.sources.items() if digest)
    return map(real_path, [*instance.files_to_watch(), *modules])


def _node(node: GraphNode, instance: Instance | None) -> dict[str, Any]:
    schema = instance and ability(instance.node, "params_schema")
    kinds = {Image: "picture", SoundType: "sound"}
    return {
        "side": "sound" if node.outputs and isinstance(node.outputs[0].type, SoundType) else node.memory,
        "outputs": [
            {"label": port.label, "type": str(port.type), "kind": kinds.get(type(port.type), "array")}
            for port in node.outputs
        ],
        "size": next((port.type.size for port in (*node.outputs, *node.inputs) if isinstance(port.type, Image)), None),
        "replays": node.is_stateful and node.spec.history != 0 and not node.writes and bool(node.spec.folder.scopes),
        "params": schema() if schema else None,
        "reads": list(_files_read(instance)) if instance else [],
        "type": describe_type(node.spec.kind) if not node.spec.kind.type_name or _is_in_a_file(node) else None,
    }


def _is_in_a_file(node: GraphNode) -> bool:
    return ":" in str(node.spec.document.data["nodes"][node.spec.key[1]].get("type"))


def _stand_ins(healthy: Healthy, outline: Outline) -> Iterator[tuple[str, str]]:
    """A sub-graph stands for its output, and its `input` nodes for what they are given."""
    for prefix, graph in outline.graphs.items():
        for name in (prefix + node["name"] for node in graph["nodes"]):
            labels = outline.graphs.get(f"{name}/", {}).get("outputs", ())
            for link in (name, *(f"{name}.{label}" for label in labels if label)):
                with contextlib.suppress(PipelineError):
                    if (meant := healthy.flat.names.resolve(link)) != link:
                        yield link, meant


def _crossings(graph: Graph, run: Run) -> Iterator[dict[str, Any]]:
    channels = run.channels if run.loaded else {}
    for node in (node for node in graph if node.has_instance):
        for at, port in enumerate(node.inputs):
            if at not in node.heard and graph[port.node].side != node.side:
                route = channels[port].route if port in channels else run.machine.choose_route()
                yield {"from": port.name, "to": node.name, "route": route, "bytes": port.type.nbytes}


def _tracks(plan: Plan) -> Iterator[dict[str, Any]]:
    """The parts of each time map on the pipeline's own clock, and the sources that run on it."""
    for mapped in (mapped for clock in plan.clocks if not clock.top for mapped in clock.maps):
        node = plan.whole[plan.graph[mapped.node].spec.own_name]
        clips = [
            {"node": node.links[inputs.positions[0]].node, "start": inputs.start, "end": inputs.end}
            for inputs in mapped.time_map.inputs
        ]
        yield {"node": node.name, "clips": clips}
    for name, source in plan.timeline.sources.items():
        if name in plan.flat.entries and source.fps and not plan.whole[name].traits.time_map:
            yield {"node": name, "clips": [{"node": name, "start": 0, "end": None}]}


def plan_render(healthy: Healthy, run: Run) -> Plan | None:
    """The plan of a render, which is not what is on show. It raises what would stop one, unless there is no output."""
    if not any(node.writes for node in healthy.graph):
        return None
    return make_plan(healthy.document, Request(write=True), run.machine, run.instances)


class Chains:
    """Which nodes a render fuses. The studio fuses none, so that each has a picture."""

    def __init__(self) -> None:
        self._last: tuple[object, list[dict[str, Any]]] = None, []

    def of(self, plan: Plan, run: Run) -> list[dict[str, Any]]:
        """Trying a chain compiles it, so the answer is kept for as long as the graph has the same shape."""
        awake = {each.spec.name for each in run.instances.everyone() if each.is_set_up and not each.closed}
        clocks = [it for it in plan.clocks if all(n.name in awake for n in plan.on_clock[it.number] if _is_gl(n))]
        shape = [(node.name, node.spec.kind, node.links, node.is_constant, str(node.inputs)) for node in plan.graph]
        key = shape, plan.settings.fuse, plan.timeline.frames, [clock.number for clock in clocks]
        if key != self._last[0]:
            chains = []
            for clock in clocks:
                with contextlib.ExitStack() as owner, contextlib.suppress(CrossframeError):
                    refusals = Fusion(plan, clock, run.machine, run.instances, owner).refusals
                    chains += [{"nodes": chain.names, "refusal": refusal} for chain, refusal in refusals.items()]
            self._last = key, chains
        return self._last[1]


def _is_gl(node: GraphNode) -> bool:
    return bool(node.outputs) and node.memory == "gl"

"""Two small passes: drop what nothing needs, and give each node a memory and an executor."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import PipelineError
from .graph import Executor, Graph, GraphNode, Memory
from .request import Given, Request


def prune(graph: Graph, request: Request) -> Graph:
    """Keep what the caller's results and sinks need, and with `write` what the file's own outputs need."""
    needed = set(graph.upstream(node.name for node in graph if node.writes and (request.write or not node.spec.key)))
    if not needed:
        raise PipelineError("the pipeline has no output", fix="Add a `write` node, or a `discard` to compute and drop.")
    return Graph.of(node for node in graph if node.name in needed)


def place(graph: Graph, given: Mapping[str, Given]) -> Graph:
    def memory(node: GraphNode) -> Memory:
        first, seen = node, set()
        while first.traits.side == "any" and first.links and first not in seen:
            seen.add(first)
            first = graph[first.links[0].node]
        side = given[first.name].side if first.name in given else first.traits.side
        return "gl" if side == "gl" else "host" if side == "host" and first is node else "device"

    def executor(node: GraphNode) -> Executor:
        if node.is_result or node.name in given:
            return "caller"
        return "worker" if node.traits.side == "host" and not (node.inputs and node.outputs) else "inline"

    return Graph.of(node.replace(memory=memory(node), executor=executor(node)) for node in graph)

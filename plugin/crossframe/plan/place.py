"""Two small passes: give each node a memory and an executor, and find the constants."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..links import ArrayType, is_text
from .graph import Executor, Graph, GraphNode, Memory
from .request import Given


def place(graph: Graph, given: Mapping[str, Given]) -> Graph:
    def memory(node: GraphNode) -> Memory:
        first, seen = node, set()
        while first.traits.side == "any" and first.links and first not in seen:
            seen.add(first)
            first = graph[first.links[0].node]
        types = [port.type for port in node.inputs]
        if (node.is_result and isinstance(types[0], ArrayType)) or (first is not node and any(map(is_text, types))):
            return "device"
        side = given[first.name].side if first.name in given else first.traits.side
        return "gl" if side == "gl" else "host" if side == "host" and first is node else "device"

    def executor(node: GraphNode) -> Executor:
        if node.is_result or node.name in given:
            return "caller"
        return "worker" if node.traits.side == "host" and not (node.inputs and node.outputs) else "inline"

    return Graph.of(node.replace(memory=memory(node), executor=executor(node)) for node in graph)


def find_constants(graph: Graph, varying: Collection[str]) -> Graph:
    """A pure node is constant if its parameters stay as they are and all that it reads is constant."""
    constant: set[str] = set()
    for node in graph:
        changes = node.spec.curves or node.spec.own_name in varying or graph.reads_other_clock(node) or node.heard
        is_steady = not (changes or node.executor == "caller" or node.traits.stream)
        if node.traits.pure and is_steady and not (node.writes or node.is_stateful) and constant.issuperset(node.reads):
            constant.add(node.name)
    return Graph.of(node.replace(is_constant=node.name in constant) for node in graph)

"""The pass that groups nodes into stages.

The stages are staggered: in one turn, those of age `k` work on the window that came in `k` turns ago. However often a
graph alternates, all its GL stages then run together and all its array stages together: one hand-over a turn.
"""

from __future__ import annotations

from collections.abc import Mapping

from .graph import Graph, GraphNode, Stage


def stage(graph: Graph) -> Graph:
    """Give each node the earliest stage that it can have, and put the nodes in the order in which they run."""
    delayed = [node for node in graph if node.traits.delayed]

    def earliest(floors: Mapping[str, Stage]) -> dict[str, Stage]:
        stages: dict[str, Stage] = {}
        for node in graph:
            after = max([floors.get(node.name, Stage()), *(_ready(graph[name], stages[name]) for name in node.before)])
            stages[node.name] = after.next_on(node.side, by_window=node.by_window)
        return stages

    def inputs_ready(stages: Mapping[str, Stage]) -> dict[str, Stage]:
        return {node.name: max(stages[link.node] for link in node.links) for node in delayed}

    # A delayed node must not run before the stage that makes its input, or it could not see the previous frame of
    # the same window. Moving it there moves its input too only if a loop passes through both sides.
    stages = earliest({})
    for _ in range(len(delayed) + 1):
        if all(ready <= stages[name] for name, ready in inputs_ready(stages).items()):
            break
        stages = earliest(inputs_ready(stages))
    else:
        stages = earliest({})
    late = {name: max(stages[name], ready.next_on(graph[name].side)) for name, ready in inputs_ready(stages).items()}
    reads = stages | late
    for node in graph:
        readers = [reads[reader.name] for port in node.outputs for reader in graph.readers(port)]
        if readers and not node.inputs and not node.by_window:  # a source waits, so that its frames are not held
            stages[node.name] = reads[node.name] = max(min(readers).last_on(node.side), stages[node.name])
    depths: dict[str, int] = {}
    for node in graph:
        depths[node.name] = max((depths[name] + 1 for name in node.before), default=0)
    staged = (
        node.replace(stage=stages[node.name], read_stage=reads[node.name], depth=depths[node.name]) for node in graph
    )
    return Graph.of(sorted(staged, key=lambda node: node.rank))


def _ready(node: GraphNode, stage: Stage) -> Stage:
    """When others can have what a node gives. A download gets a turn to arrive, so the GPU has work while we wait."""
    return Stage(stage.age + 1, "array") if node.is_download else stage


def loops_through_stages(graph: Graph) -> bool:
    """A loop passes through both sides, a batch or a parameter. One frame must then finish before the next begins."""
    return any(node.read_stage != node.stage for node in graph)

"""Thumbnails of the nodes that do not run now: clips that an edit has not reached, and ends with other timelines."""

from __future__ import annotations

from collections.abc import Callable

from crossframe.interop.machine import Machine
from crossframe.node.node import EndOfStream
from crossframe.pipeline.editable import EditableRun
from crossframe.pipeline.processor import Processor
from crossframe.plan.graph import GraphNode
from crossframe.plan.request import Request

from .pruning import Healthy
from .results import Results, as_end, gives_frames
from .taps import Taps
from .thumbnails import Thumbnails


def may_run_twice(healthy: Healthy) -> list[str]:
    """The nodes with no stream, state or code of the user's above them: that might hold a device or load a model."""

    def is_costly(node: GraphNode) -> bool:
        return node.traits.stream or node.traits.live or node.is_stateful or bool(node.spec.folder.scopes)

    costly = healthy.graph.downstream(node.name for node in healthy.graph if is_costly(node))
    return [node.name for node in healthy.graph if gives_frames(node) and node.name not in costly]


def take_still(
    healthy: Healthy, name: str, machine: Machine, thumbnails: Thumbnails, enter: Callable[[str], None]
) -> None:
    """Render a node's first frame in a run of its own."""
    results = Results(machine)
    results.wanted = (as_end(healthy.graph[name]),)
    taps = Taps(thumbnails, enter, only=name)
    request = Request(tuple(results.wanted), lockstep=True)
    document = healthy.document.override({"fuse": False}, from_file=True)
    editable = EditableRun(document, request, machine, caller=results, observer=taps)
    with editable.run:
        try:
            Processor(editable, results).submit()
        except EndOfStream:
            return

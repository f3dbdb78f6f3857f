"""Doing without the nodes that are broken, so that the rest of a graph can still be seen."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crossframe.errors import CrossframeError
from crossframe.plan.check import check_graph
from crossframe.plan.describer import Describer
from crossframe.plan.graph import Graph, reachable
from crossframe.plan.request import Request
from crossframe.preview.views import refuse_pipes
from crossframe.spec.document import Document
from crossframe.spec.subgraphs import Flat, flatten

from ..links import names_in, node_of
from ..outline import Outline

_MOST_ERRORS = 20


class Healthy(NamedTuple):
    """What is left of a pipeline. The document's `left_out` has the broken nodes, and all that read them."""

    document: Document
    flat: Flat
    graph: Graph


def owner(error: CrossframeError) -> str | None:
    """The node of the file that an error is about."""
    return error.node and error.node.partition(".")[0]


def prune(document: Document, outline: Outline, describer: Describer, errors: list[CrossframeError]) -> Healthy | None:
    """`errors` has those that are known, and gets the others. None if one of them belongs to no node."""
    readers = _readers(outline)
    while len(errors) <= _MOST_ERRORS:
        broken = reachable(filter(None, map(owner, errors)), lambda name: readers.get(name, ()))
        pruned = dataclasses.replace(document, left_out=frozenset(broken))
        try:
            graph = check_graph(flat := flatten(pruned), Request(), describer)
            refuse_pipes(graph)
            return Healthy(pruned, flat, graph)
        except CrossframeError as error:
            errors.append(error)
            if not owner(error) or owner(error) in broken:
                break
    return None


def _readers(outline: Outline) -> dict[str, list[str]]:
    """By their names in the whole pipeline. A sub-graph's nodes count as reading the sub-graph."""
    readers: dict[str, list[str]] = {}
    for prefix, graph in outline.graphs.items():
        for node in graph["nodes"]:
            links = [each["link"] for each in (*node["inputs"], *node["drivers"])]
            for source in (prefix[:-1], *_sources(outline, prefix, links)):
                readers.setdefault(source, []).append(prefix + node["name"])
    return readers


def _sources(outline: Outline, prefix: str, links: Iterable[str]) -> Iterator[str]:
    """The node that each link starts from, and for a sub-graph the nodes in it that are meant."""
    names = _names(outline, prefix)
    for link in links:
        yield (name := prefix + node_of(link, names))
        if inner := outline.graphs.get(f"{name}/"):
            rest = (prefix + link)[len(name) + 1 :]
            outputs = [use.text for use in names_in(inner["settings"].get("output"))]
            is_a_node = node_of(rest, ()) in _names(outline, f"{name}/") and rest not in inner["outputs"]
            yield from _sources(outline, f"{name}/", [rest] if is_a_node else outputs)


def _names(outline: Outline, prefix: str) -> Sequence[str]:
    return [node["name"] for node in outline.graphs[prefix]["nodes"]]

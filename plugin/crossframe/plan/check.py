"""The first two passes together. They repeat until the type of each link that drives a parameter is known."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping

from ..errors import CrossframeError, CrossframeWarning, PipelineError, suggest
from ..formats import Image
from ..links import ArrayType
from ..node.units import size_for
from ..spec.driven import LinkTypes, NoValue, node_of
from ..spec.nodes import read_node
from ..spec.subgraphs import Flat
from .describe import describe
from .describer import Describer
from .expand import ValueCycle, expand, result_name
from .graph import Graph, Port
from .request import Request


def check_graph(flat: Flat, request: Request, describer: Describer) -> Graph:
    """Every node, linked and described."""
    try:
        try:
            return _settle(flat, request, describer, {})
        except ValueCycle as cycle:
            return _without_values(flat, request, describer, cycle)
    except CrossframeError as error:
        callers = [*map(result_name, range(len(request.results))), *(spec.name for spec in request.sinks)]
        error.node = None if error.node in callers else error.node
        raise


def _settle(flat: Flat, request: Request, describer: Describer, types: LinkTypes) -> Graph:
    """A node's parameters can be checked only once its drivers are described, and it may drive others in turn."""
    for _ in range(len(flat.entries) + 3):
        graph = expand(flat, request, describer, types)
        graph, found, error = describe(graph, flat.settings, request.given, describer)
        if (known := {**types, **found}) == types:
            break
        types = known
    if error:
        raise error
    for node in graph:
        for link in (link for link, kind in node.spec.drivers.items() if kind is None or kind != types[link]):
            with node.spec.blame(*node.spec.driven_key(link)):
                fix = "Give the array that goes round the loop a `shape:` where it is made."
                raise PipelineError(f"the type of '{link}' cannot be worked out", fix=fix)
    _check_wirings(flat, graph)
    return graph


def _check_wirings(flat: Flat, graph: Graph) -> None:
    """What a sub-graph's `input` node says of its size, format or shape must be true of what it is given."""
    for link, where, entry in flat.wirings:
        if (port := _port(graph, link)) is None:
            fix = suggest(link, (port.name for port in graph[node_of(link)].outputs), "outputs")
            raise PipelineError(f"there is no output '{link}'", fix=fix, where=where)
        if entry:
            spec, kind = read_node(entry), port.type
            size = size_for(spec.size, kind) if isinstance(kind, Image) else spec.size
            wanted = {"size": size, "format": spec.format, "colorspace": spec.colorspace}
            if array := spec.declared_arrays()[""]:
                wanted = {key: getattr(array, key) for key in ("shape", "dtype", "ragged") if key in spec.values}
            for key in (key for key, value in wanted.items() if value not in (None, getattr(kind, key, None))):
                cause = f"'{link}' is {kind}, but the input '{entry.own_name}' has `{key}: {entry.values[key]}`"
                raise PipelineError(cause, fix=f"Change what is linked, or {spec.locate(key)}.", where=where)


def _port(graph: Graph, link: str) -> Port | None:
    outputs = graph[link if link in graph else node_of(link)].outputs
    return next((port for port in outputs if link in graph or port.name == link), None)


def _without_values(flat: Flat, request: Request, describer: Describer, cycle: ValueCycle) -> Graph:
    """`{link: later}` under `params:` is no edge, and so closes no cycle, unless it names an array."""
    specs = map(read_node, flat.entries.values())
    links = {link: NoValue(f"'{link}' is no array") for spec in specs for link in spec.drivers}
    try:
        with warnings.catch_warnings(action="ignore", category=CrossframeWarning):
            graph = _settle(flat, request, describer, links)
    except CrossframeError:
        raise cycle from None
    if any(_arrays_among(graph, links)):
        raise cycle from None
    return _settle(flat, request, describer, links)


def _arrays_among(graph: Graph, links: Mapping[str, object]) -> Iterator[str]:
    return (link for link in links if (port := _port(graph, link)) and isinstance(port.type, ArrayType))

"""The first two passes together. They repeat until the type of each link that drives a parameter is known."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping

from ..errors import CrossframeError, CrossframeWarning, PipelineError
from ..links import ArrayType
from ..spec.document import Document
from ..spec.driven import LinkTypes, NoValue, node_of
from ..spec.nodes import read_node
from ..spec.settings import Settings, read_settings
from .describe import describe
from .describer import Describer
from .expand import ValueCycle, expand, result_name
from .graph import Graph
from .request import Request


def check_graph(document: Document, request: Request, describer: Describer) -> Graph:
    """Every node, linked and described."""
    settings = read_settings(document)
    try:
        try:
            return _settle(document, settings, request, describer, {})
        except ValueCycle as cycle:
            return _without_values(document, settings, request, describer, cycle)
    except CrossframeError as error:
        callers = [*map(result_name, range(len(request.results))), *(spec.name for spec in request.sinks)]
        error.node = None if error.node in callers else error.node
        raise


def _settle(document: Document, settings: Settings, request: Request, describer: Describer, types: LinkTypes) -> Graph:
    """A node's parameters can be checked only once its drivers are described, and it may drive others in turn."""
    for _ in range(len(settings.nodes) + 3):
        graph = expand(document, settings, request, describer, types)
        graph, found, error = describe(graph, settings, request.given, describer)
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
    return graph


def _without_values(
    document: Document, settings: Settings, request: Request, describer: Describer, cycle: ValueCycle
) -> Graph:
    """`{link: later}` under `params:` is no edge, and so closes no cycle, unless it names an array."""
    specs = (read_node(document, name, entry) for name, entry in settings.nodes.items())
    links = {link: NoValue(f"'{link}' is no array") for spec in specs for link in spec.drivers}
    try:
        with warnings.catch_warnings(action="ignore", category=CrossframeWarning):
            graph = _settle(document, settings, request, describer, links)
    except CrossframeError:
        raise cycle from None
    if any(_arrays_among(graph, links)):
        raise cycle from None
    return _settle(document, settings, request, describer, links)


def _arrays_among(graph: Graph, links: Mapping[str, object]) -> Iterator[str]:
    for link in links:
        outputs = graph[node_of(link)].outputs
        named = outputs[:1] if link == node_of(link) else [port for port in outputs if port.name == link]
        yield from (link for port in named if isinstance(port.type, ArrayType))

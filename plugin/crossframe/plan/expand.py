"""The first pass: from the file to linked nodes in order, with their helpers and what the caller adds."""

from __future__ import annotations

import graphlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..errors import PipelineError, suggest
from ..node.params import Folder
from ..node.registry import registry
from ..node.released import count_in_words
from ..node.traits import Traits
from ..spec.driven import LinkTypes, node_of
from ..spec.nodes import NodeSpec, read_node
from ..spec.subgraphs import Flat
from .describer import Describer, Description, Outline
from .graph import Graph, GraphNode, Link, download_name
from .request import Request


class ValueCycle(PipelineError):
    """A node's parameter depends on that node's own output."""


def result_name(position: int) -> str:
    return f"<result {position}>"


def expand(flat: Flat, request: Request, describer: Describer, types: LinkTypes) -> Graph:
    document = flat.document
    specs = (read_node(flat.entries[name], types) for name in sorted(flat.entries))
    nodes = [node for spec in specs for node in _with_helpers(spec, describer)]
    nodes += [node for spec in request.sinks for node in _with_helpers(replace(spec, names=flat.names), describer)]
    for position, (link, side) in enumerate(request.results):
        assert link is not None
        spec = NodeSpec(result_name(position), document, Folder(document.folder), links={"0": link}, names=flat.names)
        nodes.append(GraphNode(spec, {"0": flat.names.resolve(link)}, Description(Traits(side)), is_result=True))
    nodes += [_download(node.spec, link) for node in reversed(nodes) for link in node.spec.drivers]
    by_name = {node.name: node for node in nodes}
    for link, where, _ in flat.wirings:
        if (name := node_of(link)) not in by_name:
            raise PipelineError(f"there is no node '{name}'", fix=suggest(name, flat.entries, "nodes"), where=where)
    return _in_order({name: node.replace(links=tuple(_links(node, by_name))) for name, node in by_name.items()})


def _download(driven: NodeSpec, link: str) -> GraphNode:
    key = (*driven.key, *driven.driven_key(link))
    spec = NodeSpec(download_name(link), driven.document, driven.folder, key=key, names=driven.names)
    return GraphNode(spec, {"0": link}, Description(Traits()), is_download=True)


def _with_helpers(spec: NodeSpec, describer: Describer) -> Iterator[GraphNode]:
    fewest, most = spec.kind.inputs
    with spec.blame():
        if not fewest <= len(spec.links) <= (len(spec.links) if most is None else most):
            raise PipelineError(
                f"it has {len(spec.links)} inputs, and `{spec.type_name}` takes {count_in_words(spec.kind.inputs)}",
                fix="Link nodes with `input: name` or `inputs: [a, b]`.",
            )
    traits, extras = Outline(Traits(), {}) if spec.waits_for_types else describer.outline(spec)
    links = {label: extra.name if isinstance(extra, NodeSpec) else extra for label, extra in extras.items()}
    node = GraphNode(spec, links := {**spec.links, **links}, Description(traits))
    for index, label in enumerate(links):
        if not isinstance(extras.get(label), NodeSpec):
            try:
                links[label] = spec.names.resolve(links[label])
            except PipelineError:
                with spec.blame(*node.link_key(index)):
                    raise
    yield node
    for extra in extras.values():
        if isinstance(extra, NodeSpec):
            yield from _with_helpers(extra, describer)


def _links(node: GraphNode, nodes: Mapping[str, GraphNode]) -> Iterator[Link]:
    for index, link in enumerate(node.spelled_links.values()):
        name, _, output = (link, "", "") if link in nodes else link.partition(".")
        if name not in nodes:
            names, link = node.spec.names, link.removeprefix(node.spec.names.prefix)
            name = name.removeprefix(names.prefix)
            users = {*names.nodes, *(() if names.prefix else names.everyone)}
            fix = suggest(name, users - {node.name.removeprefix(names.prefix)}, "nodes")
            if os.path.isfile(node.spec.folder.resolve(link)):
                name, fix = link, f"An input names a node. Add one that reads the file: {{type: read, path: {link}}}."
            with node.spec.blame(*node.link_key(index)):
                raise PipelineError(f"there is no node '{name}'", fix=fix)
        yield Link(name, output or None)


def _in_order(nodes: Mapping[str, GraphNode]) -> Graph:
    """File sources come first, since they can set the default size; last of them, those that take per cent of it."""
    sorter = graphlib.TopologicalSorter({name: node.before for name, node in nodes.items()})
    try:
        order = [nodes[name] for name in sorter.static_order()]
    except graphlib.CycleError as error:
        cycle = error.args[1]
        delays = " or ".join(f"`{name}`" for name, kind in registry().types.items() if getattr(kind, "delayed", False))
        downloads = [name for name in cycle if nodes[name].is_download]
        with nodes[(downloads or cycle)[0]].spec.blame():
            raise (ValueCycle if downloads else PipelineError)(
                f"the nodes form a cycle: {' -> '.join(cycle)}",
                fix=f"To use a node's previous frame, read it through a {delays} node.",
            ) from None
    return Graph.of(sorted(order, key=_turn))


def _turn(node: GraphNode) -> int:
    if node.links or node.traits.side != "host":
        return 2
    return getattr(node.spec.size, "has_share", False)

"""The graph: nodes made from their specs, linked, ordered, and asked what they give."""

from __future__ import annotations

import graphlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import PipelineError, UsageError, suggest
from ..formats import FORMATS, Image
from ..interop.machine import Machine
from ..limits import MAX_FRAME_SIDE
from .context import NodeContext
from .document import Document
from .node import Node
from .params import Folder
from .spec import NodeSpec, Settings, read_node

DEFAULT_SIZE = (1280, 720)
Sink = tuple[Node[Any], Sequence[str]]
"""A node that the caller adds to the file's own, with its inputs."""


@dataclass(eq=False)
class Value:
    """One output of one node."""

    name: str
    image: Image
    producer: Vertex
    readers: list[Vertex] = field(default_factory=list)
    """Once for each link, among the nodes that run."""


@dataclass(eq=False)
class Vertex:
    """A node in its place."""

    spec: NodeSpec
    node: Node[Any]
    links: dict[str, str]
    ctx: NodeContext = field(init=False)
    feeds: list[tuple[Vertex, str | None]] = field(default_factory=list)
    """For each link, the node and the name of its output, or None for its first."""
    inputs: list[Value] = field(default_factory=list)
    outputs: dict[str, Value] = field(default_factory=dict)
    level: int = 0
    """Even levels are GL stages and odd ones array stages."""
    read_level: int = 0
    """Where the inputs are read. Only for a delayed node can this be later than `level`."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def before(self) -> list[Vertex]:
        """The nodes that must come first in each frame."""
        return [] if self.node.delayed else [vertex for vertex, _ in self.feeds]

    @property
    def writes(self) -> bool:
        return self.node.writes or not self.outputs

    def link_key(self, index: int) -> tuple[str | int, ...]:
        label = list(self.links)[index]
        if self.spec.locate("inputs") == self.spec.locate():
            return ("input",)
        return ("inputs", int(label) if label.isdecimal() else label)


def build_graph(document: Document, settings: Settings, machine: Machine, sinks: Mapping[str, Sink]) -> list[Vertex]:
    """Every node, checked, each after those that it reads."""
    vertices: dict[str, Vertex] = {}
    for name, entry in sorted(settings.nodes.items()):
        spec = read_node(document, name, entry)
        with spec.blame():
            _add(vertices, spec, spec.kind(spec.params_at(0.0, 0, spec.folder)))
    for name, (node, links) in sinks.items():
        for link in links:
            if not isinstance(link, str):
                raise UsageError(f"expected a node's name, not {link!r:.60}", fix="Give each name as an argument.")
        numbered = {str(index): link for index, link in enumerate(links)}
        _add(vertices, NodeSpec(name, document, Folder(document.folder), type(node), links=numbered), node)
    for vertex in vertices.values():
        _link(vertex, vertices)
    order = _order(vertices.values())
    _describe(order, settings, machine)
    _refuse_overwrites(order)
    return order


def _add(vertices: dict[str, Vertex], spec: NodeSpec, node: Node[Any]) -> None:
    fewest, most = node.inputs
    if not fewest <= len(spec.links) <= (len(spec.links) if most is None else most):
        raise PipelineError(
            f"it has {len(spec.links)} inputs, and `{node.type_name}` takes {node.input_count()}",
            fix="Link nodes with `input: name` or `inputs: [a, b]`.",
        )
    vertex = vertices[spec.name] = Vertex(spec, node, dict(spec.links))
    for label, extra in node.extra_inputs().items():
        if isinstance(extra, Node):
            name = f"{spec.name}.{label}"
            helper = NodeSpec(name, spec.document, spec.folder, type(extra), spec.key, history=spec.history)
            if extra.params is node.params:
                helper.values, helper.curves = spec.values, spec.curves
            _add(vertices, helper, extra)
            extra = name
        vertex.links[label] = extra


def _link(vertex: Vertex, vertices: Mapping[str, Vertex]) -> None:
    for index, link in enumerate(vertex.links.values()):
        name, _, output = (link, "", "") if link in vertices else link.partition(".")
        if name not in vertices:
            users = {other.name for other in vertices.values() if other.spec.key == ("nodes", other.name)}
            fix = suggest(name, users - {vertex.name}, "nodes")
            if os.path.isfile(vertex.spec.folder.resolve(link)):
                name, fix = link, f"An input names a node. Add one that reads the file: {{type: read, path: {link}}}."
            with vertex.spec.blame(*vertex.link_key(index)):
                raise PipelineError(f"there is no node '{name}'", fix=fix)
        vertex.feeds.append((vertices[name], output or None))


def _order(vertices: Iterable[Vertex]) -> list[Vertex]:
    """File sources come first, since they can set the default size."""
    sorter = graphlib.TopologicalSorter({vertex: vertex.before for vertex in vertices})
    try:
        order = list(sorter.static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        with cycle[0].spec.blame():
            raise PipelineError(
                f"the nodes form a cycle: {' -> '.join(vertex.name for vertex in cycle)}",
                fix="To use a node's previous frame, read it through a `feedback` node.",
            ) from None
    return sorted(order, key=lambda vertex: bool(vertex.feeds) or vertex.node.side != "host")


def _describe(order: list[Vertex], settings: Settings, machine: Machine) -> None:
    """A delayed node is described before its input, from a guess; the round is repeated until the guesses hold."""
    default = Image(*(settings.size or DEFAULT_SIZE), FORMATS[settings.format], settings.colorspace)
    sized = settings.size is not None
    delayed = [vertex for vertex in order if vertex.node.delayed]
    for _ in range(len(delayed) + 3):
        for vertex in order:
            known = all(feed.outputs for feed, _ in vertex.feeds) or not vertex.node.delayed
            images = [value.image for value in _resolve(vertex)] if known else [default] * len(vertex.feeds)
            _describe_one(
                vertex, NodeContext(vertex.spec, machine, dict(zip(vertex.links, images, strict=True)), default)
            )
            if not sized and vertex.node.source and vertex.node.side != "gl" and vertex.outputs and not vertex.feeds:
                width, height = next(iter(vertex.outputs.values())).image.size
                default, sized = default.replace(width=width, height=height), True
        unsettled = [vertex for vertex in delayed if [value.image for value in _resolve(vertex)] != vertex.ctx.inputs]
        if not unsettled:
            break
    else:
        with unsettled[0].spec.blame():
            raise PipelineError(
                "the frame's size or format changes each time round the loop", fix="Set `size:` on a node in it."
            )
    for vertex in order:
        vertex.inputs = _resolve(vertex)


def _describe_one(vertex: Vertex, ctx: NodeContext) -> None:
    vertex.ctx = ctx
    with vertex.spec.blame():
        described = vertex.node.describe(ctx)
        images = {"": described} if isinstance(described, Image) else dict(described or {})
        for image in images.values():
            if not all(1 <= side <= MAX_FRAME_SIDE for side in image.size):
                raise PipelineError(
                    f"its frames would be {image.width}x{image.height}; each side must be from 1 to {MAX_FRAME_SIDE}"
                )
    vertex.outputs = {
        label: Value(f"{vertex.name}.{label}".rstrip("."), image, vertex) for label, image in images.items()
    }
    ctx.outputs = list(images.values())


def _resolve(vertex: Vertex) -> list[Value]:
    values = []
    for index, (feed, output) in enumerate(vertex.feeds):
        if not feed.outputs or (output and output not in feed.outputs):
            with vertex.spec.blame(*vertex.link_key(index)):
                if not feed.outputs:
                    raise PipelineError(f"'{feed.name}' gives no frames", fix="Read the node that feeds it.")
                raise PipelineError(
                    f"'{feed.name}' has no output '{output}'",
                    fix=suggest(output or "", filter(None, feed.outputs), "outputs"),
                )
        values.append(feed.outputs[output] if output else next(iter(feed.outputs.values())))
    return values


def _refuse_overwrites(order: Sequence[Vertex]) -> None:
    read = {Path(os.path.realpath(path)): vertex.name for vertex in order for path in vertex.ctx.files_read}
    if path := order[0].spec.document.path:
        read[Path(os.path.realpath(path))] = "the pipeline itself"
    written: dict[Path, str] = {}
    for vertex in order:
        for path, matches in vertex.ctx.files_written:
            clash = next((file for file in read if matches(file)), None) if matches else path if path in read else None
            with vertex.spec.blame("path"):
                if clash:
                    raise PipelineError(
                        f"{clash} is an output, but also an input of '{read[clash]}'", fix="Write to another path."
                    )
                if written.setdefault(path, vertex.name) != vertex.name:
                    raise PipelineError(f"'{written[path]}' writes {path} too", fix="Give each output its own path.")

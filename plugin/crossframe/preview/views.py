"""What a pipeline has to look at, and the plan that brings one of those into a texture."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import CrossframeError, PipelineError, suggest
from ..gl import Texture
from ..graph.context import NodeContext
from ..graph.document import Document
from ..graph.graph import Vertex, build_graph
from ..graph.node import Node
from ..graph.params import Params
from ..graph.plan import Plan, make_plan
from ..graph.spec import read_settings
from ..graph.time import Frame
from ..interop.machine import Machine
from .playhead import ENDLESS

_SINK, _CONVERT = "<preview>", "<to linear>"
_SHOWN_AS_THEY_ARE = ("srgb", "linear", "data")


class _Sink(Node[Params]):
    side = "gl"
    live = True

    def __init__(self, take: Callable[[Texture], None]) -> None:
        super().__init__(Params())
        self._take = take

    def describe(self, ctx: NodeContext) -> None:
        return None

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._take(inputs[0])


class Views:
    """Each output of each node, in the file's order. A node's first output goes by the node's name."""

    def __init__(self, vertices: Iterable[Vertex], names: Iterable[str]) -> None:
        by_name = {vertex.name: vertex for vertex in vertices}
        nodes = [by_name[name] for name in names]
        for vertex in nodes:
            if vertex.node.source and getattr(vertex.node.params, "path", None) == Path("-"):
                fix = "Save it to a file, and read that."
                raise vertex.ctx.error("a preview cannot read standard input, which plays only once", "path", fix=fix)
        links = {
            value: value.name if number else vertex.name
            for vertex in nodes
            for number, value in enumerate(vertex.outputs.values())
        }
        if not links:
            raise PipelineError("no node of this pipeline gives frames")
        self.links = list(links.values())
        sinks = {
            vertex.name: links[vertex.inputs[0]]
            for vertex in nodes
            if not vertex.outputs and vertex.inputs and vertex.inputs[0] in links
        }
        self._meaning: Mapping[str, str] = {
            **{name: link for value, link in links.items() for name in (value.name, link)},
            **sinks,
        }
        self.default = next(iter(sinks.values()), self.links[-1].partition(".")[0])
        """What the first output is given, or else the last node."""

    @classmethod
    def of(cls, document: Document, machine: Machine) -> Views:
        settings = read_settings(document)
        return cls(build_graph(document, settings, machine, {}), settings.nodes)

    def find(self, name: str) -> str:
        """The link for a name as a user may type it. A node that gives no frames stands for its input."""
        if name not in self._meaning:
            raise PipelineError(f"there is no node or output '{name}' to show", fix=suggest(name, self.links, "ones"))
        return self._meaning[name]

    def beside(self, link: str, steps: int) -> str:
        return self.links[(self.links.index(link) + steps) % len(self.links)] if link in self.links else self.default


def plan_view(document: Document, machine: Machine, link: str, take: Callable[[Texture], None]) -> Plan:
    """`take` is lent each frame, in sRGB, linear light or as data. The pipeline's own outputs do not run."""
    plan = _plan(document, machine, link, take)
    sink = next(vertex for vertex in plan.vertices if vertex.name == _SINK)
    if sink.inputs[0].image.colorspace in _SHOWN_AS_THEY_ARE:
        return plan
    convert = {"type": "convert", "input": link, "colorspace": "linear", "format": "rgba32f"}
    return _plan(document.override({f"nodes.{_CONVERT}": convert}, from_file=True), machine, _CONVERT, take)


def _plan(document: Document, machine: Machine, link: str, take: Callable[[Texture], None]) -> Plan:
    sinks = {_SINK: (_Sink(take), [link])}
    try:
        return make_plan(document, read_settings(document), machine, sinks=sinks, write=False, frames=range(ENDLESS))
    except CrossframeError as error:
        error.node = None if error.node in (_SINK, _CONVERT) else error.node
        raise

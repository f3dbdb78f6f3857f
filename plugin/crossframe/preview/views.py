"""What a pipeline has to look at, and how one of those is brought into a texture."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..errors import PipelineError, suggest
from ..formats import Image
from ..links import SoundType
from ..node.files import PIPE
from ..plan.graph import Graph, GraphNode
from ..spec.document import Document
from ..spec.subgraphs import Flat

CONVERT = "<to linear>"
_SHOWN_AS_THEY_ARE = ("srgb", "linear", "data")


def refuse_pipes(nodes: Iterable[GraphNode]) -> None:
    for node in nodes:
        if node.traits.source and getattr(node.spec.params, "path", None) == PIPE:
            with node.spec.blame("path"):
                cause = "a preview cannot read standard input, which plays only once"
                raise PipelineError(cause, fix="Save it to a file, and read that.")


class Views:
    """Each picture of each node, in the file's order. A node's first output goes by the node's name."""

    def __init__(self, graph: Graph, flat: Flat) -> None:
        nodes, self._resolve = [graph[name] for name in flat.entries], flat.names.resolve
        refuse_pipes(nodes)
        links = {port: port.name if number else node.name for node in nodes for number, port in enumerate(node.outputs)}
        self._arrays = {
            name: port.type
            for port, link in links.items()
            if not isinstance(port.type, Image)
            for name in (link, port.name)
        }
        links = {port: link for port, link in links.items() if link not in self._arrays}
        if not links:
            raise PipelineError("no node of this pipeline gives frames")
        self.links = list(links.values())
        self._images = {link: port.image for port, link in links.items()}
        sinks = {
            node.name: links[node.inputs[0]]
            for node in nodes
            if not node.outputs and node.inputs and node.inputs[0] in links
        }
        self._meaning: Mapping[str, str] = {
            **{name: link for port, link in links.items() for name in (port.name, link)},
            **sinks,
        }
        self.default = next(iter(sinks.values()), self._meaning.get(self.links[-1].partition(".")[0], self.links[-1]))
        """What the first output is given, or else the last node."""

    def find(self, name: str) -> str:
        """The link for a name as a user may type it. A node that gives no frames stands for its input."""
        name = self._resolve(name)
        if name in self._arrays:
            what, fix = "an array", "Show it through a `draw`, `annotate` or `picture` node."
            if isinstance(self._arrays[name], SoundType):
                what, fix = "a sound", "Show a shader that listens to it."
            raise PipelineError(f"'{name}' is {what}, {self._arrays[name]}, and no picture", fix=fix)
        if name not in self._meaning:
            raise PipelineError(f"there is no node or output '{name}' to show", fix=suggest(name, self.links, "ones"))
        return self._meaning[name]

    def beside(self, link: str, steps: int) -> str:
        return self.links[(self.links.index(link) + steps) % len(self.links)] if link in self.links else self.default

    def showing(self, document: Document, link: str) -> tuple[Document, str]:
        """The file and the link that give this view in sRGB, linear light or as data. HDR is tone-mapped."""
        return showing(document, link, self._images[link])


def showing(document: Document, link: str, image: Image, name: str = CONVERT) -> tuple[Document, str]:
    """As `Views.showing`. A node that converts gets this name."""
    if image.colorspace in _SHOWN_AS_THEY_ARE and not (image.primaries or image.curve):
        return document, link
    kind = "tonemap" if image.colorimetry and image.colorimetry.is_hdr else "convert"
    convert = {"type": kind, "input": link, "colorspace": "linear", "format": "rgba32f"}
    return document.override({f"nodes.{name}": convert}, from_file=True), name

"""The second pass: ask each node what it gives."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import CrossframeError, PipelineError, suggest
from ..formats import FORMATS, Image
from ..spec.settings import Settings
from .describer import Describer, Question
from .graph import Graph, GraphNode, Port
from .request import Given

DEFAULT_SIZE = (1280, 720)


def describe(graph: Graph, settings: Settings, given: Mapping[str, Given], describer: Describer) -> Graph:
    """A delayed node comes before its input, so it starts from a guess, and rounds follow until the guesses hold.

    A node that refuses a guessed input may accept the real one, so only the last round's errors are raised.
    """
    rounds = _Rounds(graph, settings, given, describer)
    delayed = [node for node in graph if node.traits.delayed]
    for _ in range(2 * len(delayed) + 3):
        errors = rounds.describe_all()
        unsettled = [node for node in delayed if not rounds.guess_holds(node)]
        if not unsettled:
            break
    if errors:
        raise errors[0]
    if unsettled:
        with unsettled[0].spec.blame():
            raise PipelineError(
                "the frame's size or format changes each time round the loop", fix="Set `size:` on a node in it."
            )
    return Graph.of(rounds.nodes[node.name].replace(inputs=rounds.inputs_of(node)) for node in graph)


class _Rounds:
    def __init__(self, graph: Graph, settings: Settings, given: Mapping[str, Given], describer: Describer) -> None:
        self.nodes: dict[str, GraphNode] = {}
        self._graph, self._given, self._describer = graph, given, describer
        size = settings.size or next((each.image.size for each in given.values()), None)
        self._default = Image(*(size or DEFAULT_SIZE), FORMATS[settings.format], settings.colorspace)
        self._sized = size is not None
        self._failed: set[str] = set()

    def describe_all(self) -> list[CrossframeError]:
        errors = []
        from_guess: set[str] = set()
        for node in self._graph:
            if node.traits.delayed or not from_guess.isdisjoint(node.before):
                from_guess.add(node.name)
            known = all(link.node in self.nodes for link in node.links)
            images = [port.image for port in self.inputs_of(node)] if known else [self._default] * len(node.links)
            given = self._given[node.name].image if node.name in self._given else None
            question = Question(dict(zip(node.spelled_links, images, strict=True)), self._default, given)
            try:
                self.nodes[node.name] = self._describe(node, question)
                self._failed.discard(node.name)
            except CrossframeError as error:
                if node.name not in from_guess:
                    raise
                errors.append(error)
                self.nodes[node.name] = self._guess(node, question)
                self._failed.add(node.name)
        return errors

    def _describe(self, node: GraphNode, question: Question) -> GraphNode:
        description = node.description if node.is_result else self._describer.describe(node.spec, question)
        outputs = tuple(Port(node.name, label, image) for label, image in description.outputs.items())
        is_source = description.traits.source and description.traits.side != "gl" and outputs and not node.links
        if is_source and not self._sized:
            self._default = self._default.replace(width=outputs[0].image.width, height=outputs[0].image.height)
            self._sized = True
        return node.replace(description=description, question=question, outputs=outputs)

    def _guess(self, node: GraphNode, question: Question) -> GraphNode:
        """The first input, with the node's own keys."""
        spec, image = node.spec, next(iter(question.inputs.values()), self._default)
        width, height = spec.size or image.size
        colorspace = spec.colorspace or image.colorspace
        image = image.replace(width=width, height=height, format=spec.format or image.format, colorspace=colorspace)
        return node.replace(question=question, outputs=(Port(node.name, "", image),))

    def guess_holds(self, node: GraphNode) -> bool:
        question = self.nodes[node.name].question
        return question is not None and [port.image for port in self.inputs_of(node)] == [*question.inputs.values()]

    def inputs_of(self, node: GraphNode) -> tuple[Port, ...]:
        ports = []
        for index, (name, output) in enumerate(node.links):
            offered = {port.label: port for port in self.nodes[name].outputs}
            if not offered or (output and output not in offered and name not in self._failed):
                with node.spec.blame(*node.link_key(index)):
                    if not offered:
                        raise PipelineError(f"'{name}' gives no frames", fix="Read the node that feeds it.")
                    fix = suggest(output or "", filter(None, offered), "outputs")
                    raise PipelineError(f"'{name}' has no output '{output}'", fix=fix)
            ports.append(offered[output] if output and output in offered else next(iter(offered.values())))
        return tuple(ports)

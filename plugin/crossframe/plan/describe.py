"""The second pass: ask each node what it gives."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from math import prod
from typing import NamedTuple

from ..errors import CrossframeError, PipelineError, suggest
from ..formats import FORMATS, Image
from ..limits import MAX_DRIVING_VALUES
from ..links import ArrayType, LinkType, SoundType, is_text
from ..node.time import DEFAULT_FPS, InputTimes, Upstream
from ..node.units import size_for
from ..spec.driven import LinkTypes, NoValue
from ..spec.nodes import NodeSpec
from ..spec.settings import Settings
from .describer import Describer, Question
from .extent import Pace, extent_of, mapped_paces
from .graph import Graph, GraphNode, Link, Port
from .request import Given

DEFAULT_SIZE = (1280, 720)


class Described(NamedTuple):
    graph: Graph
    types: LinkTypes
    """Those of the links that drive parameters. If the nodes were read with others, they must be read again."""
    error: CrossframeError | None
    """What went wrong downstream of a guess."""


def describe(graph: Graph, settings: Settings, given: Mapping[str, Given], describer: Describer) -> Described:
    """A delayed node comes before its input, so it starts from a guess, and rounds follow until the guesses hold.

    A node that refuses a guessed input may accept the real one, so only the last round's errors count. A node that
    waits for the type of a link is guessed at too.
    """
    rounds = _Rounds(graph, settings, given, describer)
    delayed = [node for node in graph if node.traits.delayed]
    for _ in range(2 * len(delayed) + 3):
        errors = rounds.describe_all()
        unsettled = [node for node in delayed if not rounds.guess_holds(node)]
        if not unsettled and rounds.times_hold():
            break
    for node in unsettled:
        cause, fix = "the frame's size or format changes each time round the loop", "Set `size:` on a node in it."
        errors.append(PipelineError(cause, fix=fix, where=node.spec.locate(), node=node.name))
    described = Graph.of(rounds.nodes[node.name].replace(inputs=rounds.inputs_of(node)) for node in graph)
    return Described(described, rounds.driving_types(), next(iter(errors), None))


class _Rounds:
    def __init__(self, graph: Graph, settings: Settings, given: Mapping[str, Given], describer: Describer) -> None:
        self.nodes: dict[str, GraphNode] = {}
        self._graph, self._given, self._describer = graph, given, describer
        size = settings.size or next((each.image.size for each in given.values() if each.image), None)
        self._settings, self._sized = settings, isinstance(size, tuple)
        self._default = Image(*DEFAULT_SIZE, FORMATS[settings.format], settings.colorspace)
        self._set_size(size_for(size, self._default) or DEFAULT_SIZE)
        self._sized_by: str | None = None
        self._mapped: dict[str, Pace] = {}
        """The nodes that the last round found upstream of a time map."""
        self._failed: set[str] = set()
        self._fps = self._rate = settings.fps
        """`_rate` is for what has none of its own. Without `fps` it is guessed from the first source that has."""
        self._upstream: dict[str, Upstream] = {}
        self._earlier: tuple[object, ...] = ()

    def _set_size(self, size: tuple[int, int]) -> None:
        self._default = self._default.replace(width=size[0], height=size[1])

    def describe_all(self) -> list[CrossframeError]:
        errors = []
        from_guess: set[str] = set()
        for node in self._graph:
            if node.traits.delayed or node.spec.waits_for_types or not from_guess.isdisjoint(node.before):
                from_guess.add(node.name)
            known = all(link.node in self.nodes for link in node.links)
            if node.is_download:
                self.nodes[node.name] = node
                continue
            images = [port.type for port in self.inputs_of(node)] if known else self._guessed_inputs(node)
            given = self._given[node.name].image if node.name in self._given else None
            times = InputTimes([*map(self._above, node.links, images)], self._fps, self._rate or DEFAULT_FPS)
            inputs = dict(zip(node.spelled_links, images, strict=True))
            has_size = self._sized and node.name != self._sized_by
            question = Question(inputs, self._default, given, times, has_size, self._settings.live)
            if node.spec.waits_for_types:
                self.nodes[node.name] = self._guess(node, question)
                self._failed.add(node.name)
                continue
            try:
                self.nodes[node.name] = self._describe(node, question)
                self._failed.discard(node.name)
            except CrossframeError as error:
                if node.name not in from_guess:
                    raise
                errors.append(error)
                self.nodes[node.name] = self._guess(node, question)
                self._failed.add(node.name)
            self._note_times(self.nodes[node.name])
        return errors

    def _above(self, link: Link, kind: LinkType | SoundType) -> Upstream:
        if isinstance(kind, SoundType):
            return Upstream(heard=kind.sound.duration)
        return self._upstream.get(link.node, Upstream())

    def _note_times(self, node: GraphNode) -> None:
        parts = [self._upstream.get(self._driver(name), Upstream()) for name in node.in_step]
        self._upstream[node.name] = Upstream.joined(parts if (own := node.upstream) == Upstream() else [*parts, own])
        self._rate = self._rate or (node.traits.source.fps if node.traits.source else None)

    def _driver(self, name: str) -> str:
        return self._graph[name].links[0].node if self._graph[name].is_download else name

    def times_hold(self) -> bool:
        """Whether each time map knew the pipeline's true rate and all its sources. The next round tells them."""
        is_measured = any(node.spec.is_measured for node in self.nodes.values())
        if not is_measured and not any(node.traits.time_map for node in self.nodes.values()):
            return True
        before, self._mapped = self._mapped, mapped_paces(Graph.of(self.nodes.values())) if is_measured else {}
        used, self._rate = self._rate, self._fps or self._rate_of_ends()
        delayed = [node.name for node in self.nodes.values() if node.traits.delayed]
        earlier, self._earlier = self._earlier, tuple(self._upstream.get(name) for name in delayed)
        return (used or DEFAULT_FPS) == self._rate and (earlier, before) == (self._earlier, self._mapped)

    def _rate_of_ends(self) -> Fraction:
        in_file = [node for node in self.nodes.values() if node.spec.key and not node.is_download]
        read = {self._driver(name) for node in in_file for name in node.reads}
        ends = [node for node in in_file if node.writes] or [node for node in in_file if node.name not in read]
        sources = (source for node in ends for source in self._upstream.get(node.name, Upstream()).sources.values())
        return next((source.fps for source in sources if source.fps), DEFAULT_FPS)

    def _describe(self, node: GraphNode, question: Question) -> GraphNode:
        if node.spec.is_measured and node.has_instance and not node.spec.parent:
            node = node.replace(spec=node.spec.measured(extent_of(node, question, self._settings, self._mapped)))
            self._follow_parent(node.spec)
        description = node.description if node.is_result else self._describer.describe(node.spec, question)
        outputs = tuple(Port(node.name, label, image) for label, image in description.outputs.items())
        if node.is_result and isinstance(question.inputs["0"], SoundType):
            fix = "Write it to a sound file, or take the values of a `spectrum` node that listens to it."
            raise PipelineError(f"'{node.spelled_links['0']}' is a sound, and has no frames", fix=fix)
        if description.traits.side == "gl" and any(
            map(is_text, [*question.inputs.values(), *description.outputs.values()])
        ):
            with node.spec.blame():
                raise PipelineError("text cannot go to or from GL", fix="Use it in a `{template: ...}`, or in Python.")
        is_source = description.traits.source and description.traits.side != "gl" and outputs and not node.links
        if is_source and not self._sized and isinstance(first := outputs[0].type, Image):
            self._set_size(size_for(self._settings.size, first) or first.size)
            self._sized, self._sized_by = True, node.name
        return node.replace(description=description, question=question, outputs=outputs)

    def _follow_parent(self, spec: NodeSpec) -> None:
        """Helpers are described before their parent, which has been read again since."""
        for helper in self._describer.outline(spec).extra_inputs.values():
            if isinstance(helper, NodeSpec):
                self.nodes[helper.name] = self.nodes[helper.name].replace(spec=helper)
                self._follow_parent(helper)

    def _guess(self, node: GraphNode, question: Question) -> GraphNode:
        """The arrays that the node declares, or else the first picture that it reads, with the node's own keys."""
        spec, image = node.spec, next((it for it in question.inputs.values() if isinstance(it, Image)), self._default)
        width, height = size_for(spec.size, image) or image.size
        colorspace = spec.colorspace or image.colorspace
        image = image.replace(width=width, height=height, format=spec.format or image.format, colorspace=colorspace)
        outputs = (Port(node.name, label, kind or image) for label, kind in spec.declared_arrays().items())
        return node.replace(question=question, outputs=tuple(outputs) or (Port(node.name, "", image),))

    def _guessed_inputs(self, node: GraphNode) -> list[LinkType]:
        declared = [(self._graph[name].spec.declared_arrays(), output) for name, output in node.links]
        return [arrays.get(output or next(iter(arrays), "")) or self._default for arrays, output in declared]

    def driving_types(self) -> LinkTypes:
        """Those downstream of a waiting node may be wrong. They are given only if nothing else would end a wait."""
        waiting = [node for node in self._graph if node.spec.waits_for_types]
        wanted = {link for node in waiting for link, kind in node.spec.drivers.items() if kind is None}
        unsure, sure, guessed = self._graph.downstream(node.name for node in waiting), {}, {}
        for node in (node for node in self._graph if node.is_download):
            link, source, kind = node.spelled_links["0"], node.links[0].node, self._driving_type(node)
            if source not in unsure and source not in self._failed:
                sure[link] = kind
            elif source not in self._failed or not isinstance(kind, NoValue):
                guessed[link] = kind
        return sure if wanted & sure.keys() else sure | guessed

    def _driving_type(self, download: GraphNode) -> ArrayType | NoValue:
        link, (name, output) = download.spelled_links["0"], download.links[0]
        offered = {port.label: port.type for port in self.nodes[name].outputs}
        kind = offered.get(output or next(iter(offered), ""))
        arrays = [f"{name}.{label}" for label, each in offered.items() if label and isinstance(each, ArrayType)]
        if kind is None:
            return NoValue(f"'{name}' has no output '{output or ''}'", suggest(link, arrays, "array outputs"))
        if isinstance(kind, Image):
            fix = f"Pick one of {', '.join(arrays)}." if arrays else "Measure it with a `statistics` or `python` node."
            return NoValue(f"'{link}' is a picture, but a parameter needs a value", fix)
        if isinstance(kind, SoundType):
            return NoValue(f"'{link}' is a sound, but a parameter needs a value", "Measure it with a `spectrum` node.")
        if prod(kind.shape) > MAX_DRIVING_VALUES:
            fix = f"A parameter can follow up to {MAX_DRIVING_VALUES} values. Link a larger array under `inputs:`."
            return NoValue(f"'{link}' is {kind}, which is too large to drive a parameter", fix)
        return kind.replace(tags={})

    def guess_holds(self, node: GraphNode) -> bool:
        question = self.nodes[node.name].question
        return question is not None and [port.type for port in self.inputs_of(node)] == [*question.inputs.values()]

    def inputs_of(self, node: GraphNode) -> tuple[Port, ...]:
        if node.is_download and isinstance(self._driving_type(node), NoValue):
            return ()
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

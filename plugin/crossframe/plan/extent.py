"""What a node's per cents, seconds, `width`, `height` and `duration` refer to."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ..formats import Image
from ..node.time import Upstream
from ..node.units import Extent, size_for
from ..spec.settings import Settings
from .describer import Question
from .graph import Graph, GraphNode

Pace = tuple[Fraction, Fraction | None]
"""A timeline's rate and length."""


def mapped_paces(graph: Graph) -> dict[str, Pace]:
    """For each node upstream of a time map, the pace of its clock. Of several clocks, the first counts."""
    found: dict[str, Pace] = {}
    for node in graph:
        for inputs in node.traits.time_map.inputs if node.traits.time_map else ():
            names = graph.in_step(node.links[at].node for at in inputs.positions)
            found |= dict.fromkeys(names - found.keys(), (inputs.timeline.fps, inputs.timeline.duration))
    return found


def extent_of(node: GraphNode, question: Question, settings: Settings, mapped: Mapping[str, Pace]) -> Extent:
    spec, (upstream, _, fps) = node.spec, question.times
    label, labels = getattr(spec.kind, "measures_input", None), list(question.inputs)
    pictures = {name: kind for name, kind in question.inputs.items() if isinstance(kind, Image)}
    chosen = label if label in pictures else next(iter(pictures), None)
    picture = pictures[chosen] if chosen else question.default
    size = picture.size if label and chosen else size_for(spec.size, picture) or picture.size

    above = upstream[labels.index(chosen)] if label and chosen else Upstream.joined(upstream)
    frames = settings.at_rate(fps).frames
    fps, whole = mapped.get(node.name) or (fps, frames / fps if frames else None)
    lengths = above.timeline(fps, fps).duration, whole
    return Extent(*size, fps, min((float(length) for length in lengths if length), default=None))

"""What a node's per cents, seconds, `width`, `height` and `duration` refer to."""

from __future__ import annotations

from collections.abc import Collection

from ..formats import Image
from ..node.time import Upstream
from ..node.units import Extent, size_for
from ..spec.settings import Settings
from .describer import Question
from .graph import GraphNode


def extent_of(node: GraphNode, question: Question, settings: Settings, mapped: Collection[str]) -> Extent:
    """`mapped` are the nodes upstream of a time map, which keep their sources' rate and length."""
    spec, (upstream, _, fps) = node.spec, question.times
    label, labels = getattr(spec.kind, "measures_input", None), list(question.inputs)
    pictures = {name: kind for name, kind in question.inputs.items() if isinstance(kind, Image)}
    chosen = label if label in pictures else next(iter(pictures), None)
    picture = pictures[chosen] if chosen else question.default
    size = picture.size if label and chosen else size_for(spec.size, picture) or picture.size

    above = upstream[labels.index(chosen)] if label and chosen else Upstream.joined(upstream)
    timeline = above.timeline(fps, fps)
    lengths = [timeline.duration]
    if node.name in mapped:
        fps = timeline.fps
    elif frames := settings.at_rate(fps).frames:
        lengths.append(frames / fps)
    return Extent(*size, fps, min((float(length) for length in lengths if length), default=None))

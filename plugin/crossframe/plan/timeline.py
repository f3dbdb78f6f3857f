"""The timeline of a run: which of the graph's sources set its rate and its length."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from fractions import Fraction

from ..node.time import Timeline, Upstream, agree
from ..spec.settings import Settings
from ..spec.subgraphs import Flat
from .graph import Graph


def timeline_of(whole: Graph, flat: Flat, roots: Sequence[str]) -> tuple[Settings, Timeline]:
    """The timeline of a run of these nodes, and the file's settings with `frames` as a count at its rate."""
    settings = flat.settings
    if isinstance(settings.frames, Fraction):
        settings = settings.at_rate(_timeline(whole, settings.model_copy(update={"frames": None}), roots, flat).fps)
    return settings, _timeline(whole, settings, roots, flat)


def _timeline(whole: Graph, settings: Settings, roots: Sequence[str], flat: Flat) -> Timeline:
    """Agree on a timeline among every output's sources, so that one node's frames are those of a full render.

    A node that the outputs see only through a time map has its own timeline there, and so it has here.
    """
    outputs = [node.name for node in whole if node.writes and node.spec.key]
    of_outputs, wanted = whole.in_step(outputs), whole.in_step(roots)
    mapped = (node.links[at].node for node in map(whole.__getitem__, whole.upstream(outputs)) for at in node.mapped)
    is_shared = any(whole[name].traits.source or not whole[name].outputs for name in wanted & of_outputs)
    is_apart = not is_shared and bool(whole.in_step(mapped) & (wanted - of_outputs))
    timed = [node for node in whole if node.name in wanted or (node.name in of_outputs and not is_apart)]
    above = Upstream.joined([node.upstream for node in timed])
    if is_apart:
        return above.timeline(settings.fps, whole[outputs[0]].question.times.default)  # type: ignore[union-attr]
    others = {it.name: it.traits.source for it in whole if it.traits.source and it.name not in above.sources}
    timeline = agree(settings.fps, settings.frames, above.sources, above.heard, flat.entries)
    return dataclasses.replace(timeline, other_sources=others)

"""Warnings for a pipeline that is valid, but gives something other than it seems to ask for."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence

from ..errors import CrossframeWarning
from ..formats import Image
from ..node.time import Timeline, source_lengths
from ..spec.document import Document
from ..spec.settings import Settings
from .clocks import Clock
from .graph import Graph
from .request import Request


def warn_of_length(whole: Graph, settings: Settings, request: Request, timeline: Timeline) -> None:
    """Say so if a run has fewer frames than `frames:`, the caller's range or its longest source."""
    count, span = timeline.frames, slice(None) if request.frames is None else request.frames
    if count is None or timeline.open_ended or not isinstance(span, slice | range):
        return
    if span.stop is not None and (span.stop <= count or not request.write):
        return
    lengths = source_lengths(timeline)
    ends = [name for name, length in lengths.items() if length == count]
    if span.stop is not None:
        cause = f"the range {span.start or 0}:{span.stop} is cut short: the pipeline has {count} frames"
        warnings.warn(cause, CrossframeWarning, stacklevel=1)
    if settings.frames and settings.frames > count:
        cause = f"it ends the run after {count} frames, although `frames` is {settings.frames}"
        whole[ends[0]].spec.warn(cause, fix=f"Loop it, or set `frames: {count}`.")
    elif not settings.frames and request.write:
        _warn_of_shortest(whole, lengths, "the run", f"Loop it, or set `frames: {count}` to accept that.")


def warn_of_short_parts(graph: Graph, clocks: Sequence[Clock]) -> None:
    """Say so if a source ends what a time node shows to its end, and another is longer."""
    for clock in (clock for clock in clocks if clock.shown and clock.top == clock.number):
        (mapper, inputs), lengths = clock.shown[-1], source_lengths(clock.timeline)
        if inputs.frames.stop == clock.timeline.frames:
            fix = "Loop it, or lay it over the other with `at: 0` on a `composite`."
            _warn_of_shortest(graph, lengths, f"an input of '{mapper.name}'", fix)


def _warn_of_shortest(graph: Graph, lengths: Mapping[str, int], what: str, fix: str) -> None:
    shortest, longest = (pick(lengths, key=lengths.__getitem__, default="") for pick in (min, max))
    if lengths and lengths[longest] > lengths[shortest] + 1:  # one more may be rounding
        cause = f"it ends {what} after {lengths[shortest]} frames, although '{longest}' has {lengths[longest]}"
        graph[shortest].spec.warn(cause, fix=fix)


def warn_of_idle_overrides(document: Document, settings: Settings, whole: Graph, needed: Collection[str]) -> None:
    """Say which of the keys that the caller has set do not reach the outputs."""
    if not document.overridden:
        return
    pictures = [port.type for name in needed for port in whole[name].outputs if isinstance(port.type, Image)]
    found: dict[str, set[object]] = {
        "size": {picture.size for picture in pictures},
        "format": {picture.format.name for picture in pictures},
        "colorspace": {picture.colorspace for picture in pictures},
    }
    for key in sorted(document.overridden):
        name, cause = ".".join(map(str, key)).removeprefix("nodes."), None
        value = getattr(settings, name) if name in found and document.data[name] is not None else None
        if isinstance(value, str | tuple) and value not in found[name]:
            cause = f"it is for nodes that have no input, file or `{name}` of their own. Set NODE.{name}"
        elif key[0] == "tests":
            cause = "a render does not run the tests"
        elif key[0] == "nodes" and len(key) > 2 and str(key[1]) in whole and key[1] not in needed:
            cause = f"no output reads '{key[1]}'"
        if cause:
            warnings.warn(f"setting {name} changes nothing: {cause}.", CrossframeWarning, stacklevel=1)

"""`Request`: what the caller wants of a pipeline file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..formats import Image
from ..spec.nodes import NodeSpec
from .graph import StageSide

Frames = slice | Iterable[int] | None
"""A slice or a range is cut to the pipeline's length. Other indices must all exist."""


class Given(NamedTuple):
    """A frame that the caller hands in."""

    image: Image | None
    """None for an array, whose type is the node's own."""
    side: StageSide


class Wanted(NamedTuple):
    """A frame that the caller takes out."""

    link: str | None
    """None for the pipeline's end."""
    side: StageSide = "array"


@dataclass(frozen=True, eq=False)
class Request:
    results: tuple[Wanted, ...] = ()
    write: bool = False
    """The file's own outputs run."""
    sinks: tuple[NodeSpec, ...] = ()
    """Nodes that the caller adds to the file's own."""
    given: Mapping[str, Given] = field(default_factory=dict)
    frames: Frames = None
    endless: bool = False
    """Where neither `frames` nor the file sets a length, go on until the caller stops, and not for one frame."""
    window: int | None = None
    lockstep: bool = False
    varying: frozenset[str] = frozenset()
    """The nodes whose parameters the caller sets between frames."""

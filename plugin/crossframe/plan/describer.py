"""What the planner asks of nodes. It gets plain data back, and never holds a node itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ..formats import Image
from ..links import LinkType
from ..node.files import OutputPath
from ..node.time import InputTimes
from ..node.traits import Traits
from ..spec.nodes import NodeSpec


class Outline(NamedTuple):
    """What a node says of itself before it has seen its inputs."""

    traits: Traits
    extra_inputs: Mapping[str, str | NodeSpec]
    """Links, and helpers."""


@dataclass(frozen=True, eq=False)
class Question:
    """What a node is told when it is asked to describe itself."""

    inputs: Mapping[str, LinkType]
    default: Image
    given: Image | None = None
    """What the caller hands to this node."""
    times: InputTimes = field(default_factory=InputTimes)
    has_size: bool = True
    """The file or a source has set the size of `default`."""
    live: bool = False


@dataclass(frozen=True, eq=False)
class Description:
    traits: Traits
    outputs: Mapping[str, LinkType] = field(default_factory=dict)
    files_read: tuple[Path, ...] = ()
    files_written: tuple[OutputPath, ...] = ()
    paths: frozenset[Path] = frozenset()
    """The other paths that its parameters name."""


class Describer(Protocol):
    def outline(self, spec: NodeSpec) -> Outline: ...

    def describe(self, spec: NodeSpec, question: Question) -> Description: ...

"""`Names`: what the names in one file stand for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..node.units import Extent

Values = Mapping[str, Any]
"""For each link, this frame's number, text or NumPy array."""
DURATION = "<duration>"
"""Among `Values`: the length of the node's timeline, in seconds."""


@dataclass(frozen=True, eq=False)
class Names:
    nodes: Collection[str] = ()
    """As the file spells them."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    resolve: Callable[[str], str] = str
    """From a link as the file spells it to the same in the whole pipeline."""
    everyone: Collection[str] = ()
    """The nodes of the whole pipeline."""
    prefix: str = ""
    """What stands before the names of this file's nodes there."""


class Curve(Protocol):
    """A value that may change."""

    @property
    def links(self) -> tuple[str, ...]:
        """The outputs that it reads, by their names in the whole pipeline."""

    @property
    def uses(self) -> frozenset[str]:
        """Which of `time`, `frame`, `width`, `height`, `duration` and `fps` it reads."""

    @property
    def variables(self) -> Mapping[str, Any]:
        """Those that it reads."""

    @property
    def steps(self) -> int:
        """How many curves it takes to work it out."""

    def __call__(self, seconds: float, index: int, values: Values) -> Any: ...


class Passed(dict[str, Any]):
    """An animation that is given as a sub-graph's variable. Its names stay those of the file where it stands."""

    curve: Callable[[Extent | None], Curve]

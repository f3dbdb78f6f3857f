"""`SparePrograms`: linked programs that outlive their nodes, so that the next run need not compile them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from .api import GL

_MOST = 256


class Linked(NamedTuple):
    name: int
    uniforms: dict[str, Any]
    initial: dict[str, Any]
    """Each uniform's value after linking."""


class SparePrograms:
    """A program has one user at a time, since it holds that user's uniforms. The context's end deletes the rest."""

    def __init__(self) -> None:
        self._spare: list[tuple[Hashable, Linked]] = []

    def take(self, key: Hashable) -> Linked | None:
        at = next((at for at, (other, _) in enumerate(self._spare) if other == key), None)
        return None if at is None else self._spare.pop(at)[1]

    def give(self, key: Hashable, program: Linked) -> None:
        self._spare.append((key, program))
        if len(self._spare) > _MOST:
            GL.glDeleteProgram(self._spare.pop(0)[1].name)

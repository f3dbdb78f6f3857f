"""`Traits`: all that the planner knows of a node's abilities, as plain data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .abilities import Packing
from .node import Node, Side
from .released import ReleasedNode
from .time import Source
from .time_map import TimeMap


@dataclass(frozen=True)
class Traits:
    """`node.py` and `abilities.py` say what each means."""

    side: Side = "array"
    history: int | None = 0
    writes: bool = False
    source: Source | None = None
    live: bool = False
    delayed: bool = False
    route: str | None = None
    threads: int = 1
    threads_on_gpu: bool = False
    unsplittable: str | None = None
    joins: bool = False
    packed_bytes: int | None = None
    pure: bool = False
    batch: int | None = None
    may_overwrite_input: bool = False
    seed_label: str | None = None
    listens_to: frozenset[int] = frozenset()
    time_map: TimeMap | None = None
    frame_offsets: tuple[int, ...] = ()

    @classmethod
    def of(cls, node: Node[Any]) -> Traits:
        plain = ("side", "history", "writes", "source", "live", "delayed", "route", "threads", "unsplittable")
        packing = packing_of(node)
        return cls(
            **{name: getattr(node, name) for name in plain if hasattr(node, name)},
            joins=ability(node, "join") is not None,
            packed_bytes=packing.nbytes if packing else None,
            threads_on_gpu=getattr(node, "threads_on_gpu", False) is True,
            pure=getattr(node, "pure", False) is True,
            batch=getattr(node, "batch", None) if ability(node, "process_batch") else None,
            may_overwrite_input=getattr(node, "may_overwrite_input", False) is True,
            seed_label=label if isinstance(label := getattr(node, "seed_label", None), str) else None,
            listens_to=frozenset(getattr(node, "listens_to", ())),
            time_map=mapped if isinstance(mapped := getattr(node, "time_map", None), TimeMap) else None,
            frame_offsets=tuple(getattr(node, "frame_offsets", None) or ()),
        )

    @property
    def stream(self) -> bool:
        return bool(self.source and self.source.stream)


def ability(node: Node[Any] | type[Node[Any]], name: str) -> Callable[..., Any] | None:
    """The node's own method of that name, or None."""
    method = getattr(node, name, None)
    is_default = getattr(method, "__func__", method) is vars(ReleasedNode).get(name)
    return method if callable(method) and not is_default else None


def packing_of(node: Node[Any]) -> Packing | None:
    packing = getattr(node, "packing", None)
    return packing if packing is not None and isinstance(packing, Packing) else getattr(node, "wire", None)

"""`Node`: the five methods that the engine calls, and the few facts that every node has."""

from __future__ import annotations

import typing
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from ..links import LinkType, SoundType
from .context import NodeContext
from .params import Params
from .released import ReleasedNode
from .time import Frame, Source

P = TypeVar("P", bound=Params)
Side = Literal["gl", "array", "host", "any"]


class EndOfStream(Exception):
    """Raised by a source when it has no frame with the index asked for, nor any later one."""


class Node(ReleasedNode, Generic[P]):
    """Subclass as `class Blur(Node[BlurParams], type="blur")`.

    The engine calls `describe`, `setup`, `process` for each frame in order, `finish` if all went well, and `close`
    whatever happened. Attributes other than class variables may be set in `__init__` or `describe`. What only some
    nodes can do is in `abilities.py`.
    """

    type_name: ClassVar[str] = ""
    params_model: ClassVar[type[Params]] = Params
    inputs: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most inputs."""
    fixed: ClassVar[tuple[str, ...]] = ()
    """Parameters that are read only once, and so cannot be animated. A nested one is `objects.*.detail`.
    All parameters of a host node are fixed."""

    side: Side = "array"
    """What `process` gets. `gl`: textures, and buffer ranges for arrays. `array`: CuPy arrays, or NumPy without a
    GPU. `host`: NumPy; a source then runs ahead in a thread, and a sink behind. `any`: as the first input is."""
    history: int | None = 0
    """How many earlier frames a frame depends on. None: all of them."""
    writes = False
    """The node has an effect outside the graph, so it runs even if nothing reads it. True of any with no output."""
    source: Source | None = None
    """The rate and length of a node that brings frames in."""

    def __init_subclass__(cls, type: str = "", **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.type_name = type
        for base in cls.__dict__.get("__orig_bases__", ()):
            for model in typing.get_args(base):
                if not isinstance(model, TypeVar) and issubclass(model, Params):
                    cls.params_model = model

    def __init__(self, params: P) -> None:
        self.params = params
        """Replaced between frames when a parameter is animated or set."""

    def describe(self, ctx: NodeContext) -> LinkType | SoundType | Mapping[str, LinkType] | None:
        """Check the node and say what it gives; the first of several outputs is the default, and a sink has none.

        It may open files, but GL is not current. After a delayed node it may be called again with other inputs.
        """
        return ctx.output()

    def setup(self, ctx: NodeContext) -> None:
        """Compile and allocate. `crossframe plan` calls this too, so create no file before the first frame."""

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Fill the whole of `outputs`. Both lists are lent for the call, and `inputs` are read-only."""
        raise NotImplementedError

    def finish(self) -> None:
        """Flush after the last frame."""

    def close(self) -> None:
        """Release what `setup` took. Called once `setup` has begun, even if it failed."""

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
    """There are no more frames.

    A source raises this when it has no frame with the index asked for, nor any later one. `Processor.submit` and
    `Pipeline.process` raise it once the pipeline has ended.
    """


class Node(ReleasedNode, Generic[P]):
    """The base of every node. Subclass it as `class Blur(Node[BlurParams], type="blur")`.

    The engine calls `describe`, `setup`, `process` for each frame that it needs, `finish` if all went well, and `close`
    whatever happened. Set `inputs` and `fixed` on the class. The other attributes may also be set in `__init__` or
    `describe`. A node gains further abilities by defining their members.
    """

    type_name: ClassVar[str] = ""
    """The `type=` of the class statement, by which a pipeline file names a node from a pack."""
    params_model: ClassVar[type[Params]] = Params
    """The class in the brackets of `Node[...]`."""
    inputs: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most inputs. None is any number."""
    fixed: ClassVar[tuple[str, ...]] = ()
    """Parameters that are read only once, and so cannot be animated. A nested one is `objects.*.detail`.
    All parameters of a host node are fixed."""

    side: Side = "array"
    """What `process` gets. `gl`: textures, and buffer ranges for arrays. `array`: CuPy arrays, or NumPy without a GPU.
    `host`: NumPy arrays; a source then runs ahead in a thread, and a sink behind. `any`: whichever of textures and
    arrays the first input is."""
    history: int | None = 0
    """How many earlier frames a frame depends on, or None for all. The engine replays them when a run starts late."""
    writes = False
    """Whether the node has an effect outside the graph, and so runs even if nothing reads it, as any sink does."""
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
        """The node's checked parameters. The engine replaces them between frames when one is animated or set."""

    def describe(self, ctx: NodeContext) -> LinkType | SoundType | Mapping[str, LinkType] | None:
        """Check the node, and return the type of its output, a dict of types for several outputs, or None for a sink.

        The first of several outputs is the default. This is called while planning, perhaps for a node that never runs,
        and in a feedback loop perhaps again with other inputs. It may open files, and ask what `ctx.machine` can do. No
        GL context is made current for it, so leave compiling and allocating to `setup`.
        """
        return ctx.output()

    def setup(self, ctx: NodeContext) -> None:
        """Compile and allocate. `crossframe plan` calls this too, so create no file before the first frame."""

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Fill the whole of each of `outputs` for one frame. Keep none of the arrays or textures after the call.

        Leave `inputs` unchanged, unless `ctx.sole_reader` allows otherwise. Frames come one at a time and in rising
        order, except to a host node with several `threads`, and upstream of a node that changes time. There may be
        gaps, since only the frames that are needed are rendered: go by `frame.index`, and do not count the calls.
        """
        raise NotImplementedError

    def finish(self) -> None:
        """Flush after the last frame. This is not called if the render fails."""

    def close(self) -> None:
        """Release what `setup` took. Called once `setup` has begun, even if it failed."""

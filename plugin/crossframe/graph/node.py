"""The node protocol: all that the engine and a node know of each other."""

from __future__ import annotations

import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from ..arrays import Array
from ..formats import Image
from .outputs import Part
from .params import Params
from .time import Frame, Source

if TYPE_CHECKING:
    from .context import NodeContext

P = TypeVar("P", bound=Params)
Side = Literal["gl", "array", "host", "any"]


class EndOfStream(Exception):
    """Raised by a source when it has no frame with the index asked for, nor any later one."""


class Wire(Protocol):
    """A host node's own packing, such as YUV planes, so that fewer bytes pass between host and GPU.

    The node's `process` then gets `nbytes` of uint8 in place of the frame.
    """

    @property
    def nbytes(self) -> int: ...

    def convert(self, source: Array, target: Array) -> None:
        """On the array side and the current stream: bytes to frame for a source, frame to bytes for a sink."""


class Node(Generic[P]):
    """Subclass as `class Blur(Node[BlurParams], type="blur")`.

    The engine calls `describe`, `setup`, `process` for each frame in order, `finish` if all went well, and `close`
    whatever happened. Attributes other than class variables may be set in `__init__` or `describe`.
    """

    type_name: ClassVar[str] = ""
    params_model: ClassVar[type[Params]] = Params
    inputs: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most inputs."""
    fixed: ClassVar[tuple[str, ...]] = ()
    """Parameters that are read only once, and so cannot be animated. A nested one is `objects.*.detail`.
    A host node's all are."""

    side: Side = "array"
    """What `process` gets. `gl`: textures. `array`: CuPy arrays, or NumPy without a GPU. `host`: NumPy; a source
    then runs ahead in a thread, and a sink behind. `any`: whichever the first input already is."""
    history: int | None = 0
    """How many earlier frames a frame depends on. None: all of them."""
    writes = False
    """The node has an effect outside the graph, so it runs even if nothing reads it. True of any with no output."""
    live = False
    """Frames must not wait for each other: the window is 1."""
    delayed = False
    """The node gives its input's previous frame, which may close a loop. It gets `remember` after `process`."""
    source: Source | None = None
    route: str | None = None
    """Hold the node's frames in shared memory, by the first route from this one down that works."""
    wire: Wire | None = None
    threads = 1
    """For a host source or sink whose frames are independent: how many `process` calls may run at once."""
    unsplittable: str | None = None
    """Why a render with this node cannot be split into ranges of frames, if the node has a reason of its own."""

    def __init_subclass__(cls, type: str = "", **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.type_name = type
        for base in cls.__dict__.get("__orig_bases__", ()):
            for model in typing.get_args(base):
                if not isinstance(model, TypeVar) and issubclass(model, Params):
                    cls.params_model = model

    def __init__(self, params: P) -> None:
        self.params = params
        """Replaced before each frame if any parameter is animated."""

    @classmethod
    def input_count(cls) -> str:
        fewest, most = cls.inputs
        return f"{fewest}" if fewest == most else f"{fewest} or more" if most is None else f"{fewest} to {most}"

    def extra_inputs(self) -> Mapping[str, str | Node[Any]]:
        """Named inputs that follow the file's own: a link, or a helper node with no inputs.

        A helper called `vertices` in the node `scene` can be read by others as `scene.vertices`. If it was given
        its parent's `params`, they are animated for both.
        """
        return {}

    def describe(self, ctx: NodeContext) -> Image | Mapping[str, Image] | None:
        """Check the node and say what it gives; the first of several outputs is the default, and a sink has none.

        No GL or CUDA work belongs here. Inside a feedback loop it may be called again with other inputs.
        """
        return ctx.output()

    def setup(self, ctx: NodeContext) -> None:
        """Compile and allocate. `crossframe plan` calls this too, so create no file before the first frame."""

    def takes_slot(self, index: int) -> bool:
        """After `setup`: whether this input of a GL node may be a `gl.Slot` of shared memory in place of a texture."""
        return False

    def gives_slot(self, index: int) -> bool:
        """The same for an output."""
        return False

    def advance(self, frame: Frame) -> None:
        """For a GL or array source with `Source.stream`: wait for this frame, or raise `EndOfStream`."""

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Fill every pixel of `outputs`. Both lists are lent for the call, and `inputs` are read-only."""
        raise NotImplementedError

    def remember(self, value: Any) -> None:
        """For a `delayed` node, whose `process` gets no inputs: copy this frame's input."""

    def finish(self) -> None:
        """Flush after the last frame."""

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        """Make `ctx.output_file(path)` from what the ranges of a split render wrote there, leaving `parts` as they are.

        It is called for each file, after `setup` and in place of `process` and `finish`. A node that sets `writes` or
        calls `ctx.will_write` must have it, or the render cannot be split.
        """
        raise NotImplementedError("it wrote a file, and has no `join`")

    def close(self) -> None:
        """Release what `setup` took. Called once `setup` has begun, even if it failed."""

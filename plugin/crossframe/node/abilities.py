"""What only some nodes can do. A node has an ability by defining its members: there is nothing to inherit."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ..arrays import Array
from ..formats import Image
from ..links import LinkType
from .context import NodeContext
from .files import Part
from .node import Node
from .time import Frame
from .time_map import TimeMap


class ExtraInputs(Protocol):
    """The node adds inputs of its own to those that the file gives it."""

    def extra_inputs(self) -> Mapping[str, str | Node[Any]]:
        """Return the inputs that follow the file's own, by name. Each is a link, or a helper node with no inputs.

        Other nodes can read the helper `vertices` of the node `scene` as `scene.vertices`. A helper that was given its
        parent's `params` is animated with its parent. A helper's seeds follow from its name, or from its attribute
        `seed_label` if it has one, so that it can be renamed without changing pictures.
        """


class TakesArrays(Protocol):
    """The node's inputs may be arrays as well as pictures.

    Check each with `ctx.require_array` or `ctx.require_picture`. A ragged input comes with this frame's rows only. Any
    node may give arrays; see `Frame.set_rows` for ragged ones.
    """

    takes_arrays: bool


class Listens(Protocol):
    """The node takes sound, which is `tags["audio"]` of any link that has some.

    No frames come over a link that is only listened to. A GL or array node's `process` gets None in its place, and a
    host source or sink gets only the other inputs. A node that gives a `SoundType` is described, and never run.
    """

    takes_sound: bool
    """Whether inputs may be a `SoundType`."""
    listens_to: Collection[int]
    """The positions of other inputs of which only the sound is wanted."""


class MapsTime(Protocol):
    """The node shows frames of its inputs at other times than their own. If it has a length, it sets `source` too.

    In `process` each mapped input is a list of the wanted frames, which is empty while that input is not shown.
    """

    time_map: TimeMap | None


class Neighbours(Protocol):
    """The node reads neighbouring frames.

    In `process` each input is a list of its frames at the distances `frame_offsets` from the present frame, clamped at
    the ends.
    """

    frame_offsets: Sequence[int] | None


class MeasuresInput(Protocol):
    """Per cent, and `width`, `height` and `duration` in expressions, refer to an input and not to the node's `size`."""

    measures_input: str
    """Set on the class: the input's name. If no input has that name, the first picture is meant."""


class Pure(Protocol):
    """The outputs depend on the inputs and parameters alone. Where those never change, the node runs once."""

    pure: bool


class Batch(Protocol):
    """An array node that works on several frames at once. Its parameters cannot be animated."""

    batch: int | None

    def process_batch(self, frames: Sequence[Frame], inputs: Sequence[Any], outputs: Sequence[Array]) -> None:
        """In place of `process`, always with `batch` frames, stacked in contiguous arrays. A ragged input is a list.

        A short batch is padded with repeats of its last frame, which are marked as `warmup`.
        """


class InPlace(Protocol):
    """An array node whose first output may be the very array that is its first input. That saves a copy."""

    may_overwrite_input: bool


class Delay(Protocol):
    """The node gives its input's previous frame, so it may close a loop. Its `process` gets no inputs."""

    delayed: bool

    def remember(self, value: Any) -> None:
        """Copy this frame's input, for the next `process` to give. It is called after `process`."""


class SharedMemory(Protocol):
    """The node works in the memory that GL and arrays share, which saves a copy."""

    route: str | None
    """Hold the node's frames in shared memory even if none crosses, by the first route from this one on that works."""

    def takes_slot(self, index: int) -> bool:
        """After `setup`: whether this input of a GL node may be a `gl.Slot` in place of a texture."""

    def gives_slot(self, index: int) -> bool:
        """After `setup`: whether this output of a GL node may be a `gl.Slot` in place of a texture."""


class Live(Protocol):
    """The node's frames come or go in real time."""

    live: bool
    """Whether frames must not wait for each other, which makes the window 1."""

    def advance(self, frame: Frame) -> None:
        """For a GL or array source with `Source.stream`: wait for this frame, or raise `EndOfStream`."""


@runtime_checkable
class Packing(Protocol):
    """A compact layout for a host node's frames, such as YUV planes, so that fewer bytes pass between host and GPU."""

    @property
    def nbytes(self) -> int:
        """The bytes that one packed frame takes."""

    def convert(self, source: Array, target: Array) -> None:
        """Unpack bytes to a frame for a source, or pack a frame for a sink. It runs on the GPU's current stream.

        Without a GPU both arrays are NumPy's.
        """


Wire = Packing
"""Another name for `Packing`. A node's `wire` likewise stands for its `packing`."""


class HostWork(Protocol):
    """A host source or sink works on several frames at once, on packed frames, or on the GPU."""

    threads: int
    """How many `process` calls may run at once, in any order. With more than one the frames must be independent."""
    packing: Packing | None
    """With a `Packing`, `process` gets `packing.nbytes` bytes of uint8 in place of the frame."""
    threads_on_gpu: bool
    """If true, with a GPU, `process` gets CuPy arrays, and nothing is copied to or from the host.

    The arrays are ready for any stream, and `process` must wait for its own GPU work before it returns.
    """


class Joinable(Protocol):
    """The node can be part of a split render. Any node that sets `writes` or calls `ctx.will_write` needs this."""

    unsplittable: str | None
    """A reason why the render cannot be split although the node has `join`, or None."""
    part_encoding: str | None
    """From `setup` on, if the parts depend on the machine: a few words that say how, such as an encoder's name. Only
    parts with the same words are joined."""
    fallback_keys: Mapping[str, Any]
    """If workers differ in `part_encoding`, the render starts again with these keys set on the node. With them set,
    `fallback_keys` must be empty."""

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        """Make `ctx.output_file(path)` from what the ranges of a split render wrote there, leaving `parts` as they are.

        It is called for each file, after `setup` and in place of `process` and `finish`.
        """


class OwnParameters(Protocol):
    """The node takes a mapping `params` whose keys depend on the user's code. The studio makes controls for them."""

    def params_schema(self) -> Mapping[str, Mapping[str, Any]]:
        """After `describe`: each key's JSON Schema. A number may have a slider's `range`, as in `[0, 10]`."""


class CallerInput(Protocol):
    """A program gives the node its frames, through `Processor.submit` or `Pipeline.process`."""

    def describe_given(self, ctx: NodeContext, given: Image) -> LinkType:
        """In place of `describe`, once a picture is given. The engine then fills the output, in place of `process`."""

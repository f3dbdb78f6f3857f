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
    def extra_inputs(self) -> Mapping[str, str | Node[Any]]:
        """Named inputs that follow the file's own: a link, or a helper node with no inputs.

        A helper called `vertices` in the node `scene` can be read by others as `scene.vertices`. If it was given
        its parent's `params`, they are animated for both. Its seeds follow from that name, or from its attribute
        `seed_label` in place of `vertices`, so that it can be renamed without changing pictures.
        """


class TakesArrays(Protocol):
    """Inputs may be arrays as well as pictures. `ctx.require_array` and `ctx.require_picture` check each.

    A ragged input comes with this frame's rows only. Any node may give arrays; see `Frame.set_rows` for ragged ones.
    """

    takes_arrays: bool


class Listens(Protocol):
    """The node takes sound, which any link has as `tags["audio"]`, if at all.

    No frames come over a link that is only listened to. A GL or array node's `process` gets None in its place, and a
    host source or sink gets only the other inputs. A node that gives a `SoundType` is described, and never run.
    """

    takes_sound: bool
    """Inputs may be a `SoundType`."""
    listens_to: Collection[int]
    """The positions of other inputs of which only the sound is wanted."""


class MapsTime(Protocol):
    """The node shows frames of its inputs at other times than their own. If it has a length, it sets `source` too.

    In `process` each mapped input is a list of the wanted frames, which is empty while it is not shown.
    """

    time_map: TimeMap | None


class Neighbours(Protocol):
    """In `process` each input is a list: its frames at these distances from the present one, clamped at the ends."""

    frame_offsets: Sequence[int] | None


class MeasuresInput(Protocol):
    """Per cent, and `width`, `height` and `duration` in expressions, refer to an input and not to the node's `size`."""

    measures_input: str
    """Set on the class: the input's name. If none has it, the first picture is meant."""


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
        """Copy this frame's input. Called after `process`."""


class SharedMemory(Protocol):
    """The node works in the memory that GL and arrays share, which saves a copy."""

    route: str | None
    """Hold the node's frames there even if none crosses, by the first route from this one down that works."""

    def takes_slot(self, index: int) -> bool:
        """After `setup`: whether this input of a GL node may be a `gl.Slot` in place of a texture."""

    def gives_slot(self, index: int) -> bool:
        """After `setup`: whether this output of a GL node may be a `gl.Slot` in place of a texture."""


class Live(Protocol):
    """Frames come or go in real time."""

    live: bool
    """Frames must not wait for each other: the window is 1."""

    def advance(self, frame: Frame) -> None:
        """For a GL or array source with `Source.stream`: wait for this frame, or raise `EndOfStream`."""


@runtime_checkable
class Packing(Protocol):
    """A layout such as YUV planes, by which fewer bytes pass between host and GPU."""

    @property
    def nbytes(self) -> int: ...

    def convert(self, source: Array, target: Array) -> None:
        """On the array side and the current stream: bytes to frame for a source, frame to bytes for a sink."""


Wire = Packing
"""Its earlier name."""


class HostWork(Protocol):
    """How the threads of a host source or sink work."""

    threads: int
    """How many `process` calls may run at once. The frames must then be independent."""
    packing: Packing | None
    """With one, `process` gets its `nbytes` of uint8 in place of the frame."""
    threads_on_gpu: bool
    """With a GPU, `process` gets CuPy arrays, and nothing is copied to or from the host.

    They are ready for any stream when it is called, and it must wait for its own GPU work before it returns.
    """


class Joinable(Protocol):
    """A node that sets `writes` or calls `ctx.will_write` needs `join`, or the render cannot be split."""

    unsplittable: str | None
    """Why the render cannot be split after all."""
    part_encoding: str | None
    """From `setup` on, where the machine has a say in what the parts hold: a few words for its choice, such as an
    encoder's name. Only parts with the same words are joined."""
    fallback_keys: Mapping[str, Any]
    """If workers differ in `part_encoding`, the render starts again with these keys, and must then have none left."""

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

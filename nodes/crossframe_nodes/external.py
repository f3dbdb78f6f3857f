"""The `external` node."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from crossframe import (
    Array,
    CrossframeError,
    EndOfStream,
    Frame,
    Image,
    Node,
    NodeContext,
    NodeError,
    Params,
    Source,
    UsageError,
    UserCode,
    format_for,
    store,
    users_code,
)


@dataclass(frozen=True)
class Request:
    """What a producer is asked to make."""

    width: int
    height: int
    formats: Mapping[str, str]
    """Each output's format, as the file names it."""
    device: uuid.UUID | None
    """The GPU that the pipeline runs on, or None if it has no CUDA."""


class ExternalParams(Params):
    producer: UserCode
    """Your class, such as `renderer.py:Producer`. It is constructed with a request and `params`, and its
    `acquire(frame)` returns a dict of imported images. It may also have `release(frame)` and `close()`."""
    outputs: dict[str, str] = Field(min_length=1)
    """Each output's name, and its image's Vulkan or DXGI format. The first is the default."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Arguments for the class, passed by name."""
    stream: bool = False
    """Set this if the renderer sets the pace. Each frame is then rendered as it arrives, until `acquire` returns
    None."""


class External(Node[ExternalParams], type="external"):
    """Take frames from a Vulkan or Direct3D 12 renderer, through the memory that it exports.

    Example:
        size: 1280x720
        nodes:
          scene:
            type: external
            producer: renderer.py:Producer
            outputs: {colour: VK_FORMAT_R8G8B8A8_UNORM, depth: VK_FORMAT_D32_SFLOAT}
          out: {type: write, inputs: [scene.colour, scene.depth], path: out/frame_%04d.exr}
    """

    inputs = (0, 0)
    fixed = ("producer", "outputs", "params", "stream")
    history = None

    def describe(self, ctx: NodeContext) -> dict[str, Image]:
        from crossframe.external import external_format

        params = self.params
        self._producer: Any = None
        self._class = params.producer.load(ctx.name)
        if not callable(getattr(self._class, "acquire", None)):
            raise ctx.error(f"{params.producer.name} is no class with a method `acquire(frame)`", "producer")
        try:
            inspect.signature(self._class).bind(None, **params.params)
        except TypeError as error:
            cause = f"{params.producer.name} cannot be made with a request and these `params`: {error}"
            raise ctx.error(cause, "params" if params.params else "producer") from None
        self.live = params.stream
        self.source = Source(stream=params.stream)
        self._formats = {}
        images = {}
        for name, text in params.outputs.items():
            try:
                self._formats[name] = format = external_format(text)
            except UsageError as error:
                raise ctx.error(error.cause, "outputs", name, fix=error.fix) from None
            if format.channels == 2 or format.is_integer:
                fix = "Use one or four channels of UNORM, SRGB or float. `ExternalMemory` itself takes this format."
                raise ctx.error(f"{format} is no frame format", "outputs", name, fix=fix)
            own = format_for(format.dtype, format.channels)
            if format.channels == 1:  # depth and the like, which `format:` and `colorspace:` leave alone
                images[name] = ctx.output().replace(format=own, colorspace="data")
            else:
                images[name] = ctx.output(format=own, colorspace="linear" if own.is_float else "srgb")
        return images

    def setup(self, ctx: NodeContext) -> None:
        self._size = width, height = ctx.outputs[0].size
        request = Request(width, height, self.params.outputs, ctx.machine.cuda.uuid if ctx.machine.cuda else None)
        self._producer = self._call("", self._class, request, **self.params.params)

    def _call(self, method: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        """Our own errors, as from an import, keep their fix and exit code. Any other shows the user's traceback."""
        with users_code(NodeError, self.params.producer.name + method):
            try:
                return function(*arguments, **keywords)
            except (CrossframeError, EndOfStream) as error:
                ours = error
        raise ours

    def advance(self, frame: Frame) -> None:
        self._images = self._call(".acquire", self._producer.acquire, frame)
        if self._images is None and self.params.stream:
            raise EndOfStream

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if not self.params.stream:
            self.advance(frame)
        for name, output in zip(self._formats, outputs, strict=True):
            with self._image(name).map("read") as array:
                store(output, array)
        if hasattr(self._producer, "release"):
            self._call(".release", self._producer.release, frame)

    def _image(self, name: str) -> Any:
        from crossframe.external import ExternalImage

        acquire = f"{self.params.producer.name}.acquire"
        if self._images is None:
            raise NodeError(f"{acquire} returned None", fix="To end the run so, set `stream: true` on the node.")
        image = self._images.get(name) if isinstance(self._images, Mapping) else None
        if not isinstance(image, ExternalImage):
            raise NodeError(
                f"{acquire} returned no image called '{name}'",
                fix="Return a dict that has, for each output, what `ExternalMemory.image` gave.",
            )
        if (image.size, image.format) != (self._size, self._formats[name]):
            raise NodeError(
                f"{acquire} gave '{name}' as {image.size[0]}x{image.size[1]} {image.format}, "
                f"but the node's is {self._size[0]}x{self._size[1]} {self._formats[name]}",
                fix="Set the node's `size:` and `outputs:` to match, or make the images that the request asks for.",
            )
        return image

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if hasattr(producer, "close"):
            self._call(".close", producer.close)

"""The `write` node."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from crossframe import AnyPath, Frame, Node, NodeContext, Params, Part, suggest

if TYPE_CHECKING:
    from ._sink import Sink


class WriteParams(Params):
    path: AnyPath
    """A video, an image, a sequence (frame_%04d.png or frame_####.png), .jsonl for `frame.meta`, or - for Y4M."""
    codec: str | None = None
    """h264, hevc, vp9, av1, prores or ffv1. The extension chooses: .mp4 h264, .webm vp9, .mov prores, .mkv ffv1."""
    quality: int | None = Field(None, ge=1, le=100)
    """From 1 (smallest) to 100 (best). Video has 70 and JPEG 95; WebP is lossless without it."""
    pixel_format: str | None = None
    """What a video stores, by FFmpeg's name, such as yuv420p10le."""
    alpha: bool | None = None
    """true insists on alpha; false drops it without a warning."""
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The encoder's own options, such as {preset: slow, crf: 16}; for images, OpenImageIO's attributes."""
    audio: bool = True
    """Whether a video takes its source's sound."""
    audio_from: str | None = None
    """The `read` node whose sound to take, in place of the first input's."""
    matrix: Literal["bt709", "bt601", "bt2020"] | None = None
    """The colour matrix of a video."""
    range: Literal["limited", "full"] | None = None
    """The range of a video."""
    hardware: bool | Literal["auto"] = "auto"
    """Encode on NVENC. auto does if the card has it and there are no `options`."""
    first: int | None = Field(None, ge=0)
    """The number of frame 0 in a sequence; otherwise the source sequence's, or 0."""


class Write(Node[WriteParams], type="write"):
    """Writes a video, an image or an image sequence. Several inputs become the layers of an EXR file."""

    inputs = (1, None)
    side = "host"

    def describe(self, ctx: NodeContext) -> None:
        self._sink = sink = self._kind(ctx)(self.params, ctx)
        self.packing, self.threads, self.unsplittable = sink.packing, sink.threads, sink.unsplittable

    def _kind(self, ctx: NodeContext) -> type[Sink]:
        from crossframe.media import IMAGE_KINDS

        path = self.params.path
        suffix = path.suffix.lower()
        if len(ctx.inputs) > 1 and suffix != ".exr":
            raise ctx.error("only an EXR file takes several inputs", "inputs", fix="Use one `write` node for each.")
        if suffix in IMAGE_KINDS:
            from ._image_sink import ImageSink

            return ImageSink
        if suffix == ".jsonl":
            from ._meta_sink import MetaSink

            return MetaSink
        from crossframe.media import VIDEO_SUFFIXES

        from ._video_sink import VideoSink

        if suffix not in VIDEO_SUFFIXES and str(path) != "-":
            fix = suggest(suffix, [*VIDEO_SUFFIXES, *IMAGE_KINDS, ".jsonl"], "extensions")
            raise ctx.error(f"cannot tell what kind of file to write from the name '{path.name}'", "path", fix=fix)
        return VideoSink

    def setup(self, ctx: NodeContext) -> None:
        self._writing = ctx.writing
        if ctx.writing:
            self._sink.setup()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self._writing:
            self._sink.write(frame, inputs)

    def finish(self) -> None:
        self._sink.finish()

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self._sink.join(path, parts)

    def close(self) -> None:
        self._sink.close()

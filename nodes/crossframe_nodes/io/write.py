"""The `write` node."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossframe import ArrayType, Frame, Node, NodeContext, Part, SoundType, suggest

from ._write_params import WriteParams

if TYPE_CHECKING:
    from ._sink import Sink


class Write(Node[WriteParams], type="write"):
    """Write a video, an image, an image sequence, a sound or arrays, or send a stream.

    The extension of `path` chooses the kind of file, and an address sends a stream. Arrays go to .jsonl or .npy.
    Several pictures become the layers of an EXR file.

    Example:
        frames: 2s
        nodes:
          card:  {type: test_pattern}
          video: {type: write, input: card, path: out/card.mp4, quality: 80}
          pngs:  {type: write, input: card, path: out/card_%04d.png}
    """

    inputs = (1, None)
    side = "host"
    takes_arrays = True
    takes_sound = True

    def extra_inputs(self) -> dict[str, str]:
        return self.params.sound_links

    def describe(self, ctx: NodeContext) -> None:
        self._sink = sink = self._kind(ctx)(self.params, ctx)
        self.packing, self.threads, self.unsplittable = sink.packing, sink.threads, sink.unsplittable
        self.threads_on_gpu = sink.threads_on_gpu
        self.listens_to = range(len(ctx.links) if sink.takes_frames else 0, len(ctx.inputs))
        self.source, self.live = sink.source, bool(self.params.address)

    @property
    def health(self) -> object:
        return self._sink.health

    def _kind(self, ctx: NodeContext) -> type[Sink]:
        from crossframe.media import IMAGE_KINDS

        path = self.params.path
        suffix, inputs = "://" if self.params.address else path.suffix.lower(), ctx.inputs[: len(ctx.links)]
        if suffix not in (*IMAGE_KINDS, ".jsonl", "://") and (sink := self._sound_sink(ctx)):
            return sink
        for index in (index for index, kind in enumerate(inputs) if isinstance(kind, SoundType)):
            fix = (
                f"Give a picture as `input`, with `audio_from: {ctx.links[index]}`, or write the sound alone:"
                " .wav, .flac, .mp3, .m4a, .ogg or .opus."
            )
            raise ctx.link_error(index, f"is a sound, and has no frames for {path.name}", fix=fix)
        if suffix == ".jsonl":
            from ._json_sink import JsonSink

            return JsonSink
        arrays = [index for index, kind in enumerate(inputs) if isinstance(kind, ArrayType)]
        if arrays and suffix != ".npy":
            cause = f"is an array, {ctx.inputs[arrays[0]]}, which {path.name} cannot hold"
            fix = "Write .jsonl or .npy, or make a picture of it with a `picture`, `draw` or `annotate` node."
            raise ctx.link_error(arrays[0], cause, fix=fix)
        if len(inputs) > 1 and suffix != ".exr":
            cause = "only an EXR file takes several inputs, or JSON Lines for arrays"
            raise ctx.error(cause, "inputs", fix="Use one `write` node for each.")
        if arrays:
            from ._npy_sink import NpySink

            return NpySink
        if suffix in (".jpg", ".jpeg") and self.params.hardware is True:
            from ._jpeg_sink import JpegSink

            return JpegSink
        if suffix in IMAGE_KINDS:
            from ._image_sink import ImageSink

            return ImageSink
        from crossframe.media import VIDEO_SUFFIXES, SoundWriter

        from ._video_sink import VideoSink

        if suffix not in (*VIDEO_SUFFIXES, "://") and str(path) != "-":
            fix = suggest(suffix, [*VIDEO_SUFFIXES, *IMAGE_KINDS, *SoundWriter.suffixes, ".jsonl"], "extensions")
            raise ctx.error(f"cannot tell what kind of file to write from the name '{path.name}'", "path", fix=fix)
        return VideoSink

    def _sound_sink(self, ctx: NodeContext) -> type[Sink] | None:
        from crossframe.media import SoundWriter

        from ._sound_sink import SoundSink

        if self.params.path.suffix.lower() not in SoundWriter.suffixes:
            return None
        if len(ctx.links) > 1:
            fix = f"To mix them, write `input: {ctx.links[0]}` and `audio_from: [{', '.join(ctx.links)}]`."
            raise ctx.error("a sound file takes one input", "inputs", fix=fix)
        return SoundSink

    def setup(self, ctx: NodeContext) -> None:
        self._writing = ctx.writing
        if ctx.writing:
            self._sink.setup()
        self.part_encoding = getattr(self._sink, "part_encoding", None)
        self.fallback_keys = getattr(self._sink, "fallback_keys", {})

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self._writing:
            self._sink.write(frame, inputs)

    def finish(self) -> None:
        self._sink.finish()

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self._sink.join(path, parts)

    def close(self) -> None:
        self._sink.close()

"""Stills and image sequences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from crossframe import Frame, Image, NodeContext
from crossframe.media import IMAGE_KINDS, write_image, write_layers

from ._file_names import FileNames
from ._sink import Recoding, Sink, clips
from ._write_params import WriteParams


class ImageSink(Sink):
    what = "an image"
    keys: ClassVar[tuple[str, ...]] = ("quality", "alpha", "options", "first")
    alpha_fix = "Write PNG or WebP"

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        super().__init__(params, ctx)
        self._kind = kind = IMAGE_KINDS[params.path.suffix.lower()]
        if params.quality and not kind.lossy:
            raise ctx.error(f"{kind.name} is lossless, and has no `quality`", "quality", fix="Remove it.")
        if params.alpha and not kind.alpha:
            raise ctx.error(f"{kind.name} has no alpha", "alpha", fix="Write PNG, WebP, TIFF or EXR.")
        if ctx.format and kind.format_for(ctx.format).dtype != ctx.format.dtype:
            raise ctx.error(f"{kind.name} cannot hold {ctx.format}", "format", fix="TIFF and .npy hold every format.")
        self._wanted = [self._wanted_for(image) for image in ctx.inputs]
        self._layers = self._layer_names()
        self._clipped = False
        self._recode = None if self._layers else Recoding.if_useful(ctx, ctx.inputs[0], self._wanted[0])
        self.packing, self.threads = self._recode, kind.threads
        self._names = FileNames(params, ctx)

    def _wanted_for(self, have: Image) -> Image:
        kind = self._kind
        format = kind.format_for(self.asked(have).format)
        if kind.name == "NumPy":
            return self.stored(have, format, have.colorspace, have.premultiplied)
        keeps_alpha = kind.alpha and self.params.alpha is not False
        premultiplied = kind.name == "EXR" if keeps_alpha else have.premultiplied
        return self.stored(have, format, "linear" if format.is_float else "srgb", premultiplied)

    def _layer_names(self) -> list[str]:
        """The keys of `inputs:`; in a list, the first is the main picture and the rest go by their links."""
        ctx = self.ctx
        if self._kind.name != "EXR" or ctx.input_names == ["0"]:
            return []
        names = ctx.input_names if ctx.input_names[0] != "0" else ["rgba", *ctx.links[1:]]
        if len(set(names)) < len(names):
            raise ctx.error("two layers have the same name", "inputs", fix="Name them: `inputs: {rgba: a, depth: b}`.")
        for link, image in zip(ctx.links, self._wanted, strict=True):
            if image.size != self._wanted[0].size:
                cause = f"layers must have one size, but '{link}' is {image} and '{ctx.links[0]}' is {self._wanted[0]}"
                raise ctx.error(cause, "inputs", fix="Set `size:` on this node.")
        return names

    def setup(self) -> None:
        ctx = self.ctx
        self._names.setup("image")
        color = ctx.inputs[0].tags.get("color")
        if (
            color
            and color.is_hdr
            and ctx.inputs[0].colorspace == "srgb"
            and self._kind.name != "NumPy"
            and not ctx.colorspace
        ):
            fix = "Put a `tonemap` node before this one, or set `colorspace: data` to keep them."
            self.warn(f"the frames hold HDR video's PQ or HLG values, which an image shows washed out. {fix}")
        have, want = ctx.inputs[0].format, self._wanted[0].format
        if not ctx.format and want.dtype.itemsize < have.dtype.itemsize and not (have.is_float and want.dtype == "u2"):
            self.warn(f"{self._kind.name} keeps 8 bits of {have}. Write PNG, TIFF or EXR, or set `format: {want}`.")

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        params, kind = self.params, self._kind
        path = self._names.staged(frame)
        if self._recode:
            arrays = [self._recode.view(inputs[0])]
        else:
            arrays = [self.conform(*each) for each in zip(inputs, self.ctx.inputs, self._wanted, strict=True)]
            self._clipped = self._clipped or bool(not self.ctx.format and clips(inputs[0], self._wanted[0]))
        if self._layers:
            write_layers(path, dict(zip(self._layers, arrays, strict=True)), self._wanted[0], options=params.options)
            return
        if not kind.alpha:
            self.watch_alpha(arrays[0], self.alpha_fix)
        alpha = params.alpha is not False
        write_image(path, arrays[0], self._wanted[0], quality=params.quality, alpha=alpha, options=params.options)

    def finish(self) -> None:
        if not self.ctx.format and (self._clipped or (self._recode and self._recode.clipped)):
            fix = f"Write EXR, or set `format: {self._wanted[0].format}` to accept that."
            self.warn(f"the frames have values beyond 0 to 1, which {self._kind.name} clips. {fix}")

"""The keys by which a node that runs the user's code declares its outputs, as pictures or arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from crossframe import FORMATS, ArrayKeys, ArrayType, Colorspace, FormatName, Image, NodeContext, Size

_PICTURE_KEYS = ("size", "format", "colorspace")


class Output(ArrayKeys):
    size: Size | None = None
    format: FormatName | None = None
    colorspace: Colorspace | None = None

    def applied_to(self, image: Image) -> Image:
        width, height = self.size or image.size
        format = FORMATS[self.format] if self.format else image.format
        return image.replace(width=width, height=height, format=format, colorspace=self.colorspace or image.colorspace)


Outputs = list[str] | dict[str, Output | None] | None
_Side = Annotated[int, Field(ge=1, le=65535)]
Threads = Annotated[int, Field(ge=1, le=1 << 30)] | tuple[_Side, _Side]


def array_keys(ctx: NodeContext, keys: ArrayKeys, *under: str) -> ArrayType | None:
    """The array that the node's own keys declare, or those `under` these. None if they declare a picture."""
    array = keys.array_type()
    for key in _PICTURE_KEYS if array else ():
        if getattr(keys if under else ctx, key):
            raise ctx.error(f"an array has no `{key}`", *under, key, fix="It has a `shape` and a `dtype`.")
    return array


def declared_outputs(ctx: NodeContext, own: ArrayKeys, outputs: Outputs) -> dict[str, Image | ArrayType]:
    """Those under `outputs:`, or else the node's one, whose name is ""."""
    if outputs is None:
        return {"": array_keys(ctx, own) or ctx.output()}
    if own.array_type():
        key = "dtype" if own.shape is None else "shape"
        raise ctx.error(f"with `outputs`, each has its own `{key}`", key, fix="Move it under the output's name.")
    named: Mapping[str, Output | None] = outputs if isinstance(outputs, dict) else dict.fromkeys(outputs)
    return {
        name: (keys and array_keys(ctx, keys, "outputs", name)) or (keys or Output()).applied_to(ctx.output())
        for name, keys in named.items()
    }


def thread_grid(
    threads: Threads | None, inputs: Sequence[Image | ArrayType], outputs: Sequence[Image | ArrayType]
) -> tuple[int, int]:
    """By default one for each pixel of the first picture, outputs first, or for each row of the longest array."""
    if threads:
        return (threads, 1) if isinstance(threads, int) else threads
    kinds = [*outputs, *inputs]
    pictures = (kind.size for kind in kinds if isinstance(kind, Image))
    return next(pictures, None) or (max((kind.shape or (1,))[0] for kind in kinds), 1)

"""`picture`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from crossframe import FORMATS, Array, ArrayType, Frame, Image, Node, NodeContext, Params, store

from .._values import Triple

_CHANNELS = (1, 3, 4)
_FULL_SCALE = {"uint8": 255, "uint16": 65535}


class PictureParams(Params):
    layout: Literal["chw", "hwc"] | None = None
    """Whether the channels come first or last. By default the layout of the `tensor` node that made the array, or else
    what the shape suggests, trying `chw` first."""
    mean: Triple | None = None
    """What to add to the values, after `std`: one number, or [red, green, blue]. By default the `mean` of the `tensor`
    node that made the array, or else 0."""
    std: Triple | None = None
    """What to multiply the values by first. By default the `std` of the `tensor` node that made the array, or else
    1."""


class Picture(Node[PictureParams], type="picture"):
    """Turn an array with 1, 3 or 4 channels into a picture.

    This node is the inverse of `tensor`.

    Example:
        nodes:
          heat:  {type: python, function: waves.py:waves, shape: [1, 90, 160]}
          shown: {type: picture, input: heat, mean: 0.5, std: 0.5}  # -1 is black, and 1 white

    With waves.py:
        def waves(frame):
            y, x = frame.xp.mgrid[:90, :160]
            return frame.xp.sin(frame.xp.hypot(x - 80, y - 45) / 3)[None]
    """

    fixed = tuple(PictureParams.model_fields)
    takes_arrays = True
    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        array = ctx.require_array(0, (None, None), (None, None, None))
        if array.ragged or array.dtype.kind == "c":
            fix = "Drop `ragged`." if array.ragged else "Take its real part or its magnitude first."
            raise ctx.link_error(0, f"is {array}, which cannot be a picture", fix=fix)
        self._channels_first = len(array.shape) == 3 and self._layout(ctx, array) == "chw"
        shape = (*array.shape[1:], array.shape[0]) if self._channels_first else (*array.shape, 1)
        height, width, channels = shape[:3]
        if ctx.size not in (None, (width, height)):
            raise ctx.error(f"the picture is {width}x{height}, as its array is", "size", fix="Add a `resize` node.")
        self._mean = self._for_channels(ctx, "mean", 0, channels)
        self._std = self._for_channels(ctx, "std", 1, channels)
        format = FORMATS.get(array.tags.get("format", "")) or ctx.default.format
        colorspace = array.tags.get("colorspace") or ctx.default.colorspace
        format = format.with_channels(1 if channels == 1 else 4)
        image = Image(width, height, format, colorspace, tags={"alpha": channels == 4})
        return ctx.output(image, primaries=array.tags.get("primaries"), curve=array.tags.get("curve"))

    def _layout(self, ctx: NodeContext, array: ArrayType) -> str:
        fitting = [layout for layout, axis in (("chw", 0), ("hwc", 2)) if array.shape[axis] in _CHANNELS]
        layout = self.params.layout or array.tags.get("layout") or next(iter(fitting), "")
        if layout not in fitting:
            where = {"chw": "first", "hwc": "last"}.get(layout, "first or last")
            fix = f"Set `layout: {fitting[0]}`." if fitting else "Pick the channels to show in a `python` node."
            raise ctx.link_error(0, f"is {array}, but a picture has 1, 3 or 4 channels, on the {where} axis", fix=fix)
        return layout

    def _for_channels(self, ctx: NodeContext, key: str, neutral: float, channels: int) -> tuple[float, ...]:
        """One number for each channel. Alpha is left as it is."""
        values = getattr(self.params, key) or ctx.inputs[0].tags.get(key) or (neutral,) * 3
        if channels == 1 and len(set(values)) > 1:
            raise ctx.error(f"'{ctx.links[0]}' has one channel, but `{key}` has three", key, fix="Give one number.")
        return (*values, neutral)[:channels]

    def setup(self, ctx: NodeContext) -> None:
        dtype = ctx.inputs[0].dtype
        is_frame = dtype.name in _FULL_SCALE or dtype.kind in "bf"
        self._is_plain = is_frame and not any(self._mean) and set(self._std) == {1}
        self._gain = ctx.xp.array([std / _FULL_SCALE.get(dtype.name, 1) for std in self._std], "float32")
        self._bias = ctx.xp.array(self._mean, "float32")

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        values = inputs[0].transpose(1, 2, 0) if self._channels_first else inputs[0]
        store(outputs[0], values if self._is_plain else values * self._gain + self._bias)

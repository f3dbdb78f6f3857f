"""What a caller gives to a processor, or takes from it: an array or a texture, seen as a frame."""

from __future__ import annotations

import ctypes
import functools
import numbers
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..arrays import Array, as_array, bfloat16_bits, convert, namespace, store, to_bfloat16
from ..errors import NodeError, UsageError
from ..formats import Format, Image, format_for
from ..gl import Buffer, Code, Context, PixelPass, Slot, Texture
from ..gl.foreign import ForeignImage
from ..gl.objects import transfer_format
from ..interop.binding import is_bindable
from ..interop.copier import Copier
from ..interop.shared import SharedImage
from ..links import ArrayType
from ..plan.graph import StageSide

_FRAME_TYPES = {"bool": "uint8", "float64": "float32"} | {
    name: name for name in ("uint8", "uint16", "float16", "float32")
}
_COPY = Code("vec4 cf_pixel(vec2 p) { return texelFetch(source, ivec2(p), 0); }")
_FLIP = Code("vec4 cf_pixel(vec2 p) { return texelFetch(source, ivec2(p.x, CF_SIZE.y - 1 - int(p.y)), 0); }")


def is_texture(value: Any) -> bool:
    return isinstance(value, numbers.Integral | ctypes.c_uint | SharedImage) or any(
        hasattr(value, key) for key in ("glo", "id")
    )


class CallersArray:
    side: StageSide = "array"

    def __init__(self, value: Any) -> None:
        self.array = as_array(value)
        self._bfloat16 = bfloat16_bits(value)
        """The caller's own memory, where `array` is only a float32 copy of it."""

    @functools.cached_property
    def image(self) -> Image:
        array = self.array
        if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
            raise UsageError(
                f"an array of shape {tuple(array.shape)} is no frame",
                fix="A frame is (height, width), or (height, width, channels) with 1, 3 or 4 channels, and no batch.",
            )
        if array.dtype.name not in _FRAME_TYPES:
            raise UsageError(f"{array.dtype.name} is no frame format", fix="Use uint8, uint16, or floats from 0 to 1.")
        channels = 1 if array.shape[2:] in ((), (1,)) else 4
        return Image(array.shape[1], array.shape[0], format_for(_FRAME_TYPES[array.dtype.name], channels))

    def check_room(self, result: ArrayType) -> None:
        """Raise `UsageError` unless it can take this result, which is no picture."""
        is_rounded = self._bfloat16 is not None
        has_type = result.dtype.kind == "f" if is_rounded else result.dtype == self.array.dtype
        if result.ragged or self.array.shape != result.shape or not has_type:
            have = f"{'bfloat16' if is_rounded else self.array.dtype} {list(self.array.shape)}"
            raise UsageError(f"`into` is {have}, but the result is {result}", fix="Leave `into` out.")

    def check_writable(self) -> None:
        if isinstance(self.array, np.ndarray) and not self.array.flags.writeable:
            raise UsageError("the array is read-only", fix="Give one that can be written, or leave `into` out.")

    def read_into(self, target: Array) -> None:
        store(target, self.array)

    def write_from(self, frame: Array) -> None:
        self._fill(frame)
        if self._bfloat16 is not None:
            self._bfloat16[...] = to_bfloat16(self.array)

    def _fill(self, frame: Array) -> None:
        is_cast = frame.dtype == self.array.dtype or (self._bfloat16 is not None and frame.dtype.kind == "f")
        if is_cast and frame.shape == self.array.shape:
            self.array[...] = as_array(frame, namespace(self.array))
            return
        target = self.array[..., 0] if self.array.shape[2:] == (1,) else self.array
        if frame.dtype != target.dtype or frame.ndim != target.ndim:
            frame = convert(frame, self.image.format)
        target[...] = as_array(frame[..., :3] if target.shape[2:] == (3,) else frame, namespace(target))


class CallersValue:
    """What is given to an input that has a `shape`: an array, a list, a number or text."""

    side: StageSide = "array"
    image = None

    def __init__(self, value: Any, kind: ArrayType, name: str) -> None:
        self._value, self._type, self._name = value, kind, name

    def read_into(self, target: Array) -> int:
        try:
            return self._type.store(target, self._value, self._name)
        except NodeError as error:
            raise UsageError(error.cause, fix=error.fix) from None


class CallersTexture:
    """Copies between the caller's image and textures of ours, within GL. Use it with the context current."""

    side: StageSide = "gl"
    upside_down = False
    """The caller's image has its top row first, against GL's custom."""

    def __init__(self, context: Context, foreign: ForeignImage) -> None:
        layout = foreign.layout
        if layout.is_integer:
            raise UsageError(
                f"{foreign.what} holds integers ({layout.name}), which is no frame format",
                fix="Map it with a Bridge, and pass the array as uint8, uint16 or floats.",
            )
        self.foreign = foreign
        dtype = _FRAME_TYPES.get(layout.dtype.name, "float32")
        self.image = Image(foreign.width, foreign.height, format_for(dtype, 1 if layout.channels == 1 else 4))
        self._context = context
        self._ours = transfer_format(self.image.format)
        self._theirs = (layout.arguments[0], self._ours[1]) if layout.channels == 1 else self._ours
        same_bits = (layout.channels, layout.dtype) == (self.image.format.channels, self.image.format.dtype)
        self._bindable = same_bits and is_bindable(context, foreign)
        self._converters: dict[tuple[Format, Format, bool], tuple[PixelPass, Texture]] = {}
        with ExitStack() as owned:
            self._buffer = owned.enter_context(Buffer(context, self.image.nbytes))
            self._slot = owned.enter_context(Slot(self._buffer, 0, self.image))
            self._copier = Copier(context, self.image)
            self._owned = owned.pop_all()

    def fits(self, foreign: ForeignImage) -> bool:
        """Whether another image could take this one's place, as in a swap chain."""
        return all(getattr(foreign, key) == getattr(self.foreign, key) for key in ("extent", "target", "level"))

    def read_into(self, target: Texture) -> None:
        if target.image.format == self.image.format and not self.upside_down:
            self._copy(target, to_ours=True)
        else:
            converter, between = self._converter(self.image, target.image)
            self._copy(between, to_ours=True)
            converter.run([between], target)

    def write_from(self, source: Texture) -> None:
        if source.image.format != self.image.format or self.upside_down:
            converter, between = self._converter(source.image, self.image)
            converter.run([source], between)
            source = between
        self._copy(source, to_ours=False)

    def _converter(self, source: Image, target: Image) -> tuple[PixelPass, Texture]:
        """Our own pass, because GL's conversions round otherwise, and read one channel as red."""
        key = source.format, target.format, self.upside_down
        if key not in self._converters:
            converter = PixelPass(self._context, [_FLIP if self.upside_down else _COPY], {"source": source}, target)
            self._owned.callback(converter.close)
            self._converters[key] = converter, self._owned.enter_context(Texture(self._context, self.image))
        return self._converters[key]

    def _copy(self, texture: Texture, *, to_ours: bool) -> None:
        if self._bindable:
            source, target = (self.foreign, texture) if to_ours else (texture, self.foreign)
            with self.foreign.complete():
                self._copier.store(source, self._slot.name)  # type: ignore[arg-type]
                self._copier.load(target, self._slot.name)  # type: ignore[arg-type]
        elif to_ours:
            self.foreign.copy_to(self._buffer.name, self._theirs, self.image.nbytes)
            ForeignImage(self._context, "texture", texture.name).copy_from(self._buffer.name)
        else:
            ForeignImage(self._context, "texture", texture.name).copy_to(self._buffer.name)
            self.foreign.copy_from(self._buffer.name, self._theirs)

    def close(self) -> None:
        self._owned.close()

"""The inputs of `annotate`: what each may be, and the GLSL that reads it."""

from __future__ import annotations

import math
from pathlib import Path
from string import Template

from crossframe import MAX_FRAME_SIDE, ArrayType, Image, NodeContext, suggest
from crossframe.gl import BufferRange, Code

from .._effect import define

BINDINGS = {name: index for index, name in enumerate(("boxes", "points", "masks", "marks", "glyphs", "table"))}
_NAMES = ("image", "boxes", "points", "masks")
_MOST = {"boxes": 65_535, "points": 4_000_000, "masks": 4096}
_VALUES = {
    "f2": "unpackHalf2x16(low >> first).x",
    "f4": "uintBitsToFloat(low)",
    "f8": "float(packDouble2x32(uvec2(low, high)))",
    "i8": "int(high) == int(low) >> 31 ? float(int(low)) : float(int(high)) * 4294967296.0 + float(low)",
    "u8": "float(high) * 4294967296.0 + float(low)",
    "i": "float(bitfieldExtract(int(low), first, bits))",
    "u": "float(bitfieldExtract(low, first, bits))",
    "b": "float(bitfieldExtract(low, first, bits))",
}
"""By NumPy's kind and size, or by its kind alone: how `array.glsl` makes a float of an element."""


class Inputs:
    """`mask_values` is the node's key of that name."""

    def __init__(self, ctx: NodeContext, mask_values: str | None) -> None:
        self._ctx = ctx
        self.index = _positions(ctx)
        self.image = ctx.require_picture(self.index["image"])
        self.pictures: dict[str, Image] = {"image": self.image}
        self.arrays: dict[str, ArrayType] = {}
        self._defined: dict[str, object] = {f"{name.upper()}_BINDING": index for name, index in BINDINGS.items()}
        if "boxes" in self.index:
            self._defined["BOX_COLUMNS"] = self._rows("boxes", range(4, 7), 2, "x0, y0, x1, y1")
        if "points" in self.index:
            self._defined["POINT_COLUMNS"] = self._rows("points", range(2, 5), 3, "x, y")
        if "masks" in self.index:
            self._masks(mask_values)

    def _array(self, name: str, axes: int) -> ArrayType:
        """`axes` are those of one box, point or mask."""
        index = self.index[name]
        kind = self.arrays[name] = self._ctx.require_array(index)
        if kind.dtype.kind == "c":
            raise self._ctx.link_error(index, f"is {kind}, but real numbers are wanted here", fix="Change its `dtype`.")
        if kind.ragged and len(kind.shape) == axes:
            fix = f"Give it one more axis, whose rows are the {name}, or leave `ragged` out."
            raise self._ctx.link_error(index, f"is {kind}, which is only a part of one of the {name}", fix=fix)
        if math.prod(kind.shape[:-axes]) > _MOST[name]:
            fix = "Lower the first number of its `shape`."
            raise self._ctx.link_error(index, f"is {kind}, but at most {_MOST[name]:,} {name} can be drawn", fix=fix)
        return kind

    def _rows(self, name: str, columns: range, most_axes: int, first: str) -> int:
        kind = self._array(name, 1)
        if not (1 <= len(kind.shape) <= most_axes and kind.shape[-1] in columns):
            cause = f"is {kind}, but {name} are rows of {columns[0]} to {columns[-1]} numbers"
            raise self._ctx.link_error(self.index[name], cause, fix=f"Give {first}, then score and class if any.")
        return kind.shape[-1]

    def _masks(self, values: str | None) -> None:
        index = self.index["masks"]
        if isinstance(kind := self._ctx.inputs[index], Image):
            if kind.format.channels != 1:
                fix = "Pick one with a `shuffle` node, or set a `format` such as r8 where it is made."
                raise self._ctx.link_error(index, f"is {kind.format}, but a mask has one channel", fix=fix)
            self.pictures["masks"], size = kind, kind.size
            has_labels = values == "labels" if values else kind.exact
            self._defined["MASK_SCALE"] = float(kind.format.full_scale if has_labels else 1)
        else:
            kind = self._array("masks", 2)
            if len(kind.shape) not in (2, 3) or max(kind.shape) > MAX_FRAME_SIDE:
                fix = f"Give [height, width] or [masks, height, width], with sides of up to {MAX_FRAME_SIDE}."
                raise self._ctx.link_error(index, f"is {kind}, which is no shape for masks", fix=fix)
            size = kind.shape[-1], kind.shape[-2]
            has_labels = values == "labels" if values else len(kind.shape) == 2 and kind.dtype.kind in "iu"
            if (boxes := self.arrays.get("boxes")) and boxes.shape[:-1] == kind.shape[:-2]:
                self._defined["MASKS_FOLLOW_BOXES"] = 1
        self._defined |= {"MASK_SIZE": f"ivec2{size}", "MASK_HAS_LABELS": has_labels}

    def code(self) -> list[Code]:
        """What every pass starts with."""
        reader = Template(Path(__file__).with_name("array.glsl").read_text(encoding="utf-8"))
        pieces = [define(FRAME=f"ivec2{self.image.size}", **self._defined)]
        for name, kind in self.arrays.items():
            value = _VALUES.get(kind.dtype.str[1:]) or _VALUES[kind.dtype.kind]
            bits = 8 * kind.dtype.itemsize
            pieces.append(Code(reader.substitute(name=name, binding=BINDINGS[name], bits=bits, value=value)))
        return [*pieces, Code.read(Path(__file__).with_name("marks.glsl"))]


def count(name: str, array: BufferRange) -> int:
    """How many boxes, points or masks this frame has."""
    rows = array.type.shape[: -2 if name == "masks" else -1]
    return array.rows * math.prod(rows[1:]) if rows else 1


def _positions(ctx: NodeContext) -> dict[str, int]:
    fix = "Name them, as in `inputs: {image: clip, boxes: find.boxes}`. There may be `points` and `masks` too."
    for name in ctx.input_names:
        if name.isdecimal():
            raise ctx.error("the inputs of `annotate` go by name", fix=fix)
        if name not in _NAMES:
            raise ctx.error(f"`annotate` has no input '{name}'", "inputs", name, fix=suggest(name, _NAMES, "inputs"))
    if "image" not in ctx.input_names or len(ctx.inputs) < 2:
        raise ctx.error("`annotate` needs an `image`, and something to draw on it", "inputs", fix=fix)
    return {name: index for index, name in enumerate(ctx.input_names)}

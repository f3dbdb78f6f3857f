"""`annotate`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from crossframe import ArrayType, Frame, Image, InputFile, NodeContext, Params, PixelEffect
from crossframe.gl import GL, Buffer, BufferRange, Code, Program, query

from .._effect import define
from .._layout import OF_HEIGHT
from .._light import paint_code
from .._values import Colour, Number, Unit
from ..text._lettering import GlyphFont, Typeface
from ._inputs import BINDINGS, Inputs, count
from ._tags import Glyphs, read_names, tidy

_Labels = Annotated[
    Annotated[InputFile, Tag("file")] | Annotated[list[str], Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list | tuple) else "file"),
]


class AnnotateParams(Params):
    labels: _Labels | None = None
    """The classes' names, from class 0: a list, or a file with one name on each line. By default the names that come
    with the boxes."""
    show: Literal["both", "name", "score", "none"] = "both"
    """What a box's tag says."""
    threshold: Number | None = None
    """Boxes and points with a lower score are left out."""
    color: Colour | None = None
    """One colour for everything. By default each class has its own."""
    line_width: Annotated[int, Field(ge=0, le=128), OF_HEIGHT] | None = None
    """The width of the boxes' outlines, in pixels. Like `point_size` and `font_size`, by default it grows with the
    frame."""
    point_size: Annotated[float, Field(ge=0, le=128), OF_HEIGHT] | None = None
    """The points' diameter, in pixels."""
    font: InputFile | None = None
    """A TrueType or OpenType file for the tags."""
    font_size: Annotated[int, Field(ge=1, le=256), OF_HEIGHT] | None = None
    """The size of the tags' font, in pixels."""
    mask_opacity: Unit = 0.5
    """How strongly masks tint the picture."""
    mask_values: Literal["labels", "coverage"] | None = None
    """Whether masks hold class numbers (`labels`) or coverage from 0 to 1. By default a picture of ids, or one plane of
    integers, holds labels."""
    background: int = Field(0, ge=-1_000_000_000, le=1_000_000_000)
    """In masks that hold labels, the class that is not tinted."""


class Annotate(PixelEffect[AnnotateParams], type="annotate"):
    """Draw labelled boxes, points and masks over a picture.

    The inputs go by name: `image`, and any of `boxes`, `points` and `masks`. Boxes are rows of x0, y0, x1, y1, and
    points are rows of x, y, in pixels from the top left. A score and a class may follow in each row. Masks are an array
    of planes, or a picture of one channel, and are stretched to the frame.

    Example:
        size: 320x180
        nodes:
          scene: {type: noise, kind: perlin, amount: 0.2}
          found: {type: python, function: detector.py:detect, input: scene, shape: [100, 6], ragged: true}
          shown: {type: annotate, inputs: {image: scene, boxes: found}, labels: [cat, dog], font_size: 14}

    With detector.py:
        def detect(image):  # stands in for a model
            return [[30, 50, 140, 160, 0.97, 0], [170, 35, 295, 135, 0.84, 1]]
    """

    inputs = (1, 4)
    fixed = ("labels", "show", "font", "font_size", "mask_values")
    takes_arrays = True
    measures_input = "image"
    pure = True

    def describe(self, ctx: NodeContext) -> Image:
        params = self.params
        self._inputs = inputs = Inputs(ctx, params.mask_values)
        if ctx.size not in (None, inputs.image.size):
            raise ctx.error("this node keeps its input's size", "size", fix="Use a `resize` node after it.")
        self._unit = min(*inputs.image.size, 4320) / 360
        if boxes := inputs.arrays.get("boxes"):
            labels = boxes.tags.get("labels", ()) if params.labels is None else params.labels
            names = read_names(ctx, labels) if isinstance(labels, Path) else labels
            self._names = [tidy(str(name)) for name in names if params.show in ("both", "name")]
            size = params.font_size or max(round(11 * self._unit), 13)
            self._typeface = Typeface(ctx, GlyphFont, params.font, "sans-bold", size)
        return ctx.output(inputs.image, format=inputs.image.format.with_channels(4), exact=False)

    def build(self, ctx: NodeContext) -> None:
        inputs, shared = self._inputs, self._inputs.code()
        self._own: dict[str, BufferRange] = {}
        self._markers: dict[str, Program] = {}
        for name, kind in inputs.arrays.items():
            self._check_room(kind, f"'{ctx.links[inputs.index[name]]}'")
        if "boxes" in inputs.arrays:
            self._add_marker("boxes", [*shared, *self._add_glyphs()])
        if "points" in inputs.arrays:
            self._add_marker("points", shared)
        if self._markers:
            self._add_buffer("marks", ArrayType(inputs.image.shape[:2], "uint32"))
            self._own["marks"].clear()
        self.add_pass([*shared, *paint_code(ctx), *self.code(ctx)], inputs.pictures, ctx.outputs[0])

    def _add_glyphs(self) -> list[Code]:
        text, show = "".join(set().union(*self._names)), self.params.show
        self._typeface.warn_of_gaps(text, "labels")
        glyphs = Glyphs(self._typeface.font_for(text), self._names)
        for name, array in (("glyphs", glyphs.cells), ("table", glyphs.table)):
            self._add_buffer(name, ArrayType(array.shape, array.dtype), array.tobytes() + bytes(3))
        return [glyphs.code, define(SHOWS_NAME=show in ("both", "name"), SHOWS_SCORE=show in ("both", "score"))]

    def _add_marker(self, name: str, head: Sequence[Code]) -> None:
        code = [Code("#version 450 core"), *head, Code.read(Path(__file__).with_name(f"{name}.comp"))]
        self._markers[name] = self.ctx.own(Program(self.ctx.gl, compute=code))

    def _add_buffer(self, name: str, kind: ArrayType, data: bytes | None = None) -> None:
        self._check_room(kind, f"the {name}")
        buffer = Buffer(self.ctx.gl, len(data) if data else kind.nbytes, data=data)
        self._own[name] = BufferRange.of(self.ctx.own(buffer), kind)

    def _check_room(self, kind: ArrayType, what: str) -> None:
        room = query(GL.glGetIntegerv, GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)
        if 0 < room < kind.nbytes:
            cause = f"{what} would take {kind.nbytes >> 20} MiB, but this GL's shaders reach only {room >> 20} MiB"
            raise self.ctx.error(cause, fix="Use a smaller frame, smaller masks or a smaller `font_size`.")

    def takes_slot(self, index: int) -> bool:
        name, pictures = self.ctx.input_names[index], list(self._inputs.pictures)
        return name in pictures and super().takes_slot(pictures.index(name))

    def uniforms(self) -> dict[str, Any]:
        params = self.params
        values = {
            "color": params.color or (0, 0, 0, 0),
            "has_color": params.color is not None,
            "threshold": -np.inf if params.threshold is None else params.threshold,
            "line_width": max(round(1.5 * self._unit), 2) if params.line_width is None else params.line_width,
            "point_size": max(5 * self._unit, 6) if params.point_size is None else params.point_size,
        }
        for program in self._markers.values():
            for name, value in values.items():
                program.set(name, value)
        return values

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        given = dict(zip(self.ctx.input_names, inputs, strict=True))
        arrays = {name: given[name] for name in self._inputs.arrays}
        for name, array in (arrays | self._own).items():
            array.bind(BINDINGS[name])
        for name, program in self._markers.items():
            if rows := count(name, arrays[name]):
                program.set(f"{name}_rows", rows)
                GL.glUseProgram(program.name)
                GL.glDispatchCompute(*((rows, 2) if name == "boxes" else (-(-rows // 64), 1)), 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        if "masks" in arrays:
            self.passes[0].set("masks_rows", count("masks", arrays["masks"]))
        super().run(frame, [given[name] for name in self._inputs.pictures], output)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

"""The base of the GLSL effects. Each is a `vec4 effect(ivec2 p)`, with `p` counted from the top left."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, ClassVar, TypeVar

import numpy as np

from crossframe import Array, CrossframeWarning, Frame, Image, Node, NodeContext, Params, format_for
from crossframe.gl import Code, PixelPass, Texture

from ._values import has_alpha, is_straight, same_size

P = TypeVar("P", bound=Params)
_HERE = Path(__file__).parent
_MAIN = "vec4 cf_pixel(vec2 at) { return effect(ivec2(at.x, CF_SIZE.y - 1 - int(at.y))); }"


def define(**values: object) -> Code:
    return Code("\n".join(f"#define {name} {str(value).lower()}" for name, value in values.items()))


def _alpha(image: Image) -> tuple[str, str]:
    """GLSL for whether the image's alpha is straight, and whether it is premultiplied."""
    return str(is_straight(image)).lower(), str(has_alpha(image) and image.premultiplied).lower()


class Effect(Node[P]):
    """Each numeric parameter sets the uniform of its name, and a choice such as `edge: clamp` defines `EDGE_CLAMP`.

    `_effect.glsl` and `_input.glsl` say what else the code can use.
    """

    side = "gl"
    files: ClassVar[tuple[str, ...]] = ()
    """The GLSL, from the node's own folder. By default the file named as its module is."""

    def describe(self, ctx: NodeContext) -> Image:
        return same_size(ctx) if ctx.inputs else ctx.output()

    def names(self, ctx: NodeContext) -> Sequence[str]:
        """What the GLSL calls the inputs."""
        return ["source"] * len(ctx.inputs)

    def code(self, ctx: NodeContext) -> list[Code]:
        module = Path(inspect.getfile(type(self)))
        return [Code.read(module.parent / name) for name in self.files or [f"{module.stem}.glsl"]]

    def uniforms(self) -> Mapping[str, Any]:
        """Those that are no plain copy of a parameter. Asked for whenever the parameters change."""
        return {}

    def setup(self, ctx: NodeContext) -> None:
        self.ctx = ctx
        self.passes: list[PixelPass] = []
        self._tables: dict[str, Texture] = {}
        self._applied: P | None = None
        self._warn_of_bytes(ctx)
        self.build(ctx)

    def _warn_of_bytes(self, ctx: NodeContext) -> None:
        """[255, 128, 0] is a valid colour, but in an integer format it is yellow."""
        for key, value in self.params:
            if key in ("color", "colors") and value and not ctx.outputs[0].format.is_float and np.max(value) > 16:
                problem = ctx.error("a colour runs from 0 to 1, so this one is clipped", key, fix="Divide by 255.")
                warnings.warn(str(problem), CrossframeWarning, stacklevel=1)

    def build(self, ctx: NodeContext) -> None:
        self.add_pass(self.code(ctx), dict(zip(self.names(ctx), ctx.inputs, strict=True)), ctx.outputs[0])

    def add_table(self, name: str, values: Array) -> None:
        """From `code`: a NumPy frame that the GLSL reads as one more input."""
        format = format_for(values.dtype, 4 if values.ndim == 3 else 1)
        texture = self.ctx.own(Texture(self.ctx.gl, Image(values.shape[1], values.shape[0], format, "data")))
        texture.write(values)
        self._tables[name] = texture

    def add_pass(self, code: Sequence[Code], inputs: Mapping[str, Image], output: Image) -> None:
        inputs = {**inputs, **{name: texture.image for name, texture in self._tables.items()}}
        straight, premultiplied = _alpha(output)
        choices = {
            f"{key}_{value}".upper().replace("-", "_"): 1
            for key, value in self.params
            if isinstance(value, str) and key not in self.fixed
        }
        pieces = [define(STRAIGHT=straight, PREMULTIPLIED=premultiplied, **choices), Code.read(_HERE / "_effect.glsl")]
        reader = Template((_HERE / "_input.glsl").read_text(encoding="utf-8"))
        for name, image in inputs.items():
            straight, premultiplied = _alpha(image)
            facts = {"width": image.width, "height": image.height, "straight": straight, "premultiplied": premultiplied}
            pieces.append(Code(reader.substitute(facts, name=name)))
        samplers = {f"{name}_sampler": image for name, image in inputs.items()}
        self.passes.append(self.ctx.own(PixelPass(self.ctx.gl, [*pieces, *code, Code(_MAIN)], samplers, output)))

    def takes_slot(self, index: int) -> bool:
        return self.passes[0].takes_slot(index)

    def gives_slot(self, index: int) -> bool:
        return self.passes[-1].gives_slot()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._applied = self.params
            for name, value in {**dict(self.params), **self.uniforms()}.items():
                for each in self.passes:
                    each.set(name, value)
        self.run(frame, inputs, outputs[0])

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run([*inputs, *self._tables.values()], output)


class Separable(Effect[P]):
    """Two passes of the same code: along `AXIS` 0 into a premultiplied texture, then along `AXIS` 1."""

    reads_original: ClassVar[bool] = False
    """The second pass also gets the node's input, as `original`."""

    def build(self, ctx: NodeContext) -> None:
        source, output = ctx.inputs[0], ctx.outputs[0]
        # Half floats keep more than 8-bit frames need, unless a difference from the original is then amplified.
        shallow = source.format.dtype == output.format.dtype == "uint8" and not self.reads_original
        format = format_for("float16" if shallow else "float32", source.format.channels)
        between = source.replace(width=output.width, format=format, premultiplied=has_alpha(source))
        self._between = ctx.own(Texture(ctx.gl, between))
        code = self.code(ctx)
        self.add_pass([define(AXIS=0), *code], {"source": source}, between)
        original = {"original": source} if self.reads_original else {}
        self.add_pass([define(AXIS=1), *code], {"source": between, **original}, output)

    def takes_slot(self, index: int) -> bool:
        return super().takes_slot(index) and (not self.reads_original or self.passes[1].takes_slot(1))

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].run(inputs, self._between)
        self.passes[1].run([self._between, *inputs] if self.reads_original else [self._between], output)

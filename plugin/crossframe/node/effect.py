"""`PixelEffect`: the base of nodes that are one GLSL function of a pixel."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..errors import CrossframeWarning, is_ours
from ..formats import Image, format_for
from ..gl import Code, PixelPass, Texture
from .context import NodeContext
from .node import Node, P
from .time import Frame

_GLSL = Path(__file__).with_name("glsl")
_IMMUTABLE = frozenset({bool, int, float, str, tuple})
_MAIN = "vec4 cf_pixel(vec2 at) { return effect(ivec2(at.x, CF_SIZE.y - 1 - int(at.y))); }"


def _alpha(image: Image) -> tuple[str, str]:
    """GLSL for whether the image's alpha is straight, and whether it is premultiplied."""
    coverage = image.format.channels == 4 and image.colorspace != "data"
    return str(coverage and not image.premultiplied).lower(), str(coverage and image.premultiplied).lower()


class PixelEffect(Node[P]):
    """The base of a GL node that is one GLSL function, `vec4 effect(ivec2 p)`, with `p` counted from the top left.

    Each numeric parameter sets the uniform of its name, and a choice such as `edge: clamp` defines `EDGE_CLAMP`. The
    guide "Writing GL nodes" lists the functions that the code can call.
    """

    side = "gl"
    files: ClassVar[tuple[str, ...]] = ()
    """The GLSL files, from the folder of the class's module. By default `NAME.glsl` for the module `NAME.py`."""

    def describe(self, ctx: NodeContext) -> Image:
        if ctx.inputs and ctx.size not in (None, ctx.inputs[0].size):
            raise ctx.error("this node keeps its input's size", "size", fix="Use a `resize` node before or after it.")
        return ctx.output(exact=False) if ctx.inputs else ctx.output()

    def names(self, ctx: NodeContext) -> Sequence[str]:
        """Override this to name the inputs for the GLSL, as several inputs need. By default the one is `source`."""
        return ["source"] * len(ctx.inputs)

    def code(self, ctx: NodeContext) -> list[Code]:
        """Override this to give other GLSL than that of `files`."""
        module = Path(inspect.getfile(type(self)))
        paths = [module.parent / name for name in self.files or [f"{module.stem}.glsl"]]
        ctx.reads(() if is_ours(type(self)) else paths)
        return list(map(Code.read, paths))

    def uniforms(self) -> Mapping[str, Any]:
        """Override this to compute uniforms from the parameters. It is called whenever the parameters change."""
        return {}

    def setup(self, ctx: NodeContext) -> None:
        self.ctx = ctx
        """From `setup` on: the node's context."""
        self.passes: list[PixelPass] = []
        """The passes that `add_pass` has added, in order."""
        self._tables: dict[str, Texture] = {}
        self._applied: P | None = None
        self._uniforms: dict[str, Any] = {}
        self._warn_of_bytes(ctx)
        self.build(ctx)

    def _warn_of_bytes(self, ctx: NodeContext) -> None:
        """Warn of a colour written from 0 to 255. An integer format clips [255, 128, 0] to yellow."""
        for key, value in self.params:
            if key in ("color", "colors") and value and not ctx.outputs[0].format.is_float and np.max(value) > 16:
                problem = ctx.error("a colour runs from 0 to 1, so this one is clipped", key, fix="Divide by 255.")
                warnings.warn(str(problem), CrossframeWarning, stacklevel=1)

    def build(self, ctx: NodeContext) -> None:
        """Override this, and `run`, for several passes. By default it adds one, from all the inputs to the output."""
        self.add_pass(self.code(ctx), dict(zip(self.names(ctx), ctx.inputs, strict=True)), ctx.outputs[0])

    def add_table(self, name: str, values: Array) -> None:
        """Upload a NumPy picture, such as a look-up table, that the GLSL reads as one more input. Call it in `code`."""
        format = format_for(values.dtype, 4 if values.ndim == 3 else 1)
        texture = self.ctx.own(Texture(self.ctx.gl, Image(values.shape[1], values.shape[0], format, "data")))
        texture.write(values)
        self._tables[name] = texture

    def add_pass(self, code: Sequence[Code], inputs: Mapping[str, Image], output: Image) -> None:
        """In `build`, compile `code`, which defines `effect` and reads `inputs` by name, and append it to `passes`."""
        inputs = {**inputs, **{name: texture.image for name, texture in self._tables.items()}}
        straight, premultiplied = _alpha(output)
        choices = (f"{key}_{value}" for key, value in self.params if isinstance(value, str) and key not in self.fixed)
        names = filter(str.isidentifier, (choice.upper().replace("-", "_") for choice in choices))
        defined = {"STRAIGHT": straight, "PREMULTIPLIED": premultiplied, **dict.fromkeys(filter(str.isascii, names), 1)}
        pieces = [Code("\n".join(f"#define {name} {value}" for name, value in defined.items()))]
        pieces.append(Code.read(_GLSL / "effect.glsl"))
        reader = Template((_GLSL / "input.glsl").read_text(encoding="utf-8"))
        for name, image in inputs.items():
            straight, premultiplied = _alpha(image)
            facts = {"width": image.width, "height": image.height, "straight": straight, "premultiplied": premultiplied}
            pieces.append(Code(reader.substitute(facts, name=name)))
        self._own_code = code
        samplers = {f"{name}_sampler": image for name, image in inputs.items()}
        self.passes.append(self.ctx.own(PixelPass(self.ctx.gl, [*pieces, *code, Code(_MAIN)], samplers, output)))

    def takes_slot(self, index: int) -> bool:
        return self.passes[0].takes_slot(index)

    def gives_slot(self, index: int) -> bool:
        return self.passes[-1].gives_slot()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._set_uniforms()
        self.run(frame, inputs, outputs[0])

    def _set_uniforms(self) -> None:
        uniforms = {**vars(self.params), **(self.params.model_extra or {}), **self.uniforms()}
        for name, value in uniforms.items():
            if value is not self._uniforms.get(name) or type(value) not in _IMMUTABLE:
                for each in self.passes:
                    each.set(name, value)
        self._applied, self._uniforms = self.params, uniforms

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        """Run the passes for one frame. Their uniforms have been set."""
        self.passes[0].run([*inputs, *self._tables.values()], output)

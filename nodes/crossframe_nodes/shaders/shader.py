"""`shader`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field, model_validator

from crossframe import FORMATS, ArrayKeys, ArrayType, Frame, Image, InputFile, NodeContext, SoundType, suggest
from crossframe.gl import Code

from .._layout import Share
from .._outputs import Output, Outputs, Threads, declared_outputs, thread_grid
from .._values import has_alpha
from .._warnings import warn
from ._blocks import Blocks, match_blocks
from ._channels import (
    CUBE,
    MAX_CHANNELS,
    Buffer,
    BufferName,
    BufferOrPath,
    Channels,
    Key,
    Text,
    TextOrPath,
    Wiring,
    channel_inputs,
    wire,
)
from ._clocks import FIRST_DATE, Date
from ._cubes import CubeCanvas
from ._export import read_export, refusal
from ._feeds import Canvas
from ._glsl.preprocessor import read_code
from ._passes import PassesNode, PassesParams, rgba_like
from ._sources import Feeds
from ._standard import Standard
from ._tab import Tab
from ._uniforms import Uniforms

Piece = tuple[Code, Path]
"""Code, and the folder where its includes start."""


class ShaderParams(ArrayKeys, PassesParams):
    file: InputFile | None = None
    """A GLSL file with `mainImage` or `main`, or a Shadertoy export in JSON."""
    code: str | None = None
    """The GLSL itself, in place of `file`."""
    channels: Channels = Field(default_factory=list)
    """Each channel's `source` or `file`, `type`, `filter`, `wrap`, `flip` and `sound`.
    By default `iChannel0` is the first input."""
    common: TextOrPath | None = None
    """Code that is put before the code of every pass, like Shadertoy's Common tab: a path, or `{code: ...}`."""
    buffers: dict[BufferName, BufferOrPath] = Field(default_factory=dict)
    """Float passes that run first, `A` to `D` and then `Cube A`, each with `file` or `code` and its own `channels`."""
    opaque: bool | None = None
    """Whether the result's alpha is set to 1. By default true, unless an input is a picture."""
    mouse: Annotated[list[Share], Field(min_length=2, max_length=4)] | None = None
    """`iMouse` in fractions of the frame from the bottom left: all four numbers, or `[x, y]` with the button held."""
    date: Date = FIRST_DATE
    """`iDate` at time 0."""
    outputs: Outputs = None
    """A compute shader's outputs: each buffer block that it fills, by name and with its `shape`, and its picture."""
    threads: Threads | None = None
    """How many invocations a compute shader needs, as a number or as [width, height]. By default one for each pixel,
    or else for each row."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_passes(cls, values: Any) -> Any:
        buffers = values.get("buffers")
        for name in (*values, *(buffers if isinstance(buffers, Mapping) else ())):
            if str(name).lower().startswith("sound"):
                raise ValueError(refusal("sound"))
            if str(name).lower().startswith("cube") and (name != CUBE or name in values):
                raise ValueError(f"a cube map's pass is written `buffers: {{{CUBE}: cube.glsl}}`")
        return values


class Shader(PassesNode[ShaderParams], type="shader"):
    """Run a Shadertoy shader, or a plain GLSL fragment or compute shader.

    A Shadertoy shader samples the node's inputs as `iChannel0`, `iChannel1` and so on. `params` sets the shader's own
    uniforms.

    Example:
        nodes:
          card: {type: test_pattern}
          wave:
            type: shader
            input: card
            params: {amount: 0.03}
            code: |
              uniform float amount;
              void mainImage(out vec4 colour, in vec2 at) {
                  vec2 uv = at / iResolution.xy;
                  uv.x += amount * sin(20.0 * uv.y + 4.0 * iTime);
                  colour = texture(iChannel0, uv);
              }
    """

    inputs = (0, MAX_CHANNELS)
    fixed = ("channels", "buffers", "opaque", "date", "outputs", "threads", *ArrayKeys.model_fields)
    takes_arrays = True
    takes_sound = True

    def describe(self, ctx: NodeContext) -> dict[str, Image | ArrayType]:
        params = self.params
        is_export = params.file is not None and params.code is None and params.file.suffix.lower() == ".json"
        common, passes = self._exported(ctx) if is_export else self._listed(ctx)
        buffers = [name for name in get_args(BufferName) if name in passes]
        declared = declared_outputs(ctx, params, params.outputs)
        gives_arrays = any(isinstance(kind, ArrayType) for kind in declared.values())
        self._tabs: dict[str, Tab] = {}
        wired = {}
        for name in (*buffers, "Image"):
            piece, channels = passes[name]
            tab = self._tabs[name] = Tab(ctx, name, [*common, piece], gives_arrays=gives_arrays and name == "Image")
            key = ("channels",) if name == "Image" else ("buffers", name, "channels")
            wired[name] = wire(ctx, tab.declared, channels, buffers, key)
        modules = [tab.module for tab in self._tabs.values()]
        self.uniforms = Uniforms(ctx, modules, arrays=True)
        has_picture = any(isinstance(kind, Image) for kind in ctx.inputs)
        self._opaque = (is_export or not has_picture) if params.opaque is None else params.opaque
        outputs = self._outputs(ctx, declared)
        framed = [kind for kind in ctx.inputs if not isinstance(kind, SoundType)]
        self._threads = thread_grid(params.threads, framed, list(outputs.values()))
        uses = match_blocks(ctx, modules, [name for tab in self._tabs.values() for name in tab.samplers], outputs)
        self._refuse_strays(ctx, wired)
        read = {name: use for name, use in uses.items() if use.role == "input"}
        self._blocks = [Blocks(ctx, module, uses if module is modules[-1] else read) for module in modules]
        for name, tab in self._tabs.items():
            tab.connect(wired[name])
        self.history = None if self._feeds_back() else 0
        self.uniforms.check(params.params)
        self._standard = Standard(ctx, self._picture.size, params.date, self._mouse)
        listens = any(wiring.channel.sound for tab in self._tabs.values() for wiring in tab.wiring.values())
        is_steady = all(self._standard.is_steady(tab.module, tab.samplers) for tab in self._tabs.values())
        self.pure = self.history == 0 and not listens and is_steady
        return outputs

    def _outputs(self, ctx: NodeContext, declared: dict[str, Image | ArrayType]) -> dict[str, Image | ArrayType]:
        """The arrays, and the picture if there is one. Where `outputs` does not list that, it comes first."""
        params, tab = self.params, self._tabs["Image"]
        self._picture = rgba_like(ctx, premultiplied=False) if self._opaque else rgba_like(ctx)
        for key in ("outputs", "shape", "dtype", "threads") if not tab.is_compute else ():
            if getattr(params, key) is not None:
                fix = "Write `layout(local_size_x = 64) in;` and `void main()`."
                raise ctx.error(f"`{key}` is for a compute shader, and this is none", key, fix=fix)
        listed = [name for name, kind in declared.items() if isinstance(kind, Image)]
        has_picture = tab.target is not None or not tab.is_compute
        for name in listed:
            if name != listed[0] or not has_picture or name in (block.name for block in tab.module.blocks):
                cause = f"'{name}' has no `shape`, and is not a picture that the shader writes"
                fix = "Give a buffer block its `shape`. A shader can write one `image2D` beside its blocks."
                raise ctx.error(cause, "outputs", name, fix=fix)
            keys = params.outputs[name] if isinstance(params.outputs, dict) else None
            declared[name] = self._picture = (keys or Output()).applied_to(self._picture)
        if tab.target and not listed:
            if params.outputs is None:
                fix = "Move `shape` under the block's name in `outputs`."
                raise ctx.error(f"the shader writes the picture '{tab.target}' beside its array", "shape", fix=fix)
            declared = {tab.target: self._picture, **declared}
        self._position = next((at for at, kind in enumerate(declared.values()) if isinstance(kind, Image)), None)
        return declared

    def _listed(self, ctx: NodeContext) -> tuple[list[Piece], dict[str, tuple[Piece, Channels]]]:
        params = self.params
        passes = {"Image": (_read(ctx, params, ()), params.channels)}
        for name, buffer in params.buffers.items():
            passes[name] = _read(ctx, buffer, ("buffers", name)), buffer.channels
            if name != CUBE and "size" in buffer.model_fields_set:
                raise ctx.error(f"only {CUBE} has a `size`: {name} has the output's", "buffers", name, "size")
        return [_read(ctx, params.common, ("common",))] if params.common else [], passes

    def _exported(self, ctx: NodeContext) -> tuple[list[Piece], dict[str, tuple[Piece, Channels]]]:
        path = self.params.file
        assert path
        for key in ("channels", "common", "buffers"):
            if getattr(self.params, key):
                raise ctx.error(f"a Shadertoy export has its own `{key}`", key)
        export = read_export(ctx, path)
        common = [(export.common, path.parent)] if export.common else []
        return common, {name: ((code, path.parent), channels) for name, (code, channels) in export.passes.items()}

    def _refuse_strays(self, ctx: NodeContext, wired: Mapping[str, Mapping[str, Wiring]]) -> None:
        """An input with a name that nothing reads is most likely misspelt."""
        read = {
            how.source for name, tab in self._tabs.items() for key, how in wired[name].items() if key in tab.samplers
        }
        declared = [name for tab in self._tabs.values() for name in tab.declared]
        for index, name in enumerate(ctx.input_names):
            if declared and index in channel_inputs(ctx) and index not in read and not name.isdecimal():
                raise ctx.error(
                    f"the shader has no sampler '{name}'", "inputs", name, fix=suggest(name, declared, "samplers")
                )

    def _feeds_back(self) -> bool:
        """Whether a pass reads a buffer that has not yet run in this frame, or keeps pixels of the last."""
        tabs = list(self._tabs.items())
        return any(tab.keeps_pixels for _, tab in tabs) or any(
            wiring.source in dict(tabs[index:]) for index, (_, tab) in enumerate(tabs) for wiring in tab.wiring.values()
        )

    def setup(self, ctx: NodeContext) -> None:
        canvases = {name: ctx.own(self._canvas(ctx, name)) for name in self._tabs if name != "Image"}
        feeds = Feeds(ctx, canvases)
        for blocks in self._blocks:
            blocks.setup(ctx)
        self.passes = [
            tab.build(
                ctx,
                feeds,
                self._standard,
                canvases.get(name),
                picture=self._picture,
                threads=self._threads,
                opaque=self._opaque and name == "Image",
                black_gaps=bool(self.params.opaque),
                execution=self.params.execution,
            )
            for name, tab in self._tabs.items()
        ]
        self._warn(ctx)

    def _warn(self, ctx: NodeContext) -> None:
        self.warn_of_unset(*(name for blocks in self._blocks for name in blocks.rows))
        for tab in self._tabs.values():
            tab.warn_of_order(ctx)
        keeps_alpha = not self._opaque and self.params.opaque is None and has_alpha(self._picture)
        if keeps_alpha and self._tabs["Image"].is_transparent():
            cause = "the shader writes colour and leaves alpha at 0, so its picture is transparent"
            warn(ctx.error(cause, fix="Set `opaque: true` to ignore alpha, as Shadertoy does, or `false` to keep it."))

    def _canvas(self, ctx: NodeContext, name: str) -> Canvas:
        if name != CUBE:
            return Canvas(ctx, Image(*self._picture.size, FORMATS["rgba32f"]))
        side = self.params.buffers.get("Cube A", Buffer()).size
        readers = [wiring for tab in self._tabs.values() for wiring in tab.wiring.values() if wiring.source == CUBE]
        mipmap = any(wiring.channel.filter == "mipmap" for wiring in readers)
        return CubeCanvas(ctx, Image(side, side, FORMATS["rgba16f"]), mipmap=mipmap)

    def run_passes(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        for step, blocks in zip(self.passes, self._blocks, strict=True):
            if blocks.are_used:
                blocks.bind(step.runner, inputs, outputs)
            step.run(frame, inputs, None if self._position is None else outputs[self._position])
            if blocks.are_used:
                blocks.finish(frame)

    def _mouse(self) -> list[float]:
        x, y, *click = self.params.mouse or [0.0, 0.0]
        return [x, y, *click, 0.0][:4] if click else [x, y, x, -y]


def _read(ctx: NodeContext, text: Text | ShaderParams, key: Key) -> Piece:
    if (text.file is None) == (text.code is None):
        raise ctx.error("a shader needs either `file` or `code`", *key)
    if text.file:
        return read_code(text.file), text.file.parent
    return Code(text.code or "", ctx.locate_text(*key, "code")), ctx.folder

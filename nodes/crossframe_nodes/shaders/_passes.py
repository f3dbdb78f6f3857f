"""What the three dialects' nodes share: a list of passes, each with its feeds and the uniforms that follow time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import Field

from crossframe import Frame, Image, Node, NodeContext, Params, suggest
from crossframe.gl import GL, Code, Execution, PixelPass, Sampling

from ._feeds import Canvas, Feed, Input, Runner, glsl
from ._glsl.module import Module
from ._glsl.names import safe_name
from ._glsl.webgl import replace_discards
from ._uniforms import Uniforms, shape_of

Clock = Callable[[Frame], Any]
"""A uniform's value for a frame."""


class Pass:
    """One run of a program for each frame, into a canvas or else into the node's output."""

    def __init__(
        self, runner: Runner, feeds: Sequence[Feed], clocks: Mapping[str, Clock], canvas: Canvas | None = None
    ) -> None:
        self.runner, self.feeds, self.canvas = runner, feeds, canvas
        self._values: dict[str, Any] = {}
        self._clocks = {name: clock for name, clock in clocks.items() if name in runner.uniforms}
        self._reads_cubes = any(feed.sampler == "samplerCube" for feed in feeds)

    def set(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if self._values.get(name) != value:
                self._values[name] = value
                self._clocks.pop(name, None)  # a parameter wins over a uniform that would follow time
                self.runner.set(name, value)

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        runner, canvas = self.runner, self.canvas
        for name, clock in self._clocks.items():
            runner.set(name, clock(frame))
        sources = [feed.get(frame, inputs) for feed in self.feeds]
        if self._reads_cubes:  # WebGL always filters across the edges of faces
            GL.glEnable(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS)
        if canvas:
            canvas.draw(runner, sources)
        else:
            runner.run(sources, output)
        if self._reads_cubes:
            GL.glDisable(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS)

    def unclocked(self) -> Collection[str]:
        """The uniforms that the program uses and the pass does not fill."""
        return self.runner.uniforms.keys() - self._clocks.keys()

    def takes_slot(self, index: int) -> bool:
        readers = [(unit, feed) for unit, feed in enumerate(self.feeds) if feed.index == index]
        return all(isinstance(feed, Input) and self.runner.takes_slot(unit) for unit, feed in readers)


def compile_pixels(
    ctx: NodeContext,
    module: Module,
    head: Sequence[Code],
    tail: str,
    feeds: Mapping[str, Feed],
    target: Image,
    after: Sequence[Code] = (),
    opaque: bool = False,
    **options: Any,
) -> PixelPass:
    """`head` and `after` surround the module, and `tail` sets `cf_colour` for `cf_at`. `options` are `PixelPass`'s."""
    replace_discards(module)
    entry = f"""vec4 cf_pixel(vec2 cf_at) {{
        vec4 cf_colour = vec4(0.0);
        {tail}
        if (cf_dropped) cf_colour = vec4(0.0);
        return {"vec4(cf_colour.rgb, 1.0)" if opaque else "cf_colour"};
    }}"""
    code = [glsl("legacy.glsl"), *head, *module.code(), *after, Code(entry)]
    images = {safe_name(name): feed.image for name, feed in feeds.items()}
    sampling: Mapping[str, Sampling] = options.pop("sampling", {})
    sampling = {safe_name(name): how for name, how in sampling.items()}
    options |= {"sampling": sampling, "samplers": {safe_name(name): feed.sampler for name, feed in feeds.items()}}
    with module.quoting():
        return PixelPass(ctx.gl, code, images, target, header=module.source.extensions, **options)


def take_samplers(module: Module, *others: str) -> dict[str, str]:
    """Take the declarations of samplers out of the code, since the pass writes its own, and give each one's type.

    `others` are the types that are allowed beside `sampler2D`.
    """
    types, allowed = {}, ("sampler2D", *others)
    for variable in module.declared("uniform"):
        if variable.type not in module.structs and not shape_of(variable.type):
            if variable.sizes or variable.type not in allowed:
                kind = f"an array of {variable.type}" if variable.sizes else f"a {variable.type}"
                raise module.tokens[variable.at].error(
                    f"'{variable.name}' is {kind}, which is not supported here",
                    f"Inputs are read as {' or '.join(f'`{name}`' for name in allowed)}.",
                )
            module.replace_statement(variable)
            types[variable.name] = variable.type
    return types


def match_inputs(ctx: NodeContext, names: Sequence[str], labels: Sequence[str] = ()) -> dict[str, int]:
    """Which of the node's inputs each of a shader's images gets: by name, or else in order.

    `labels` stand in for `ctx.input_names`.
    """
    matched = {}
    for index, label in enumerate(labels or ctx.input_names):
        if label.isdecimal() and int(label) >= len(names):
            takes = f"{len(names)}: {', '.join(names)}" if names else "none"
            key = "inputs" if len(ctx.inputs) > 1 else "input"
            raise ctx.error(f"there are too many inputs; the shader takes {takes}", key)
        name = names[int(label)] if label.isdecimal() else label
        if name not in names:
            raise ctx.error(f"the shader has no image '{name}'", "inputs", name, fix=suggest(name, names, "images"))
        if name in matched:
            raise ctx.error(f"two inputs are given for '{name}'", "inputs", label)
        matched[name] = index
    return matched


def rgba_like(ctx: NodeContext, base: Image | None = None, **changes: Any) -> Image:
    """A shader's output: RGBA unless the node says otherwise, and never labels."""
    return ctx.output(base, format=ctx.output(base).format.with_channels(4), exact=False, **changes)


class PassesParams(Params):
    params: dict[str, Any] = Field(default_factory=dict)
    """Values for the shader's own uniforms: numbers, lists, `true` or `false`, and colours such as "#ff8000"."""
    execution: Execution = "auto"
    """How the shader is run. `auto` uses a compute shader on cards where that is faster, unless the picture would
    change."""


P = TypeVar("P", bound=PassesParams)


class PassesNode(Node[P]):
    """Subclasses set `uniforms` in `describe` and `passes` in `setup`. The last pass fills the output."""

    side = "gl"
    uniforms: Uniforms
    passes: Sequence[Pass] = ()
    _applied: object = None
    _filled: Collection[str] = ()

    def apply(self) -> None:
        """Hand the parameters to the passes. Called before the first frame, and whenever they change."""
        self.set_all(self.uniforms.check(self.params.params))

    def warn_of_unset(self, *filled: str) -> None:
        """Call this once `passes` is set. `filled` are the uniforms that the node sets by itself."""
        used = {name for step in self.passes for name in step.unclocked()}
        self._filled = {*filled, *(name for step in self.passes for name in step.runner.uniforms.keys() - used)}
        self.uniforms.warn_of_unset(used, {*self.params.params, *filled})

    def params_schema(self) -> dict[str, dict[str, Any]]:
        """Once it is set up, those that it fills by itself are left out."""
        return {name: schema for name, schema in self.uniforms.schema().items() if name not in self._filled}

    def set_all(self, values: Mapping[str, Any]) -> None:
        for step in self.passes:
            step.set(values)

    def takes_slot(self, index: int) -> bool:
        return all(step.takes_slot(index) for step in self.passes)

    def gives_slot(self, index: int) -> bool:
        return self.passes[-1].runner.gives_slot()

    def process(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if self.params is not self._applied:
            self._applied = self.params
            self.apply()
        self.run_passes(frame, inputs, outputs)

    def run_passes(self, frame: Frame, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        for step in self.passes:
            step.run(frame, inputs, outputs[0])

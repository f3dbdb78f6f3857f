"""A gl-transitions file as a pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from crossframe import Frame, Image, Location, NodeContext, ShaderError, suggest
from crossframe.gl import Code, Execution

from ._defaults import apply_defaults
from ._feeds import Feed, glsl, read_still, straight
from ._fragment import UV
from ._glsl.module import Module
from ._glsl.preprocessor import Preprocessor, read_code
from ._glsl.webgl import adapt
from ._passes import Clock, Pass, compile_pixels, take_samplers
from ._uniforms import Key, Uniforms

_HOST = {"GL_ES": 1, "GL_FRAGMENT_PRECISION_HIGH": 1, "__VERSION__": 100}
_TAIL = "precise vec2 cf_uv = {}; if (!cf_at_an_end(cf_at, cf_colour)) {{ {} cf_colour = transition(cf_uv); }}"


class TransitionCode:
    """`samplers` are `from`, `to` and those that the file declares."""

    def __init__(self, ctx: NodeContext, path: Path) -> None:
        source = Preprocessor(ctx, _HOST)
        source.add(read_code(path), path.parent)
        self._ctx, self.module = ctx, Module(source)
        if not self.module.defines("transition"):
            self.module.suspect_syntax()
            raise ShaderError(
                "the file has no function `transition`",
                where=Location(str(path)),
                fix="Write `vec4 transition(vec2 uv)`. A Shadertoy shader needs `type: shader`, and ISF `type: isf`.",
            )
        self._first = adapt(self.module, "transition")
        apply_defaults(self.module)
        self.samplers = ["from", "to", *(name for name in take_samplers(self.module) if name not in ("from", "to"))]

    def as_pass(self, feeds: dict[str, Feed], output: Image, progress: Clock, execution: Execution = "auto") -> Pass:
        ctx, module = self._ctx, self.module
        for name in ("from", "to"):
            feed = feeds.pop(name)
            feeds[f"cf_{name}"] = feed if output.premultiplied else straight(ctx, feed)
        own = {variable.name for variable in module.globals}
        context = {"progress": "uniform float progress;", "ratio": "uniform float ratio;"}
        head = [glsl("transition.glsl"), *(Code(line) for name, line in context.items() if name not in own)]
        tail = _TAIL.format(UV, self._first)
        runner = ctx.own(compile_pixels(ctx, module, head, tail, feeds, output, execution=execution))
        runner.set("ratio", output.width / output.height)
        return Pass(runner, list(feeds.values()), dict.fromkeys(("progress", "cf_progress"), progress))


class _Handed(Feed):
    def __init__(self, image: Image, index: int) -> None:
        self.image, self._index = image, index

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Any:
        return inputs[self._index]


class FileTransition(TransitionCode):
    """For a node that has the two pictures in textures of its own. Its keys stand `under` these others."""

    def __init__(
        self, ctx: NodeContext, path: Path, params: Mapping[str, Any], images: Mapping[str, Path], under: Key
    ) -> None:
        super().__init__(ctx, path)
        for name in images.keys() - self.samplers[2:]:
            fix = suggest(name, self.samplers[2:], "samplers")
            raise ctx.error(f"{path.name} has no sampler '{name}'", *under, "images", name, fix=fix)
        for name in (name for name in self.samplers[2:] if name not in images):
            fix = f"Give it one: `images: {{{name}: picture.png}}`."
            raise ctx.error(f"{path.name} has no picture for its sampler '{name}'", *under, fix=fix)
        self._uniforms, self._images = Uniforms(ctx, [self.module], under=under), images
        self._values, self._given = self._uniforms.check(params), {*params, "ratio"}

    def compile(self, output: Image) -> None:
        feeds: dict[str, Feed] = {name: read_still(self._ctx, path) for name, path in self._images.items()}
        feeds |= {"from": _Handed(output, 0), "to": _Handed(output, 1)}
        self._pass = self.as_pass(feeds, output, lambda frame: self._progress)
        self._pass.set(self._values)
        self._uniforms.warn_of_unset(self._pass.unclocked(), self._given)

    def gives_slot(self) -> bool:
        return self._pass.runner.gives_slot()

    def run(self, frame: Frame, progress: float, pictures: Sequence[Any], output: Any) -> None:
        self._progress: float = progress
        self._pass.run(frame, pictures, output)

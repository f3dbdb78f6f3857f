"""`Tab`: one pass of a `shader` node, in whichever of its three forms the code has."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from crossframe import Image, Location, NodeContext, ShaderError
from crossframe.gl import Code, Execution, Sampling

from ._channels import ChannelParams, Feeds, Wiring, channel_number
from ._compute import ComputePass, find_target
from ._export import refusal
from ._feeds import Canvas, glsl
from ._fragment import OUTPUT, capture_output, supply_coordinates
from ._glsl.module import Module
from ._glsl.preprocessor import Preprocessor
from ._glsl.webgl import adapt
from ._passes import Pass, Runner, compile_pixels, take_samplers
from ._standard import Standard

_HOST = {"GL_ES": 1, "GL_FRAGMENT_PRECISION_HIGH": 1, "__VERSION__": 300, "HW_PERFORMANCE": 1}


class Tab:
    """Make it and `connect` it while planning, then `build` it once."""

    def __init__(self, ctx: NodeContext, pieces: Sequence[tuple[Code, Path]], *, gives_arrays: bool) -> None:
        """`pieces` are the common code, if any, and the pass's own, each with the folder of its includes."""
        source = Preprocessor(ctx, _HOST)
        for code, folder in pieces:
            source.add(code, folder)
        module = Module(source)
        if re.match(r"\s*/\*\s*\{\s*\"", code.text) and module.defines("main"):
            raise ShaderError("this looks like an ISF file", where=code.origin, fix="Use `type: isf`.")
        self._entry = "main" if module.defines("main") else "mainImage"
        if not module.defines(self._entry):
            if "mainImage" not in source.macros:
                raise _no_entry(module, code.origin)
            source.add(Code("void cf_image(out vec4 cf_out, vec2 cf_in) { mainImage(cf_out, cf_in); }"), folder)
            module, self._entry = Module(source), "cf_image"
        self.module = module
        self.is_compute = self._entry == "main" and "local_size_x" in module.names
        self._first = adapt(module, self._entry)
        self.declared = take_samplers(module, images=self.is_compute)
        """The samplers and images that the code declares as its inputs."""
        self.target = find_target(module, optional=gives_arrays) if self.is_compute else None
        """The image that a compute shader writes."""
        if self.target:
            self.declared.remove(self.target)
        others = {variable.name for variable in module.globals}.union(*(block.names for block in module.blocks))
        channels = sorted(name for name in module.names - others if channel_number(name) is not None)
        self.samplers = [*self.declared, *channels]

    def connect(self, wired: Mapping[str, Wiring]) -> None:
        self.wiring: dict[str, Wiring] = {}
        self._channels = wired
        reached = self.module.reached_from(self._entry)
        for name in self.samplers:
            if name not in wired and name in reached:
                token = self.module.token_of(name)
                raise token.error(
                    f"the shader reads '{name}', and nothing feeds it",
                    f"Add an input for it, or say what it reads, as in `channels: {{{name}: none}}` for black.",
                )
            self.wiring[name] = wired.get(name) or Wiring("none", ChannelParams())

    def build(
        self,
        ctx: NodeContext,
        feeds: Feeds,
        standard: Standard,
        canvas: Canvas | None,
        *,
        picture: Image,
        threads: tuple[int, int],
        opaque: bool,
        execution: Execution,
    ) -> Pass:
        """`picture` and `threads` are the node's, which a pass with a canvas does not use."""
        module, target = self.module, canvas.image if canvas else picture
        images = {variable.name for variable in module.globals if variable.type == "image2D"}
        read = {name: feeds.get(wiring, as_image=name in images) for name, wiring in self.wiring.items()}
        sampling = {name: Sampling(how.channel.filter, how.channel.wrap) for name, how in self.wiring.items()}
        head = [standard.declare(module, self._channel_images(feeds))]
        runner: Runner
        if self.is_compute:
            if execution == "fragment":
                raise ctx.error("this is a compute shader, and cannot run as a fragment shader", "execution")
            head.insert(0, glsl("legacy.glsl"))
            written, threads = (self.target, target) if self.target else None, target.size if canvas else threads
            runner = ComputePass(ctx, module, head, self._first, read, written, threads, sampling, opaque)
        else:
            if self._entry == "main":
                supply_coordinates(module)
                head.append(Code(OUTPUT))
                call = f"cf_main(); cf_colour = {capture_output(module)};"
            else:
                call = f"{self._entry}(cf_colour, cf_at);"
            tail = self._first + call
            runner = compile_pixels(
                ctx, module, head, tail, read, target, opaque=opaque, sampling=sampling, execution=execution
            )
        clocks = standard.clocks(module)
        return Pass(ctx.own(runner), list(read.values()), clocks, canvas)

    def _channel_images(self, feeds: Feeds) -> dict[int, Image]:
        if "iChannelResolution" not in self.module.names:
            return {}
        numbered = {channel_number(name): wiring for name, wiring in self._channels.items() if wiring.source != "none"}
        return {number: feeds.get(wiring).image for number, wiring in numbered.items() if number is not None}


def _no_entry(module: Module, where: Location | None) -> ShaderError:
    module.suspect_syntax()
    for name, kind in (("mainSound", "sound"), ("mainCubemap", "cubemap"), ("mainVR", "VR")):
        if module.defines(name):
            return module.token_of(name).error(f"{refusal(kind)}, and this has only `{name}`")
    fix = "Write `void mainImage(out vec4 colour, vec2 position)`, or a fragment or compute shader's `void main()`."
    if module.defines("transition"):
        fix = "It looks like a gl-transitions file: use `type: transition`."
    return ShaderError("the shader has neither `mainImage` nor `main`", where=where, fix=fix)

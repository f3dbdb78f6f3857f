"""`Tab`: one pass of a `shader` node, in whichever of its three forms the code has."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from crossframe import Image, Location, NodeContext, ShaderError
from crossframe.gl import Code, Execution, Sampling

from .._warnings import warn
from ._channels import CUBE, ChannelParams, Wiring, channel_inputs, channel_number, declared_type
from ._compute import ComputePass, find_target
from ._export import refusal
from ._feeds import Canvas, Feed, Runner, glsl
from ._fragment import OUTPUT, capture_output, supply_coordinates
from ._glsl.alpha import leaves_alpha_unset
from ._glsl.module import Module
from ._glsl.preprocessor import Preprocessor
from ._glsl.webgl import adapt
from ._passes import Pass, compile_pixels, take_samplers
from ._sources import Feeds
from ._standard import Size, Standard

_HOST = {"GL_ES": 1, "GL_FRAGMENT_PRECISION_HIGH": 1, "__VERSION__": 300, "HW_PERFORMANCE": 1}
_AROUND_A_MACRO = {
    "mainImage": "void cf_entry(out vec4 cf_out, vec2 cf_in) { mainImage(cf_out, cf_in); }",
    "mainCubemap": "void cf_entry(out vec4 cf_out, vec2 cf_in, vec3 cf_from, vec3 cf_to) "
    "{ mainCubemap(cf_out, cf_in, cf_from, cf_to); }",
}
_GLSLVIEWER_BUFFER = re.compile(r"u_(buffer|doubleBuffer)(\d+)")


class Tab:
    """Make it and `connect` it while planning, then `build` it once."""

    def __init__(self, ctx: NodeContext, name: str, pieces: Sequence[tuple[Code, Path]], *, gives_arrays: bool) -> None:
        """`pieces` are the common code, if any, and the pass's own, each with the folder of its includes."""
        source = Preprocessor(ctx, _HOST)
        for code, folder in pieces:
            source.add(code, folder)
        module = Module(source)
        if re.match(r"\s*/\*\s*\{\s*\"", code.text) and module.defines("main"):
            raise ShaderError("this looks like an ISF file", where=code.origin, fix="Use `type: isf`.")
        self._entry = "mainCubemap" if name == CUBE else "main" if module.defines("main") else "mainImage"
        if not module.defines(self._entry):
            if self._entry not in source.macros:
                raise _no_entry(module, self._entry, code.origin)
            source.add(Code(_AROUND_A_MACRO[self._entry]), folder)
            module, self._entry = Module(source), "cf_entry"
        self.module = module
        self.is_compute = self._entry == "main" and "local_size_x" in module.names
        self._first = adapt(module, self._entry)
        self._is_cube = name == CUBE
        self.reached = module.reached_from(self._entry)
        self.keeps_pixels = name != "Image" and self._entry != "main" and "discard" in self.reached
        """As on Shadertoy, a buffer keeps the pixels that it discards."""
        self.declared = take_samplers(module, "samplerCube", "sampler3D", *["image2D"] * self.is_compute)
        """The samplers and images that the code declares as its inputs, with their types."""
        self.target = find_target(module, optional=gives_arrays) if self.is_compute else None
        """The image that a compute shader writes."""
        if self.target:
            del self.declared[self.target]
        others = {variable.name for variable in module.globals}.union(*(block.names for block in module.blocks))
        channels = sorted(name for name in module.names - others if channel_number(name) is not None)
        self.samplers = [*self.declared, *channels]

    def connect(self, wired: Mapping[str, Wiring]) -> None:
        self.wiring: dict[str, Wiring] = {}
        self._channels = wired
        for name in self.samplers:
            if name not in wired and name in self.reached:
                cause = f"the shader reads '{name}', and nothing feeds it"
                raise self.module.token_of(name).error(cause, _how_to_feed(name))
            black = Wiring("none", ChannelParams(), declared_type(self.declared.get(name, "")))
            self.wiring[name] = wired.get(name, black)

    def warn_of_order(self, ctx: NodeContext) -> None:
        """Inputs go to samplers in declared order, where glslViewer and glslCanvas go by the samplers' names."""
        for place, name in enumerate(self.declared):
            wiring = self.wiring[name]
            if name in self.reached and wiring.key == ("inputs",) and name not in ctx.input_names:
                if _GLSLVIEWER_BUFFER.fullmatch(name):
                    warn(ctx.error(f"'{name}' reads input {place}, and not a buffer", fix=_how_to_feed(name)))
                elif (match := re.fullmatch(r"u_tex(\d)", name)) and place != int(match[1]) < len(channel_inputs(ctx)):
                    cause = f"'{name}' reads input {place}, since samplers take the inputs in declared order"
                    warn(ctx.error(cause, fix=f"Give the inputs by name, as in `inputs: {{{name}: ...}}`."))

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
        black_gaps: bool,
        execution: Execution,
    ) -> Pass:
        """`picture` and `threads` are the node's, which a pass with a canvas does not use.

        With `black_gaps`, the pixels that a compute shader does not write are opaque too.
        """
        module, target = self.module, canvas.image if canvas else picture
        images = {variable.name for variable in module.globals if variable.type == "image2D"}
        read = {name: feeds.get(wiring, as_image=name in images) for name, wiring in self.wiring.items()}
        sampling = {name: wiring.sampling for name, wiring in self.wiring.items()}
        declarations, clocks = standard.supply(module, target.size, self._sizes(feeds, read))
        head = [declarations]
        runner: Runner
        if self.is_compute:
            if execution == "fragment":
                raise ctx.error("this is a compute shader, and cannot run as a fragment shader", "execution")
            head.insert(0, glsl("legacy.glsl"))
            written, threads = (self.target, target) if self.target else None, target.size if canvas else threads
            blank = (0, 0, 0, int(opaque and black_gaps))
            runner = ComputePass(ctx, module, head, self._first, read, written, threads, sampling, opaque, blank)
        else:
            if self._entry == "main":
                supply_coordinates(module)
                head.append(Code(OUTPUT))
                call = f"cf_main(); cf_colour = {capture_output(module)};"
            elif self._is_cube:
                head += [Code("#define CF_CUBE"), glsl("cube.glsl")]
                call = f"{self._entry}(cf_colour, cf_at, vec3(0.0), cf_direction(cf_at));"
            else:
                call = f"{self._entry}(cf_colour, cf_at);"
            if canvas and self.keeps_pixels:
                read["cf_before"], sampling["cf_before"] = canvas, Sampling("nearest")
                head.append(glsl("before.glsl"))
                call += "if (cf_dropped) { cf_dropped = false; cf_colour = cf_kept(cf_at); }"
            tail = self._first + call
            runner = compile_pixels(
                ctx, module, head, tail, read, target, opaque=opaque, sampling=sampling, execution=execution
            )
        return Pass(ctx.own(runner), list(read.values()), clocks, canvas)

    def is_transparent(self) -> bool:
        """Whether the code plainly writes a colour and no alpha."""
        return not self.is_compute and leaves_alpha_unset(self.module, self._entry)

    def _sizes(self, feeds: Feeds, read: Mapping[str, Feed]) -> dict[str, Size]:
        """The size of what each sampler reads. `iChannelResolution` also has channels that are never sampled."""
        sized = dict(read)
        if "iChannelResolution" in self.module.names:
            numbered = (name for name in self._channels.keys() - read.keys() if channel_number(name) is not None)
            sized |= {name: feeds.get(self._channels[name]) for name in numbered}
        fed = {name for name, wiring in self._channels.items() if wiring.source != "none"}
        return {name: (*feed.image.size, feed.depth) for name, feed in sized.items() if name in fed}


def _how_to_feed(name: str) -> str:
    if match := _GLSLVIEWER_BUFFER.fullmatch(name):
        macro = f"{'BUFFER' if match[1] == 'buffer' else 'DOUBLE_BUFFER'}_{match[2]}"
        return (
            f"For this buffer of glslViewer's, add a pass under `buffers` whose code is `#define {macro}` and an "
            f"`#include` of the shader, and give each pass `channels: {{{name}: A}}`."
        )
    return f"Add an input for it, or say what it reads, as in `channels: {{{name}: none}}` for black."


def _no_entry(module: Module, entry: str, where: Location | None) -> ShaderError:
    module.suspect_syntax()
    if entry == "mainCubemap":
        fix = "Write `void mainCubemap(out vec4 colour, vec2 position, vec3 origin, vec3 direction)`."
        return ShaderError(f"{CUBE} has no `mainCubemap`", where=where, fix=fix)
    if module.defines("mainCubemap"):
        fix = f"Give it as `buffers: {{{CUBE}: cube.glsl}}`, and the Image tab as `file`, with `channels: [{CUBE}]`."
        return module.token_of("mainCubemap").error(f"this has only `mainCubemap`, so it is a {CUBE} tab", fix)
    for name, kind in (("mainSound", "sound"), ("mainVR", "VR")):
        if module.defines(name):
            return module.token_of(name).error(f"{refusal(kind)}, and this has only `{name}`")
    fix = "Write `void mainImage(out vec4 colour, vec2 position)`, or a fragment or compute shader's `void main()`."
    if module.defines("transition"):
        fix = "It looks like a gl-transitions file: use `type: transition`."
    return ShaderError("the shader has neither `mainImage` nor `main`", where=where, fix=fix)

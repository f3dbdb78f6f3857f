"""`isf`."""

from __future__ import annotations

import os
from contextlib import closing
from typing import TYPE_CHECKING, Any

from crossframe import FORMATS, Image, InputFile, Location, NodeContext, PipelineError, SoundType, suggest

from .._values import has_alpha
from .._warnings import warn
from ._clocks import FIRST_DATE, Date, date_at, since_previous
from ._cubes import Folded, read_cube
from ._feeds import Canvas, Feed, Input, Still, copy_pass, read_still, straight
from ._glsl.alpha import leaves_alpha_unset
from ._glsl.names import safe_name
from ._glsl.preprocessor import read_code
from ._isf.header import Step, read_header
from ._isf.sizes import MAX_SIDE, evaluate_side
from ._isf.stages import Stages
from ._passes import Clock, Pass, PassesNode, PassesParams, match_inputs, rgba_like
from ._sound import SoundFeed
from ._uniforms import Uniforms

if TYPE_CHECKING:
    from crossframe.media import Sound


class IsfParams(PassesParams):
    file: InputFile
    """The `.fs` file. A `.vs` of the same name beside it is its vertex shader."""
    audio: InputFile | None = None
    """A file whose sound feeds the shader's audio inputs. By default they take the sound of one of the node's
    inputs."""
    date: Date = FIRST_DATE
    """`DATE` at time 0."""


class Isf(PassesNode[IsfParams], type="isf"):
    """Run a shader in the Interactive Shader Format (ISF).

    The node's inputs feed the shader's images, in order or by name, and `params` sets the shader's other inputs.

    Example:
        nodes:
          sky:    {type: gradient, shape: radial, colors: ["#ffb347", "#c9477b", "#14213d"]}
          poster: {type: isf, file: posterise.fs, input: sky, params: {levels: 5}}

    With posterise.fs:
        /*{"INPUTS": [{"NAME": "inputImage", "TYPE": "image"}, {"NAME": "levels", "TYPE": "float", "DEFAULT": 8}]}*/
        void main() {
            gl_FragColor = floor(IMG_THIS_PIXEL(inputImage) * levels + 0.5) / levels;
        }
    """

    inputs = (0, 16)
    fixed = ("date",)
    takes_sound = True

    def describe(self, ctx: NodeContext) -> Image:
        path = self.params.file
        self._ctx, self._code = ctx, read_code(path)
        self._header = header = read_header(self._code)
        self._targets = header.targets()
        self._declared = {item.name: item for item in header.inputs}
        self._starts = {item.name: item.start() for item in header.inputs if item.glsl_type}
        self._stages = Stages(ctx, path, self._code, header)
        images = [item.name for item in header.inputs if item.type in ("image", "cube")]
        sounds = [item.name for item in header.inputs if item.type in ("audio", "audioFFT")]
        self._inputs = match_inputs(ctx, images + sounds, _labels(ctx, sounds))
        for name in (name for name in images if name in self._inputs):
            ctx.require_picture(self._inputs[name])
        if missing := [name for name in images if name in self._stages.used and name not in self._inputs]:
            raise ctx.error(
                f"the shader has no input for its image '{missing[0]}'",
                fix=f"It takes, in order: {', '.join(images)}. A transparent `solid` node stands in for one.",
            )
        self._imported = {name: [path.parent / file for file in item.paths] for name, item in header.imported.items()}
        for name, files in self._imported.items():
            ctx.reads(files)
            if absent := [file for file in files if not os.path.isfile(file)]:
                raise PipelineError(f"there is no file {absent[0]} to import as '{name}'", where=self._locate(name))
        self.history = None if any(target.persistent for target in self._targets.values()) else 0
        self.uniforms = Uniforms(ctx, self._stages.modules)
        given = [ctx.inputs[self._inputs[name]] for name in images if name in self._inputs.keys() - header.cubes()]
        output = rgba_like(ctx, given[0] if given else ctx.default if header.cubes() else None, premultiplied=False)
        self._images(output, self._values())
        return output

    def params_schema(self) -> dict[str, dict[str, Any]]:
        return {item.name: item.control() for item in self._header.inputs if item.glsl_type}

    def _locate(self, text: str) -> Location:
        """The line of the header that holds this string."""
        before, found, _ = self._code.text.partition(f'"{text}"')
        return Location(str(self.params.file), before.count("\n") + 1 if found else None)

    def _values(self) -> dict[str, Any]:
        values = dict(self._starts)
        for name, value in self.params.params.items():
            item = self._declared.get(name)
            if item and item.labels and item.type == "long" and isinstance(value, str):
                choices = dict(zip(item.labels, item.values or range(len(item.labels)), strict=False))
                if value not in choices:
                    fix = suggest(value, choices, "labels")
                    raise self._ctx.error(f"'{name}' has no label '{value}'", "params", name, fix=fix)
                value = choices[value]
            elif item and item.type == "color" and isinstance(value, list | tuple) and len(value) == 3:
                value = [*value, 1.0]
            values[name] = value
        return self.uniforms.check(values)

    def _images(self, output: Image, values: dict[str, Any]) -> dict[str, Image]:
        """Each buffer, at the size that these values give it."""
        names = {name: values[safe_name(name)] for name in self._starts}
        names.update(WIDTH=output.width, HEIGHT=output.height)
        images = {}
        for name, target in self._targets.items():
            width, height = (
                evaluate_side(text, names, self._locate(text)) if text else side
                for text, side in zip((target.width, target.height), output.size, strict=True)
            )
            images[name] = Image(width, height, FORMATS["rgba32f"] if target.float else output.format.with_channels(4))
        return images

    def setup(self, ctx: NodeContext) -> None:
        self._canvases: dict[str, Canvas] = {}
        self._blank = Still(ctx)
        self._feeds = {name: self._feed(ctx, name) for name in self._stages.used if name not in self._targets}
        self._clocks: dict[str, Clock] = {
            "TIME": lambda frame: frame.seconds,
            "TIMEDELTA": lambda frame: since_previous(ctx, frame) if frame.index else 0.0,
            "FRAMEINDEX": lambda frame: frame.index,
            "DATE": lambda frame: date_at(self.params.date, frame, january=1),
        }
        sizes = " ".join(f"{target.width} {target.height}" for target in self._targets.values())
        self._sizers = [safe_name(name) for name in self._starts if name in sizes]
        self._sizing: list[Any] | None = None
        self.apply()
        self.warn_of_unset(*self._starts)
        if leaves_alpha_unset(self._stages.modules[0], "main") and has_alpha(ctx.outputs[0]):
            cause = "the shader writes colour and leaves alpha at 0, so its picture is transparent"
            warn(ctx.error(cause, "file", fix="Add `gl_FragColor.a = 1.0;` to it."))

    def _feed(self, ctx: NodeContext, name: str) -> Feed:
        if files := self._imported.get(name):
            return read_cube(ctx, files) if len(files) == 6 else straight(ctx, read_still(ctx, files[0]))
        item = self._declared[name]
        if item.type in ("image", "cube"):
            feed = straight(ctx, Input(ctx, self._inputs[name]))
            return Folded(ctx, feed) if item.type == "cube" else feed
        width = min(int(item.max), MAX_SIDE) if isinstance(item.max, float) and item.max >= 1 else 512
        return SoundFeed(ctx, self._sound(ctx, name), "wave" if item.type == "audio" else "spectrum", width)

    def _sound(self, ctx: NodeContext, name: str) -> Sound | None:
        """For an audio input that has no link of its own, a sound comes before a picture's sound."""
        from crossframe.media import AudioTrack

        if self.params.audio:
            return AudioTrack(self.params.audio)
        sounds_first = sorted(ctx.inputs, key=lambda kind: not isinstance(kind, SoundType))
        kinds = [ctx.inputs[self._inputs[name]]] if name in self._inputs else sounds_first
        return next((kind.tags["audio"] for kind in kinds if kind.tags.get("audio")), None)

    def apply(self) -> None:
        values = self._values()
        sizing = [values[name] for name in self._sizers]
        if sizing != self._sizing:
            self._sizing, images = sizing, self._images(self._ctx.outputs[0], values)
            if not self.passes or any(self._canvases[name].image != image for name, image in images.items()):
                self._resize(images)
                self._compile()
        self.set_all(values)

    def _resize(self, images: dict[str, Image]) -> None:
        """A buffer whose size follows an animated parameter keeps its picture, stretched."""
        for name, image in images.items():
            old = self._canvases.get(name)
            if old is None or old.image != image:
                self._canvases[name] = new = Canvas(self._ctx, image)
                if old:
                    with closing(old), closing(copy_pass(self._ctx, old.image, image)) as stretch:
                        stretch.run([old.front], new.front)

    def _compile(self) -> None:
        self._close_passes()
        self.passes = passes = []
        output, steps = self._ctx.outputs[0], self._header.passes or [Step()]
        # Until a pass has drawn it in this frame, only a persistent buffer holds anything.
        drawn = {name for name, target in self._targets.items() if target.persistent}
        for index, step in enumerate(steps):
            canvas = self._canvases.get(step.target)
            if canvas or step is steps[-1]:
                feeds = {
                    name: self._feeds.get(name) or (self._canvases[name] if name in drawn else self._blank)
                    for name in self._stages.used
                }
                runner = self._stages.compile(index, feeds, canvas.image if canvas else output, self.params.execution)
                passes.append(Pass(runner, list(feeds.values()), self._clocks, canvas))
                drawn.add(step.target)
        if canvas:
            passes.append(Pass(copy_pass(self._ctx, canvas.image, output), [canvas], {}))

    def _close_passes(self) -> None:
        for step in self.passes:
            step.runner.close()

    def close(self) -> None:
        self._close_passes()
        for canvas in self._canvases.values():
            canvas.close()


def _labels(ctx: NodeContext, audio_inputs: list[str]) -> list[str]:
    """The inputs' labels, once each sound in a list has the name of an audio input and has given up its number."""
    free, labels, named = [name for name in audio_inputs if name not in ctx.input_names], [], 0
    for index, (label, kind) in enumerate(zip(ctx.input_names, ctx.inputs, strict=True)):
        if label.isdecimal() and isinstance(kind, SoundType):
            if named == len(free):
                cause = f"is a sound, but the shader has no {'further ' * bool(audio_inputs)}audio input"
                raise ctx.link_error(index, cause, fix="To hear it, name it in a `write` node's `audio_from`.")
            label, named = free[named], named + 1
        labels.append(str(max(int(label) - named, 0)) if label.isdecimal() else label)
    return labels

"""`sequence`."""

from __future__ import annotations

import math
from collections.abc import Sequence as Items
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Discriminator, Field, Tag

from crossframe import Frame, Image, MappedInputs, NodeContext, Params, PixelEffect, SoundType, Source, TimeMap
from crossframe.gl import Code, PixelPass, Texture

from .._effect import define
from .._light import light_code, matching, paint_code
from .._placing import is_stream, own_rate, placed, seconds, sound_details, sound_of
from .._values import Colour, tagged
from ..compose._inputs import common_format
from ..geometry._scaling import SCALING, Filter, bars, between, rectangles
from ..shaders._transition import FileTransition
from ._joins import Edit, Join, OneJoin

_HERE = Path(__file__).parent
_WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_TRIM = "{type: retime, input: %s, duration: 2}"
_CUT = Join(name="cut")


def _one_or_many(value: Any) -> str:
    return "list" if isinstance(value, list | tuple) else "one"


class SequenceParams(Params):
    transition: Annotated[
        Annotated[OneJoin, Tag("one")] | Annotated[list[OneJoin], Tag("list")], Discriminator(_one_or_many)
    ] = Field("cut", validate_default=True)  # type: ignore[assignment]
    """How the parts are joined: cut, fade, fade-through-black, wipe, slide or a gl-transitions file. It may also be a
    mapping with `name` or `file`, `duration` (0.5), `direction`, `params` and `images`. A list gives a transition for
    each join."""
    fit: Literal["contain", "cover", "stretch"] = "contain"
    """How a part of another shape is brought to the sequence's size."""
    filter: Filter = "lanczos"
    """The filter that scales a part of another size, as in `resize`."""
    color: Colour | None = None
    """The colour of the bars. By default black if the part's file has no alpha, and otherwise transparent."""


class _Conforming(NamedTuple):
    """The passes that bring one kind of part to the sequence's size, format and colours."""

    passes: list[PixelPass]
    between: Image | None
    is_copy: bool = False


class Sequence(PixelEffect[SequenceParams], type="sequence"):
    """Play clips one after another, with cuts or transitions.

    Each part keeps its sound, and the result has the first part's size and frame rate. The parts are pictures that have
    a length, or else they are all sounds. Only the last part may be endless.

    Example:
        nodes:
          card:   {type: test_pattern}
          sky:    {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          first:  {type: retime, input: card, duration: 1}  # gives the picture a length
          second: {type: retime, input: sky, duration: 1}
          reel:   {type: sequence, inputs: [first, second], transition: {name: wipe, duration: 0.75}}
    """

    inputs = (1, None)
    takes_sound = True
    fixed = tuple(SequenceParams.model_fields)

    def describe(self, ctx: NodeContext) -> Any:
        sounds = [at for at, kind in enumerate(ctx.inputs) if isinstance(kind, SoundType)]
        if 0 < len(sounds) < len(ctx.inputs):
            fix = "Lay it under a picture with a `sound` node, or name it in the `write` node's `audio_from`."
            raise ctx.link_error(sounds[0], "is a sound, but other parts are pictures", fix=fix)
        self._joins = self._read_joins(ctx)
        parts = self._place(ctx)
        if sounds:
            self.side = "array"  # type: ignore[assignment]
            return SoundType(_joined_sound(ctx, parts, None))
        self._edit = Edit(parts, [part.start for part in parts])
        self.time_map = TimeMap(parts, self._edit.frames_at)
        rate = next(filter(None, (own_rate(part.timeline) for part in parts)), None)
        details = sound_details(ctx, rate, lambda fps: _joined_sound(ctx, parts, fps))
        self.source = Source(rate, stream=is_stream(parts[-1].timeline), details=details, duration=parts[-1].end)
        self._files = {
            id(join): FileTransition(ctx, join.file, join.params, join.images, self._key(at))
            for at, join in enumerate(self._joins if isinstance(self.params.transition, list) else self._joins[:1])
            if join.file
        }
        return tagged(self._picture(ctx), audio=details.get("audio"))

    def _key(self, join: int) -> tuple[str | int, ...]:
        return ("transition", join) if isinstance(self.params.transition, list) else ("transition",)

    def _read_joins(self, ctx: NodeContext) -> list[Join]:
        given, count = self.params.transition, len(ctx.inputs) - 1
        if isinstance(given, list) and len(given) != count:
            cause = f"there are {len(given)} transitions for {count} join{'s' * (count != 1)}"
            raise ctx.error(cause, "transition", fix="Give one for each join, with `cut` for none, or one for all.")
        return given if isinstance(given, list) else [given] * count

    def _place(self, ctx: NodeContext) -> list[MappedInputs]:
        overlaps = [Fraction(0) if it.name == "cut" else seconds(ctx, it.duration) for it in (_CUT, *self._joins, _CUT)]
        parts, start = [], Fraction(0)
        for at in range(len(ctx.inputs)):
            timeline, is_last = ctx.input_timeline(at), at == len(self._joins)
            length, shared = timeline.duration, overlaps[at] + overlaps[at + 1]
            if not is_last and (length is None or is_stream(timeline)):
                what, fix = "has no end", f"Give it one: {_TRIM % ctx.links[at]}."
                if is_stream(timeline):
                    what, fix = "is a stream, whose end is unknown", "Put it last, or write it to a file first."
                raise ctx.link_error(at, f"{what}, so no part can follow it", fix=fix)
            if length is not None and shared > length:
                many = overlaps[at] and overlaps[at + 1]
                raise ctx.error(
                    f"'{ctx.links[at]}' lasts {float(length):g} s, "
                    f"but its {'two transitions take' if many else 'transition takes'} {float(shared):g} s",
                    *self._key(at if overlaps[at + 1] else at - 1),
                    fix="Shorten the transition's `duration`, or lengthen the part.",
                )
            parts.append(placed([at], timeline, start))
            start += (length or 0) - overlaps[at + 1]
        return parts

    def _picture(self, ctx: NodeContext) -> Image:
        images, first = ctx.inputs, ctx.inputs[0]
        exact = all(image.exact for image in images) and all(join.name == "cut" for join in self._joins)
        alike = {key: first.tags.get(key) for key in ("exif", "field_order", "alpha")}
        alike = {key: tag if all(it.tags.get(key) == tag for it in images) else None for key, tag in alike.items()}
        if any(image.tags.get("alpha") for image in images) or (self.params.color and self.params.color[3] < 1):
            alike["alpha"] = True
        format = common_format(images)
        is_coloured = self.params.color and len(set(self.params.color[:3])) > 1
        return tagged(ctx.output(format=format.with_channels(4) if is_coloured else format, exact=exact), **alike)

    def setup(self, ctx: NodeContext) -> None:
        if ctx.timeline.open_ended and ctx.writing and ctx.frames == range(1) and not ctx.is_part and self._joins:
            fix = f"Give it one, with {_TRIM % ctx.links[-1]}, or set `frames:` at the top of the file."
            raise ctx.link_error(len(self._joins), "has no end, so nothing sets a length", fix=fix)
        super().setup(ctx)

    def build(self, ctx: NodeContext) -> None:
        output, kinds = ctx.outputs[0], {}
        self._conforming: list[_Conforming] = []
        for at, image in enumerate(ctx.inputs):
            steps = matching(ctx, at)
            if (kind := (image, image.tags.get("pixel_aspect"), bars(image, self.params.color))) not in kinds:
                kinds[kind] = self._conform(ctx, image, steps)
            self._conforming.append(kinds[kind])
        self._between: dict[Image, Texture] = {}
        blends = {id(join): join for join in self._joins if join.name != "cut"}
        self._pair = [ctx.own(Texture(ctx.gl, output)) for _ in range(2 * bool(blends))]
        self._built_in: dict[str, PixelPass] = {}
        for name in {join.name for join in blends.values() if not join.file}:
            code = [define(**{name.upper().replace("-", "_"): 1}), Code.read(_HERE / "transitions.glsl")]
            self.add_pass(code, {"before": output, "after": output}, output)
            self._built_in[name] = self.passes[-1]
        for transition in self._files.values():
            transition.compile(output)

    def _conform(self, ctx: NodeContext, image: Image, steps: list[str]) -> _Conforming:
        from crossframe.media import Fit

        output, count = ctx.outputs[0], len(self.passes)
        shape = Fraction(image.tags.get("pixel_aspect", 1)) / Fraction(output.tags.get("pixel_aspect", 1))
        fit = Fit.of(tagged(image, pixel_aspect=shape), output.size, self.params.fit)
        scales = not image.size == fit.crop == fit.scaled == output.size
        facts = define(SCALES=int(scales), CONVERTS=bool(steps), SAME_ALPHA=image.premultiplied == output.premultiplied)
        last = [facts, *light_code({"matched": steps}), Code.read(_HERE / "conform.glsl")]
        if not scales:
            self.add_pass(last, {"source": image}, output)
            is_copy = not steps and (image.format, image.premultiplied) == (output.format, output.premultiplied)
            return _Conforming(self.passes[count:], None, is_copy)
        half = between(image, output)
        choices = {
            "NEAREST": int(image.exact or self.params.filter == "nearest"),
            f"FILTER_{self.params.filter.upper()}": 1,
        }
        scaling = [define(**choices), *paint_code(ctx), Code.read(SCALING)]
        self.add_pass([define(AXIS=0), *scaling], {"source": image}, half)
        self.add_pass(
            [define(AXIS=1, effect="scaled"), *scaling, Code("#undef effect"), *last], {"source": half}, output
        )
        for name, value in {"color": bars(image, self.params.color), **rectangles(fit, image, output)}.items():
            for each in self.passes[count:]:
                each.set(name, value)
        return _Conforming(self.passes[count:], half)

    def takes_slot(self, index: int) -> bool:
        return self._conforming[index].passes[0].takes_slot(0)

    def gives_slot(self, index: int) -> bool:
        last: list[Any] = [*(each.passes[-1] for each in self._conforming), *self._built_in.values()]
        return all(each.gives_slot() for each in (*last, *self._files.values()))

    def process(self, frame: Frame, inputs: Items[Any], outputs: Items[Any]) -> None:
        number, progress = self._edit.at(frame.time)
        if progress is None:
            self._show(number, inputs[number][0], outputs[0])
            return
        join, pair = self._joins[number - 1], []
        for part, target in zip((number - 1, number), self._pair, strict=True):
            if self._conforming[part].is_copy and not join.file:
                pair.append(inputs[part][0])
            else:
                self._show(part, inputs[part][0], target)
                pair.append(target)
        if join.file:
            self._files[id(join)].run(frame, progress, pair, outputs[0])
        else:
            self._built_in[join.name].set("progress", progress)
            self._built_in[join.name].set("way", _WAYS[join.direction])
            self._built_in[join.name].run(pair, outputs[0])

    def _show(self, part: int, source: Any, target: Any) -> None:
        passes, half, is_copy = self._conforming[part]
        if is_copy and type(source) is type(target) and not self.ctx.gl.prefers_compute:
            target.copy_from(source)  # in software this is ten times as fast as a pass
            return
        if half:
            self._between[half] = texture = self._between.pop(half, None) or Texture(self.ctx.gl, half)
            if len(self._between) > 2:  # no more parts than these are ever on screen
                self._between.pop(next(iter(self._between))).close()
            passes[0].run([source], texture)
            source = texture
        passes[-1].run([source], target)

    def close(self) -> None:
        for texture in getattr(self, "_between", {}).values():
            texture.close()


def _joined_sound(ctx: NodeContext, parts: Items[MappedInputs], fps: Fraction | None) -> Any:
    """A part whose frames keep in step with this rate begins with the next whole frame, and so does its sound."""
    from crossframe.media import Sound

    sounds = [sound_of(kind, part.timeline) for kind, part in zip(ctx.inputs, parts, strict=True)]
    if not any(sounds):
        return None

    def heard(time: Fraction, part: MappedInputs) -> Fraction:
        return math.ceil(time * fps) / fps if fps and fps % part.timeline.fps == 0 else time

    pieces = []
    for at, part in enumerate(parts):
        start, after = heard(part.start, part), parts[min(at + 1, len(parts) - 1)]
        pieces.append((sounds[at], start, part.end and heard(part.end, after) - start))
    return Sound.joined(pieces, parts[-1].end and heard(parts[-1].end, parts[-1]))

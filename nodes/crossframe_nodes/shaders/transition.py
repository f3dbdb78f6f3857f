"""`transition`."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import model_validator

from crossframe import Frame, Image, InputFile, NodeContext

from .._light import warn_of_mixed_colour
from .._position import IN_SECONDS
from .._values import Number, Positive
from ._feeds import Feed, Input
from ._passes import PassesNode, PassesParams, match_inputs, rgba_like
from ._transition import TransitionCode
from ._uniforms import Uniforms


class TransitionParams(PassesParams):
    file: InputFile
    """A gl-transitions file, which defines `vec4 transition(vec2 uv)`."""
    progress: Number | None = None
    """How far the transition has gone, from 0 (the first input) to 1 (the second). By default it follows `start` and
    `duration`."""
    start: Annotated[Number, IN_SECONDS] | None = None
    """When the transition begins, in seconds. By default 0."""
    duration: Annotated[Positive, IN_SECONDS] | None = None
    """How long the transition lasts, in seconds. By default it ends on the last frame, or after one second if the
    pipeline has no length."""

    @model_validator(mode="after")
    def _one_timing(self) -> Self:
        if self.progress is not None and (self.start, self.duration) != (None, None):
            raise ValueError("give either `progress`, or `start` and `duration`")
        return self


class Transition(PassesNode[TransitionParams], type="transition"):
    """Go from one picture to another with a gl-transitions shader.

    Any inputs after the first two feed the samplers that the shader declares. To join clips end to end, use `sequence`.

    Example:
        frames: 1s
        nodes:
          card: {type: test_pattern}
          sky:  {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          open: {type: transition, file: iris.glsl, inputs: [card, sky]}

    With iris.glsl:
        vec4 transition(vec2 uv) {
            return distance(uv, vec2(0.5)) < 0.71 * progress ? getToColor(uv) : getFromColor(uv);
        }
    """

    inputs = (2, 16)
    fixed = ("start", "duration")

    def describe(self, ctx: NodeContext) -> Image:
        self._code = TransitionCode(ctx, self.params.file)
        names = self._code.samplers
        self._inputs = match_inputs(ctx, names)
        if missing := [name for name in names if name not in self._inputs]:
            raise ctx.error(
                f"the transition has no input for '{missing[0]}'",
                "inputs",
                fix=f"It takes, in order: {', '.join(names)}.",
            )
        self.uniforms = Uniforms(ctx, [self._code.module])
        self.uniforms.check(self.params.params)
        first, second = (ctx.inputs[self._inputs[name]] for name in ("from", "to"))
        warn_of_mixed_colour(ctx, [first, second])
        return rgba_like(ctx, first, premultiplied=first.premultiplied and second.premultiplied)

    def setup(self, ctx: NodeContext) -> None:
        feeds: dict[str, Feed] = {name: Input(ctx, index) for name, index in self._inputs.items()}
        self._start = self.params.start or 0.0
        self._duration = self.params.duration or _time_left(ctx, self._start)
        self.passes = [self._code.as_pass(feeds, ctx.outputs[0], self._progress, self.params.execution)]
        self.warn_of_unset("ratio")

    def _progress(self, frame: Frame) -> float:
        given = self.params.progress
        return min(max((frame.seconds - self._start) / self._duration if given is None else given, 0.0), 1.0)


def _time_left(ctx: NodeContext, start: float) -> float:
    frames = ctx.timeline.frames
    left = float(ctx.timeline.time(frames - 1)) - start if frames else 0.0
    return left if left > 0 else 1.0

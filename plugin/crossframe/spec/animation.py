"""Parameters that change: `{expr: ...}`, `{keyframes: ...}`, `{link: ...}` or `{template: ...}` in place of a value."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Protocol, Self

import numpy as np
from pydantic import BeforeValidator, FiniteFloat, model_validator

from ..errors import PipelineError
from ..node.params import Animated, Params
from .arithmetic import smooth
from .expression import Expression, Template, Values, as_parameter

Easing = Literal["linear", "step", "ease-in", "ease-out", "ease-in-out"]
_EASINGS: dict[str, Callable[[float], float]] = {
    "linear": lambda x: x,
    "step": lambda x: 0.0,
    "ease-in": lambda x: x * x,
    "ease-out": lambda x: x * (2 - x),
    "ease-in-out": smooth,
}


def _from_decibels(value: Any) -> Any:
    match = re.fullmatch(r"\s*([-+]?\d{1,3}(\.\d*)?)\s*db\s*", value, re.IGNORECASE) if type(value) is str else None
    return 10 ** (float(match[1]) / 20) if match else value


_Value = Annotated[FiniteFloat, BeforeValidator(_from_decibels)]
"""`-6dB` is the factor that it stands for."""


class Keyframe(Params):
    value: _Value | list[FiniteFloat]
    time: FiniteFloat | None = None
    frame: int | None = None
    easing: Easing | None = None
    """From this keyframe to the next."""


class Animation(Params):
    expr: str | None = None
    keyframes: dict[FiniteFloat, _Value | list[FiniteFloat]] | list[Keyframe] | None = None
    easing: Easing = "linear"
    link: str | None = None
    """An array output of another node, as in `find.gain`."""
    template: str | None = None
    """Text with values in braces, as in `{find.name}: {find.gain:.2f}`."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.expr, self.keyframes or None, self.link, self.template].count(None) != 3:
            raise ValueError("give either `expr` or at least one of `keyframes`, or else `link` or `template`")
        return self

    def curve(self, nodes: Collection[str]) -> Curve:
        """`nodes` are the names in the file."""
        if self.link is not None:
            return _Link(self.link)
        if self.template is not None:
            return Template(self.template, nodes)
        return _Keyframes(self) if self.expr is None else Expression(self.expr, nodes)


class Curve(Protocol):
    @property
    def links(self) -> tuple[str, ...]:
        """The outputs that it reads."""

    def __call__(self, seconds: float, index: int, values: Values) -> Any: ...


def find_animations(values: Any, key: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if key and isinstance(values, Mapping) and ("expr" in values or "keyframes" in values or may_be_data(values)):
        yield key, values
    elif isinstance(values, Mapping | list):
        for part, value in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from find_animations(value, (*key, part))


def may_be_data(values: Mapping[str, Any]) -> bool:
    """A `link` or a `template` alone. Where a node takes any mapping, this may be the user's own."""
    return len(values) == 1 and isinstance(values.get("link", values.get("template")), str)


class _Link:
    def __init__(self, link: str) -> None:
        self.links = (link,)

    def __call__(self, seconds: float, index: int, values: Values) -> Any:
        try:
            return as_parameter(values[self.links[0]])
        except ValueError as error:
            raise PipelineError(f"at frame {index}, '{self.links[0]}' is of no use: {error}") from None


class _Keyframes:
    links = ()

    def __init__(self, animation: Animation) -> None:
        given = animation.keyframes or []
        keys = [Keyframe(time=time, value=value) for time, value in given.items()] if isinstance(given, dict) else given
        self._by_frame = keys[0].time is None
        if any((key.time is None, key.frame is None) != (self._by_frame, not self._by_frame) for key in keys):
            raise PipelineError("every keyframe needs a `time`, or else every one a `frame`")
        if len({np.shape(key.value) for key in keys}) > 1:
            raise PipelineError("all keyframes must have the same number of values")
        keys = sorted(keys, key=lambda key: key.time or key.frame or 0)
        self._at = [key.time or key.frame or 0 for key in keys]
        self._values = [np.array(key.value) for key in keys]
        self._easings = [_EASINGS[key.easing or animation.easing] for key in keys]

    def end(self, rate: float) -> float:
        """The last keyframe's time."""
        return self._at[-1] / rate if self._by_frame else self._at[-1]

    def __call__(self, seconds: float, index: int, values: Values) -> Any:
        now = index if self._by_frame else seconds
        after = bisect.bisect_right(self._at, now)
        value = self._values[max(after - 1, 0)]
        if 0 < after < len(self._at):
            start, end = self._at[after - 1 : after + 1]
            value = value + (self._values[after] - value) * self._easings[after - 1]((now - start) / (end - start))
        return [Animated(number) for number in value] if value.ndim else Animated(value)

"""Animated parameters: `{expr: ...}` or `{keyframes: ...}` in place of any number."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from ..errors import PipelineError, suggest
from ..node.params import Animated, Params

Easing = Literal["linear", "step", "ease-in", "ease-out", "ease-in-out"]
_EASINGS: dict[str, Callable[[float], float]] = {
    "linear": lambda x: x,
    "step": lambda x: 0.0,
    "ease-in": lambda x: x * x,
    "ease-out": lambda x: x * (2 - x),
    "ease-in-out": lambda x: x * x * (3 - 2 * x),
}


def _clamp(x: float, low: float = 0, high: float = 1) -> float:
    return min(max(x, low), high)


_FROM_MATH = "sin cos tan asin acos atan atan2 sqrt exp log pow floor ceil radians"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: function for name, function in vars(math).items() if name in _FROM_MATH.split()},
    **{function.__name__: function for function in (abs, min, max, round)},
    "clamp": _clamp,
    "fract": lambda x: x % 1,
    "mix": lambda a, b, x: a + (b - a) * x,
    "smoothstep": lambda low, high, x: _EASINGS["ease-in-out"](_clamp((x - low) / (high - low))),
}


class Keyframe(Params):
    value: FiniteFloat | list[FiniteFloat]
    time: FiniteFloat | None = None
    frame: int | None = None
    easing: Easing | None = None
    """From this keyframe to the next."""


class Animation(Params):
    expr: str | None = None
    keyframes: dict[FiniteFloat, FiniteFloat | list[FiniteFloat]] | list[Keyframe] | None = None
    easing: Easing = "linear"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.expr is None) == (not self.keyframes):
            raise ValueError("give either `expr` or at least one of `keyframes`")
        return self

    def curve(self) -> Curve:
        return _Expression(self.expr) if self.expr is not None else _Keyframes(self)


Curve = Callable[[float, int], Any]
"""From the time in seconds and the frame's index to the value."""


def find_animations(values: Any, key: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if key and isinstance(values, Mapping) and ("expr" in values or "keyframes" in values):
        yield key, values
    elif isinstance(values, Mapping | list):
        for part, value in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from find_animations(value, (*key, part))


class _Expression:
    def __init__(self, text: str) -> None:
        import simpleeval

        self._text = text
        self._names = {"time": 0.0, "frame": 0, "pi": math.pi, "tau": math.tau}
        self._evaluator = simpleeval.SimpleEval(functions=_FUNCTIONS, names=self._names)
        self._tree: Any = None

    def __call__(self, seconds: float, index: int) -> Any:
        import simpleeval

        self._names.update(time=seconds, frame=index)
        try:
            # Python's ^ is an exclusive or, by which frame^2 would be a wrong number and no error.
            self._tree = self._tree or self._evaluator.parse(self._text.replace("^", "**"))
            value = self._evaluator.eval(self._text, self._tree)
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise ValueError(f"it gives {value!r:.40}, which is no number")
        except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined) as error:
            name = getattr(error, "name", None) or error.func_name
            raise PipelineError(
                f"unknown name '{name}' in {self._text!r}", fix=suggest(name, [*self._names, *_FUNCTIONS])
            ) from None
        except (
            simpleeval.InvalidExpression,
            SyntaxError,
            ArithmeticError,
            ValueError,
            TypeError,
            LookupError,
            RecursionError,
        ) as error:
            raise PipelineError(f"the expression {self._text!r} fails at frame {index}: {error}") from None
        return value if isinstance(value, bool) else Animated(value)


class _Keyframes:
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

    def __call__(self, seconds: float, index: int) -> Any:
        now = index if self._by_frame else seconds
        after = bisect.bisect_right(self._at, now)
        value = self._values[max(after - 1, 0)]
        if 0 < after < len(self._at):
            start, end = self._at[after - 1 : after + 1]
            value = value + (self._values[after] - value) * self._easings[after - 1]((now - start) / (end - start))
        return [Animated(number) for number in value] if value.ndim else Animated(value)

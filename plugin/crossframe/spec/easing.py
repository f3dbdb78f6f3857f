"""Easings: how far a value has come, for how much of the time between two keyframes has passed."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from ..errors import suggest
from .arithmetic import smooth

_PULL = 1.70158
"""It makes `back` go 10% too far."""
_DAMPING, _SWING = 6, 4 * math.pi


def _back(x: float) -> float:
    return x * x * ((_PULL + 1) * x - _PULL)


def _spring(x: float) -> float:
    """A damped spring that is let go at rest, and is at rest again after two swings."""
    left = math.exp(-_DAMPING * x) * (math.cos(_SWING * x) + _DAMPING / _SWING * math.sin(_SWING * x))
    return (1 - left) / (1 - math.exp(-_DAMPING))


_NAMED: dict[str, Callable[[float], float]] = {
    "linear": lambda x: x,
    "step": lambda x: 0.0,
    "ease-in": lambda x: x * x,
    "ease-out": lambda x: x * (2 - x),
    "ease-in-out": smooth,
    "back-in": _back,
    "back-out": lambda x: 1 - _back(1 - x),
    "back-in-out": lambda x: _back(2 * x) / 2 if x < 0.5 else 1 - _back(2 - 2 * x) / 2,
    "spring": _spring,
}


def _bezier(x1: float, y1: float, x2: float, y2: float, x: float) -> float:
    def along(first: float, second: float, t: float) -> float:
        return 3 * (1 - t) * t * ((1 - t) * first + t * second) + t**3

    t = 0.0
    for bit in range(1, 41):
        if along(x1, x2, further := t + 0.5**bit) <= x:
            t = further
    return along(y1, y2, t)


def _read(value: Any) -> str | tuple[float, ...]:
    if isinstance(value, str):
        if value in _NAMED:
            return value
        if not (match := re.fullmatch(r"(?:cubic-)?bezier\((.*)\)", value.strip())):
            raise ValueError(f"there is no easing '{value:.80}'. {suggest(value, _NAMED, 'values')}")
        value = match[1].split(",")
    try:
        x1, y1, x2, y2 = points = tuple(map(float, value))
        if min(x1, x2) >= 0 and max(x1, x2) <= 1 and math.isfinite(sum(points)) and max(abs(y1), abs(y2)) <= 100:
            return points
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("expected an easing's name, or a Bézier curve's [x1, y1, x2, y2] with each x from 0 to 1")


Easing = Annotated[str | tuple[float, ...], PlainValidator(_read, Literal[*_NAMED] | list[float] | str)]


def easing(which: Easing) -> Callable[[float], float]:
    return _NAMED[which] if isinstance(which, str) else functools.partial(_bezier, *which)

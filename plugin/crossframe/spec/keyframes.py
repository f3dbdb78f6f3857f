"""Keyframes of numbers, lengths in per cent and colours, and of lists of those."""

from __future__ import annotations

import bisect
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, FiniteFloat, PlainValidator

from ..errors import PipelineError
from ..node.paint import named_colour, read_colour
from ..node.params import Animated, Params
from ..node.units import Length, Measured, per_cent, seconds
from .easing import Easing, easing

_DEEPEST = 3


class Rgba(tuple[float, ...]):
    """A keyframe that was written as a colour, so that what takes three numbers may leave its alpha out."""

    is_colour = True


def _read(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list | tuple | np.ndarray) and depth < _DEEPEST:
        return [_read(item, depth + 1) for item in value]
    if isinstance(value, str):
        if (share := per_cent(value)) is not None:
            return Length(0, float(share))
        if colour := named_colour(value):
            return Rgba(colour)
        if match := re.fullmatch(r"\s*([-+]?\d{1,3}(\.\d*)?)\s*db\s*", value, re.IGNORECASE):
            return 10 ** (float(match[1]) / 20)
    try:
        if math.isfinite(number := float(seconds(value) or value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"expected a finite number, a per cent, a colour or a list of those, not {value!r:.80}")


Value = Annotated[Any, PlainValidator(_read, float | str | list[Any])]
"""`-6dB` is the factor that it stands for."""
Time = Annotated[FiniteFloat, BeforeValidator(lambda value: value if (it := seconds(value)) is None else float(it))]


class Keyframe(Params):
    value: Value
    time: Time | None = None
    frame: Annotated[int, Measured("frames")] | None = None
    easing: Easing | None = None
    """From this keyframe to the next."""


class Keyframes:
    links = ()
    uses = frozenset({"time"})
    variables: Mapping[str, Any] = MappingProxyType({})
    steps = 1

    def __init__(self, given: Mapping[float, Any] | Sequence[Keyframe], usual: Easing) -> None:
        if isinstance(given, Mapping):
            given = [Keyframe.model_construct(time=time, value=value) for time, value in given.items()]
        self._by_frame = given[0].time is None
        if any((key.time is None, key.frame is None) != (self._by_frame, not self._by_frame) for key in given):
            raise PipelineError("every keyframe needs a `time`, or else every one a `frame`")
        keys = sorted(given, key=lambda key: key.time or key.frame or 0)
        self._at = [key.time or key.frame or 0 for key in keys]
        self._form = _common_form([key.value for key in keys])
        self._values = [np.array([*_numbers(self._form, key.value)]) for key in keys]
        self._easings = [easing(key.easing or usual) for key in keys]

    def end(self, rate: float) -> float:
        """The last keyframe's time."""
        return self._at[-1] / rate if self._by_frame else self._at[-1]

    def __call__(self, seconds: float, index: int, values: Mapping[str, Any]) -> Any:
        now = index if self._by_frame else seconds
        after = bisect.bisect_right(self._at, now)
        value = self._values[max(after - 1, 0)]
        if 0 < after < len(self._at):
            start, end = self._at[after - 1 : after + 1]
            value = value + (self._values[after] - value) * self._easings[after - 1]((now - start) / (end - start))
        return _in_form(self._form, iter(value.tolist()))


def _common_form(values: Sequence[Any]) -> Any:
    """The type that every keyframe has at this place, or a list of such forms."""
    kinds = set(map(type, values))
    if Rgba in kinds:
        return Rgba
    if list not in kinds:
        return Length if Length in kinds else float
    if kinds != {list} or len(set(map(len, values))) > 1:
        raise PipelineError("all keyframes must have the same number of values")
    return [_common_form(items) for items in zip(*values, strict=True)]


def _numbers(form: Any, value: Any) -> Iterator[float]:
    """A colour comes as it is and then premultiplied, so that a transparent one does not tint its neighbour."""
    if form is Rgba:
        try:
            *rgb, alpha = read_colour(value)
        except ValueError as error:
            raise PipelineError(f"one keyframe is a colour, so all must be: {error}") from None
        yield from (*rgb, *(channel * alpha for channel in rgb), alpha)
    elif form is Length:
        yield from (value, 0) if isinstance(value, numbers.Real) else (value.pixels, value.per_cent)  # type: ignore[misc]
    elif form is float:
        yield value
    else:
        for part, item in zip(form, value, strict=True):
            yield from _numbers(part, item)


def _in_form(form: Any, numbers: Iterator[float]) -> Any:
    if form is float:
        return Animated(next(numbers))
    if form is Length:
        return Length(next(numbers), next(numbers))
    if form is Rgba:
        *rgb, alpha = (next(numbers) for _ in range(7))
        rgb = [channel / alpha for channel in rgb[3:]] if alpha > 1e-6 else rgb[:3]
        return Rgba((*(max(channel, 0.0) for channel in rgb), min(max(alpha, 0.0), 1.0)))
    return [_in_form(part, numbers) for part in form]

"""The functions and operators of expressions. None may make a value that takes long or fills the memory."""

from __future__ import annotations

import ast
import hashlib
import math
import re
from collections.abc import Callable, Mapping, Sized
from typing import Any

import numpy as np

from ..limits import MAX_EXPRESSION

_MOST_BITS = MAX_EXPRESSION * math.log2(10)


def _too_large() -> OverflowError:
    return OverflowError(f"it makes a value of more than {MAX_EXPRESSION} digits, characters or items, the limit")


def _size(value: Any) -> int:
    return len(value) if isinstance(value, str | bytes | list) else int(getattr(value, "size", 1))


def bounded(value: Any, names: Mapping[str, Any]) -> Any:
    """The value, unless it is past the limit. What other nodes give, in `names`, does not count against that."""
    if isinstance(value, int):
        is_large = value.bit_length() > _MOST_BITS
    else:
        is_large = (excess := _size(value) - MAX_EXPRESSION) > 0 and excess > max(map(_size, names.values()), default=0)
    if is_large:
        raise _too_large()
    return value


def smooth(x: float) -> float:
    return x * x * (3 - 2 * x)


def _clamp(x: Any, low: float = 0, high: float = 1) -> Any:
    return np.clip(x, low, high) if isinstance(x, np.ndarray) else min(max(x, low), high)


def _round(number: Any, ndigits: int | None = None) -> Any:
    """Python works out `10 ** -ndigits`, although the result stays the same once that is larger than the number."""
    return round(number, None if ndigits is None else _clamp(ndigits, -2 * MAX_EXPRESSION, 2 * MAX_EXPRESSION))


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, np.ndarray) or isinstance(exponent, np.ndarray):
        return np.float_power(base, exponent)
    base, exponent = (each.item() if isinstance(each, np.integer) else each for each in (base, exponent))
    if type(base) is type(exponent) is int and abs(base) > 1 and exponent > _MOST_BITS / math.log2(abs(base)):
        raise _too_large()
    try:
        return base**exponent
    except OverflowError:
        raise OverflowError("a power is too large") from None


def _multiply(a: Any, b: Any) -> Any:
    for items, times in ((a, b), (b, a)):
        is_repeated = isinstance(items, Sized) and not isinstance(items, np.ndarray)
        if is_repeated and isinstance(times, int | np.integer) and len(items) * int(times) > MAX_EXPRESSION:
            raise _too_large()
    return a * b


def _remainder(a: Any, b: Any) -> Any:
    if isinstance(a, str | bytes) and re.search(r"%[^a-zA-Z%]*(\d{4}|\*)", str(a)):  # a width, as in '%9999d' % 1
        raise _too_large()
    return a % b


def noise(seed: int, x: float, channel: float = 0) -> float:
    """From 0 to 1. It has an unrelated value at each whole `x`, and is smooth between."""

    def at(whole: int) -> float:
        digest = hashlib.blake2s(f"{seed}:{float(channel)}:{whole}".encode(), digest_size=4).digest()
        return int.from_bytes(digest, "little") / 0xFFFFFFFF

    before = at(whole := math.floor(x))
    return before + (at(whole + 1) - before) * smooth(x - whole)


_FROM_MATH = "sin cos tan asin acos atan atan2 sqrt exp log log2 pow floor ceil radians"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: function for name, function in vars(math).items() if name in _FROM_MATH.split()},
    **{function.__name__: function for function in (abs, min, max, len, sum)},
    "round": _round,
    "clamp": _clamp,
    "fract": lambda x: _remainder(x, 1),
    "mix": lambda a, b, x: a + (b - a) * x,
    "smoothstep": lambda low, high, x: smooth(_clamp((x - low) / (high - low))),
}


def evaluator(names: dict[str, Any], functions: Mapping[str, Callable[..., Any]]) -> Any:
    """A `SimpleEval` with these guards. Its own let 3999999 ** 3999999 through, and take an array for a long text."""
    import simpleeval

    own = {ast.Add: lambda a, b: a + b, ast.Mult: _multiply, ast.Pow: _power, ast.Mod: _remainder}
    made = simpleeval.SimpleEval(simpleeval.DEFAULT_OPERATORS | own, functions, names)
    for kind in (ast.BinOp, ast.Call, ast.JoinedStr):
        made.nodes[kind] = lambda node, evaluate=made.nodes[kind]: bounded(evaluate(node), names)
    made.nodes[ast.Attribute] = lambda node, find=made.nodes[ast.Attribute]: _guarded(find(node))
    return made


def _guarded(attribute: Any) -> Any:
    """An attribute. Only texts and numbers have methods, and those take no huge width, as in `'x'.center(9 ** 11)`."""
    if not callable(attribute):
        return attribute
    owner, name = getattr(attribute, "__self__", None), attribute.__name__
    if not any(isinstance(owner, kind) and hasattr(kind, name) for kind in (str, int, float)):
        raise TypeError(f"`.{name}()` cannot be called: functions stand alone, as in max(x)")

    def call(*arguments: Any, **keywords: Any) -> Any:
        if any(
            isinstance(each, int | np.integer) and each > MAX_EXPRESSION for each in (*arguments, *keywords.values())
        ):
            raise _too_large()
        return attribute(*arguments, **keywords)

    return call

"""The integer expressions of `#if` and of array sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 31), ">>": lambda a, b: a >> (b & 31)},
    {"+": operator.add, "-": operator.sub},
    # A division by zero may stand on the side of `&&` that does not count.
    {"*": operator.mul, "/": lambda a, b: b and int(a / b), "%": lambda a, b: b and a - b * int(a / b)},
]
_BINARY = {word: (level, function) for level, table in enumerate(_LEVELS) for word, function in table.items()}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "!": operator.not_, "~": operator.inv}


def evaluate(words: Sequence[str], value_of: Callable[[str], int]) -> int:
    """Raises `ValueError` if the words are no integer expression. `value_of` is asked about each name."""
    left = ["", *reversed(words)]

    def operand() -> int:
        word = left.pop()
        if word in _UNARY:
            return _UNARY[word](operand())
        if word == "(":
            value = expression(0)
            if left.pop() != ")":
                raise ValueError(word)
            return value
        if word.isidentifier():
            return value_of(word)
        digits = word.rstrip("uU")
        return int(digits, 8 if digits.isdecimal() and digits[0] == "0" else 0)

    def expression(lowest: int) -> int:
        value = operand()
        while left[-1] in _BINARY and _BINARY[left[-1]][0] >= lowest:
            level, function = _BINARY[left.pop()]
            value = (function(value, expression(level + 1)) + 2**63) % 2**64 - 2**63
        return value

    try:
        result = expression(0)
    except (RecursionError, OverflowError):
        raise ValueError("too deep") from None
    if len(left) != 1:
        raise ValueError(left[-1])
    return result

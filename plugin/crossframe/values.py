"""Comparing and copying users' nested values, which may hold arrays."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

_PLAIN = frozenset({str, int, float, bool, bytes, type(None)})


def _is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and hasattr(value, "shape")


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _fields(record: Any) -> dict[str, Any]:
    """A dataclass's fields, even those that its `==` leaves out."""
    return {field.name: getattr(record, field.name, None) for field in dataclasses.fields(record)}


def snapshot(value: Any) -> Any:
    """A copy of dicts, lists, sets, dataclasses and arrays, at any depth. Any other object is shared."""
    return _copy(value, {})


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """`copies` has those made so far, by the id of their original, so that a value may refer to itself."""
    if type(value) in _PLAIN:
        return value
    if id(value) in copies:
        return copies[id(value)]
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
        return getattr(value, "_make", tuple)([_copy(item, copies) for item in value])
    if isinstance(value, dict | list):
        twin = copies[id(value)] = copy.copy(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) not in _PLAIN:
                twin[key] = _copy(item, copies)
        return twin
    if _is_record(value):
        twin = copies[id(value)] = copy.copy(value)
        for name, item in _fields(value).items():
            object.__setattr__(twin, name, _copy(item, copies))
        return twin
    if _is_array(value):
        return value.clone() if hasattr(value, "clone") else copy.copy(value)
    return copy.copy(value) if isinstance(value, set | bytearray) else value


def same(a: Any, b: Any) -> bool:
    """Whether two values have the same types and contents. Comparing arrays on the GPU waits for it."""
    return _same(a, b, {})


def _same(a: Any, b: Any, begun: dict[tuple[int, int], Any]) -> bool:
    """A pair that is met again, inside itself, counts as the same. `begun` keeps each alive, so no id is reused."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) in _PLAIN:
        return bool(a == b)
    if (id(a), id(b)) in begun:
        return True
    begun[id(a), id(b)] = a, b
    if isinstance(a, Mapping):
        return list(a) == list(b) and all(_same(item, b[key], begun) for key, item in a.items())
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(_same(one, other, begun) for one, other in zip(a, b, strict=True))
    if _is_record(a):
        return _same(_fields(a), _fields(b), begun)
    if _is_array(a):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return False
        if isinstance(a, np.ndarray) and a.dtype.hasobject:
            return _same(a.tolist(), b.tolist(), begun)
        return bool(((a == b) | ((a != a) & (b != b))).all())
    equal = a == b
    return isinstance(equal, bool | np.bool_) and bool(equal)

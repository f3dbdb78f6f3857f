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
    if type(value) in _PLAIN:
        return value
    if type(value) in (list, tuple):
        return type(value)([snapshot(item) for item in value])
    if isinstance(value, dict):
        twin = copy.copy(value)
        for key, item in value.items():
            twin[key] = snapshot(item)
        return twin
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(snapshot, value))
    if _is_record(value):
        twin = copy.copy(value)
        for name, item in _fields(value).items():
            object.__setattr__(twin, name, snapshot(item))
        return twin
    if _is_array(value):
        return value.clone() if hasattr(value, "clone") else copy.copy(value)
    return copy.copy(value) if isinstance(value, list | set | bytearray) else value


def same(a: Any, b: Any) -> bool:
    """Whether two values have the same types and contents. Comparing arrays on the GPU waits for it."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, Mapping):
        return list(a) == list(b) and all(same(item, b[key]) for key, item in a.items())
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if _is_record(a):
        return same(_fields(a), _fields(b))
    if _is_array(a):
        return (a.shape, a.dtype) == (b.shape, b.dtype) and bool(((a == b) | ((a != a) & (b != b))).all())
    equal = a == b
    return isinstance(equal, bool | np.bool_) and bool(equal)

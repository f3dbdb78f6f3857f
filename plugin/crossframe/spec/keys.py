"""`Key`: the way to one value in nested mappings and lists, and copies of those with values replaced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

Key = tuple[str | int, ...]


def replaced(data: Any, key: Sequence[str | int], value: Any) -> Any:
    """A copy of nested data with one value changed. Nothing is changed in place, since anchors share their values."""
    if not key:
        return value
    if type(data) is dict and len(key) == 1:
        return {**data, key[0]: value}
    if isinstance(data, list | tuple):
        items = list(data)
        items[int(key[0])] = replaced(items[int(key[0])], key[1:], value)
        return items
    if not isinstance(data, Mapping | None):
        raise TypeError(key[0])
    return {**(data or {}), key[0]: replaced((data or {}).get(key[0]), key[1:], value)}


def all_replaced(data: Any, values: Mapping[Key, Any]) -> Any:
    """`replaced` for many keys that exist. Each list or mapping is copied once, however many of its items change."""
    if not values or () in values:
        return values.get((), data)
    below: dict[str | int, dict[Key, Any]] = {}
    for key, value in values.items():
        below.setdefault(key[0], {})[key[1:]] = value
    copy: Any = dict(data) if isinstance(data, Mapping) else list(data)
    for part, inner in below.items():
        copy[part] = all_replaced(copy[part], inner)
    return copy

"""Whether a running node can take new parameters as it takes animated ones, or must be made anew."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from ..values import same
from .keys import Key
from .nodes import NodeSpec

Change = Literal["numbers", "new numbers", "other"]
_ABSENT = object()


def kind_of_change(old: NodeSpec, new: NodeSpec) -> Change:
    """`numbers`: only numbers that could be animated differ. `new numbers`: some are under keys that were absent."""
    if old.common_keys != new.common_keys or _driven(old) != _driven(new):
        return "other"
    found: Change = "numbers"
    for key, before, after in _differences(old.params, new.params, ()):
        if new.is_fixed(key) or not _is_numbers(after) or not (before is _ABSENT or _is_numbers(before)):
            return "other"
        if before is _ABSENT or np.shape(before) != np.shape(after):
            found = "new numbers"
    return found


def _driven(spec: NodeSpec) -> dict[Key, tuple[str, ...]]:
    """The keys whose values in `params` only stand in."""
    return {key: curve.links for key, curve in spec.curves.items() if curve.links}


def _is_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, numbers.Real) for item in value)
    return isinstance(value, numbers.Real | np.ndarray | np.bool_)


def _differences(old: Any, new: Any, key: Key) -> Iterator[tuple[Key, Any, Any]]:
    if isinstance(old, BaseModel) and type(old) is type(new):
        old, new = dict(old), dict(new)
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from _differences(old.get(name, _ABSENT), new.get(name, _ABSENT), (*key, name))
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, (*key, index))
    elif not same(old, new):
        yield key, old, new

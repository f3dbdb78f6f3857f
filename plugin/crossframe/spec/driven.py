"""Parameters that other nodes' values drive: which mappings are links, and what stands in before any value exists."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from ..errors import PipelineError, nearest, suggest
from ..links import ArrayType
from ..node.units import Extent
from .keys import Key, replaced
from .names import DURATION, Curve
from .validation import default_at, problems_in


class NoValue(NamedTuple):
    """Why a link cannot drive a parameter."""

    cause: str
    fix: str | None = None


LinkTypes = Mapping[str, ArrayType | NoValue]
"""What the planner has found out so far of the links that parameters name."""


def node_of(link: str) -> str:
    return link.partition(".")[0]


def unknown_node(link: str, nodes: Collection[str]) -> NoValue | None:
    name = node_of(link)
    return None if name in nodes else NoValue(f"there is no node '{name}'", suggest(name, nodes, "nodes"))


def looks_meant(link: str, nodes: Collection[str]) -> bool:
    """Whether text that names no array output was probably meant to."""
    name, _, output = link.partition(".")
    return (not output or output.isidentifier()) and bool(nearest(name, nodes, 0.7))


def takes_mapping(model: type[BaseModel], values: Mapping[str, Any], key: Key, context: Any) -> bool:
    """Whether the mapping under this key is a valid value as it stands."""
    return not any(place[: len(key)] == key for place in problems_in(model, values, context))


def stand_ins(
    model: type[BaseModel], values: Mapping[str, Any], results: Mapping[Key, Any], context: Any
) -> Mapping[str, Any]:
    """`values` with something valid under each driven key, for the node to describe itself by.

    It has the shape of that key's sample in `results`, so that a wrong shape is found when planning.
    """
    choices = {key: _choices(result, default_at(model, key)) for key, result in results.items()}
    while True:
        for key, left in choices.items():
            values = replaced(values, key, left[0])
        wrong = problems_in(model, values, context)
        suspects = (key for key in choices if any(place[: len(key)] == key[: len(place)] for place in wrong))
        if not (others := next((choices[key] for key in suspects if len(choices[key]) > 1), None)):
            return values
        others.pop(0)


def _choices(result: Any, default: Any) -> list[Any]:
    if np.asarray(result).dtype.kind not in "iuf":
        return [default, result] if isinstance(default, str) and isinstance(result, str) else [result]
    choices = [np.full(np.shape(result), number).tolist() for number in (1, 0, 0.5, 2)]
    is_alike = np.asarray(default, object).shape == np.shape(result) and np.asarray(default).dtype.kind in "iuf"
    return [np.asarray(default).tolist(), *choices] if is_alike else choices


def sample(curve: Curve, types: Mapping[str, ArrayType], extent: Extent | None) -> Any:
    """A value such as the curve will give. It raises only what would be raised for any values of these types."""
    for number in (1, 0.5, 2):
        try:
            values = {link: _filled(types[link], number) for link in curve.links}
            return curve(0.0, 0, {**values, DURATION: (extent and extent.duration) or number})
        except PipelineError as error:
            if not isinstance(error.__cause__, ArithmeticError | ValueError):
                error.cause = error.cause.replace(" fails at frame 0", " fails")
                raise
    return 1


def _filled(kind: ArrayType, number: float) -> Any:
    return for_curves(np.full(kind.shape, "text" if kind.is_text else number, kind.dtype))


def for_curves(array: np.ndarray[Any, Any]) -> Any:
    """One value as Python's own, and more in 64 bits, so that arithmetic does not wrap round."""
    if array.ndim == 0:
        return array.item()
    return array.astype({"f": "float64", "i": "int64", "u": "int64"}.get(array.dtype.kind, array.dtype))

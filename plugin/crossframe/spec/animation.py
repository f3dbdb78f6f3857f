"""Parameters that change: `{expr: ...}`, `{keyframes: ...}`, `{link: ...}` or `{template: ...}` in place of a value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from pydantic import model_validator

from ..errors import PipelineError
from ..node.params import FilledText, Folder, Params
from ..node.units import Extent
from .document import Document
from .easing import Easing
from .expression import Expression, Template, as_parameter
from .keyframes import Keyframe, Keyframes, Time, Value
from .keys import Key
from .names import Curve, Names, Values


class Animation(Params):
    expr: str | None = None
    keyframes: dict[Time, Value] | list[Keyframe] | None = None
    easing: Easing = "linear"
    link: str | None = None
    """An array output of another node, as in `find.gain`."""
    template: str | None = None
    """Text with values in braces, as in `{find.name}: {find.gain:.2f}`."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.expr, self.keyframes or None, self.link, self.template].count(None) != 3:
            raise ValueError("give either `expr` or at least one of `keyframes`, or else `link` or `template`")
        return self

    def curve(self, names: Names, extent: Extent | None = None) -> Curve:
        if self.link is not None:
            return _Link(names.resolve(self.link))
        if self.template is not None:
            return Template(self.template, names, extent)
        return (
            Expression(self.expr, names, extent)
            if self.expr is not None
            else Keyframes(self.keyframes or [], self.easing)
        )


def curve_of(document: Document, key: Key, values: Mapping[str, Any], names: Names, extent: Extent | None) -> Curve:
    """The curve of the animation under this key."""
    folder = Folder(document.folder, extent=extent)
    try:
        curve = document.check(Animation, values, *key, folder=folder).curve(names, extent)
    except PipelineError as error:
        error.where = error.where or document.locate(*key)
        raise
    if isinstance(curve, Keyframes) and folder.measured:
        curve.uses |= {"fps"}
    return curve


def steady_value(curve: Curve, folder: Path) -> Any:
    """The value of a curve that never changes. Text that it makes is data, as a variable's value is."""
    value = curve.filled(folder) if isinstance(curve, Template) else curve(0.0, 0, {})
    return FilledText.of(value, folder, "_" * len(value)) if type(value) is str else value


def is_animation(values: Any) -> bool:
    return isinstance(values, Mapping) and ("expr" in values or "keyframes" in values or may_be_data(values))


def find_animations(values: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if key and is_animation(values):
        yield key, values
    elif isinstance(values, Mapping | list):
        for part, value in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from find_animations(value, (*key, part))


def may_be_data(values: Mapping[str, Any]) -> bool:
    """A `link` or a `template` alone. Where a node takes any mapping, this may be the user's own."""
    return len(values) == 1 and isinstance(values.get("link", values.get("template")), str)


class _Link:
    uses = frozenset[str]()
    variables: Mapping[str, Any] = MappingProxyType({})
    steps = 1

    def __init__(self, link: str) -> None:
        self.links = (link,)

    def __call__(self, seconds: float, index: int, values: Values) -> Any:
        try:
            return as_parameter(values[self.links[0]])
        except ValueError as error:
            raise PipelineError(f"at frame {index}, '{self.links[0]}' is of no use: {error}") from None

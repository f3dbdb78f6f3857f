"""`frame.meta` as one node holds it, and the notes that record what the node changed.

A note is a change and not a value, so that two branches that add to one dict or list lose nothing where they meet.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..values import same, snapshot

Note = Mapping[Any, Any]
"""For each key that changed: its new value, `_ABSENT`, or what was `_Added` to it."""
_ABSENT = object()


class _Added(NamedTuple):
    part: Any
    """A note for a dict, or the new items of a list."""
    whole: Any
    """The value that the node left."""


def apply(note: Note, values: dict[Any, Any]) -> dict[Any, Any]:
    """Change `values`, but nothing that it holds."""
    for key, change in note.items():
        old = values.get(key)
        if change is _ABSENT:
            values.pop(key, None)
        elif not isinstance(change, _Added):
            values[key] = change
        elif type(old) is not type(change.whole):
            values[key] = change.whole
        else:
            values[key] = apply(change.part, copy.copy(old)) if isinstance(old, dict) else old + change.part
    return values


def _change(old: Any, new: Any, depth: int = 8) -> Any:
    """How to make `new` of `old`, which differs. Dicts are followed `depth` deep, since one may hold itself."""
    if type(old) is type(new) is list and same(old, new[: len(old)]):
        return _Added(new[len(old) :], new)
    if type(old) is type(new) and isinstance(new, dict) and depth:
        pairs = ((key, old.get(key, _ABSENT), new.get(key, _ABSENT)) for key in {**new, **old})
        return _Added({key: _change(was, now, depth - 1) for key, was, now in pairs if not same(was, now)}, new)
    return new


class NodeMeta(dict[str, Any]):
    """Its values are shared with other nodes' notes until the node reads them, which copies them.

    `missed` hears of each key that the node looks for in vain.
    """

    def __init__(self, given: Mapping[str, Any], missed: Callable[[Any], None]) -> None:
        super().__init__(given)
        self._given, self._missed = given, missed
        self._started: dict[str, Any] = {}
        """The empty dicts and lists that `setdefault` put in. Another branch may have started the same."""

    def note(self) -> Note:
        """What the node has changed, copied, so that it may reuse its own values."""
        note = dict.fromkeys(self._given.keys() - self.keys(), _ABSENT)
        for key, value in dict.items(self):
            if not same(value, self._given.get(key, _ABSENT)):
                note[key] = _change(self._given.get(key, self._started.get(key)), snapshot(value))
        return note

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if value is self._given.get(key, _ABSENT):
            value = self[key] = snapshot(value)
        return value

    def __missing__(self, key: str) -> Any:
        self._missed(key)
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        if not (found := super().__contains__(key)):
            self._missed(key)
        return found

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        if not super().__contains__(key):
            self[key] = default
            if isinstance(default, dict | list) and not default:
                self._started[key] = copy.copy(default)
        return self[key]

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def __iter__(self) -> Iterator[str]:
        """Overriding this makes `dict(meta)` and `{**meta}` go through `__getitem__`."""
        return super().__iter__()

    def _copied(self) -> NodeMeta:
        for key in list(self):
            self[key]
        return self

    def items(self) -> Any:
        return dict.items(self._copied())

    def values(self) -> Any:
        return dict.values(self._copied())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
